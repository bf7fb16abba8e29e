//! Type-checks each generation of a ValidatingAdmissionPolicy, and reports the result in its status.

use warren_admission::type_warnings;
use warren_apis::k8s::admission::{TypeChecking, ValidatingAdmissionPolicy};
use warren_meta::well_known::resources::VALIDATING_POLICIES;
use warren_meta::{Key, Result};

use crate::cluster::Cluster;
use crate::context::{Context, edit};
use crate::controller::{Changed, Controller, Next};
use crate::wakes::Wakes;

pub(crate) struct PolicyStatus;

impl Controller for PolicyStatus {
    fn name(&self) -> &'static str {
        "validatingadmissionpolicy-status"
    }

    fn wake(&self, _: Cluster<'_>, change: Changed<'_>, wakes: &mut Wakes<'_>) {
        if change.key().resource == VALIDATING_POLICIES && !change.is_gone {
            wakes.key(change.key());
        }
    }

    fn reconcile(&self, context: &mut Context<'_>, key: &Key) -> Result<Next> {
        let Some(record) = context.cluster.get(key) else { return Ok(Next::Done) };
        let mut policy = edit::<ValidatingAdmissionPolicy>(record)?;
        if policy.status.observed_generation >= policy.metadata.generation {
            return Ok(Next::Done);
        }
        let expression_warnings = type_warnings(context.cluster.across_clusters(), record)?;
        policy.status.observed_generation = policy.metadata.generation;
        policy.status.type_checking = Some(TypeChecking { expression_warnings });
        context.update(record, &policy)?;
        Ok(Next::Done)
    }
}
