//! What is reported of a copy's status. Each change to it is a write, so it has only what is used.

use serde_json::Value;
use warren_meta::Object;

use super::flink;
use super::kind::Kind;
use super::status::{Counts, condition, pick};

/// The annotation in which a manifest must carry its template's generation. Without it, `observedGeneration` of the
/// template never advances.
pub const TEMPLATE_GENERATION: &str = "resourcetemplate.karmada.io/generation";

/// `kubectl rollout status` and Helm wait for these.
pub(super) const DEPLOYMENT_CONDITIONS: [&str; 2] = ["Available", "Progressing"];

pub(crate) fn reflect_status(copy: &Value) -> Value {
    let status = &copy["status"];
    if !status.is_object() {
        return Value::Null;
    }
    let kind = Kind::of(copy);
    let counts_and = |others: &[&'static str]| pick(status, Counts::of(kind).fields().chain(others.iter().copied()));
    match kind {
        Kind::Deployment => {
            let mut reflected = with_generations(counts_and(&[]), copy);
            let conditions = DEPLOYMENT_CONDITIONS.iter().filter_map(|name| condition(status, name));
            let lasting = |condition| pick(condition, ["type", "status", "reason", "message", "lastTransitionTime"]);
            let conditions: Vec<Value> = conditions.map(lasting).collect();
            if !conditions.is_empty() {
                reflected.set(&["conditions"], conditions);
            }
            reflected
        }
        Kind::ReplicaSet | Kind::StatefulSet | Kind::DaemonSet => with_generations(counts_and(&[]), copy),
        Kind::FlinkDeployment => with_generations(pick(status, flink::STATUS_FIELDS), copy),
        Kind::Job => counts_and(&["conditions", "startTime", "completionTime"]),
        Kind::PodDisruptionBudget => counts_and(&["disruptedPods"]),
        Kind::HorizontalPodAutoscaler => counts_and(&[]),
        Kind::Service if copy["spec"]["type"] == "LoadBalancer" => pick(status, ["loadBalancer"]),
        Kind::Service => Value::Null,
        _ => status.clone(),
    }
}

/// A copy has generations of its own, so three numbers are needed to tell which template its status is about.
fn with_generations(mut reflected: Value, copy: &Value) -> Value {
    let generations = [
        ("generation", copy["metadata"]["generation"].as_i64()),
        ("observedGeneration", copy["status"]["observedGeneration"].as_i64()),
        ("resourceTemplateGeneration", copy.annotation(TEMPLATE_GENERATION).and_then(|text| text.parse().ok())),
    ];
    for (field, generation) in generations {
        if let Some(generation) = generation {
            reflected.set(&[field], generation);
        }
    }
    reflected
}
