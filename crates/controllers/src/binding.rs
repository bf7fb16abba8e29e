//! Binds an APIBinding to its export's resources, and deletes their objects before it goes.

pub(crate) mod bind;
mod claims;
mod dropped_versions;
mod restrictions;

use serde::Deserialize;
use warren_admission::is_reserved_group;
use warren_apis::kcp::apis::{ApiBinding, BindingPhase};
use warren_apis::typed::{ConditionType, Conditions, Reason};
use warren_catalog::{Binding, consumer_term, unbound_term};
use warren_meta::well_known::finalizers;
use warren_meta::well_known::resources::{API_BINDINGS, API_EXPORTS, API_RESOURCE_SCHEMAS};
use warren_meta::{ClusterName, Key, Result};
use warren_store::{Record, SharedTerm, Term};

use self::bind::bind;
use crate::audience::Audience;
use crate::bound_crds;
use crate::cluster::{Cluster, UNREADABLE_BINDINGS, readable_binding};
use crate::context::{Context, edit};
use crate::controller::{Changed, Controller, Next};
use crate::drain::{Drained, drain_binding};
use crate::export::listing_term;
use crate::names::{NameGrants, may_free_names};
use crate::wakes::Wakes;

/// The term of the bindings whose phase is not Bound.
pub(crate) const UNBOUND: [&str; 1] = ["unbound binding"];
/// The term of the bindings that do not serve all that their export offers, perhaps for want of a name.
const OUTDATED: [&str; 1] = ["outdated binding"];

/// Returns the term of the bindings that take some export of this cluster to be there, with its schemas.
pub(crate) fn reliance_term(provider: &ClusterName) -> SharedTerm {
    SharedTerm::new(&["relies on", provider.as_str()])
}

pub(crate) fn index(record: &Record, terms: &mut Vec<Term>) {
    #[derive(Default, Deserialize)]
    #[serde(default)]
    struct StatusOnly {
        status: Progress,
    }
    #[derive(Default, Deserialize)]
    #[serde(default)]
    struct Progress {
        phase: Option<BindingPhase>,
        conditions: Conditions,
    }
    let key = record.key();
    if key.resource != API_BINDINGS {
        return;
    }
    let is_readable = Binding::of(record).defect.is_none();
    let status = record.parse::<StatusOnly>().ok().filter(|_| is_readable).unwrap_or_default().status;
    let mut file_if = |holds: bool, words: &[&str]| terms.extend(holds.then(|| Term::new(words)));
    file_if(!is_readable, &UNREADABLE_BINDINGS);
    file_if(status.phase != Some(BindingPhase::Bound), &UNBOUND);
    file_if(!status.conditions.is_true(ConditionType::BindingUpToDate), &OUTDATED);

    let binding = Binding::of(record);
    // Every workspace binds root's own exports, which never go.
    let may_go = |provider: &&ClusterName| **provider != ClusterName::ROOT || !is_reserved_group(&binding.export_name);
    if let Some(provider) = binding.export_cluster.as_ref().filter(may_go)
        && status.conditions.is_true(ConditionType::ApiExportValid)
        && !record.is_mirror()
    {
        terms.push(reliance_term(provider).into());
    }
}

pub(crate) struct Bindings;

impl Controller for Bindings {
    fn name(&self) -> &'static str {
        "apibinding"
    }

    fn takes_turns(&self) -> bool {
        true
    }

    fn wake(&self, cluster: Cluster<'_>, change: Changed<'_>, wakes: &mut Wakes<'_>) {
        let key = change.key();
        if key.resource == API_EXPORTS {
            wakes.all(Audience::Shared(consumer_term(&key.cluster, &key.name)));
            wakes.all(Audience::Shared(unbound_term(&key.name)));
        } else if key.resource == API_RESOURCE_SCHEMAS {
            wakes.each(cluster.filed_under(&listing_term(&key.name)), |export, wakes| {
                wakes.all(Audience::Shared(consumer_term(export.cluster.name(), &export.record.key().name)));
                Ok(())
            });
        } else if key.resource == API_BINDINGS {
            wakes.key(key);
        } else if change.record.is_deleting()
            && key.resource.identity().is_some()
            && let Some((binding, _)) = cluster.binding_of(&key.resource)
            && binding.is_deleting()
        {
            wakes.key(binding.key());
        }
        if may_free_names(change) {
            wakes.all(cluster.filed_under(&OUTDATED));
        }
        dropped_versions::wake(cluster, change, wakes);
        restrictions::wake(cluster, change, wakes);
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
