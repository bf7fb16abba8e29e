use schemars::JsonSchema;
use schemars::generate::SchemaSettings;
use schemars::transform::RecursiveTransform;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};
use warren_apis::typed::{TypedObject, decode, encode};
use warren_placement::kinds::binding::{ClusterResourceBinding, ResourceBinding};
use warren_placement::kinds::cluster::Cluster;
use warren_placement::kinds::propagation::{ClusterPropagationPolicy, PropagationPolicy};
use warren_placement::kinds::quota::FederatedResourceQuota;
use warren_placement::kinds::rebalancer::WorkloadRebalancer;
use warren_placement::kinds::remedy::Remedy;
use warren_placement::kinds::taint_policy::ClusterTaintPolicy;
use warren_placement::kinds::work::Work;
use warren_placement::rules;
use warren_schema::{CheckOptions, Schema};

use crate::support::fields;

/// An optional field of a CRD is absent, never null.
fn without_null(schema: &mut schemars::Schema) {
    if let Some(types) = schema.get_mut("type").filter(|types| types.is_array()) {
        *types = types[0].take();
    }
    if let Some(Value::Array(choices)) = schema.get_mut("enum") {
        choices.retain(|choice| !choice.is_null());
    }
}

fn schema_of<T: JsonSchema>() -> Schema {
    let settings = SchemaSettings::draft07().with(|settings| {
        settings.inline_subschemas = true;
        settings.meta_schema = None;
        settings.transforms = vec![Box::new(RecursiveTransform(without_null))];
    });
    let source = settings.into_generator().into_root_schema_for::<T>().to_value();
    Schema::check(&source, "schema", CheckOptions::default()).unwrap_or_else(|errors| panic!("{errors:?}"))
}

/// Returns the object with its defaults, once its schema has accepted it and its type has kept all of it.
fn stored<T: JsonSchema + TypedObject + DeserializeOwned>(text: &str) -> Value {
    let schema = schema_of::<T>();
    let mut object = fields(text);
    assert_eq!(schema.prune(&mut object), [""; 0], "{}", T::KIND);
    schema.apply_defaults(&mut object).unwrap();
    assert_eq!(schema.validate(&object, None), [], "{}", T::KIND);
    let typed = encode(&decode::<T>(&object).unwrap());
    for (part, written) in object.as_object().unwrap() {
        assert_eq!(&typed[part], written, "{}", T::KIND);
    }
    object
}

#[test]
fn a_policy_gets_its_defaults() {
    let policy = "spec: {resourceSelectors: [{apiVersion: v1, kind: Pod}],
        failover: {application: {decisionConditions: {}}},
        placement: {spreadConstraints: [{}], replicaScheduling: {},
            clusterAffinities: [{affinityName: a, exclude: [b]}]}}";
    let expected = json!({
        "resourceSelectors": [{"apiVersion": "v1", "kind": "Pod"}],
        "priority": 0,
        "preemption": "Never",
        "schedulerName": "default-scheduler",
        "conflictResolution": "Abort",
        "failover": {"application": {"decisionConditions": {"tolerationSeconds": 300}, "purgeMode": "Gracefully"}},
        "placement": {
            "spreadConstraints": [{"spreadByField": "cluster", "minGroups": 1}],
            "replicaScheduling": {"replicaSchedulingType": "Divided"},
            "clusterAffinities": [{"affinityName": "a", "exclude": ["b"]}],
        },
    });
    assert_eq!(stored::<PropagationPolicy>(policy)["spec"], expected);
    assert_eq!(stored::<ClusterPropagationPolicy>(policy)["spec"], expected);
}

#[test]
fn a_cluster_gets_nine_valid_grades() {
    let text = "spec: {syncMode: Push, proxyURL: 'http://a', insecureSkipTLSVerification: true},
        status: {resourceSummary: {allocatable: {cpu: 2, memory: 1.5Gi}}}";
    let mut cluster: Cluster = decode(&stored::<Cluster>(text)).unwrap();
    cluster.metadata.name = "a".into();
    assert_eq!(cluster.spec.resource_models.len(), 9);
    assert_eq!(rules::cluster(&cluster), []);
}

#[test]
fn the_other_kinds_keep_what_is_written() {
    let binding = "spec: {resource: {apiVersion: v1, kind: Pod, name: a}, clusters: [{name: a, replicas: 1}],
        suspension: {dispatching: true, scheduling: false}},
        status: {schedulerObservingAffinityName: a, aggregatedStatus: [{clusterName: a, status: {any: [1]}}]}";
    stored::<ResourceBinding>(binding);
    stored::<ClusterResourceBinding>(binding);
    stored::<Work>("spec: {workload: {manifests: [{kind: Pod, metadata: {name: a}}]}}");
    stored::<ClusterTaintPolicy>("spec: {taints: [{key: a, effect: NoExecute}]}");
    stored::<FederatedResourceQuota>(
        "spec: {overall: {cpu: 1}, staticAssignments: [{clusterName: a, hard: {cpu: 1m}}]}",
    );
    stored::<WorkloadRebalancer>(
        "spec: {workloads: [{apiVersion: v1, kind: Pod, name: a}], ttlSecondsAfterFinished: 0}",
    );
    stored::<Remedy>("spec: {actions: [TrafficControl]}");
}

#[test]
fn a_schema_refuses_what_is_missing_unknown_or_out_of_range() {
    let text = "spec: {replicas: 2147483648, conflictResolution: Merge, resource: {apiVersion: v1, kind: Pod}}";
    let errors = schema_of::<ResourceBinding>().validate(&fields(text), None);
    for path in ["spec.replicas", "spec.conflictResolution", "spec.resource.name"] {
        assert!(errors.iter().any(|error| error.path == path), "{path} in {errors:?}");
    }
}

#[test]
fn a_whole_number_may_be_written_with_a_fraction() {
    assert_eq!(decode::<ResourceBinding>(&json!({"spec": {"replicas": 3.0}})).unwrap().spec.replicas, 3);
}
