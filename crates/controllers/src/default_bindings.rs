//! Keeps the default bindings of a type with `defaultAPIBindingLifecycle: Maintain` in all its workspaces.

use warren_apis::kcp::apis::ApiBinding;
use warren_catalog::{
    Export, LogicalCluster, Phase, TypeRef, consumer_term, extends, heir_term, term_of_type, unbound_term,
};
use warren_meta::well_known::resources::{API_BINDINGS, API_EXPORTS, LOGICAL_CLUSTERS, WORKSPACE_TYPES};
use warren_meta::{Key, Result, SmolStr};
use warren_store::{Loaded, Scope};

use crate::audience::Audience;
use crate::blueprint::Blueprint;
use crate::cluster::Cluster;
use crate::context::{Context, edit};
use crate::controller::{Changed, Controller, Next};
use crate::wakes::{Member, Wakes};

/// Answering a claim takes several hashes, which cost as much as parsing this many bytes.
const COST_OF_CLAIM: usize = 8 << 10;

pub(crate) struct DefaultBindings;

impl Controller for DefaultBindings {
    fn name(&self) -> &'static str {
        "default-apibindings"
    }

    fn wake(&self, _: Cluster<'_>, change: Changed<'_>, wakes: &mut Wakes<'_>) {
        let key = change.key();
        if (key.resource == API_BINDINGS && change.is_gone) || (key.resource == LOGICAL_CLUSTERS && change.is_look) {
            wakes.key(&LogicalCluster::key(&key.cluster));
        } else if key.resource == API_EXPORTS && !change.is_gone && changes_claims(change) {
            for term in [consumer_term(&key.cluster, &key.name), unbound_term(&key.name)] {
                wakes.each(Audience::Shared(term), |binding, wakes| {
                    wakes.key(&LogicalCluster::key(binding.cluster.name()));
                    Ok(())
                });
            }
        } else if key.resource.is(&WORKSPACE_TYPES) && !change.is_gone {
            wakes.each(Audience::Scope(Scope::of(key)), wake_users);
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
        let Ok(blueprint) = Blueprint::of(cluster, own_type)? else { return Ok(Next::Done) };
        context.guard(record);
        // An export that came later than its binding still has its claims accepted.
        let is_new = logical.phase == Phase::Initializing;
        let defaults = blueprint.bindings.iter().filter(|binding| binding.is_maintained || is_new);
        for (done, default) in defaults.enumerate().skip(context.resumed().unwrap_or(0)) {
            let claims = default.export(cluster)?.map_or(0, |export| export.permission_claims.len());
            if !context.has_time_for(claims * COST_OF_CLAIM) {
                context.pause(done);
                return Ok(Next::Again);
            }
            let wanted = default.object(cluster, &logical.path)?;
            if let Some(stored) = cluster.find(&API_BINDINGS, "", &wanted.metadata.name) {
                let mut binding = edit::<ApiBinding>(stored)?;
                default.answer_claims(cluster, &mut binding)?;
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

/// Wakes the clusters of a type that maintains bindings, and goes on to the types that extend it.
fn wake_users(Member { cluster, record, subject: base }: Member<'_>, wakes: &mut Wakes<'_>) -> Loaded<()> {
    let (state, key) = (cluster.across_clusters(), record.key());
    if let Some(base) = base
        && !extends(state, record, base)?
    {
        return Ok(());
    }
    // A type in a cycle has no blueprint, so this ends.
    let Ok(blueprint) = Blueprint::of(cluster, &TypeRef { path: SmolStr::default(), name: key.name.clone() })? else {
        return Ok(());
    };
    if blueprint.bindings.iter().any(|binding| binding.is_maintained) {
        wakes.all(Audience::Shared(term_of_type(state, key)));
    }
    wakes.each_about(key, Audience::Shared(heir_term(&key.name)), wake_users);
    Ok(())
}
