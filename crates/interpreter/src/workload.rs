//! What the operations take and return. As JSON, each is what Karmada has in a binding and hands to a script.

use std::collections::BTreeMap;

use serde::de::Error;
use serde::{Deserialize, Deserializer, Serialize};
use serde_json::Value;
use warren_apis::Quantity;
use warren_apis::kcp::common::LabelSelector;

#[derive(Debug, Clone, Default, PartialEq)]
pub struct Replicas {
    pub count: i32,
    pub requirements: Option<ReplicaRequirements>,
}

/// What one replica needs of a cluster.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct ReplicaRequirements {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub node_claim: Option<NodeClaim>,
    /// Each amount is a quantity in its canonical form, and is not negative.
    #[serde(skip_serializing_if = "BTreeMap::is_empty", deserialize_with = "amounts")]
    pub resource_request: BTreeMap<String, String>,
    #[serde(skip_serializing_if = "String::is_empty")]
    pub namespace: String,
    #[serde(skip_serializing_if = "String::is_empty")]
    pub priority_class_name: String,
}

/// The nodes on which a replica may run. Each part is as a Pod's spec has it.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct NodeClaim {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub hard_node_affinity: Option<serde_json::Map<String, Value>>,
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub node_selector: BTreeMap<String, String>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub tolerations: Vec<serde_json::Map<String, Value>>,
}

/// One part of a workload that has several Pod templates.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Component {
    pub name: String,
    pub replicas: i32,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub replica_requirements: Option<ReplicaRequirements>,
}

/// Objects that must go where a template goes. It has a name or a selector.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Dependency {
    pub api_version: String,
    pub kind: String,
    /// A script may name any namespace, or none.
    #[serde(skip_serializing_if = "String::is_empty")]
    pub namespace: String,
    #[serde(skip_serializing_if = "String::is_empty")]
    pub name: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub label_selector: Option<LabelSelector>,
}

/// What one cluster has reported about its copy.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct AggregatedStatusItem {
    pub cluster_name: String,
    /// The reflected status, or null while there is none.
    #[serde(skip_serializing_if = "Value::is_null")]
    pub status: Value,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub applied: bool,
    #[serde(skip_serializing_if = "String::is_empty")]
    pub applied_message: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub health: Option<ResourceHealth>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub enum ResourceHealth {
    Healthy,
    Unhealthy,
    Unknown,
}

/// Reads a quantity, which custom resources and scripts may also write as a number. Null is zero.
pub(crate) fn quantity(amount: &Value) -> Result<Quantity, String> {
    let text = match amount {
        Value::Null => return Ok(Quantity::default()),
        Value::String(text) => text.clone(),
        other => other.to_string(),
    };
    Quantity::parse(&text).map_err(|why| format!("{text:.64} is not a quantity: {why}"))
}

/// Reads an amount that is requested. A negative one would add to a cluster's capacity and to a quota.
pub(crate) fn requested(amount: &Value) -> Result<Quantity, String> {
    let amount = quantity(amount)?;
    if amount.is_negative() { Err(format!("the amount {amount} is negative")) } else { Ok(amount) }
}

fn amounts<'de, D: Deserializer<'de>>(deserializer: D) -> Result<BTreeMap<String, String>, D::Error> {
    let mut amounts = BTreeMap::new();
    for (name, amount) in BTreeMap::<String, Value>::deserialize(deserializer)? {
        amounts.insert(name, requested(&amount).map_err(D::Error::custom)?.to_string());
    }
    Ok(amounts)
}
