//! How long an eviction task waits for healthy successors.

use jiff::Timestamp;

use crate::kinds::binding::EvictionTask;
use crate::time;

const DEFAULT_SECONDS: i64 = 600;

/// Returns `None` for a task that has not been given its time yet, or that only a user ends.
pub(crate) fn deadline(task: &EvictionTask) -> Option<Timestamp> {
    if task.suppress_deletion.is_some() {
        return None;
    }
    Some(time::after(time::parse(&task.creation_timestamp)?, task.grace_period_seconds.unwrap_or(DEFAULT_SECONDS)))
}

pub(crate) fn is_over(task: &EvictionTask, now: Timestamp) -> bool {
    deadline(task).is_some_and(|deadline| deadline <= now)
}
