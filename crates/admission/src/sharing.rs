//! Whatever makes the system bind an export, or reveal it, needs `bind` on that export.

use std::collections::HashSet;

use serde_json::Value;
use warren_apis::kcp::apis::{ApiBindingSpec, ApiExportEndpointSliceSpec, ClaimState};
use warren_apis::kcp::common::Reference;
use warren_apis::kcp::tenancy::WorkspaceTypeSpec;
use warren_apis::workloads::agent::SERVE;
use warren_authz::{Action, permits};
use warren_catalog::{Binding, Export, referred_cluster};
use warren_meta::well_known::resources::{API_BINDINGS, API_EXPORTS, ENDPOINT_SLICES, WORKSPACE_TYPES};
use warren_meta::{ClusterName, Result};

use crate::change::Change;
use crate::spec::spec_of;

pub(crate) fn validate(change: &Change<'_>, new: &Value) -> Result<()> {
    if change.is(&API_BINDINGS) {
        let reference = spec_of::<ApiBindingSpec>(new)?.reference;
        if change.old_spec::<ApiBindingSpec>().is_none_or(|old| old.reference != reference) {
            check_bind(change, &reference.export.unwrap_or_default())?;
        }
        check_one_runner(change, new)?;
    } else if change.is(&ENDPOINT_SLICES) {
        let export = spec_of::<ApiExportEndpointSliceSpec>(new)?.export;
        if change.old_spec::<ApiExportEndpointSliceSpec>().is_none_or(|old| old.export != export) {
            check_bind(change, &export)?;
        }
    } else if change.is(&WORKSPACE_TYPES) {
        let old = change.old_spec::<WorkspaceTypeSpec>().unwrap_or_default().default_api_bindings;
        let known: HashSet<_> = old.iter().map(|binding| (&binding.path, &binding.export)).collect();
        for binding in spec_of::<WorkspaceTypeSpec>(new)?.default_api_bindings {
            if !known.contains(&(&binding.path, &binding.export)) {
                check_bind(change, &Reference { path: binding.path, name: binding.export })?;
            }
        }
    }
    Ok(())
}

/// Two providers would each run every workload, and overwrite each other's statuses.
fn check_one_runner(change: &Change<'_>, new: &Value) -> Result<()> {
    let serves_pods = |spec: &ApiBindingSpec| {
        let mut accepted = spec.permission_claims.iter().filter(|answer| answer.state == ClaimState::Accepted);
        accepted.any(|answer| answer.claim.resource == "pods" && answer.claim.verbs.iter().any(|verb| verb == SERVE))
    };
    if !serves_pods(&spec_of(new)?) || change.old_spec().is_some_and(|old| serves_pods(&old)) {
        return Ok(());
    }
    let mut bindings = change.state.list(&change.key.cluster, &API_BINDINGS, None)?;
    match bindings.find(|record| Binding::of(record).claims.iter().any(|claim| claim.serves_pods())) {
        Some(other) => Err(change.forbidden(format_args!(
            "the provider of APIBinding {:?} runs this workspace's pods already",
            other.key().name
        ))),
        None => Ok(()),
    }
}

fn check_bind(change: &Change<'_>, reference: &Reference) -> Result<()> {
    let state = change.state;
    let name = &reference.name;
    if let Some(cluster) = referred_cluster(state, &change.key.cluster, reference)? {
        // Elsewhere a missing export looks like a missing permission, so that a stranger cannot tell them apart.
        let may_wait = cluster == change.key.cluster || cluster == ClusterName::ROOT;
        if (may_wait || Export::get(state, &cluster, name)?.is_some())
            && permits(state, &cluster, change.user, &Action::on("bind", &API_EXPORTS, name))?
        {
            return Ok(());
        }
    }
    let export = format!("{}:{name}", reference.path.as_deref().unwrap_or_default());
    let verb = if change.old.is_some() { "update" } else { "create" };
    let kind = &change.api.kind.kind;
    Err(change.forbidden(format_args!(
        "unable to {verb} {kind}: no permission to bind to export {}",
        export.trim_start_matches(':')
    )))
}
