//! What a Pod needs of a cluster.

use serde::Deserialize;
use serde_json::{Map, Value, json};
use warren_apis::workloads::usage::Measured;
use warren_meta::{Object, drop_null_fields};

use crate::workload::{NodeClaim, ReplicaRequirements, requested};

/// Returns `None` for a Pod that fits anywhere.
pub(crate) fn pod_requirements(spec: &Value) -> Result<Option<ReplicaRequirements>, String> {
    let mut requirements = scheduling_constraints(spec)?;
    let pod = json!({"spec": {
        "containers": container_requests(&spec["containers"])?,
        "initContainers": container_requests(&spec["initContainers"])?,
        "resources": {"requests": as_texts(&spec["resources"]["requests"])?},
        "overhead": as_texts(&spec["overhead"])?,
    }});
    for (name, amount) in Measured::Pod.usage(&pod).amounts {
        if let Some(resource) = name.strip_prefix("requests.")
            && amount.thousandths() > 0
        {
            requirements.resource_request.insert(resource.into(), amount.to_string());
        }
    }
    Ok((requirements != ReplicaRequirements::default()).then_some(requirements))
}

/// Returns a Pod's requirements without its resources.
pub(super) fn scheduling_constraints(spec: &Value) -> Result<ReplicaRequirements, String> {
    let mut claim = json!({
        "hardNodeAffinity": spec["affinity"]["nodeAffinity"]["requiredDuringSchedulingIgnoredDuringExecution"],
        "nodeSelector": spec["nodeSelector"],
        "tolerations": spec["tolerations"],
    });
    drop_null_fields(&mut claim);
    let claim = NodeClaim::deserialize(claim).map_err(|error| format!("a Pod's choice of nodes is wrong: {error}"))?;
    Ok(ReplicaRequirements {
        node_claim: (claim != NodeClaim::default()).then_some(claim),
        priority_class_name: spec["priorityClassName"].text().into(),
        ..ReplicaRequirements::default()
    })
}

/// A limit stands for a missing request. Kubernetes fills that in only in a Pod, and not in a template.
fn container_requests(containers: &Value) -> Result<Vec<Value>, String> {
    let mut all = Vec::new();
    for container in containers.items() {
        let mut requests = as_texts(&container["resources"]["limits"])?;
        requests.extend(as_texts(&container["resources"]["requests"])?);
        all.push(json!({"restartPolicy": container["restartPolicy"], "resources": {"requests": requests}}));
    }
    Ok(all)
}

/// A Pod template inside a custom resource is not normalized, so its amounts can be numbers.
fn as_texts(amounts: &Value) -> Result<Map<String, Value>, String> {
    let mut texts = Map::new();
    for (name, amount) in amounts.as_object().into_iter().flatten() {
        texts.insert(name.clone(), requested(amount)?.to_string().into());
    }
    Ok(texts)
}

/// Reads a number of replicas, or returns `None` if there is none. Some custom resources hold numbers as text.
pub(super) fn count(value: &Value) -> Result<Option<i32>, String> {
    let number = match value {
        Value::Null => return Ok(None),
        Value::String(text) => text.parse().ok(),
        other => other.as_f64(),
    };
    match number {
        Some(number) if number.fract() == 0.0 && (0.0..=f64::from(i32::MAX)).contains(&number) => {
            Ok(Some(number as i32))
        }
        _ => Err(format!("{value} is not a number of replicas")),
    }
}
