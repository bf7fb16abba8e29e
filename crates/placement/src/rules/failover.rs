//! The rules of `spec.failover`, in a policy or a binding.

use warren_meta::{FieldError, names};

use super::errors::Errors;
use crate::failover::parse_path;
use crate::kinds::failover::{Failover, PurgeMode, StatePreservation};

pub(super) fn failover(failover: &Failover, propagates_deps: bool, errors: &mut Errors) {
    if let Some(application) = &failover.application {
        if !propagates_deps {
            errors.push(FieldError::invalid("spec.propagateDeps", false, "must be true with failover.application"));
        }
        let purge_mode = application.purge_mode.as_ref().unwrap_or(&PurgeMode::Gracefully);
        let path = "spec.failover.application.gracePeriodSeconds";
        match application.grace_period_seconds {
            Some(_) if *purge_mode != PurgeMode::Gracefully => errors.forbid(path, "needs purgeMode: Gracefully"),
            Some(seconds) if seconds <= 0 => errors.push(FieldError::invalid(path, seconds, "must be greater than 0")),
            _ => {}
        }
        if let Some(preservation) = &application.state_preservation {
            state_preservation("spec.failover.application", preservation, &application.purge_mode, errors);
        }
    }
    if let Some(cluster) = &failover.cluster {
        if cluster.purge_mode == Some(PurgeMode::Never) {
            errors.push(FieldError::not_supported(
                "spec.failover.cluster.purgeMode",
                "Never",
                &["Directly", "Gracefully"],
            ));
        }
        if let Some(preservation) = &cluster.state_preservation {
            state_preservation("spec.failover.cluster", preservation, &cluster.purge_mode, errors);
        }
    }
}

fn state_preservation(
    parent: &str,
    preservation: &StatePreservation,
    purge_mode: &Option<PurgeMode>,
    errors: &mut Errors,
) {
    if *purge_mode != Some(PurgeMode::Directly) {
        errors.forbid(format!("{parent}.statePreservation"), "needs purgeMode: Directly");
    }
    let path = format!("{parent}.statePreservation.rules");
    errors.unique(&path, "aliasLabelName", preservation.rules.iter().map(|rule| &rule.alias_label_name));
    for (index, rule) in preservation.rules.iter().enumerate() {
        errors.check(format_args!("{path}[{index}].aliasLabelName"), &rule.alias_label_name, names::qualified_name);
        if parse_path(&rule.json_path).is_none() {
            let detail = "must be one JSONPath in braces, such as {.jobStatus.jobId}";
            errors.push(FieldError::invalid(format!("{path}[{index}].jsonPath"), rule.json_path.as_str(), detail));
        }
    }
}
