//! Keeps a binding's `storageVersions` true: the version that is written now, and those in which objects are stored.
//!
//! No API shows the version of a stored object, so this is how a provider learns that it can drop one.

use std::cell::RefCell;
use std::collections::{BTreeSet, HashMap};
use std::time::{Duration, Instant};

use warren_apis::kcp::apis::ApiBinding;
use warren_catalog::Binding;
use warren_meta::well_known::resources::API_BINDINGS;
use warren_meta::{Key, Result};

use crate::cluster::{Cluster, readable_binding};
use crate::context::{Context, edit};
use crate::controller::{Changed, Controller, Next};

/// Each object that is rewritten wakes its binding. A binding with this many is looked over once in each pause only.
const MANY_OBJECTS: usize = 1000;
const PAUSE: Duration = Duration::from_secs(1);

#[derive(Default)]
pub(crate) struct StoredVersions {
    /// When each binding with many objects was last looked over.
    looked_over: RefCell<HashMap<Key, Instant>>,
}

impl Controller for StoredVersions {
    fn name(&self) -> &'static str {
        "stored-versions"
    }

    fn wake(&self, cluster: Cluster<'_>, change: Changed<'_>, wake: &mut dyn FnMut(&Key)) {
        let key = change.key();
        if key.resource == API_BINDINGS {
            if Binding::of(change.record).resources.iter().any(|bound| bound.storage_versions.len() > 1) {
                wake(key);
            }
            return;
        }
        if key.resource.identity().is_none() {
            return;
        }
        let Some((record, binding)) = cluster.binding_of(&key.resource) else { return };
        let Some(bound) = binding.bound(&key.resource).filter(|bound| !bound.is_virtual) else { return };
        let version = change.record.stored_version();
        let leaves_version = change.is_gone || change.previous.is_some_and(|old| old.stored_version() != version);
        // A write that began under the former schema may land after its version has been taken off the list.
        let is_unlisted = !change.is_gone && !bound.storage_versions.iter().any(|listed| listed == version);
        if is_unlisted || (leaves_version && bound.storage_versions.len() > 1) {
            wake(record.key());
        }
    }

    fn reconcile(&self, context: &mut Context<'_>, key: &Key) -> Result<Next> {
        let cluster = context.cluster;
        let mut looked_over = self.looked_over.borrow_mut();
        looked_over.retain(|_, at| at.elapsed() < PAUSE);
        if looked_over.contains_key(key) {
            return Ok(Next::After(PAUSE));
        }
        let Some(record) = cluster.get(key).filter(|record| !record.is_deleting()) else { return Ok(Next::Done) };
        let mut binding = edit::<ApiBinding>(record)?;
        for (entry, bound) in binding.status.bound_resources.iter_mut().zip(&readable_binding(record)?.resources) {
            let Some(definition) = cluster.definition_of(bound).filter(|_| !bound.is_virtual) else { continue };
            if cluster.count(&bound.stored_as, None) >= MANY_OBJECTS {
                looked_over.insert(key.clone(), Instant::now());
            }
            let mut versions = BTreeSet::from_iter(definition.any_kind().storage_api_version.rsplit('/').next());
            versions.extend(cluster.list(&bound.stored_as).map(|object| object.stored_version()));
            entry.storage_versions = versions.into_iter().map(String::from).collect();
        }
        context.update(record, &binding)?;
        Ok(Next::Done)
    }
}
