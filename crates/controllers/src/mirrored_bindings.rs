//! Makes this shard's copies of the schemas that another shard's APIBinding serves, so that the mirrors of its objects
//! can be read: a policy's params, or those of a CachedResource.

use warren_catalog::{Export, schema_term};
use warren_meta::well_known::resources::{API_BINDINGS, API_EXPORTS, API_RESOURCE_SCHEMAS};
use warren_meta::{Key, Result};

use crate::audience::Audience;
use crate::bound_crds;
use crate::cluster::{Cluster, readable_binding};
use crate::context::Context;
use crate::controller::{Changed, Controller, Next};
use crate::wakes::Wakes;

pub(crate) struct MirroredBindings;

impl Controller for MirroredBindings {
    fn name(&self) -> &'static str {
        "mirrored-apibindings"
    }

    fn looks_at_other_shards(&self) -> bool {
        true
    }

    fn wake(&self, cluster: Cluster<'_>, change: Changed<'_>, wakes: &mut Wakes<'_>) {
        let key = change.key();
        if key.resource == API_BINDINGS && change.record.is_mirror() {
            wakes.key(key);
        } else if key.resource == API_EXPORTS && change.record.is_mirror() {
            let export = Export::of(change.record);
            let schemas = export.resources.iter().filter_map(|(_, name)| cluster.find(&API_RESOURCE_SCHEMAS, "", name));
            let uncopied = schemas.filter(|schema| !bound_crds::is_ready(cluster, schema));
            uncopied.for_each(|schema| wakes.all(Audience::Shared(schema_term(schema.uid()))));
        }
    }

    fn reconcile(&self, context: &mut Context<'_>, key: &Key) -> Result<Next> {
        let cluster = context.cluster;
        let Some(record) = cluster.get(key).filter(|record| record.is_mirror()) else { return Ok(Next::Done) };
        let binding = readable_binding(record)?;
        let state = cluster.across_clusters();
        let Some(export) = binding.export(state)? else { return Ok(Next::Done) };
        for (_, name) in &export.resources {
            let Some(schema) = export.schema(state, name)? else { continue };
            let is_served = binding.resources.iter().any(|bound| bound.schema_uid == schema.uid());
            if is_served && !bound_crds::is_ready(cluster, schema) {
                bound_crds::prepare(context, schema)?;
                return Ok(Next::Again);
            }
        }
        Ok(Next::Done)
    }
}
