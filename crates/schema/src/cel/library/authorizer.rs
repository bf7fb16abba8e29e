//! `authorizer.group('').resource('pods').check('get').allowed()`, answered by the caller.

use std::rc::Rc;

use warren_meta::names;

use super::{Context, Definition, def};
use crate::cel::value::Val::{self, Bool, Check, String as Str};
use crate::cel::value::{Fault, Outcome, fault};
use crate::fuel::UNIT;

/// Kubernetes' price, which allows two checks in one expression.
const CHECK_COST: usize = 350_000;

pub type Authorizer<'a> = &'a dyn Fn(&AccessCheck) -> Decision;

/// A question for the authorizer: about a path if `path` is set, and else about a resource.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct AccessCheck {
    /// The namespace and name of the service account to ask about, in place of the request's user.
    pub service_account: Option<(String, String)>,
    pub verb: String,
    pub path: String,
    pub group: String,
    pub resource: String,
    pub subresource: String,
    pub namespace: String,
    pub name: String,
    pub field_selector: String,
    pub label_selector: String,
}

#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Decision {
    pub allowed: bool,
    pub reason: String,
    pub error: Option<String>,
}

#[derive(Clone)]
pub(crate) struct PendingCheck<'a> {
    question: AccessCheck,
    request: &'a AccessCheck,
    /// Of all the text in `question`, which each step copies.
    bytes: usize,
}

macro_rules! step {
    ($name:literal, $signature:literal, $field:ident) => {
        def!($name, $signature, |cx| [Check(check), Str(text)] => {
            if matches!($name, "path" | "resource") && cx.read(text)?.trim().is_empty() {
                return Err(fault(concat!($name, " must not be empty")));
            }
            extend(check, text.len(), cx, |question| question.$field = text.to_string())?
        })
    };
}

pub(super) const ALL: &[Definition] = &[
    step!("path", "authorizer.(string)pathcheck", path),
    step!("group", "authorizer.(string)groupcheck", group),
    step!("resource", "groupcheck.(string)resourcecheck", resource),
    step!("subresource", "resourcecheck.(string)resourcecheck", subresource),
    step!("namespace", "resourcecheck.(string)resourcecheck", namespace),
    step!("name", "resourcecheck.(string)resourcecheck", name),
    step!("fieldSelector", "resourcecheck.(string)resourcecheck", field_selector),
    step!("labelSelector", "resourcecheck.(string)resourcecheck", label_selector),
    def!("serviceAccount", "authorizer.(string,string)authorizer", |cx| [Check(check), Str(namespace), Str(name)] => {
        check_service_account(cx.read(namespace)?, cx.read(name)?)?;
        extend(check, name.len(), cx, |question| question.service_account = Some((namespace.to_string(), name.to_string())))?
    }),
    def!("check", "pathcheck.(string)decision resourcecheck.(string)decision", |cx| [Check(check), Str(verb)] => {
        cx.fuel.burn(CHECK_COST * UNIT)?;
        let authorizer = cx.authorizer.ok_or_else(|| fault("no authorizer is available"))?;
        Val::Decision(authorizer(&AccessCheck { verb: verb.to_string(), ..check.question.clone() }).into())
    }),
    def!("allowed", "decision.()bool", |_| [Val::Decision(decision)] => Bool(decision.allowed)),
    def!("errored", "decision.()bool", |_| [Val::Decision(decision)] => Bool(decision.error.is_some())),
    def!("reason", "decision.()string", |cx| [Val::Decision(decision)] => Val::owned(cx.read(&decision.reason)?)),
    def!("error", "decision.()string", |cx| [Val::Decision(decision)] =>
        Val::owned(cx.read(decision.error.as_deref().unwrap_or_default())?)),
];

pub(crate) fn root(request: &AccessCheck) -> Val<'_> {
    Check(Rc::new(PendingCheck { question: AccessCheck::default(), request, bytes: 0 }))
}

pub(crate) fn request_resource<'a>(check: &PendingCheck<'a>) -> Val<'a> {
    Check(Rc::new(PendingCheck { question: check.request.clone(), request: check.request, bytes: 0 }))
}

fn extend<'a>(
    check: &PendingCheck<'a>,
    bytes: usize,
    cx: &mut Context,
    set: impl FnOnce(&mut AccessCheck),
) -> Outcome<'a> {
    cx.fuel.burn(10 * UNIT + check.bytes + bytes)?;
    let mut next = PendingCheck { bytes: check.bytes + bytes, ..check.clone() };
    set(&mut next.question);
    Ok(Check(next.into()))
}

fn check_service_account(namespace: &str, name: &str) -> Result<(), Fault> {
    if !names::dns_subdomain(name).is_empty() {
        return Err(fault("Invalid service account name"));
    }
    if names::is_dns_label(namespace) { Ok(()) } else { Err(fault("Invalid service account namespace")) }
}
