//! The status of a CachedResource.

use serde_json::json;
use warren_catalog::Cached;
use warren_meta::well_known::resources::{API_BINDINGS, CACHED_RESOURCES, CRDS};
use warren_meta::{ClusterName, Key, Object, Resource, Result};
use warren_registry::Plan;
use warren_store::{Record, Snapshot, Term};

use crate::conditions::{problem, report};
use crate::controller::{Changed, Controller, Next, may_create_in};
use crate::identity;

fn term(cluster: &ClusterName, resource: &Resource) -> Term {
    Term::new(&["cached", cluster.as_str(), resource.qualified()])
}

pub(crate) fn index(record: &Record, terms: &mut Vec<Term>) {
    if record.key().resource == CACHED_RESOURCES {
        terms.push(term(&record.key().cluster, &Cached::of(record).resource));
    }
}

pub(crate) struct CachedResources;

impl Controller for CachedResources {
    fn name(&self) -> &'static str {
        "cachedresource"
    }

    fn takes_turns(&self) -> bool {
        true
    }

    fn wake(&self, state: &Snapshot, change: Changed<'_>, wake: &mut dyn FnMut(&Key)) {
        let key = change.key();
        if key.resource == CACHED_RESOURCES {
            wake(key);
        } else if key.resource == CRDS || key.resource == API_BINDINGS || identity::may_depend_on(key) {
            state.list(&key.cluster, &CACHED_RESOURCES, None).for_each(|cached| wake(cached.key()));
        } else if key.namespace.is_empty() {
            state.lookup(term(&key.cluster, &key.resource)).for_each(|cached| wake(cached.key()));
        }
    }

    fn reconcile(&self, plan: &mut Plan<'_>, key: &Key) -> Result<Next> {
        let state = plan.state;
        let Some(record) = state.get(key).filter(|record| !record.is_deleting()) else { return Ok(Next::Done) };
        if !may_create_in(plan, &key.cluster) {
            return Ok(Next::Done);
        }
        let (cached, mut object) = (Cached::of(record), record.value());
        let has_identity = identity::settle(plan, key, &mut object)?;
        let api = cached.api(state).filter(|api| !api.kind.namespaced);
        let why = format!("this workspace serves no cluster-scoped {} in that version", cached.resource.as_str());
        let invalid = api.is_none().then(|| problem("ResourceNotFound", why));
        let waiting =
            (api.is_none() || !has_identity).then(|| problem("NotReady", "the resource or the identity is invalid"));
        report(&mut object, "ResourceValid", invalid.as_ref(), &plan.time);
        report(&mut object, "ReplicationStarted", waiting.as_ref(), &plan.time);
        let objects = api.iter().flat_map(|api| state.list(&key.cluster, &api.stored_as, None));
        let count = objects.filter(|object| cached.selects(object)).count();
        object.set(&["status", "resourceCounts"], json!({"local": count, "cache": count}));
        object.set(&["status", "phase"], if waiting.is_none() { "Ready" } else { "Initializing" });
        plan.update(record, object).map(|()| Next::Done)
    }
}
