//! core.kcp.io: logical clusters, and the shards that hold them.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use warren_meta::User;

use super::common::{HOOK, Phase};
use crate::typed::{Conditions, ObjectMeta, typed_object};

const API_VERSION: &str = "^([^/]+/)?[^/]+$";
const QUANTITY: &str = r"^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$";

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[schemars(extend("anyOf" = [{"type": "integer"}, {"type": "string"}], "pattern" = QUANTITY, "x-kubernetes-int-or-string" = true))]
pub struct Amount(pub Value);

/// The object that makes a logical cluster exist. Each has one, named `cluster`.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
#[schemars(!default)]
pub struct LogicalCluster {
    #[schemars(with = "Option<LogicalClusterMeta>")]
    pub metadata: ObjectMeta,
    /// Where the cluster came from.
    #[schemars(with = "Option<LogicalClusterSpec>", extend("default" = {}))]
    pub spec: LogicalClusterSpec,
    /// Where it is in its life.
    #[schemars(with = "Option<LogicalClusterStatus>", extend("default" = {}))]
    pub status: LogicalClusterStatus,
}

typed_object!(LogicalCluster, "core.kcp.io/v1alpha1", "LogicalCluster");

#[derive(JsonSchema)]
pub struct LogicalClusterMeta {
    #[schemars(extend("enum" = ["cluster"]))]
    pub name: Option<String>,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
#[schemars(!default)]
pub struct LogicalClusterSpec {
    /// The object, usually a Workspace, that stands for this cluster in its parent.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub owner: Option<Owner>,
    /// Who created it.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(with = "Option<Creator>")]
    pub created_by: Option<User>,
    /// Whether users may delete this object, and not only its owner.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(extend("default" = false))]
    pub directly_deletable: Option<bool>,
    /// The controllers that must act before the cluster is Ready.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    #[schemars(inner(regex(pattern = HOOK)))]
    pub initializers: Vec<String>,
    /// The controllers that must act before it goes.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    #[schemars(inner(regex(pattern = HOOK)))]
    pub terminators: Vec<String>,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
#[schemars(!default)]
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
    #[serde(skip_serializing_if = "Option::is_none")]
    pub namespace: Option<String>,
    /// The owner's name.
    #[schemars(length(min = 1))]
    pub name: String,
    /// The owner's UID.
    pub uid: String,
}

#[derive(JsonSchema)]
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

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
#[schemars(!default)]
pub struct LogicalClusterStatus {
    /// The stage of its life.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(extend("default" = "Scheduling"))]
    pub phase: Option<Phase>,
    /// Where the cluster is served.
    #[serde(rename = "URL", skip_serializing_if = "Option::is_none")]
    pub url: Option<String>,
    /// Those that have yet to finish.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(inner(regex(pattern = HOOK)))]
    pub initializers: Option<Vec<String>>,
    /// Those that have yet to finish.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(inner(regex(pattern = HOOK)))]
    pub terminators: Option<Vec<String>>,
    /// The details behind the phase.
    #[serde(default, skip_serializing_if = "Conditions::is_empty")]
    pub conditions: Conditions,
}

/// A server, or a set of replicas, that holds logical clusters.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
#[schemars(!default)]
pub struct Shard {
    #[schemars(skip)]
    pub metadata: ObjectMeta,
    /// Its addresses.
    #[schemars(with = "Option<ShardSpec>")]
    pub spec: ShardSpec,
    /// Its state.
    #[schemars(with = "Option<ShardStatus>")]
    pub status: ShardStatus,
}

typed_object!(Shard, "core.kcp.io/v1alpha1", "Shard");

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
#[schemars(!default)]
pub struct ShardSpec {
    /// Where other shards and the front-proxy reach it.
    #[serde(rename = "baseURL")]
    #[schemars(length(min = 1), extend("format" = "uri"))]
    pub base_url: String,
    /// Where users reach it. The base URL by default.
    #[serde(rename = "externalURL", skip_serializing_if = "Option::is_none")]
    #[schemars(length(min = 1), extend("format" = "uri"))]
    pub external_url: Option<String>,
    /// Where its virtual workspaces are. The base URL by default.
    #[serde(rename = "virtualWorkspaceURL", skip_serializing_if = "Option::is_none")]
    #[schemars(length(min = 1), extend("format" = "uri"))]
    pub virtual_workspace_url: Option<String>,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
#[schemars(!default)]
pub struct ShardStatus {
    /// How much of each resource it can hold.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub capacity: BTreeMap<String, Amount>,
    /// Its health.
    #[serde(default, skip_serializing_if = "Conditions::is_empty")]
    pub conditions: Conditions,
}
