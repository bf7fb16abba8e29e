//! A policy can show its params in a message, so whoever points it at them must be allowed to read them.

use serde_json::Value;
use warren_authz::{Action, decide};
use warren_meta::well_known::resources::{
    MUTATING_POLICIES, MUTATING_POLICY_BINDINGS, VALIDATING_POLICIES, VALIDATING_POLICY_BINDINGS,
};
use warren_meta::{FieldError, Resource, Result, User};
use warren_store::Loaded;

use super::compiled::stored_policy_spec;
use super::params::param_api;
use crate::change::Change;
use crate::dynamic::configuration::{ParamKind, PolicyBindingSpec, PolicySpec};
use crate::spec::spec_of;

pub(crate) fn check_access_to_params(change: &Change<'_>, new: &Value) -> Result<()> {
    let error = if change.is(&VALIDATING_POLICIES) || change.is(&MUTATING_POLICIES) {
        check_policy(change, spec_of(new)?)?.map(|why| FieldError::forbidden("spec.paramKind", why))
    } else if change.is(&VALIDATING_POLICY_BINDINGS) || change.is(&MUTATING_POLICY_BINDINGS) {
        let policies = if change.is(&MUTATING_POLICY_BINDINGS) { &MUTATING_POLICIES } else { &VALIDATING_POLICIES };
        check_binding(change, spec_of(new)?, policies)?.map(|why| FieldError::forbidden("spec.paramRef", why))
    } else {
        return Ok(());
    };
    change.refuse_if_any(error.as_slice())
}

/// Returns why the user may not, if it may not.
fn check_policy(change: &Change<'_>, spec: PolicySpec) -> Loaded<Option<String>> {
    let is_new = change.old_spec::<PolicySpec>().is_none_or(|old| old.param_kind != spec.param_kind);
    Ok(match spec.param_kind.filter(|_| is_new) {
        Some(kind) if !may_read(change, Some(&kind), "get", "*", "*")? => Some(format!(
            "user {} must have \"get\" permission on all objects of the referenced paramKind (kind={}, apiVersion={})",
            shown(change.user),
            kind.kind,
            kind.api_version
        )),
        _ => None,
    })
}

/// Returns why the user may not, if it may not.
fn check_binding(change: &Change<'_>, spec: PolicyBindingSpec, policies: &Resource) -> Loaded<Option<String>> {
    let old = change.old_spec::<PolicyBindingSpec>();
    let is_new = old.is_none_or(|old| old.param_ref != spec.param_ref || old.policy_name != spec.policy_name);
    let Some(reference) = spec.param_ref.filter(|_| is_new) else { return Ok(None) };
    let name = &spec.policy_name;
    let policy = change.state.find(&change.key.cluster, policies, "", name)?;
    let kind = policy.and_then(|policy| stored_policy_spec(policy)?.param_kind);
    let verb = if reference.name.is_empty() { "list" } else { "get" };
    if may_read(change, kind.as_ref(), verb, &reference.namespace, &reference.name)? {
        return Ok(None);
    }
    let user = shown(change.user);
    Ok(Some(match policy {
        Some(_) => format!("user {user} does not have \"{verb}\" permission on the object referenced by paramRef"),
        None => format!(
            "unable to get policy {name} to determine minimum required permissions and user {user} does not have \
             \"{verb}\" permission for all groups, versions and resources"
        ),
    }))
}

/// A kind that is not known yet could turn out to be anything.
fn may_read(change: &Change<'_>, kind: Option<&ParamKind>, verb: &str, namespace: &str, name: &str) -> Loaded<bool> {
    let state = change.state;
    let cluster = &change.key.cluster;
    let api = match kind {
        Some(kind) => param_api(kind, state, cluster)?.ok(),
        None => None,
    };
    let (group, resource) = api.as_ref().map_or(("*", "*"), |api| (&api.kind.group, &api.kind.plural));
    // A right in a namespace says nothing about objects that are in none.
    let namespace = if api.as_ref().is_some_and(|api| !api.kind.namespaced) { "" } else { namespace };
    let action = Action { verb, group, resource, namespace, name, ..Action::default() };
    Ok(decide(state, cluster, change.user, &action)?.is_ok())
}

/// Returns the user as Kubernetes prints it.
fn shown(user: &User) -> String {
    let extra: Vec<String> = user.extra.iter().map(|(key, values)| format!("{key}:[{}]", values.join(" "))).collect();
    format!("&{{{} {} [{}] map[{}]}}", user.name, user.uid, user.groups.join(" "), extra.join(" "))
}
