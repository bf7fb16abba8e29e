//! Binds an APIBinding to its export's resources, and deletes their objects before it goes.

pub(crate) mod bind;
mod claims;
mod dropped_versions;
mod restrictions;

use warren_apis::kcp::apis::ApiBinding;
use warren_apis::typed::{ConditionType, Reason};
use warren_catalog::{Export, consumers, unbound_bindings};
use warren_meta::well_known::finalizers;
use warren_meta::well_known::resources::{API_BINDINGS, API_EXPORTS, API_RESOURCE_SCHEMAS};
use warren_meta::{Key, Result};

use self::bind::bind;
use crate::bound_crds;
use crate::cluster::{Cluster, readable_binding};
use crate::context::{Context, edit};
use crate::controller::{Changed, Controller, Next};
use crate::drain::{Drained, drain_binding};
use crate::names::{NameGrants, may_free_names};

pub(crate) struct Bindings;

impl Controller for Bindings {
    fn name(&self) -> &'static str {
        "apibinding"
    }

    fn takes_turns(&self) -> bool {
        true
    }

    fn wake(&self, cluster: Cluster<'_>, change: Changed<'_>, wake: &mut dyn FnMut(&Key)) {
        let key = change.key();
        if key.resource == API_EXPORTS {
            let state = cluster.across_clusters();
            let bindings = consumers(state, &key.cluster, &key.name).chain(unbound_bindings(state, &key.name));
            bindings.for_each(|binding| wake(binding.key()));
        } else if key.resource == API_RESOURCE_SCHEMAS {
            let exports = cluster.list(&API_EXPORTS).map(|export| Export::of(export));
            for export in exports.filter(|export| export.resources.iter().any(|(_, schema)| *schema == key.name)) {
                consumers(cluster.across_clusters(), &key.cluster, &export.name)
                    .for_each(|binding| wake(binding.key()));
            }
        } else if may_free_names(change) {
            cluster.list(&API_BINDINGS).for_each(|binding| wake(binding.key()));
        } else if key.resource == API_BINDINGS {
            wake(key);
        } else if change.record.is_deleting()
            && key.resource.identity().is_some()
            && let Some((binding, _)) = cluster.binding_of(&key.resource)
            && binding.is_deleting()
        {
            wake(binding.key());
        }
        dropped_versions::wake(cluster, change, wake);
        restrictions::wake(cluster, change, wake);
    }

    fn reconcile(&self, context: &mut Context<'_>, key: &Key) -> Result<Next> {
        let cluster = context.cluster;
        let Some(record) = cluster.get(key) else { return Ok(Next::Done) };
        let served = readable_binding(record)?;
        let mut binding = edit::<ApiBinding>(record)?;
        let mut grants = NameGrants::default();
        if record.is_deleting() {
            context.guard(record);
            match drain_binding(context, record, &served)? {
                Drained::Partly => return Ok(Next::Again),
                Drained::Held(held) => {
                    let waiting = held.problem(Reason::SomeFinalizersRemain);
                    binding.status.conditions.report(
                        ConditionType::BindingResourceDeleteSuccess,
                        Some(&waiting),
                        context.time(),
                    );
                }
                Drained::Wholly if binding.metadata.has_finalizer(finalizers::API_BINDING) => {
                    binding.metadata.remove_finalizer(finalizers::API_BINDING);
                    served.resources.iter().for_each(|bound| grants.release(&bound.stored_as));
                }
                Drained::Wholly => {}
            }
        } else if cluster.logical_cluster().is_none_or(|logical| !logical.is_deleting()) {
            let uncopied = bind(cluster, &mut binding, &mut grants, context.time())?;
            if !uncopied.is_empty() {
                for schema in uncopied {
                    if context.has_room_for(schema.size()) {
                        bound_crds::prepare(context, schema)?;
                    }
                }
                return Ok(Next::Again);
            }
        }
        context.update(record, &binding)?;
        grants.commit(context)?;
        Ok(Next::Done)
    }
}
