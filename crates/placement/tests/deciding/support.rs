//! Short ways to write clusters, bindings and their outcomes.

use std::sync::Arc;

use jiff::Timestamp;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};
use warren_apis::typed::decode;
use warren_placement::kinds::binding::{ResourceBinding, TargetCluster};
use warren_placement::kinds::cluster::Cluster;
use warren_placement::schedule::{Decision, Surroundings, decide, reschedule};
use warren_placement::{Fleet, Member};

pub const DYNAMIC: &str = "replicaScheduling: {weightPreference: {dynamicWeight: AvailableReplicas}}";
pub const AGGREGATED: &str = "replicaScheduling: {replicaDivisionPreference: Aggregated}";

/// Reads the fields of a YAML map, which are written without its braces.
pub fn fields<T: DeserializeOwned>(text: &str) -> T {
    let json = warren_meta::yaml::parse(format!("{{{text}}}").as_bytes()).unwrap_or_else(|_| panic!("{text}"));
    decode(&json).unwrap()
}

pub fn at(seconds: i64) -> Timestamp {
    Timestamp::from_second(seconds).unwrap()
}

fn merge(object: &mut Value, patch: Value) {
    match patch {
        Value::Object(entries) if object.is_object() => {
            for (key, value) in entries {
                merge(&mut object[key], value);
            }
        }
        other => *object = other,
    }
}

/// Returns a cluster that serves Deployments and has room for some Pods, with further fields.
pub fn cluster(name: &str, pods: i64, further: &str) -> Cluster {
    let mut json = json!({
        "metadata": {"name": name},
        "status": {
            "apiEnablements": [{"groupVersion": "apps/v1", "resources": [{"kind": "Deployment"}]}],
            "resourceSummary": {"allocatable": {"pods": pods}},
        },
    });
    merge(&mut json, fields(further));
    decode(&json).unwrap()
}

pub fn fleet(clusters: impl IntoIterator<Item = Cluster>) -> Fleet {
    Fleet::new(clusters.into_iter().map(|cluster| Arc::new(Member::new(&cluster))))
}

/// Reads a fleet such as `a=10 b=5`, with the Pods that each cluster has room for.
pub fn plain_fleet(text: &str) -> Fleet {
    fleet(targets(text).iter().map(|target| cluster(&target.name, target.replicas, "")))
}

/// Reads a placement such as `a=2 b=1`.
pub fn targets(text: &str) -> Vec<TargetCluster> {
    let target = |word: &str| {
        let (name, replicas) = word.split_once('=').unwrap();
        TargetCluster { name: name.into(), replicas: replicas.parse().unwrap(), components: Vec::new() }
    };
    text.split_whitespace().map(target).collect()
}

pub fn shown(targets: &[TargetCluster]) -> String {
    targets.iter().map(|target| format!("{}={}", target.name, target.replicas)).collect::<Vec<_>>().join(" ")
}

/// Returns a Deployment's binding, with further fields of its spec.
pub fn binding_with(replicas: i64, current: &str, placement: &str, further: &str) -> ResourceBinding {
    let mut spec = json!({
        "resource": {"apiVersion": "apps/v1", "kind": "Deployment", "namespace": "shop", "name": "web"},
        "replicas": replicas,
        "clusters": targets(current),
        "placement": fields::<Value>(placement),
    });
    merge(&mut spec, fields(further));
    decode(&json!({"metadata": {"namespace": "shop", "name": "web-deployment", "generation": 1}, "spec": spec}))
        .unwrap()
}

pub fn binding(replicas: i64, current: &str, placement: &str) -> ResourceBinding {
    binding_with(replicas, current, placement, "")
}

/// Returns the clusters, after the reason if there is a problem.
pub fn described(decision: &Decision) -> String {
    let reason = decision.problem.as_ref().map_or("", |problem| problem.reason.as_str());
    format!("{reason} {}", shown(&decision.clusters)).trim().into()
}

pub fn outcome(binding: &ResourceBinding, fleet: &Fleet) -> String {
    described(&decide(binding, &Surroundings::new(fleet, at(1000))))
}

/// Does what a controller and the store do together.
pub fn settle(binding: &mut ResourceBinding, fleet: &Fleet, seconds: i64) {
    let before = binding.spec.clone();
    reschedule(binding, &Surroundings::new(fleet, at(seconds)));
    if binding.spec != before {
        binding.metadata.generation = binding.metadata.generation.map(|generation| generation + 1);
    }
}
