//! The parts that several of kcp's kinds have.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Value, json};

pub(super) const PATH: &str = "^[a-z0-9]([-a-z0-9]*[a-z0-9])?(:[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$";
pub(super) const GROUP: &str = r"^(|[a-z0-9]([-a-z0-9]*[a-z0-9](\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*)?)$";
pub(super) const RESOURCE: &str = "^[a-z][-a-z0-9]*[a-z0-9]$";
/// An initializer or terminator.
pub(super) const HOOK: &str = "^([a-z0-9]([-a-z0-9]*[a-z0-9])?(:[a-z0-9]([-a-z0-9]*[a-z0-9])?)*(:[a-z0-9][a-z0-9]([-a-z0-9]*[a-z0-9])?))|(system:.+)$";

/// CEL rules, each with its message.
pub(super) fn rules(all: &[(&str, &str)]) -> Value {
    all.iter().map(|(rule, message)| json!({"rule": rule, "message": message})).collect()
}

pub(super) fn immutable(message: &str) -> Value {
    rules(&[("self == oldSelf", message)])
}

/// One aspect of an object's state.
#[derive(Debug, Clone, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Condition {
    /// The aspect, such as Ready.
    pub r#type: String,
    /// True, False or Unknown.
    pub status: String,
    /// For a False condition: Error, Warning or Info.
    pub severity: Option<String>,
    /// When the status last changed.
    #[schemars(extend("format" = "date-time"))]
    pub last_transition_time: String,
    /// Why, in one word.
    pub reason: Option<String>,
    /// Why, for people.
    pub message: Option<String>,
}

#[derive(Debug, Clone, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[schemars(extend("x-kubernetes-map-type" = "atomic"))]
pub struct LabelSelector {
    /// Labels that must all be present.
    pub match_labels: Option<BTreeMap<String, String>>,
    /// Requirements that must all hold.
    #[schemars(extend("x-kubernetes-list-type" = "atomic"))]
    pub match_expressions: Option<Vec<LabelRequirement>>,
}

#[derive(Debug, Clone, Deserialize, JsonSchema)]
pub struct LabelRequirement {
    /// The label.
    pub key: String,
    /// In, NotIn, Exists or DoesNotExist.
    pub operator: String,
    /// For In and NotIn.
    #[schemars(extend("x-kubernetes-list-type" = "atomic"))]
    pub values: Option<Vec<String>>,
}

/// An object in this or another workspace.
#[derive(Debug, Clone, Deserialize, JsonSchema)]
pub struct Reference {
    /// The object's workspace. This one by default.
    #[schemars(regex(pattern = PATH))]
    pub path: Option<String>,
    /// The object's name.
    pub name: String,
}

#[derive(Debug, Clone, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Identity {
    /// The Secret whose entry `key` is the identity. One is made if none is named.
    #[schemars(extend("x-kubernetes-map-type" = "atomic"))]
    pub secret_ref: Option<SecretReference>,
}

#[derive(Debug, Clone, Deserialize, JsonSchema)]
pub struct SecretReference {
    /// The Secret's namespace.
    pub namespace: Option<String>,
    /// The Secret's name.
    pub name: Option<String>,
}

#[derive(Debug, Clone, Deserialize, JsonSchema)]
pub struct Endpoint {
    /// The base URL of a virtual workspace.
    #[schemars(length(min = 1))]
    pub url: String,
}

#[derive(Debug, Clone, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct EndpointSliceStatus {
    /// Whether the slice's references are valid.
    pub conditions: Option<Vec<Condition>>,
    /// One for each shard that has consumers.
    #[schemars(extend("x-kubernetes-list-type" = "map", "x-kubernetes-list-map-keys" = ["url"]))]
    pub endpoints: Option<Vec<Endpoint>>,
    /// The partition's label selector, as text.
    pub shard_selector: Option<String>,
}

#[derive(Debug, Clone, Deserialize, JsonSchema)]
pub struct Empty {}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize, JsonSchema)]
pub enum Phase {
    Scheduling,
    Initializing,
    Ready,
    Unavailable,
    Inactive,
    Terminating,
    Deleting,
}
