//! The status of CachedResources and of their endpoint slices.

use std::rc::Rc;

use serde_json::json;
use warren_catalog::{Cached, Export, Residence};
use warren_meta::well_known::resources::{API_BINDINGS, API_EXPORTS, CACHED_RESOURCES, CACHED_SLICES, CRDS};
use warren_meta::{ClusterName, Key, Object, Resource, Result};
use warren_registry::Plan;
use warren_store::{Record, Snapshot, Term};

use crate::conditions::{problem, report};
use crate::controller::{Changed, Controller, Next, may_create_in};
use crate::{Settings, endpoints, identity};

fn cached_term(cluster: &ClusterName, resource: &Resource) -> Term {
    Term::new(&["cached", cluster.as_str(), resource.qualified()])
}

fn slice_term(name: &str) -> Term {
    Term::new(&["cached slice", name])
}

pub(crate) fn index(record: &Record, terms: &mut Vec<Term>) {
    if record.key().resource == CACHED_RESOURCES {
        terms.push(cached_term(&record.key().cluster, &Cached::of(record).resource));
    } else if record.key().resource == CACHED_SLICES {
        let spec = &record.value()["spec"];
        terms.extend(["cachedResource", "export"].map(|field| slice_term(spec[field]["name"].text())));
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
            state.lookup(cached_term(&key.cluster, &key.resource)).for_each(|cached| wake(cached.key()));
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

pub(crate) struct Slices(pub Rc<Settings>);

impl Controller for Slices {
    fn name(&self) -> &'static str {
        "cachedresourceendpointslice"
    }

    fn wake(&self, state: &Snapshot, change: Changed<'_>, wake: &mut dyn FnMut(&Key)) {
        let key = change.key();
        if key.resource == CACHED_RESOURCES || key.resource == API_EXPORTS {
            state.lookup(slice_term(&key.name)).for_each(|slice| wake(slice.key()));
        } else {
            endpoints::wake(state, change, &CACHED_SLICES, wake);
        }
    }

    fn looks_at_other_shards(&self) -> bool {
        true
    }

    fn reconcile(&self, plan: &mut Plan<'_>, key: &Key) -> Result<Next> {
        // Every shard serves the objects, with or without consumers.
        endpoints::tell_holder(plan, &self.0, key, true)?;
        let is_here = Residence::of(plan.state, &key.cluster) == Residence::Here;
        let Some(record) = plan.state.get(key).filter(|_| is_here) else { return Ok(Next::Done) };
        let mut slice = record.value();
        let [cached, export] = ["cachedResource", "export"].map(|field| slice["spec"][field].clone());
        let no_cached = Cached::referred_to(plan.state, &key.cluster, &cached).is_none();
        let no_cached = no_cached
            .then(|| problem("CachedResourceNotFound", format_args!("CachedResource {} not found", cached["name"])));
        let no_export = Export::referred_to(plan.state, &key.cluster, &export).is_none();
        let no_export =
            no_export.then(|| problem("APIExportNotFound", format_args!("APIExport {} not found", export["name"])));
        report(&mut slice, "ResourceValid", no_cached.as_ref(), &plan.time);
        report(&mut slice, "APIExportValid", no_export.as_ref(), &plan.time);
        slice.unset(&["status", "endpoints"]);
        let path = format!("/services/replication/{}/{}", key.cluster, key.name);
        let path = (no_cached.is_none() && no_export.is_none()).then_some(path.as_str());
        endpoints::list(plan, &self.0, (record, &mut slice), path, true);
        plan.update(record, slice).map(|()| Next::Done)
    }
}
