//! Makes this shard's copies of the schemas that another shard's APIBinding serves, so that the mirrors of its objects
//! can be read: a policy's params, or those of a CachedResource.

use warren_catalog::{Binding, Export, users_of_schema};
use warren_meta::well_known::resources::{API_BINDINGS, API_EXPORTS};
use warren_meta::{Key, Result};
use warren_registry::Plan;
use warren_store::Snapshot;

use crate::bound_crds;
use crate::controller::{Changed, Controller, Next};

pub(crate) struct MirroredBindings;

impl Controller for MirroredBindings {
    fn name(&self) -> &'static str {
        "mirrored-apibindings"
    }

    fn looks_at_other_shards(&self) -> bool {
        true
    }

    fn wake(&self, state: &Snapshot, change: Changed<'_>, wake: &mut dyn FnMut(&Key)) {
        let key = change.key();
        if key.resource == API_BINDINGS && change.record.is_mirror() {
            wake(key);
        } else if key.resource == API_EXPORTS && change.record.is_mirror() {
            let export = Export::of(change.record);
            let schemas = export.resources.iter().filter_map(|(_, name)| export.schema(state, name));
            let uncopied = schemas.filter(|schema| !bound_crds::is_ready(state, schema));
            uncopied.flat_map(|schema| users_of_schema(state, schema.uid())).for_each(|binding| wake(binding.key()));
        }
    }

    fn reconcile(&self, plan: &mut Plan<'_>, key: &Key) -> Result<Next> {
        let state = plan.state;
        let binding = state.get(key).filter(|record| record.is_mirror()).map(|record| Binding::of(record));
        let Some((export, binding)) = binding.and_then(|binding| Some((binding.export(state)?, binding))) else {
            return Ok(Next::Done);
        };
        let mut schemas = export.resources.iter().filter_map(|(_, name)| export.schema(state, name));
        let is_served = |uid: &str| binding.resources.iter().any(|bound| bound.schema_uid == uid);
        match schemas.find(|schema| is_served(schema.uid()) && !bound_crds::is_ready(state, schema)) {
            Some(schema) => bound_crds::prepare(plan, schema).map(|()| Next::Again),
            None => Ok(Next::Done),
        }
    }
}
