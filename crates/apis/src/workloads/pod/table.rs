//! The columns of `kubectl get pods`.

use std::collections::HashSet;

use jiff::Timestamp;
use serde_json::Value;
use warren_meta::Object;

use crate::table::{AGE, BuiltinColumn, NAME, age, column};
use crate::workloads::columns::{has_condition, or_none};
use crate::workloads::fields::number;

pub(super) const COLUMNS: &[BuiltinColumn] = &[
    NAME,
    column("Ready", "How many of its containers are ready.", ready),
    column("Status", "What it is doing, or why it is not running.", |pod| Summary::of(pod).reason.into()),
    column("Restarts", "How often its containers were restarted, and when last.", restarts),
    AGE,
    column("IP", "Its first address.", |pod| or_none(pod["status"]["podIP"].text())).wide(),
    column("Node", "Where it runs.", |pod| or_none(pod["spec"]["nodeName"].text())).wide(),
    column("Nominated Node", "Where room is being made for it.", |pod| {
        or_none(pod["status"]["nominatedNodeName"].text())
    })
    .wide(),
    column("Readiness Gates", "How many of its readiness gates are open.", gates).wide(),
];

/// What the statuses of a Pod's containers add up to.
struct Summary<'a> {
    reason: String,
    ready: usize,
    /// The statuses whose restarts are shown.
    restarting: Vec<&'a Value>,
}

fn sidecars(pod: &Value) -> impl Iterator<Item = &str> {
    let all = pod["spec"]["initContainers"].items().iter();
    all.filter(|container| container["restartPolicy"] == "Always").map(|container| container["name"].text())
}

/// Returns why a container has ended, if it has.
fn ending(status: &Value) -> Option<String> {
    let ended = status["state"].get("terminated")?;
    Some(match (ended["reason"].as_str(), number(&ended["signal"])) {
        (Some(reason), _) => reason.into(),
        (None, 0) => format!("ExitCode:{}", number(&ended["exitCode"])),
        (None, signal) => format!("Signal:{signal}"),
    })
}

impl<'a> Summary<'a> {
    fn of(pod: &'a Value) -> Self {
        let status = &pod["status"];
        let is_gated = status["conditions"].items().iter().any(|found| found["reason"] == "SchedulingGated");
        let reason =
            if is_gated { "SchedulingGated" } else { status["reason"].as_str().unwrap_or(status["phase"].text()) };
        let mut summary = Self { reason: reason.into(), ready: 0, restarting: Vec::new() };
        let sidecars = HashSet::from_iter(sidecars(pod));
        if !summary.follow_init_containers(pod, &sidecars) || has_condition(pod, "Initialized") {
            summary.restarting.retain(|container| sidecars.contains(container["name"].text()));
            summary.follow_containers(pod);
        }
        if pod.is_deleting() && status["reason"] == "NodeLost" {
            summary.reason = "Unknown".into();
        } else if pod.is_deleting() && !matches!(status["phase"].text(), "Succeeded" | "Failed") {
            summary.reason = "Terminating".into();
        }
        summary
    }

    /// Returns whether one of them still holds the Pod up.
    fn follow_init_containers(&mut self, pod: &'a Value, sidecars: &HashSet<&str>) -> bool {
        for (done, container) in pod["status"]["initContainerStatuses"].items().iter().enumerate() {
            self.restarting.push(container);
            let state = &container["state"];
            if state["terminated"]["exitCode"] == 0 {
                continue;
            }
            if sidecars.contains(container["name"].text()) && container["started"] == true {
                self.ready += usize::from(container["ready"] == true);
                continue;
            }
            let waiting = state["waiting"]["reason"].as_str().filter(|reason| *reason != "PodInitializing");
            let progress = || format!("{done}/{}", pod["spec"]["initContainers"].items().len());
            self.reason = format!("Init:{}", ending(container).or(waiting.map(String::from)).unwrap_or_else(progress));
            return true;
        }
        false
    }

    /// The first container that has a reason gives it to the Pod.
    fn follow_containers(&mut self, pod: &'a Value) {
        let (mut is_running, mut failure) = (false, None);
        for container in pod["status"]["containerStatuses"].items().iter().rev() {
            self.restarting.push(container);
            let state = &container["state"];
            if let Some(reason) = state["waiting"]["reason"].as_str() {
                self.reason = reason.into();
            } else if let Some(reason) = ending(container) {
                failure = if state["terminated"]["exitCode"] == 0 { failure } else { Some(reason.clone()) };
                self.reason = reason;
            } else if container["ready"] == true && !state["running"].is_null() {
                is_running = true;
                self.ready += 1;
            }
        }
        if self.reason == "Completed" {
            self.reason = match (is_running, failure) {
                (true, _) if has_condition(pod, "Ready") => "Running".into(),
                (_, Some(failure)) => failure,
                (true, None) => "NotReady".into(),
                (false, None) => return,
            };
        }
    }
}

fn ready(pod: &Value) -> Value {
    format!("{}/{}", Summary::of(pod).ready, pod["spec"]["containers"].items().len() + sidecars(pod).count()).into()
}

fn restarts(pod: &Value) -> Value {
    let containers = Summary::of(pod).restarting;
    let count: i64 = containers.iter().map(|container| number(&container["restartCount"])).sum();
    let times = containers.iter().map(|container| &container["lastState"]["terminated"]["finishedAt"]);
    match times.filter(|time| time.is_string()).max_by_key(|time| time.text().parse::<Timestamp>().ok()) {
        Some(last) if count != 0 => format!("{count} ({} ago)", age(last).text()).into(),
        _ => count.to_string().into(),
    }
}

fn gates(pod: &Value) -> Value {
    let gates = pod["spec"]["readinessGates"].items();
    let conditions = pod["status"]["conditions"].items().iter().filter(|found| found["status"] == "True");
    let holding: HashSet<_> = conditions.map(|found| found["type"].text()).collect();
    let open = gates.iter().filter(|gate| holding.contains(gate["conditionType"].text())).count();
    if gates.is_empty() { "<none>".into() } else { format!("{open}/{}", gates.len()).into() }
}
