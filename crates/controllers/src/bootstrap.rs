//! What exists before the first request: the bootstrap RBAC, and root with its exports, bindings, types and shard.

use serde_json::{Value, json};
use warren_catalog::{Api, Residence, find_kind, root_resource};
use warren_meta::well_known::annotations;
use warren_meta::well_known::resources::{SHARDS, WORKSPACE_TYPES};
use warren_meta::{ClusterName, Object, Result, Status, group_of, yaml};
use warren_registry::{Plan, PlanError};
use warren_store::Store;

use crate::blueprint::new_binding;
use crate::identity::identity_secret;
use crate::namespace::new_namespace;
use crate::new_cluster::new_logical_cluster;
use crate::{Settings, phase};

/// The shard that holds root.
pub const ROOT_SHARD: &str = "root";
/// An object with this annotation is the operator's to change once it exists.
const CREATE_ONLY: &str = "bootstrap.kcp.io/create-only";
const BOUND_IN_ROOT: [&str; 3] = ["shards.core.kcp.io", "tenancy.kcp.io", "topology.kcp.io"];

macro_rules! shipped {
    ($file:literal) => {
        yaml::parse_all::<Value>(include_bytes!(concat!("../../../config/bootstrap/", $file)))
            .map_err(Status::internal)?
    };
}

/// What the operator chooses of root's content. What an earlier start made is never removed.
pub struct RootContent {
    /// The types `organization` and `team`.
    pub workspace_types: bool,
    pub metrics_viewer: bool,
    pub home_creator_groups: Vec<String>,
    /// An export, and the key for its identity unless it has one.
    pub identities: Vec<(String, String)>,
}

/// The controllers must be running. Over what an earlier start left, this writes nothing.
pub async fn bootstrap(store: &Store, settings: &Settings, content: &RootContent) -> Result<()> {
    let root = &ClusterName::ROOT;
    ensure(store, &ClusterName::ADMIN, shipped!("admin-rbac.yaml")).await?;
    // A restore that has root closed runs this when it ends.
    if settings.shard_name != ROOT_SHARD || Residence::of(&store.snapshot(), root) == Residence::Moving {
        return Ok(());
    }

    let mut logical = new_logical_cluster(settings, "root:root");
    logical.set_annotation(annotations::OWNER, r#"{"username":"system:kcp-bootstrapper"}"#);
    phase::settle(&mut logical, settings, root, &warren_meta::now());
    let mut objects = vec![logical, new_namespace("default"), new_namespace("kcp-system")];
    for (export, identity) in &content.identities {
        let mut secret = identity_secret(export, identity);
        secret.set_annotation(CREATE_ONLY, "true");
        objects.push(secret);
    }
    let subjects: Vec<Value> =
        content.home_creator_groups.iter().map(|group| json!({"kind": "Group", "name": group})).collect();
    objects.push(json!({
        "apiVersion": "rbac.authorization.k8s.io/v1", "kind": "ClusterRoleBinding",
        "metadata": {"name": "system:kcp:configured-group:home-clusterworkspace-create"},
        "roleRef": {"kind": "ClusterRole", "name": "system:kcp:home-clusterworkspace-create"}, "subjects": subjects,
    }));
    if content.metrics_viewer {
        objects.extend(shipped!("metrics-viewer.yaml"));
    }
    objects.extend(shipped!("root-rbac.yaml"));
    for export in warren_apis::kcp::root_exports() {
        objects.extend(export.schemas.into_iter().chain([export.export]));
    }
    objects.extend(BOUND_IN_ROOT.map(|export| new_binding(export, "root", "root", export)));
    ensure(store, root, objects).await?;

    loop {
        let state = store.snapshot();
        if root_resource(&state, &WORKSPACE_TYPES).is_some() && root_resource(&state, &SHARDS).is_some() {
            break;
        }
        store.reach(state.version() + 1).await;
    }
    let mut objects = shipped!("workspace-types.yaml");
    if !content.workspace_types {
        objects.retain(|object| !["organization", "team"].contains(&object.name()));
        objects.iter_mut().for_each(|object| object.set(&["spec", "defaultChildWorkspaceType", "name"], "universal"));
    }
    objects.push(shard_object(settings));
    ensure(store, root, objects).await
}

pub fn shard_object(settings: &Settings) -> Value {
    json!({
        "apiVersion": "core.kcp.io/v1alpha1", "kind": "Shard",
        "metadata": {"name": settings.shard_name, "labels": {"name": settings.shard_name}},
        "spec": {
            "baseURL": settings.base_url, "externalURL": settings.external_url,
            "virtualWorkspaceURL": settings.virtual_workspace_url,
        },
    })
}

async fn ensure(store: &Store, cluster: &ClusterName, objects: Vec<Value>) -> Result<()> {
    loop {
        let state = store.snapshot();
        let mut plan = Plan::for_any_replica(&state);
        for object in &objects {
            if plan.has_room_for(128 * 1024) {
                ensure_one(&mut plan, cluster, object.clone())?;
            }
        }
        if plan.is_empty() {
            return Ok(());
        }
        // A full store must start, or nobody could delete anything from it.
        plan.ignore_ceiling();
        match plan.commit(store).await {
            // Another replica, or a controller, was quicker.
            Ok(_) | Err(PlanError::Conflict(_)) => {}
            Err(error) => return Err(error.into()),
        }
    }
}

/// Creates the object, or restores the fields that it names outside metadata and status.
fn ensure_one(plan: &mut Plan<'_>, cluster: &ClusterName, mut object: Value) -> Result<()> {
    let group = group_of(object["apiVersion"].text());
    let api = find_kind(plan.state, cluster, group, object["kind"].text());
    let Api { kind, stored_as, .. } =
        api.ok_or_else(|| Status::internal(format_args!("{} is not served", object["kind"])))?;
    kind.normalize(&mut object).map_err(Status::internal)?;
    let Some(record) = plan.state.find(cluster, &stored_as, object.namespace(), object.name()) else {
        if ["APIExport", "WorkspaceType"].contains(&kind.kind.as_str()) {
            object.set_annotation(annotations::PATH, cluster.as_str());
        }
        return plan.create(cluster, &stored_as, &mut object);
    };
    let mut stored = record.value();
    if stored.annotation(CREATE_ONLY).or(object.annotation(CREATE_ONLY)).is_some() || stored.is_deleting() {
        return Ok(());
    }
    // A binding to nobody has no such field.
    if object["subjects"].is_null() {
        stored.unset(&["subjects"]);
    }
    for (field, wanted) in std::mem::take(object.map_at(&[])) {
        match (field.as_str(), wanted) {
            ("metadata" | "status", _) => {}
            // Controllers add to a spec.
            ("spec", Value::Object(wanted)) => stored.map_at(&["spec"]).extend(wanted),
            // The aggregation controller owns these.
            ("rules", _) if stored["aggregationRule"].is_object() => {}
            (_, wanted) => stored[&field] = wanted,
        }
    }
    plan.update(record, stored)
}
