//! Establishes a CRD once its names are free, and deletes its objects before it goes.

use warren_apis::k8s::crd::CustomResourceDefinition;
use warren_apis::typed::{Condition, ConditionType, Reason};
use warren_catalog::crd_name;
use warren_meta::well_known::finalizers;
use warren_meta::well_known::resources::CRDS;
use warren_meta::{ClusterName, Key, Resource, Result};

use crate::cluster::Cluster;
use crate::context::{Context, edit};
use crate::controller::{Changed, Controller, Next};
use crate::drain::{Drained, drain_crd};
use crate::names::{DENIED_CRDS, NameGrants, may_free_names};
use crate::wakes::Wakes;

pub(crate) struct Crds;

impl Controller for Crds {
    fn name(&self) -> &'static str {
        "crd"
    }

    fn takes_turns(&self) -> bool {
        true
    }

    fn wake(&self, cluster: Cluster<'_>, change: Changed<'_>, wakes: &mut Wakes<'_>) {
        let key = change.key();
        if key.cluster == ClusterName::BOUND_CRDS {
            return;
        }
        if key.resource == CRDS {
            wakes.key(key);
        } else if change.record.is_deleting()
            && change.is_gone
            && let Some(crd) = cluster.find(&CRDS, "", &crd_name(&key.resource))
            && crd.is_deleting()
        {
            wakes.key(crd.key());
        }
        if may_free_names(change) {
            wakes.all(cluster.filed_under(&DENIED_CRDS));
        }
    }

    fn reconcile(&self, context: &mut Context<'_>, key: &Key) -> Result<Next> {
        let Some(record) = context.cluster.get(key) else { return Ok(Next::Done) };
        let mut crd = edit::<CustomResourceDefinition>(record)?;
        let resource = Resource::new(&crd.spec.group, &crd.spec.names.plural);
        let held = crd.status.accepted_names.clone();
        let mut grants = NameGrants::default();
        if !record.is_deleting() {
            let taken = grants.taken(context.cluster, key, &resource, &crd.spec.names)?;
            crd.accept_names(&taken, context.time());
            crd.record_approval(context.time());
            if crd.status.accepted_names != held && !crd.status.accepted_names.plural.is_empty() {
                grants.grant_to_crd(&resource);
            }
        } else if crd.metadata.has_finalizer(finalizers::CRD) {
            context.guard(record);
            let terminating = match drain_crd(context, record, &resource)? {
                Drained::Partly => return Ok(Next::Again),
                Drained::Held(_) => {
                    let message = "CustomResource deletion is in progress";
                    Condition::new(ConditionType::Terminating, true, Reason::InstanceDeletionInProgress, message)
                }
                Drained::Wholly => {
                    crd.metadata.remove_finalizer(finalizers::CRD);
                    if !held.plural.is_empty() {
                        grants.release(&resource);
                    }
                    let message = "removed all instances";
                    Condition::new(ConditionType::Terminating, false, Reason::InstanceDeletionCompleted, message)
                }
            };
            crd.status.conditions.set(terminating, context.time());
        }
        context.update(record, &crd)?;
        grants.commit(context)?;
        Ok(Next::Done)
    }
}
