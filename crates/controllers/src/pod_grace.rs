//! Removes a deleted Pod at the end of its grace period. Its provider does so sooner, but may be away or unbound.

use std::time::Duration;

use jiff::Timestamp;
use serde::Deserialize;
use warren_meta::well_known::resources::PODS;
use warren_meta::{Key, Result};

use crate::cluster::Cluster;
use crate::context::Context;
use crate::controller::{Changed, Controller, Next};
use crate::wakes::Wakes;

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Deletion {
    deletion_timestamp: String,
    deletion_grace_period_seconds: i64,
}

/// A tenant can ask for centuries, which no timer needs to hold.
const MAX_WAIT: Duration = Duration::from_hours(24);

pub(crate) struct PodGrace;

impl Controller for PodGrace {
    fn name(&self) -> &'static str {
        "pod-grace"
    }

    fn wake(&self, _: Cluster<'_>, change: Changed<'_>, wakes: &mut Wakes<'_>) {
        // A Pod that has gone clears its alarm.
        if change.record.is_deleting() && change.key().resource.is(&PODS) {
            wakes.key(change.key());
        }
    }

    fn reconcile(&self, context: &mut Context<'_>, key: &Key) -> Result<Next> {
        let Some(record) = context.cluster.get(key) else { return Ok(Next::Done) };
        let deletion: Deletion = record.parse_metadata()?;
        if deletion.deletion_grace_period_seconds <= 0 {
            return Ok(Next::Done);
        }
        let left =
            deletion.deletion_timestamp.parse::<Timestamp>().unwrap_or_default().duration_since(Timestamp::now());
        if left.is_positive() {
            return Ok(Next::After(left.unsigned_abs().min(MAX_WAIT)));
        }
        context.delete(record, None).map(|_| Next::Done)
    }
}
