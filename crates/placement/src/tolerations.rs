//! For how long a workload bears a cluster's taint.

use jiff::Timestamp;

use crate::kinds::common::{Taint, TaintEffect, Toleration};
use crate::time;

/// Returns the time from which the taint keeps the workload away, or `None` if it never does.
pub(crate) fn tolerated_until(taint: &Taint, tolerations: &[Toleration]) -> Option<Timestamp> {
    if !matches!(taint.effect, TaintEffect::NoSchedule | TaintEffect::NoExecute) {
        return None;
    }
    let Some(toleration) = tolerations.iter().find(|toleration| tolerates(toleration, taint)) else {
        return Some(Timestamp::MIN);
    };
    if taint.effect != TaintEffect::NoExecute {
        return None;
    }
    // The seconds of a new taint start once it has been given its time.
    Some(time::after(time::parse(&taint.time_added)?, toleration.toleration_seconds?))
}

fn tolerates(toleration: &Toleration, taint: &Taint) -> bool {
    (toleration.key.is_empty() || toleration.key == taint.key)
        && (toleration.effect.is_empty() || toleration.effect == taint.effect.as_str())
        && (toleration.operator == "Exists" || toleration.value == taint.value)
}
