//! Keeps a binding's `storageVersions` true: the version that is written now, and those in which objects are stored.
//!
//! No API shows the version of a stored object, so this is how a provider learns that it can drop one.

use std::collections::{BTreeMap, BTreeSet};

use warren_apis::kcp::apis::ApiBinding;
use warren_catalog::Binding;
use warren_meta::well_known::resources::API_BINDINGS;
use warren_meta::{Key, Resource, Result, SmolStr};

use crate::cluster::{Cluster, readable_binding};
use crate::context::{Context, edit};
use crate::controller::{Changed, Controller, Next};
use crate::wakes::Wakes;

pub(crate) struct StoredVersions;

/// The versions that a pass has found, up to the object under the key `last`.
#[derive(Clone, Default)]
struct Found {
    last: Option<Key>,
    versions: BTreeMap<Resource, BTreeSet<SmolStr>>,
}

impl Controller for StoredVersions {
    fn name(&self) -> &'static str {
        "stored-versions"
    }

    fn wake(&self, cluster: Cluster<'_>, change: Changed<'_>, wakes: &mut Wakes<'_>) {
        let key = change.key();
        if key.resource == API_BINDINGS {
            if Binding::of(change.record).resources.iter().any(|bound| bound.storage_versions.len() > 1) {
                wakes.key(key);
            }
            return;
        }
        if key.resource.identity().is_none() {
            return;
        }
        let Some((record, binding)) = cluster.binding_of(&key.resource) else { return };
        let Some(bound) = binding.bound(&key.resource).filter(|bound| !bound.is_virtual) else { return };
        let version = change.record.stored_version();
        let changes_versions = change.is_gone || change.previous.is_none_or(|old| old.stored_version() != version);
        // A write that began under the former schema may land after its version has been taken off the list.
        let is_unlisted = !change.is_gone && !bound.storage_versions.iter().any(|listed| listed == version);
        if is_unlisted || (changes_versions && bound.storage_versions.len() > 1) {
            wakes.key(record.key());
        }
    }

    fn reconcile(&self, context: &mut Context<'_>, key: &Key) -> Result<Next> {
        let cluster = context.cluster;
        let Some(record) = cluster.get(key).filter(|record| !record.is_deleting()) else { return Ok(Next::Done) };
        let served = readable_binding(record)?;
        let stored = served.resources.iter().filter(|bound| !bound.is_virtual);
        let Some(mut found) = find_versions(context, stored.map(|bound| &bound.stored_as).collect()) else {
            return Ok(Next::Again);
        };
        let mut binding = edit::<ApiBinding>(record)?;
        for (entry, bound) in binding.status.bound_resources.iter_mut().zip(&served.resources) {
            let Some(definition) = cluster.definition_of(bound).filter(|_| !bound.is_virtual) else { continue };
            let mut versions = found.versions.remove(&bound.stored_as).unwrap_or_default();
            versions.extend(definition.any_kind().storage_api_version.rsplit('/').next().map(SmolStr::from));
            entry.storage_versions = versions.into_iter().map(String::from).collect();
        }
        context.update(record, &binding)?;
        Ok(Next::Done)
    }
}

/// Returns `None` if the turn ends first.
fn find_versions(context: &mut Context<'_>, resources: BTreeSet<&Resource>) -> Option<Found> {
    let Found { last: after, mut versions } = context.resumed().unwrap_or_default();
    let mut last = after.as_ref();
    let resources = resources.into_iter().filter(|own| after.as_ref().is_none_or(|key| **own >= key.resource));
    for object in context.cluster.list_after(resources, None, after.as_ref()) {
        if !context.has_time_for(0) {
            context.pause(Found { last: last.cloned(), versions });
            return None;
        }
        versions.entry(object.key().resource.clone()).or_default().insert(object.stored_version().into());
        last = Some(object.key());
    }
    Some(Found { last: None, versions })
}
