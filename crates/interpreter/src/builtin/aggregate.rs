//! Makes a template's status of those that its copies report.

use std::collections::BTreeMap;

use serde_json::{Value, json};
use warren_meta::Object;

use super::kind::Kind;
use super::reflect::DEPLOYMENT_CONDITIONS;
use super::status::{Counts, condition, observe_generation, times};
use super::{flink, job, volcano};
use crate::workload::AggregatedStatusItem;

/// Returns `None` if there is no rule for the template, or its status is final.
pub(crate) fn aggregate_status(template: &Value, items: &[AggregatedStatusItem]) -> Option<Value> {
    let kind = Kind::of(template);
    let mut status = Counts::of(kind).add_up(items);
    match kind {
        Kind::Deployment => {
            observe_generation(&mut status, template, items);
            set_worst_conditions(&mut status, items, &DEPLOYMENT_CONDITIONS);
        }
        Kind::ReplicaSet | Kind::StatefulSet | Kind::DaemonSet => observe_generation(&mut status, template, items),
        Kind::Job => job::aggregate(&mut status, template, items)?,
        Kind::CronJob => aggregate_cron_job(&mut status, items),
        Kind::Pod => aggregate_pod(&mut status, items),
        Kind::Service if template["spec"]["type"] == "LoadBalancer" => set_addresses(&mut status, items),
        // A Service that is no longer a load balancer loses its addresses.
        Kind::Service => set_addresses(&mut status, &[]),
        Kind::Ingress => set_addresses(&mut status, items),
        Kind::PersistentVolumeClaim => set_phase(&mut status, items, &["Lost", "Pending", "Bound"]),
        Kind::PersistentVolume => {
            set_phase(&mut status, items, &["Failed", "Pending", "Available", "Bound", "Released"])
        }
        Kind::PodDisruptionBudget => set_disrupted_pods(&mut status, items),
        Kind::HorizontalPodAutoscaler => {}
        Kind::FlinkDeployment => status = flink::aggregate(template, items)?,
        Kind::VolcanoJob => volcano::aggregate(&mut status, items),
        Kind::Secret | Kind::ServiceAccount | Kind::Other => return None,
    }
    Some(status)
}

/// Each condition is that of the copy which is furthest from its goal, so it holds only if it holds everywhere.
fn set_worst_conditions(status: &mut Value, items: &[AggregatedStatusItem], names: &[&str]) {
    let progress = |condition: &Option<&Value>| match condition {
        Some(condition) if condition["status"] == "False" => 0,
        Some(condition) if condition["status"] != "True" => 1,
        None => 2,
        // Progressing is true both during a rollout and after it, and only its reason tells which.
        Some(condition) if condition["reason"] != "NewReplicaSetAvailable" => 3,
        Some(_) => 4,
    };
    let worst = |name: &&str| items.iter().map(|item| condition(&item.status, name)).min_by_key(progress).flatten();
    set_list(status, "conditions", names.iter().filter_map(worst));
}

/// Sets the first phase in `order` that any copy has. One that has reported none of them counts as Pending.
fn set_phase(status: &mut Value, items: &[AggregatedStatusItem], order: &[&str]) {
    let position = |phase: &str| order.iter().position(|known| *known == phase);
    let positions = items.iter().filter_map(|item| position(item.status["phase"].text()).or(position("Pending")));
    status.set(&["phase"], positions.min().map_or("Pending", |first| order[first]));
}

fn aggregate_pod(status: &mut Value, items: &[AggregatedStatusItem]) {
    set_phase(status, items, &["Failed", "Pending", "Running", "Succeeded"]);
    set_worst_conditions(status, items, &["Ready"]);
    for field in ["initContainerStatuses", "containerStatuses"] {
        // A container has one status, which is that of a copy in which it is not ready, if there is one.
        let mut by_name = BTreeMap::new();
        for container in items.iter().flat_map(|item| item.status[field].items()) {
            let shown = by_name.entry(container["name"].text()).or_insert(container);
            if shown["ready"] == true && container["ready"] != true {
                *shown = container;
            }
        }
        set_list(status, field, by_name.into_values());
    }
}

fn aggregate_cron_job(status: &mut Value, items: &[AggregatedStatusItem]) {
    set_list(status, "active", items.iter().flat_map(|item| item.status["active"].items()));
    for field in ["lastScheduleTime", "lastSuccessfulTime"] {
        if let Some(latest) = times(items, field).max() {
            status.set(&[field], latest);
        }
    }
}

fn set_addresses(status: &mut Value, items: &[AggregatedStatusItem]) {
    let mut sorted = BTreeMap::new();
    for address in items.iter().flat_map(|item| item.status["loadBalancer"]["ingress"].items()) {
        sorted.entry((address["hostname"].text(), address["ip"].text())).or_insert(address);
    }
    let mut load_balancer = json!({});
    set_list(&mut load_balancer, "ingress", sorted.into_values());
    status.set(&["loadBalancer"], load_balancer);
}

fn set_disrupted_pods(status: &mut Value, items: &[AggregatedStatusItem]) {
    for item in items {
        for (pod, time) in item.status["disruptedPods"].as_object().into_iter().flatten() {
            status.set(&["disruptedPods", &format!("{}/{pod}", item.cluster_name)], time.clone());
        }
    }
}

/// Kubernetes leaves out an empty list.
fn set_list<'a>(parent: &mut Value, field: &str, items: impl Iterator<Item = &'a Value>) {
    let items: Vec<Value> = items.cloned().collect();
    if !items.is_empty() {
        parent.set(&[field], items);
    }
}
