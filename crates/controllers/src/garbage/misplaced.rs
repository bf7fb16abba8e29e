//! Warns with an Event when a dependent's owner exists, but in a namespace that the reference cannot reach.

use std::cell::RefCell;
use std::sync::Arc;

use warren_apis::typed::OwnerReference;
use warren_meta::well_known::resources::NAMESPACES;
use warren_meta::{ClusterName, Resource, Result, SmolStr};
use warren_store::Record;

use super::owner::{CHECKED_OWNERS, Owner, OwnerState};
use crate::cluster::Cluster;
use crate::context::Context;
use crate::warning::Warning;

/// This many namespaces, and as many objects, are searched for an owner. Only the warning depends on the search.
const SEARCHED: usize = 2000;

#[derive(Default)]
pub(super) struct MisplacedOwners {
    /// The cluster and UID of the last owner that was found nowhere, so that its other dependents need not search again.
    last_missed: RefCell<Option<(ClusterName, SmolStr)>>,
}

impl MisplacedOwners {
    pub fn warn(&self, context: &mut Context<'_>, dependent: &Record, owners: &[Owner]) -> Result<()> {
        for Owner { reference, state } in owners.iter().take(CHECKED_OWNERS) {
            let resource = match state {
                OwnerState::Gone(key) => &key.resource,
                OwnerState::InNoNamespace(resource) => resource,
                OwnerState::Alive | OwnerState::Waiting | OwnerState::Unknown => continue,
            };
            let Some(found) = self.search(context.cluster, resource, reference) else { continue };
            let namespace = &found.key().namespace;
            if !namespace.is_empty() && *namespace != dependent.key().namespace {
                return record_event(context, dependent, reference);
            }
        }
        Ok(())
    }

    /// Looks for the owner's UID: first under its name in each namespace, and then under any kind and name.
    fn search<'a>(&self, cluster: Cluster<'a>, resource: &Resource, owner: &OwnerReference) -> Option<&'a Arc<Record>> {
        let sought = (cluster.name().clone(), SmolStr::new(&owner.uid));
        if self.last_missed.borrow().as_ref() == Some(&sought) {
            return None;
        }
        let namespaces = cluster.list(&NAMESPACES).take(SEARCHED);
        let namesakes = namespaces.filter_map(|namespace| cluster.find(resource, &namespace.key().name, &owner.name));
        let found = namesakes.chain(cluster.content().take(SEARCHED)).find(|record| record.uid() == owner.uid);
        if found.is_none() {
            self.last_missed.replace(Some(sought));
        }
        found
    }
}

fn record_event(context: &mut Context<'_>, dependent: &Record, owner: &OwnerReference) -> Result<()> {
    let namespace = &dependent.key().namespace;
    let message = format!(
        "ownerRef [{}/{}, namespace: {namespace}, name: {}, uid: {}] does not exist in namespace {namespace:?}",
        owner.api_version, owner.kind, owner.name, owner.uid,
    );
    let component = "garbage-collector-controller";
    Warning { component, reason: "OwnerRefInvalidNamespace", message, topic: &owner.uid }.record(context, dependent)
}
