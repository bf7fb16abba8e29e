//! Warns with an Event when a dependent's owner exists, but in a namespace that the reference cannot reach.

use std::cell::RefCell;
use std::sync::Arc;

use serde_json::{Value, json};
use warren_meta::well_known::resources::{EVENTS, NAMESPACES};
use warren_meta::{ClusterName, Key, Object, Resource, Result, SmolStr};
use warren_registry::Plan;
use warren_store::{Record, Snapshot};

use super::CHECKED_OWNERS;
use super::owner::Owner;
use crate::controller::may_create_in;

/// How many namespaces, and how many objects, are searched for an owner. Only the warning depends on the search.
const SEARCHED: usize = 2000;

#[derive(Default)]
pub(super) struct MisplacedOwners {
    /// The last owner that was found nowhere, so that its other dependents need not search again.
    last_missed: RefCell<Option<(ClusterName, SmolStr)>>,
}

impl MisplacedOwners {
    pub fn warn(&self, plan: &mut Plan<'_>, dependent: &Record, references: &[Value], owners: &[Owner]) -> Result<()> {
        for (reference, owner) in references.iter().zip(owners).take(CHECKED_OWNERS) {
            let resource = match owner {
                Owner::Gone(key) => &key.resource,
                Owner::InNoNamespace(resource) => resource,
                Owner::Alive | Owner::Waiting | Owner::Unknown => continue,
            };
            let Some(found) = self.search(plan.state, &dependent.key().cluster, resource, reference) else { continue };
            let namespace = &found.key().namespace;
            if !namespace.is_empty() && *namespace != dependent.key().namespace {
                return record_event(plan, dependent, reference);
            }
        }
        Ok(())
    }

    /// Looks for the owner's UID: first under its name in each namespace, and then under any kind and name.
    fn search<'a>(
        &self,
        state: &'a Snapshot,
        cluster: &ClusterName,
        resource: &Resource,
        reference: &Value,
    ) -> Option<&'a Arc<Record>> {
        let uid = reference["uid"].text();
        let sought = (cluster.clone(), SmolStr::new(uid));
        if self.last_missed.borrow().as_ref() == Some(&sought) {
            return None;
        }
        let name = reference["name"].text();
        let namespaces = state.list(cluster, &NAMESPACES, None).take(SEARCHED);
        let namesakes = namespaces.filter_map(|namespace| state.find(cluster, resource, &namespace.key().name, name));
        let found = namesakes.chain(state.content(cluster).take(SEARCHED)).find(|record| record.uid() == uid);
        if found.is_none() {
            self.last_missed.replace(Some(sought));
        }
        found
    }
}

fn record_event(plan: &mut Plan<'_>, dependent: &Record, reference: &Value) -> Result<()> {
    let Key { cluster, namespace, name, .. } = dependent.key();
    // As in Kubernetes, the events of cluster-scoped objects are in the namespace default.
    let event_namespace = if namespace.is_empty() { "default" } else { namespace };
    let event_name = format!("{}.{}", dependent.uid(), reference["uid"].text());
    let holder = plan.state.find(cluster, &NAMESPACES, "", event_namespace);
    let Some(holder) = holder.filter(|holder| !holder.is_deleting()) else { return Ok(()) };
    if plan.state.find(cluster, &EVENTS, event_namespace, &event_name).is_some() || !may_create_in(plan, cluster) {
        return Ok(());
    }
    plan.guard(holder);

    let object = dependent.value();
    let mut involved =
        json!({"apiVersion": object["apiVersion"], "kind": object["kind"], "name": name, "uid": dependent.uid()});
    if !namespace.is_empty() {
        involved["namespace"] = namespace.as_str().into();
    }
    let message = format!(
        "ownerRef [{}/{}, namespace: {namespace}, name: {}, uid: {}] does not exist in namespace {namespace:?}",
        reference["apiVersion"].text(),
        reference["kind"].text(),
        reference["name"].text(),
        reference["uid"].text(),
    );
    let mut event = json!({
        "apiVersion": "v1", "kind": "Event", "metadata": {"name": event_name, "namespace": event_namespace},
        "type": "Warning", "reason": "OwnerRefInvalidNamespace", "message": message, "involvedObject": involved,
        "source": {"component": "garbage-collector-controller"},
        "count": 1, "firstTimestamp": plan.time, "lastTimestamp": plan.time,
        "eventTime": null, "reportingComponent": "", "reportingInstance": "",
    });
    plan.create(cluster, &EVENTS, &mut event)
}
