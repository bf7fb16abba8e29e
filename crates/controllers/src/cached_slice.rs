//! Lists in a CachedResourceEndpointSlice where each shard serves the objects.

use std::rc::Rc;

use warren_catalog::{Cached, Export, Residence};
use warren_meta::well_known::resources::{API_EXPORTS, CACHED_RESOURCES, CACHED_SLICES};
use warren_meta::{Key, Object, Result};
use warren_registry::Plan;
use warren_store::{Record, Snapshot, Term};

use crate::conditions::{problem, report};
use crate::controller::{Changed, Controller, Next};
use crate::{Settings, endpoints};

fn term(name: &str) -> Term {
    Term::new(&["cached slice", name])
}

pub(crate) fn index(record: &Record, terms: &mut Vec<Term>) {
    if record.key().resource == CACHED_SLICES {
        let spec = &record.value()["spec"];
        terms.extend(["cachedResource", "export"].map(|field| term(spec[field]["name"].text())));
    }
}

pub(crate) struct CachedSlices(pub Rc<Settings>);

impl Controller for CachedSlices {
    fn name(&self) -> &'static str {
        "cachedresourceendpointslice"
    }

    fn wake(&self, state: &Snapshot, change: Changed<'_>, wake: &mut dyn FnMut(&Key)) {
        let key = change.key();
        if key.resource == CACHED_RESOURCES || key.resource == API_EXPORTS {
            state.lookup(term(&key.name)).for_each(|slice| wake(slice.key()));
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
