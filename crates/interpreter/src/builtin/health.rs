//! Whether a copy is healthy.

use serde_json::Value;
use warren_meta::Object;

use super::kind::Kind;
use super::status::{holds, number};
use super::{flink, volcano};

pub(crate) fn is_healthy(copy: &Value) -> bool {
    let status = &copy["status"];
    let count = |field: &str| number(&status[field]);
    let is_observed = count("observedGeneration") == number(&copy["metadata"]["generation"]);
    let wanted = number(&copy["spec"]["replicas"]);
    match Kind::of(copy) {
        Kind::Deployment | Kind::StatefulSet => {
            is_observed && count("updatedReplicas") >= wanted && count("availableReplicas") >= count("updatedReplicas")
        }
        Kind::ReplicaSet => is_observed && count("availableReplicas") >= wanted,
        Kind::DaemonSet => {
            let updated = count("updatedNumberScheduled");
            is_observed && updated >= count("desiredNumberScheduled") && count("numberAvailable") >= updated
        }
        Kind::Pod => status["phase"] == "Succeeded" || (status["phase"] == "Running" && holds(status, "Ready")),
        Kind::Service => copy["spec"]["type"] != "LoadBalancer" || has_address(status),
        Kind::Ingress => has_address(status),
        Kind::PersistentVolumeClaim => status["phase"] == "Bound",
        Kind::PodDisruptionBudget => count("currentHealthy") >= count("desiredHealthy"),
        Kind::FlinkDeployment => flink::is_healthy(status),
        Kind::VolcanoJob => volcano::is_healthy(status),
        _ => true,
    }
}

fn has_address(status: &Value) -> bool {
    let addresses = status["loadBalancer"]["ingress"].items();
    addresses.iter().any(|address| !address["ip"].text().is_empty() || !address["hostname"].text().is_empty())
}
