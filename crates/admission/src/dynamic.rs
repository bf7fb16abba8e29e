//! Admission that tenants configure: webhooks and policies.

mod deputy;
mod expression;
mod matching;
mod mutation;
mod policy;
mod request;
mod review;
mod webhook;

use std::time::Duration;

use serde_json::Value;
use warren_catalog::Binding;
use warren_meta::well_known::resources::{API_BINDINGS, LOGICAL_CLUSTERS};
use warren_meta::{ClusterName, Object, Resource, Result, Status};

use self::mutation::Reinvocation;
pub(crate) use self::policy::check_access_to_params;
pub use self::policy::type_warnings;
use self::request::Request;
use crate::{Admission, Change};

/// For all that mutates one write, and again for all that validates it. It leaves room for the slowest webhook.
const PHASE_TIME: Duration = Duration::from_secs(34);
const MANAGED_FIELDS: [&str; 2] = ["metadata", "managedFields"];

/// The cluster whose configurations judge a change, if it has any of these. For a bound resource it is the export's.
pub(crate) fn source(change: &Change<'_>, configurations: [&Resource; 2]) -> Option<ClusterName> {
    let cluster = match change.api.source.as_ref().filter(|source| source.key().resource == API_BINDINGS) {
        // A provider that has withdrawn its export has no say in what its consumers do with their data.
        Some(binding) => Binding::of(binding).export(change.state)?.cluster.clone(),
        None => change.key.cluster.clone(),
    };
    let has_any = configurations.iter().any(|resource| change.state.count(&cluster, resource, None) > 0);
    // The configurations themselves are exempt, so that a broken one can always be removed.
    let is_exempt = || change.api.definition.is_none() && change.api.kind.group == "admissionregistration.k8s.io";
    // A LogicalCluster is how the operator and the parent govern the tenant, who must not be able to veto that.
    (has_any && !is_exempt() && !change.is(&LOGICAL_CLUSTERS)).then_some(cluster)
}

/// Returns whether the object changed.
pub(crate) async fn mutate(
    admission: &Admission,
    change: &Change<'_>,
    source: ClusterName,
    new: Option<&mut Value>,
    warnings: &mut Vec<String>,
) -> Result<bool> {
    let mut request = Request::new(admission, change, source, new.as_deref());
    in_time(async {
        let mut reinvocation = Reinvocation::default();
        loop {
            policy::mutate(&mut request, &mut reinvocation).await?;
            webhook::mutate(&mut request, &mut reinvocation, warnings).await?;
            if !reinvocation.start_second_round() {
                return Ok(());
            }
        }
    })
    .await?;
    let (Some(mut mutated), Some(new)) = (request.into_mutated(), new) else { return Ok(false) };
    deputy::check(change, new, &mutated)?;
    if mutated["metadata"]["managedFields"] != new["metadata"]["managedFields"]
        && let Err(why) = warren_patch::check_managed_fields(&mutated)
    {
        warnings.push(format!(
            ".metadata.managedFields was in an invalid state after admission; this could be caused by an outdated \
             mutating admission controller; please fix your requests: {why}"
        ));
        mutated.set(&MANAGED_FIELDS, new.unset(&MANAGED_FIELDS));
    }
    *new = mutated;
    Ok(true)
}

pub(crate) async fn validate(
    admission: &Admission,
    change: &Change<'_>,
    source: ClusterName,
    new: Option<&Value>,
    warnings: &mut Vec<String>,
) -> Result<()> {
    let request = Request::new(admission, change, source, new);
    in_time(async {
        policy::validate(&request, warnings).await?;
        webhook::validate(&request, warnings).await
    })
    .await
}

async fn in_time(phase: impl Future<Output = Result<()>>) -> Result<()> {
    tokio::time::timeout(PHASE_TIME, phase).await.map_err(|_| {
        Status::timeout(format_args!("admission did not complete within the limit of {}s", PHASE_TIME.as_secs()))
    })?
}
