//! Whose webhooks and policies judge a change. For a bound resource they are the provider's.

use std::collections::HashSet;
use std::sync::Arc;

use serde_json::Value;
use warren_apis::Subresource;
use warren_catalog::{Binding, LogicalCluster};
use warren_meta::well_known::resources::{
    API_BINDINGS, LOGICAL_CLUSTERS, MUTATING_POLICY_BINDINGS, MUTATING_WEBHOOKS, VALIDATING_POLICY_BINDINGS,
    VALIDATING_WEBHOOKS,
};
use warren_meta::{ClusterName, Object, Resource, Result};
use warren_store::{Loaded, Record};

use crate::change::{Change, Operation};

/// A cluster whose webhooks and policies judge a change.
pub(crate) struct ConfigurationSource {
    pub cluster: ClusterName,
    /// Whether a webhook that cannot be called, or a policy that cannot be set up, lets the change pass.
    pub may_fail: bool,
}

pub(crate) struct ValidatingSources {
    /// The workspace that owns the API: the object's own, or the provider of a bound resource.
    pub owner: Option<ConfigurationSource>,
    /// A consumer's validating policies judge a bound resource as well as its provider's.
    pub consumer: Option<ConfigurationSource>,
}

/// Returns `None` if nothing can mutate the change, which is the usual case.
pub(crate) fn mutating_source(change: &Change<'_>, new: Option<&Value>) -> Loaded<Option<ConfigurationSource>> {
    api_owner(change, new, [&MUTATING_POLICY_BINDINGS, &MUTATING_WEBHOOKS])
}

/// Returns `None` if nothing can validate the change, which is the usual case.
pub(crate) fn validating_sources(change: &Change<'_>, new: Option<&Value>) -> Loaded<Option<ValidatingSources>> {
    let owner = api_owner(change, new, [&VALIDATING_POLICY_BINDINGS, &VALIDATING_WEBHOOKS])?;
    let consumer = own_policies_apply(change)
        .then(|| ConfigurationSource { cluster: change.key.cluster.clone(), may_fail: false });
    Ok((owner.is_some() || consumer.is_some()).then_some(ValidatingSources { owner, consumer }))
}

/// Returns the workspace that owns the change's API, if it has any of these configurations.
fn api_owner(
    change: &Change<'_>,
    new: Option<&Value>,
    configurations: [&Resource; 2],
) -> Loaded<Option<ConfigurationSource>> {
    let has_any = |cluster: &ClusterName| configurations.iter().any(|kind| change.state.count(cluster, kind) > 0);
    let own = &change.key.cluster;
    let Some(record) = binding_of(change) else {
        return Ok(
            (has_any(own) && !is_exempt(change)).then(|| ConfigurationSource { cluster: own.clone(), may_fail: false })
        );
    };
    let binding = Binding::of(record);
    if !binding.export_cluster.as_ref().is_some_and(has_any) {
        return Ok(None);
    }
    let provider = binding.provider(change.state, own)?;
    let Some(cluster) = provider.cluster.cloned() else { return Ok(None) };
    // A provider that has withdrawn its export cannot hold its consumers: not by a webhook that it has shut down, and
    // not at all once they unbind.
    let may_fail = provider.has_withdrawn && only_helps_deletion(change, new);
    if may_fail
        && (record.is_deleting() || LogicalCluster::record(change.state, own)?.is_some_and(|it| it.is_deleting()))
    {
        return Ok(None);
    }
    Ok(Some(ConfigurationSource { cluster, may_fail }))
}

/// Whether the object's workspace has validating policies that are not its provider's already.
fn own_policies_apply(change: &Change<'_>) -> bool {
    let own = &change.key.cluster;
    binding_of(change).is_some_and(|record| {
        change.state.count(own, &VALIDATING_POLICY_BINDINGS) > 0
            && Binding::of(record).export_cluster.as_ref() != Some(own)
    })
}

/// What a provider may have refused is refused while its restrictions cannot be applied.
pub(crate) fn check_lost_provider(change: &Change<'_>, new: Option<&Value>) -> Result<()> {
    let Some(binding) = binding_of(change).map(|record| Binding::of(record)) else { return Ok(()) };
    if !binding.has_provider_admission && !binding.had_ceiling {
        return Ok(());
    }
    match binding.provider(change.state, &change.key.cluster)?.lost_restriction {
        Some(restriction) if !only_helps_deletion(change, new) => Err(change.forbidden(format_args!(
            "the APIExport {} is gone, so its {restriction} cannot be applied: until it is back, objects can only be \
             read, deleted and have finalizers removed",
            binding.export_name
        ))),
        _ => Ok(()),
    }
}

fn binding_of<'a>(change: &Change<'a>) -> Option<&'a Arc<Record>> {
    change.api.source.as_ref().filter(|source| source.key().resource == API_BINDINGS)
}

fn is_exempt(change: &Change<'_>) -> bool {
    // The configurations themselves are exempt, so that a broken one can always be removed. A LogicalCluster is how the
    // operator and the parent govern the tenant, who must not be able to veto that.
    (change.api.definition.is_none() && change.api.kind.group == "admissionregistration.k8s.io")
        || change.is(&LOGICAL_CLUSTERS)
}

/// Whether the change is a delete, or does nothing but take finalizers off.
fn only_helps_deletion(change: &Change<'_>, new: Option<&Value>) -> bool {
    let Some((old, new)) = change.old.zip(new).filter(|_| change.subresource.is_none()) else {
        return change.operation == Operation::Delete;
    };
    // A status that has its own endpoint is not changed through this one.
    let counts =
        |field: &&String| *field != "metadata" && !(*field == "status" && change.api.kind.has(Subresource::Status));
    let mut fields =
        [old, new].into_iter().filter_map(Value::as_object).flat_map(|object| object.keys()).filter(counts);
    let held: HashSet<&str> = old.finalizers().collect();
    fields.all(|field| old[field] == new[field])
        && old.labels() == new.labels()
        && old.annotations() == new.annotations()
        && old.owner_references() == new.owner_references()
        && new.finalizers().all(|finalizer| held.contains(finalizer))
}
