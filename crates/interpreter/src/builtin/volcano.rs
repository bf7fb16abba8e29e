//! Volcano's Job: tasks whose Pods start together.

use serde_json::Value;
use warren_meta::{Object, parse_duration};

use super::requirements::{count, pod_requirements};
use super::status::{add, number};
use crate::workload::{AggregatedStatusItem, Component};

/// From the worst to the best.
const PHASES: [&str; 10] = [
    "Failed",
    "Aborted",
    "Terminated",
    "Aborting",
    "Terminating",
    "Restarting",
    "Pending",
    "Running",
    "Completing",
    "Completed",
];

/// A cluster needs room only for the Pods without which a task does not start.
pub(super) fn components(job: &Value) -> Result<Vec<Component>, String> {
    let mut components = Vec::new();
    for (index, task) in job["spec"]["tasks"].items().iter().enumerate() {
        let name = task["name"].text();
        components.push(Component {
            name: if name.is_empty() { format!("task-{index}") } else { name.into() },
            replicas: count(&task["minAvailable"])?.or(count(&task["replicas"])?).unwrap_or(1),
            replica_requirements: pod_requirements(&task["template"]["spec"])?,
        });
    }
    Ok(components)
}

pub(super) fn is_healthy(status: &Value) -> bool {
    let phase = status["state"]["phase"].text();
    phase != "Failed" && PHASES.contains(&phase)
}

/// Completes a status that has the sums.
pub(super) fn aggregate(status: &mut Value, items: &[AggregatedStatusItem]) {
    let statuses = || items.iter().map(|item| &item.status);
    let position = |phase: &str| PHASES.iter().position(|known| *known == phase);
    let progress = |copy: &&Value| position(copy["state"]["phase"].text()).or(position("Pending"));
    let worst = statuses().min_by_key(progress);
    let newest = statuses().max_by_key(|copy| number(&copy["version"]));
    let longest = statuses().max_by_key(|copy| parse_duration(copy["runningDuration"].text()).ok());
    for (field, copy) in [("state", worst), ("conditions", worst), ("version", newest), ("runningDuration", longest)] {
        if let Some(value) = copy.and_then(|copy| copy.get(field)) {
            status.set(&[field], value.clone());
        }
    }
    for copy in statuses() {
        for (name, resource) in entries(&copy["controlledResources"]) {
            status.set(&["controlledResources", name], resource.clone());
        }
        for (task, counts) in entries(&copy["taskStatusCount"]) {
            for (phase, pods) in entries(&counts["phase"]) {
                let sum = add(number(&status["taskStatusCount"][task]["phase"][phase]), number(pods));
                status.set(&["taskStatusCount", task, "phase", phase], sum);
            }
        }
    }
}

fn entries(map: &Value) -> impl Iterator<Item = (&String, &Value)> {
    map.as_object().into_iter().flatten()
}
