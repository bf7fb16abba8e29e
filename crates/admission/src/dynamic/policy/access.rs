//! A policy can show its params in a message, so whoever points it at them must be allowed to read them.

use serde_json::Value;
use warren_authz::{Action, decide};
use warren_meta::well_known::resources::{
    MUTATING_POLICIES, MUTATING_POLICY_BINDINGS, VALIDATING_POLICIES, VALIDATING_POLICY_BINDINGS,
};
use warren_meta::{FieldError, Object, Resource, Result, User};

use super::params::{ParamKind, ParamRef};
use crate::Change;

pub(crate) fn check_access_to_params(change: &Change<'_>, new: &Value) -> Result<()> {
    let outcome = if change.is(&VALIDATING_POLICIES) || change.is(&MUTATING_POLICIES) {
        check_policy(change, &new["spec"]).map_err(|why| FieldError::forbidden("spec.paramKind", why))
    } else if change.is(&VALIDATING_POLICY_BINDINGS) || change.is(&MUTATING_POLICY_BINDINGS) {
        let policies = if change.is(&MUTATING_POLICY_BINDINGS) { &MUTATING_POLICIES } else { &VALIDATING_POLICIES };
        check_binding(change, &new["spec"], policies).map_err(|why| FieldError::forbidden("spec.paramRef", why))
    } else {
        return Ok(());
    };
    change.refuse_if_any(outcome.err().as_slice())
}

fn check_policy(change: &Change<'_>, spec: &Value) -> Result<(), String> {
    let is_new = spec["paramKind"] != change.before()["spec"]["paramKind"];
    match ParamKind::of(spec).filter(|_| is_new) {
        Some(kind) if !may_read(change, Some(&kind), "get", "*", "*") => Err(format!(
            "user {} must have \"get\" permission on all objects of the referenced paramKind (kind={}, apiVersion={})",
            shown(change.user),
            kind.kind,
            kind.api_version
        )),
        _ => Ok(()),
    }
}

fn check_binding(change: &Change<'_>, spec: &Value, policies: &Resource) -> Result<(), String> {
    let is_new = ["paramRef", "policyName"].iter().any(|field| spec[field] != change.before()["spec"][field]);
    let Some(reference) = ParamRef::of(spec).filter(|_| is_new) else { return Ok(()) };
    let name = spec["policyName"].text();
    let policy = change.state.find(&change.key.cluster, policies, "", name);
    let kind = policy.and_then(|policy| ParamKind::of(&policy.value()["spec"]));
    let verb = if reference.name.is_empty() { "list" } else { "get" };
    if may_read(change, kind.as_ref(), verb, &reference.namespace, &reference.name) {
        return Ok(());
    }
    let user = shown(change.user);
    Err(match policy {
        Some(_) => format!("user {user} does not have \"{verb}\" permission on the object referenced by paramRef"),
        None => format!(
            "unable to get policy {name} to determine minimum required permissions and user {user} does not have \
             \"{verb}\" permission for all groups, versions and resources"
        ),
    })
}

/// A kind that is not known yet could turn out to be anything.
fn may_read(change: &Change<'_>, kind: Option<&ParamKind>, verb: &str, namespace: &str, name: &str) -> bool {
    let (state, cluster) = (change.state, &change.key.cluster);
    let api = kind.and_then(|kind| kind.resolve(state, cluster).ok());
    let (group, resource) = api.as_ref().map_or(("*", "*"), |api| (&api.kind.group, &api.kind.plural));
    // A right in a namespace says nothing about objects that are in none.
    let namespace = if api.as_ref().is_some_and(|api| !api.kind.namespaced) { "" } else { namespace };
    decide(state, cluster, change.user, &Action { verb, group, resource, namespace, name, ..Action::default() }).is_ok()
}

/// As Kubernetes prints it.
fn shown(user: &User) -> String {
    let extra: Vec<String> = user.extra.iter().map(|(key, values)| format!("{key}:[{}]", values.join(" "))).collect();
    format!("&{{{} {} [{}] map[{}]}}", user.name, user.uid, user.groups.join(" "), extra.join(" "))
}
