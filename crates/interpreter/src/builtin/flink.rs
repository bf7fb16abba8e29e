//! FlinkDeployment: job managers and task managers, which must run in one cluster.

use serde_json::Value;
use warren_apis::Quantity;
use warren_meta::Object;

use super::requirements::{count, scheduling_constraints};
use super::status::{observe_generation, pick};
use crate::workload::{AggregatedStatusItem, Component, ReplicaRequirements, Replicas, requested};

pub(super) const STATUS_FIELDS: [&str; 7] = [
    "clusterInfo",
    "error",
    "jobManagerDeploymentStatus",
    "jobStatus",
    "lifecycleState",
    "reconciliationStatus",
    "taskManager",
];

/// The application causes these, so it would do no better in another cluster.
const OWN_FAULTS: [&str; 3] = ["ErrImagePull", "ImagePullBackOff", "CrashLoopBackOff"];

pub(super) fn components(deployment: &Value) -> Result<Vec<Component>, String> {
    let spec = &deployment["spec"];
    let component = |name: &str, replicas: i32, field: &str| -> Result<Component, String> {
        let replica_requirements = Some(requirements(spec, &[field])?);
        Ok(Component { name: name.into(), replicas, replica_requirements })
    };
    Ok(vec![
        component("jobmanager", job_managers(spec)?, "jobManager")?,
        component("taskmanager", task_managers(spec)?, "taskManager")?,
    ])
}

/// Counts every Pod as if it were as large as the larger of the two kinds.
pub(super) fn replicas(deployment: &Value) -> Result<Replicas, String> {
    let spec = &deployment["spec"];
    let mut requirements = requirements(spec, &["jobManager", "taskManager"])?;
    requirements.namespace = deployment.namespace().into();
    Ok(Replicas { count: job_managers(spec)?.saturating_add(task_managers(spec)?), requirements: Some(requirements) })
}

fn job_managers(spec: &Value) -> Result<i32, String> {
    Ok(count(&spec["jobManager"]["replicas"])?.unwrap_or(1))
}

/// Unless their number is given, Flink starts as many as have a slot for each of the job's parallel tasks.
fn task_managers(spec: &Value) -> Result<i32, String> {
    if let Some(replicas) = count(&spec["taskManager"]["replicas"])? {
        return Ok(replicas);
    }
    let configuration = &spec["flinkConfiguration"];
    let nested = &configuration["taskmanager"]["numberOfTaskSlots"];
    let slots = count(configuration.get("taskmanager.numberOfTaskSlots").unwrap_or(nested))?.unwrap_or(1).max(1);
    let tasks = count(&spec["job"]["parallelism"])?.unwrap_or(1).max(1);
    Ok((tasks - 1) / slots + 1)
}

/// Returns requirements that are enough for each of the managers in these fields.
fn requirements(spec: &Value, fields: &[&str]) -> Result<ReplicaRequirements, String> {
    let mut requirements = scheduling_constraints(&spec["podTemplate"]["spec"])?;
    for resource in ["cpu", "memory"] {
        let mut largest = Quantity::default();
        for field in fields {
            let written = &spec[field]["resource"][resource];
            let amount = if resource == "memory" { memory(written)? } else { requested(written)? };
            if amount.exceeds(largest) {
                largest = amount;
            }
        }
        if largest.thousandths() > 0 {
            requirements.resource_request.insert(resource.into(), largest.to_string());
        }
    }
    Ok(requirements)
}

/// Flink's own units come first, and are binary. So `2048m` is 2Gi, though as a quantity it would be two bytes.
fn memory(written: &Value) -> Result<Quantity, String> {
    let text = written.text().trim();
    let unit = text.trim_start_matches(|character: char| character.is_ascii_digit());
    let digits = &text[..text.len() - unit.len()];
    let suffix = match unit.trim_start().to_ascii_lowercase().as_str() {
        "b" | "bytes" => "",
        "k" | "kb" | "kibibytes" => "Ki",
        "m" | "mb" | "mebibytes" => "Mi",
        "g" | "gb" | "gibibytes" => "Gi",
        "t" | "tb" | "tebibytes" => "Ti",
        _ => return requested(written),
    };
    requested(&format!("{digits}{suffix}").into())
}

/// Unhealthy means that another cluster might do better. So a job that has ended, even badly, is healthy.
pub(super) fn is_healthy(status: &Value) -> bool {
    match status["jobStatus"]["state"].text() {
        // A session cluster has no job.
        "" => status["jobManagerDeploymentStatus"] == "READY" && status["lifecycleState"] == "STABLE",
        "CREATED" | "INITIALIZING" | "RECONCILING" => {
            OWN_FAULTS.iter().any(|fault| status["error"].text().contains(fault))
        }
        "RUNNING" | "RESTARTING" | "FAILING" | "FAILED" | "CANCELLING" | "CANCELED" | "SUSPENDED" | "FINISHED" => true,
        _ => false,
    }
}

/// Two Flink clusters have no common status, so the template shows that of the last one which has reported.
pub(super) fn aggregate(template: &Value, items: &[AggregatedStatusItem]) -> Option<Value> {
    let shown = items.iter().rfind(|item| item.status.is_object())?;
    let mut status = pick(&shown.status, STATUS_FIELDS);
    observe_generation(&mut status, template, items);
    Some(status)
}
