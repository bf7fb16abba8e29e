//! A Job's status, which Kubernetes lets change in only one direction.

use serde_json::{Value, json};
use warren_meta::{Object, now};

use super::status::{holds, number, times};
use crate::workload::AggregatedStatusItem;

/// Completes a status that has the sums. Returns `None` if the Job has already finished.
pub(super) fn aggregate(status: &mut Value, job: &Value, items: &[AggregatedStatusItem]) -> Option<()> {
    let old = &job["status"];
    if holds(old, "Complete") || holds(old, "Failed") {
        return None;
    }
    // These may not fall, even when a cluster is lost.
    for field in ["succeeded", "failed"] {
        if number(&old[field]) > number(&status[field]) {
            status.set(&[field], number(&old[field]));
        }
    }
    if let Some(start) = old["startTime"].as_str().or(times(items, "startTime").min()) {
        status.set(&["startTime"], start);
    }

    let failed = items.iter().filter(|item| holds(&item.status, "Failed"));
    let failed: Vec<&str> = failed.map(|item| item.cluster_name.as_str()).collect();
    if !failed.is_empty() {
        let message = format!("The Job failed in {}", failed.join(", "));
        finish(status, ["FailureTarget", "Failed"], "JobFailed", &message, &now());
    } else if !items.is_empty() && items.iter().all(|item| holds(&item.status, "Complete")) {
        let end = times(items, "completionTime").max().map_or_else(now, str::to_owned);
        // Members' clocks differ.
        let end = end.max(status["startTime"].text().to_owned());
        finish(status, ["SuccessCriteriaMet", "Complete"], "Completed", "The Job completed in every cluster", &end);
        status.set(&["completionTime"], end);
    }
    Some(())
}

/// Kubernetes takes a Job as finished only with both conditions, a start, and no active Pod.
fn finish(status: &mut Value, conditions: [&str; 2], reason: &str, message: &str, time: &str) {
    status.unset(&["active"]);
    if status["startTime"].is_null() {
        status.set(&["startTime"], time);
    }
    let conditions = conditions.map(|name| {
        json!({
            "type": name,
            "status": "True",
            "reason": reason,
            "message": message,
            "lastProbeTime": time,
            "lastTransitionTime": time,
        })
    });
    status.set(&["conditions"], conditions.to_vec());
}
