//! Keeps the default bindings of a type with `defaultAPIBindingLifecycle: Maintain` in all its workspaces.

use warren_apis::kcp::apis::ApiBinding;
use warren_catalog::{
    Export, LogicalCluster, Phase, TypeRef, clusters_of_type, consumers, type_with_heirs, unbound_bindings,
};
use warren_meta::well_known::resources::{API_BINDINGS, API_EXPORTS, WORKSPACE_TYPES};
use warren_meta::{Key, Result, SmolStr};

use crate::blueprint::Blueprint;
use crate::cluster::Cluster;
use crate::context::{Context, edit};
use crate::controller::{Changed, Controller, Next};

pub(crate) struct DefaultBindings;

impl Controller for DefaultBindings {
    fn name(&self) -> &'static str {
        "default-apibindings"
    }

    fn wake(&self, cluster: Cluster<'_>, change: Changed<'_>, wake: &mut dyn FnMut(&Key)) {
        let key = change.key();
        if key.resource == API_BINDINGS && change.is_gone {
            wake(&LogicalCluster::key(&key.cluster));
        } else if key.resource == API_EXPORTS && !change.is_gone && changes_claims(change) {
            let state = cluster.across_clusters();
            for binding in consumers(state, &key.cluster, &key.name).chain(unbound_bindings(state, &key.name)) {
                wake(&LogicalCluster::key(&binding.key().cluster));
            }
        } else if key.resource.is(&WORKSPACE_TYPES) && !change.is_gone {
            let state = cluster.across_clusters();
            for heir in type_with_heirs(state, key) {
                if maintains_bindings(cluster.other_cluster(&heir.cluster), &heir.name) {
                    clusters_of_type(state, &heir).for_each(|logical| wake(logical.key()));
                }
            }
        }
    }

    fn reconcile(&self, context: &mut Context<'_>, key: &Key) -> Result<Next> {
        let cluster = context.cluster;
        let Some(record) = cluster.get(key) else { return Ok(Next::Done) };
        let logical = LogicalCluster::of(record);
        if !matches!(logical.phase, Phase::Initializing | Phase::Ready) {
            return Ok(Next::Done);
        }
        let Some(own_type) = &logical.workspace_type else { return Ok(Next::Done) };
        let Ok(blueprint) = Blueprint::of(cluster, own_type) else { return Ok(Next::Done) };
        context.guard(record);
        // An export that came later than its binding still has its claims accepted.
        let is_new = logical.phase == Phase::Initializing;
        for default in blueprint.bindings.iter().filter(|binding| binding.is_maintained || is_new) {
            let wanted = default.object(cluster, &logical.path);
            if let Some(stored) = cluster.find(&API_BINDINGS, "", &wanted.metadata.name) {
                let mut binding = edit::<ApiBinding>(stored)?;
                default.answer_claims(cluster, &mut binding);
                context.update(stored, &binding)?;
            } else if default.is_maintained {
                context.create(&API_BINDINGS, &wanted)?;
            }
        }
        Ok(Next::Done)
    }
}

fn changes_claims(export: Changed<'_>) -> bool {
    let now = &Export::of(export.record).permission_claims;
    export.previous.map_or(!now.is_empty(), |previous| Export::of(previous).permission_claims != *now)
}

fn maintains_bindings(cluster: Cluster<'_>, workspace_type: &SmolStr) -> bool {
    let blueprint = Blueprint::of(cluster, &TypeRef { path: SmolStr::default(), name: workspace_type.clone() });
    blueprint.is_ok_and(|blueprint| blueprint.bindings.iter().any(|binding| binding.is_maintained))
}
