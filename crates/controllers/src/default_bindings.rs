//! Keeps the default bindings of a type with `defaultAPIBindingLifecycle: Maintain` in all its workspaces.

use std::collections::HashSet;

use warren_catalog::{Export, LogicalCluster, Phase, TypeRef, consumers, unbound_bindings};
use warren_meta::well_known::resources::{API_BINDINGS, API_EXPORTS, LOGICAL_CLUSTERS, WORKSPACE_TYPES};
use warren_meta::{Key, Object, Result, SmolStr};
use warren_registry::Plan;
use warren_store::{Record, Snapshot, Term};

use crate::blueprint::Blueprint;
use crate::controller::{Changed, Controller, Next};

fn term(reference: &TypeRef) -> Term {
    Term::new(&["of type", &reference.path, &reference.name])
}

/// Files a cluster under its type, and a type under the names of those that it extends.
pub(crate) fn index(record: &Record, terms: &mut Vec<Term>) {
    if record.key().resource == LOGICAL_CLUSTERS {
        terms.extend(LogicalCluster::of(record).workspace_type.as_ref().map(term));
    } else if record.key().resource.is(&WORKSPACE_TYPES) {
        terms
            .extend(record.value()["spec"]["extend"]["with"].items().iter().map(|base| heir_term(base["name"].text())));
    }
}

fn heir_term(name: &str) -> Term {
    Term::new(&["extends", name])
}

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
            for reference in maintained_heirs(state, key) {
                state.lookup(term(&reference)).for_each(|logical| wake(logical.key()));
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
                Some(record)
                    if Export::referred_to(state, cluster, &wanted["spec"]["reference"]["export"]).is_some() =>
                {
                    let mut binding = record.value();
                    if binding["spec"]["reference"] == wanted["spec"]["reference"] {
                        binding["spec"] = wanted["spec"].take();
                        plan.update(record, binding)?;
                    }
                }
                _ => {}
            }
        }
        Ok(Next::Done)
    }
}

/// The type and those that extend it, where they maintain any binding.
fn maintained_heirs(state: &Snapshot, changed: &Key) -> Vec<TypeRef> {
    let (mut seen, mut open, mut found) = (HashSet::from([changed.clone()]), vec![changed.clone()], Vec::new());
    while let Some(key) = open.pop() {
        let heirs = state.lookup(heir_term(&key.name)).filter(|heir| extends(state, heir, &key));
        open.extend(heirs.map(|heir| heir.key().clone()).filter(|heir| seen.insert(heir.clone())));
        let blueprint = Blueprint::of(state, &key.cluster, &TypeRef { path: SmolStr::default(), name: key.name }).ok();
        found.extend(
            blueprint
                .filter(|own| own.bindings.iter().any(|binding| binding.is_maintained))
                .map(|own| own.workspace_type),
        );
    }
    found
}

fn extends(state: &Snapshot, heir: &Record, base: &Key) -> bool {
    heir.value()["spec"]["extend"]["with"].items().iter().map(TypeRef::from_json).any(|reference| {
        let found = warren_catalog::WorkspaceType::get(state, &heir.key().cluster, &reference);
        found.is_some_and(|found| found.cluster == base.cluster && found.name == base.name)
    })
}
