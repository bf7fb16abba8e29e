//! The condition that scheduling writes, and its reasons.

use std::fmt::Display;

use warren_apis::typed::Problem;

pub const CONDITION: &str = "Scheduled";

pub const SUCCESS: &str = "Success";
/// No cluster passes the filters.
pub const NO_CLUSTER_FIT: &str = "NoClusterFit";
/// The chosen clusters have no room for the replicas.
pub const UNSCHEDULABLE: &str = "Unschedulable";
pub const QUOTA_EXCEEDED: &str = "QuotaExceeded";
/// The spread constraints cannot be met, or the binding cannot be understood.
pub const SCHEDULER_ERROR: &str = "SchedulerError";

pub(crate) fn problem(reason: &str, message: impl Display) -> Problem {
    Problem::new(reason.into(), message)
}
