//! What exists before the first request: the bootstrap RBAC, and root with its exports, bindings, types and shard.

mod ensure;

use serde_json::Value;
use warren_apis::k8s::rbac::{ClusterRoleBinding, RbacReference};
use warren_apis::kcp::core::{Shard, ShardSpec};
use warren_apis::kcp::tenancy::WorkspaceType;
use warren_apis::typed::{Edit, ObjectMeta, TypedObject};
use warren_catalog::{Residence, root_resource};
use warren_meta::well_known::resources::{SHARDS, WORKSPACE_TYPES};
use warren_meta::{ClusterName, Result, Status, yaml};
use warren_store::Store;

use self::ensure::{CREATE_ONLY, ensure};
use crate::blueprint::new_binding;
use crate::identity::{IDENTITY_NAMESPACE, identity_secret};
use crate::namespace::new_namespace;
use crate::new_cluster::{annotate_creator, new_logical_cluster};
use crate::phase;
use crate::settings::Settings;

/// The shard that holds root.
pub const ROOT_SHARD: &str = "root";
const BOUND_IN_ROOT: [&str; 3] = ["shards.core.kcp.io", "tenancy.kcp.io", "topology.kcp.io"];

macro_rules! shipped {
    ($file:literal) => {
        yaml::parse_all(include_bytes!(concat!("../../../config/bootstrap/", $file))).map_err(Status::internal)?
    };
}

/// What the operator chooses of root's content. What an earlier start made is never removed.
pub struct RootContent {
    /// Whether root has the types `organization` and `team`.
    pub workspace_types: bool,
    pub metrics_viewer: bool,
    pub home_creator_groups: Vec<String>,
    /// Each entry names an export, and gives the key for its identity unless it has one.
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
    ensure(store, root, first_objects(settings, content)?).await?;
    // The remaining objects are of kinds that root serves only once its bindings are bound.
    loop {
        let state = store.snapshot();
        if root_resource(&state, &WORKSPACE_TYPES).is_some() && root_resource(&state, &SHARDS).is_some() {
            break;
        }
        store.reach(state.version() + 1).await;
    }
    let mut objects = workspace_types(content)?;
    objects.push(shard_object(settings));
    ensure(store, root, objects).await
}

fn first_objects(settings: &Settings, content: &RootContent) -> Result<Vec<Value>> {
    let mut logical = new_logical_cluster(settings, "root:root");
    annotate_creator(&mut logical.metadata, "system:kcp-bootstrapper");
    phase::settle(&mut logical, settings, &ClusterName::ROOT, &warren_meta::now());
    let mut objects = vec![logical.to_new_json()];
    objects.extend(["default", IDENTITY_NAMESPACE].map(|name| new_namespace(name).to_new_json()));
    for (export, identity) in &content.identities {
        let mut secret = identity_secret(export, identity);
        secret.metadata.set_annotation(CREATE_ONLY, "true");
        objects.push(secret.to_new_json());
    }
    let home_creators = ClusterRoleBinding {
        metadata: ObjectMeta::named("system:kcp:configured-group:home-clusterworkspace-create"),
        role_ref: RbacReference::cluster_role("system:kcp:home-clusterworkspace-create"),
        subjects: content.home_creator_groups.iter().map(|group| RbacReference::group(group)).collect(),
    };
    objects.push(home_creators.to_new_json());
    if content.metrics_viewer {
        objects.extend(shipped!("metrics-viewer.yaml"));
    }
    objects.extend(shipped!("root-rbac.yaml"));
    for export in warren_apis::kcp::root_exports() {
        objects.extend(export.schemas.into_iter().chain([export.export]));
    }
    objects.extend(BOUND_IN_ROOT.map(|export| new_binding(export, "root", "root", export).to_new_json()));
    Ok(objects)
}

fn workspace_types(content: &RootContent) -> Result<Vec<Value>> {
    let shipped = shipped!("workspace-types.yaml");
    if content.workspace_types {
        return Ok(shipped);
    }
    let mut kept = Vec::new();
    for mut json in shipped {
        let mut workspace_type = Edit::<WorkspaceType>::decode(&json)?;
        if !["organization", "team"].contains(&workspace_type.metadata.name.as_str()) {
            workspace_type.spec.default_child_workspace_type.get_or_insert_default().name = "universal".into();
            workspace_type.write_to(&mut json);
            kept.push(json);
        }
    }
    Ok(kept)
}

pub fn shard_object(settings: &Settings) -> Value {
    let spec = ShardSpec {
        base_url: settings.base_url.clone(),
        external_url: Some(settings.external_url.clone()),
        virtual_workspace_url: Some(settings.virtual_workspace_url.clone()),
    };
    let mut shard = Shard { metadata: ObjectMeta::named(&settings.shard_name), spec, ..Shard::default() };
    shard.metadata.set_label("name", &settings.shard_name);
    shard.to_new_json()
}
