//! Keeps the default bindings of a type with `defaultAPIBindingLifecycle: Maintain` in all its workspaces.

mod answers;

use warren_catalog::{
    Export, LogicalCluster, Phase, TypeRef, clusters_of_type, consumers, type_with_heirs, unbound_bindings,
};
use warren_meta::well_known::resources::{API_BINDINGS, API_EXPORTS, WORKSPACE_TYPES};
use warren_meta::{Key, Object, Result, SmolStr};
use warren_registry::Plan;
use warren_store::Snapshot;

pub(crate) use self::answers::answer_claims;
use crate::blueprint::Blueprint;
use crate::controller::{Changed, Controller, Next};

pub(crate) struct DefaultBindings;

impl Controller for DefaultBindings {
    fn name(&self) -> &'static str {
        "default-apibindings"
    }

    fn wake(&self, state: &Snapshot, change: Changed<'_>, wake: &mut dyn FnMut(&Key)) {
        let key = change.key();
        if key.resource == API_BINDINGS && change.is_gone {
            wake(&LogicalCluster::key(&key.cluster));
        } else if key.resource == API_EXPORTS && !change.is_gone {
            let claims = |record| Export::of(record).claims_json.clone();
            if change.previous.map(claims).unwrap_or_default() != claims(change.record) {
                let bindings = consumers(state, &key.cluster, &key.name).chain(unbound_bindings(state, &key.name));
                bindings.for_each(|binding| wake(&LogicalCluster::key(&binding.key().cluster)));
            }
        } else if key.resource.is(&WORKSPACE_TYPES) && !change.is_gone {
            for each in type_with_heirs(state, key).iter().filter(|each| maintains_bindings(state, each)) {
                clusters_of_type(state, each).for_each(|logical| wake(logical.key()));
            }
        }
    }

    fn reconcile(&self, plan: &mut Plan<'_>, key: &Key) -> Result<Next> {
        let (state, cluster) = (plan.state, &key.cluster);
        let Some(record) = state.get(key) else { return Ok(Next::Done) };
        let logical = LogicalCluster::of(record);
        let own =
            logical.workspace_type.as_ref().filter(|_| matches!(logical.phase, Phase::Initializing | Phase::Ready));
        let Some(Ok(blueprint)) = own.map(|own| Blueprint::of(state, cluster, own)) else { return Ok(Next::Done) };
        plan.guard(record);
        // An export that came later than its binding still has its claims accepted.
        let is_new = logical.phase == Phase::Initializing;
        for default in blueprint.bindings.iter().filter(|binding| binding.is_maintained || is_new) {
            let mut wanted = default.object(state, cluster, &logical.path);
            match state.find(cluster, &API_BINDINGS, "", wanted.name()) {
                None if default.is_maintained => plan.create(cluster, &API_BINDINGS, &mut wanted)?,
                None => {}
                Some(record) => {
                    let (mut binding, reference) = (record.value(), &wanted["spec"]["reference"]);
                    let export = Export::referred_to(state, cluster, &reference["export"]);
                    if let Some(export) = export.filter(|_| binding["spec"]["reference"] == *reference) {
                        answer_claims(&mut binding, &export);
                        plan.update(record, binding)?;
                    }
                }
            }
        }
        Ok(Next::Done)
    }
}

fn maintains_bindings(state: &Snapshot, workspace_type: &Key) -> bool {
    let reference = TypeRef { path: SmolStr::default(), name: workspace_type.name.clone() };
    let blueprint = Blueprint::of(state, &workspace_type.cluster, &reference);
    blueprint.is_ok_and(|blueprint| blueprint.bindings.iter().any(|binding| binding.is_maintained))
}
