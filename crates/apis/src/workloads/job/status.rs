//! The rules for a Job's status, which other controllers than Kubernetes' own may write.
//!
//! As in Kubernetes, a rule is checked only if the update changes a field that it concerns.

use std::collections::HashSet;

use serde_json::Value;
use warren_meta::Object;

use super::policies::index_list;
use crate::check::At;
use crate::workloads::columns::has_condition;
use crate::workloads::fields::number;

pub(super) fn validate(job: &At<'_>, old: &Value) {
    let status = job.at("status");
    status.none_negative(&["active", "succeeded", "failed", "ready", "terminating"]);
    let changed = |field: &str| status[field] != old["status"][field];
    let uncounted = status.at("uncountedTerminatedPods");
    let mut seen = HashSet::new();
    for list in ["succeeded", "failed"] {
        for uid in uncounted.at(list).each() {
            if uid.is_blank() { uid.invalid("must not be empty") } else { uid.unique(&mut seen, uid.str().to_owned()) }
        }
    }
    conditions(job, old);
    times(job, old);

    let has_just_finished = is_finished(job) && !is_finished(old);
    for field in ["active", "terminating"] {
        if is_finished(job) && (has_just_finished || changed(field)) && status.at(field).int() > 0 {
            status.at(field).invalid("must be 0 for a finished Job");
        }
    }
    if is_finished(job) && (has_just_finished || changed("uncountedTerminatedPods")) && !uncounted.is_blank() {
        uncounted.invalid("must be empty for a finished Job");
    }
    if (changed("ready") || changed("active")) && status.at("ready").is_set() {
        status.at("ready").not_above(&status.at("active"));
    }
    let is_indexed = job["spec"]["completionMode"] == "Indexed";
    // An indexed Job can be scaled down, and so lose successes.
    let is_elastic = is_indexed && job["spec"]["completions"] == job["spec"]["parallelism"];
    for field in ["failed"].into_iter().chain((!is_elastic).then_some("succeeded")) {
        if status.at(field).int() < number(&old["status"][field]) {
            status.at(field).invalid_as(status.at(field).int(), "cannot decrease");
        }
    }
    for (field, is_allowed) in
        [("completedIndexes", is_indexed), ("failedIndexes", !job["spec"]["backoffLimitPerIndex"].is_null())]
    {
        let Some(list) = status.at(field).if_set().filter(|_| changed(field)) else { continue };
        if !is_allowed {
            list.invalid("needs an indexed Job, and failedIndexes need backoffLimitPerIndex");
        }
        index_list(&list, job["spec"]["completions"].as_i64().unwrap_or(i64::MAX));
    }
}

fn is_finished(job: &Value) -> bool {
    has_condition(job, "Complete") || has_condition(job, "Failed")
}

fn conditions(job: &At<'_>, old: &Value) {
    let status = job.at("status");
    let conditions = status.at("conditions");
    let holds = |name: &str| has_condition(job, name);
    let changed = |name: &str| holds(name) != has_condition(old, name);
    for name in ["Complete", "Failed", "FailureTarget", "SuccessCriteriaMet"] {
        if changed(name) && !holds(name) {
            conditions.invalid_as("", format_args!("the condition {name} cannot be taken back"));
        }
    }
    for (one, other) in [
        ("Complete", "Failed"),
        ("Complete", "FailureTarget"),
        ("SuccessCriteriaMet", "Failed"),
        ("SuccessCriteriaMet", "FailureTarget"),
    ] {
        if holds(one) && holds(other) && (changed(one) || changed(other)) {
            conditions.invalid_as("", format_args!("the conditions {one} and {other} exclude each other"));
        }
    }
    for (end, before) in [("Failed", "FailureTarget"), ("Complete", "SuccessCriteriaMet")] {
        if holds(end) && !holds(before) && (changed(end) || changed(before)) {
            conditions.invalid_as("", format_args!("the condition {end} needs {before}"));
        }
    }
}

fn times(job: &At<'_>, old: &Value) {
    let status = job.at("status");
    let (start, end) = (status.at("startTime"), status.at("completionTime"));
    let (old_start, old_end) = (&old["status"]["startTime"], &old["status"]["completionTime"]);
    let is_complete = has_condition(job, "Complete");
    if *end != *old_end || is_complete != has_condition(old, "Complete") {
        if is_complete && end.is_null() {
            end.required("a complete Job needs it");
        } else if !is_complete && end.is_set() {
            end.invalid("may be set only with the condition Complete");
        }
    }
    if !old_end.is_null() && end.is_set() {
        end.unchanged(old_end);
    }
    // Canonical times are in UTC, and so sort as text.
    if (*start != *old_start || *end != *old_end) && end.is_set() && end.str() < start.str() {
        end.invalid("must not be before startTime");
    }
    let is_suspended = job["spec"]["suspend"] == true;
    let needs_start = is_finished(job) && !(is_suspended && job["spec"]["completions"] == 0);
    if needs_start && start.is_null() && (!is_finished(old) || !old_start.text().is_empty()) {
        start.required("a finished Job needs it");
    }
    if !old_start.is_null() && *start != *old_start && !is_suspended {
        start.required("can be changed or removed only while the Job is suspended");
    }
}
