//! core.kcp.io: logical clusters, and the shards that hold them.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::Value;

use super::common::{Condition, HOOK, Phase};

const API_VERSION: &str = "^([^/]+/)?[^/]+$";
const QUANTITY: &str = r"^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$";

#[derive(Debug, Clone, Deserialize, JsonSchema)]
#[schemars(extend("anyOf" = [{"type": "integer"}, {"type": "string"}], "pattern" = QUANTITY, "x-kubernetes-int-or-string" = true))]
pub struct Amount(pub Value);

/// The object that makes a logical cluster exist. Each has one, named `cluster`.
#[derive(Debug, Clone, Deserialize, JsonSchema)]
pub struct LogicalCluster {
    pub metadata: Option<LogicalClusterMeta>,
    /// Where the cluster came from.
    #[schemars(extend("default" = {}))]
    pub spec: Option<LogicalClusterSpec>,
    /// Where it is in its life.
    #[schemars(extend("default" = {}))]
    pub status: Option<LogicalClusterStatus>,
}

#[derive(Debug, Clone, Deserialize, JsonSchema)]
pub struct LogicalClusterMeta {
    #[schemars(extend("enum" = ["cluster"]))]
    pub name: Option<String>,
}

#[derive(Debug, Clone, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct LogicalClusterSpec {
    /// The object, usually a Workspace, that stands for this cluster in its parent.
    pub owner: Option<Owner>,
    /// Who created it.
    pub created_by: Option<Creator>,
    /// Whether users may delete this object, and not only its owner.
    #[schemars(extend("default" = false))]
    pub directly_deletable: Option<bool>,
    /// The controllers that must act before the cluster is Ready.
    #[schemars(inner(regex(pattern = HOOK)))]
    pub initializers: Option<Vec<String>>,
    /// The controllers that must act before it goes.
    #[schemars(inner(regex(pattern = HOOK)))]
    pub terminators: Option<Vec<String>>,
}

#[derive(Debug, Clone, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Owner {
    /// The owner's group and version.
    #[schemars(regex(pattern = API_VERSION))]
    pub api_version: String,
    /// The owner's resource.
    #[schemars(length(min = 1))]
    pub resource: String,
    /// The owner's logical cluster.
    #[schemars(length(min = 1))]
    pub cluster: String,
    /// The owner's namespace, if it has one.
    pub namespace: Option<String>,
    /// The owner's name.
    #[schemars(length(min = 1))]
    pub name: String,
    /// The owner's UID.
    pub uid: String,
}

#[derive(Debug, Clone, Deserialize, JsonSchema)]
pub struct Creator {
    /// The user's name.
    pub username: Option<String>,
    /// The user's id.
    pub uid: Option<String>,
    /// The user's groups.
    pub groups: Option<Vec<String>>,
    /// What else the authenticator said.
    pub extra: Option<BTreeMap<String, Vec<String>>>,
}

#[derive(Debug, Clone, Deserialize, JsonSchema)]
pub struct LogicalClusterStatus {
    /// The stage of its life.
    #[schemars(extend("default" = "Scheduling"))]
    pub phase: Option<Phase>,
    /// Where the cluster is served.
    #[serde(rename = "URL")]
    pub url: Option<String>,
    /// Those that have yet to finish.
    #[schemars(inner(regex(pattern = HOOK)))]
    pub initializers: Option<Vec<String>>,
    /// Those that have yet to finish.
    #[schemars(inner(regex(pattern = HOOK)))]
    pub terminators: Option<Vec<String>>,
    /// The details behind the phase.
    pub conditions: Option<Vec<Condition>>,
}

/// A server, or a set of replicas, that holds logical clusters.
#[derive(Debug, Clone, Deserialize, JsonSchema)]
pub struct Shard {
    /// Its addresses.
    pub spec: Option<ShardSpec>,
    /// Its state.
    pub status: Option<ShardStatus>,
}

#[derive(Debug, Clone, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct ShardSpec {
    /// Where other shards and the front-proxy reach it.
    #[serde(rename = "baseURL")]
    #[schemars(length(min = 1), extend("format" = "uri"))]
    pub base_url: String,
    /// Where users reach it. The base URL by default.
    #[serde(rename = "externalURL")]
    #[schemars(length(min = 1), extend("format" = "uri"))]
    pub external_url: Option<String>,
    /// Where its virtual workspaces are. The base URL by default.
    #[serde(rename = "virtualWorkspaceURL")]
    #[schemars(length(min = 1), extend("format" = "uri"))]
    pub virtual_workspace_url: Option<String>,
}

#[derive(Debug, Clone, Deserialize, JsonSchema)]
pub struct ShardStatus {
    /// How much of each resource it can hold.
    pub capacity: Option<BTreeMap<String, Amount>>,
    /// Its health.
    pub conditions: Option<Vec<Condition>>,
}
