//! Lists in a CachedResourceEndpointSlice where each shard serves the objects.

use std::rc::Rc;

use warren_apis::kcp::cache::CachedResourceEndpointSlice;
use warren_apis::typed::{ConditionType, Problem, Reason, encode};
use warren_catalog::{Cached, Export, Residence};
use warren_meta::well_known::resources::{API_EXPORTS, CACHED_RESOURCES, CACHED_SLICES};
use warren_meta::{Key, Result};
use warren_store::{Record, SharedTerm, Term};

use crate::audience::Audience;
use crate::cluster::Cluster;
use crate::context::{Context, edit};
use crate::controller::{Changed, Controller, Next};
use crate::endpoints::{self, EndpointRequest};
use crate::settings::Settings;
use crate::wakes::Wakes;

/// Returns the term of the slices, in all clusters, that refer to a CachedResource or an export of this name.
fn slices_term(name: &str) -> SharedTerm {
    SharedTerm::new(&["cached slice", name])
}

pub(crate) fn index(record: &Record, terms: &mut Vec<Term>) {
    if record.key().resource == CACHED_SLICES
        && let Ok(CachedResourceEndpointSlice { spec, .. }) = record.parse()
    {
        terms.extend([slices_term(&spec.cached_resource.name), slices_term(&spec.export.name)].map(Term::from));
    }
}

pub(crate) struct CachedSlices(pub Rc<Settings>);

impl Controller for CachedSlices {
    fn name(&self) -> &'static str {
        "cachedresourceendpointslice"
    }

    fn looks_at_other_shards(&self) -> bool {
        true
    }

    fn wake(&self, cluster: Cluster<'_>, change: Changed<'_>, wakes: &mut Wakes<'_>) {
        let key = change.key();
        if key.resource == CACHED_RESOURCES || key.resource == API_EXPORTS {
            wakes.all(Audience::Shared(slices_term(&key.name)));
        } else {
            endpoints::wake(cluster, change, &CACHED_SLICES, wakes);
        }
    }

    fn reconcile(&self, context: &mut Context<'_>, key: &Key) -> Result<Next> {
        let cluster = context.cluster;
        // Every shard serves the objects, with or without consumers.
        endpoints::tell_holder(context, &self.0, key, true)?;
        let Some(record) = cluster.get(key).filter(|_| cluster.residence() == Residence::Here) else {
            return Ok(Next::Done);
        };
        let mut slice = edit::<CachedResourceEndpointSlice>(record)?;
        let CachedResourceEndpointSlice { spec, status, .. } = &mut *slice;
        let state = cluster.across_clusters();
        let no_cached = Cached::named_by(state, cluster.name(), &spec.cached_resource)?.is_none().then(|| {
            let why = format!("CachedResource {} not found", encode(&spec.cached_resource.name));
            Problem::new(Reason::CachedResourceNotFound, why)
        });
        let no_export = Export::named_by(state, cluster.name(), &spec.export)?.is_none().then(|| {
            Problem::new(Reason::ApiExportNotFound, format_args!("APIExport {} not found", encode(&spec.export.name)))
        });
        status.conditions.report(ConditionType::ResourceValid, no_cached.as_ref(), context.time());
        status.conditions.report(ConditionType::ApiExportValid, no_export.as_ref(), context.time());

        // A shard that leaves the partition is dropped at once, since any other serves the same objects.
        status.endpoints.clear();
        let is_valid = no_cached.is_none() && no_export.is_none();
        let path = is_valid.then(|| format!("/services/replication/{}/{}", key.cluster, key.name));
        let request =
            EndpointRequest { slice: record, partition: spec.partition.as_deref(), path, has_consumers: true };
        endpoints::list(context, &self.0, &request, status)?;
        context.update(record, &slice)?;
        Ok(Next::Done)
    }
}
