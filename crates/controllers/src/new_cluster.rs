//! A cluster's first objects, which all appear in one transaction.

use serde::Deserialize;
use serde_json::{Value, json};
use warren_meta::well_known::resources::{API_BINDINGS, CLUSTER_ROLE_BINDINGS, LOGICAL_CLUSTERS, NAMESPACES};
use warren_meta::well_known::{LOGICAL_CLUSTER_NAME, annotations, finalizers};
use warren_meta::{ClusterName, Key, Object, Result, Status, User, WorkspacePath};
use warren_registry::Plan;

use crate::binding::bind;
use crate::blueprint::{BINDINGS_INITIALIZER, Blueprint};
use crate::names::Names;
use crate::namespace::{add_default_objects, new_namespace};
use crate::{Settings, phase};

pub fn random_name() -> ClusterName {
    let digits = (0..16).filter_map(|_| char::from_digit(rand::random_range(0..36), 36));
    ClusterName::parse(&digits.collect::<String>()).expect("letters and digits are a name")
}

pub(crate) fn new_logical_cluster(settings: &Settings, workspace_type: &str) -> Value {
    json!({
        "apiVersion": "core.kcp.io/v1alpha1", "kind": "LogicalCluster",
        "metadata": {
            "name": LOGICAL_CLUSTER_NAME,
            "annotations": {annotations::SHARD: settings.shard_name, annotations::TYPE: workspace_type},
            "finalizers": [finalizers::LOGICAL_CLUSTER],
        },
        "spec": {"directlyDeletable": false},
    })
}

/// Plans the cluster that a scheduled Workspace names, and returns its LogicalCluster.
pub(crate) fn create_for(
    plan: &mut Plan<'_>,
    settings: &Settings,
    key: &Key,
    workspace: &Value,
    blueprint: Blueprint,
) -> Result<Value> {
    // The parent, and so its path, may be unknown on this shard.
    let path = crate::workspace::path_in_url(workspace);
    let place = ClusterName::parse(workspace["spec"]["cluster"].text()).zip(path);
    let (cluster, path) = place.ok_or_else(|| Status::internal("the workspace is not scheduled"))?;
    let mut logical = new_logical_cluster(settings, &blueprint.workspace_type.to_string());
    logical.set_annotation(annotations::PATH, path.as_str());
    if let Some(groups) = workspace.annotation(annotations::REQUIRED_GROUPS) {
        logical.set_annotation(annotations::REQUIRED_GROUPS, groups);
    }
    logical["spec"]["owner"] = json!({
        "apiVersion": workspace["apiVersion"], "resource": "workspaces", "name": key.name,
        "cluster": key.cluster.as_str(), "uid": workspace.uid(),
    });
    let creator = workspace.annotation(annotations::OWNER).and_then(|owner| serde_json::from_str::<User>(owner).ok());
    if let Some(creator) = creator.filter(|creator| !creator.name.is_empty()) {
        logical["spec"]["createdBy"] = json!(creator);
    }
    populate(plan, settings, (&cluster, &path), &mut logical, blueprint)?;
    plan.create(&cluster, &LOGICAL_CLUSTERS, &mut logical).map(|()| logical)
}

/// Plans the content, and brings `logical`, which the caller then writes, to its first phase.
pub(crate) fn populate(
    plan: &mut Plan<'_>,
    settings: &Settings,
    (cluster, path): (&ClusterName, &WorkspacePath),
    logical: &mut Value,
    blueprint: Blueprint,
) -> Result<()> {
    if let Ok(creator) = User::deserialize(&logical["spec"]["createdBy"]) {
        logical.set_annotation(annotations::OWNER, &json!({"username": creator.name}).to_string());
        plan.create(cluster, &CLUSTER_ROLE_BINDINGS, &mut admin_binding(&creator.global_name()))?;
    }
    for namespace in ["default", "kube-system"] {
        plan.create(cluster, &NAMESPACES, &mut new_namespace(namespace))?;
        add_default_objects(plan, settings, cluster, namespace)?;
    }
    let (mut names, mut is_bound) = (Names::default(), true);
    for mut binding in blueprint.bindings.iter().map(|binding| binding.object(plan.state, cluster, path)) {
        bind(plan.state, &plan.time, &Key::new(cluster, &API_BINDINGS, "", binding.name()), &mut binding, &mut names);
        is_bound &= binding["status"]["phase"] == "Bound";
        plan.create(cluster, &API_BINDINGS, &mut binding)?;
    }
    names.annotate(logical);

    for (stage, entries) in blueprint.duties.into_iter().filter(|(_, entries)| !entries.is_empty()) {
        logical.set(&["spec", stage.list()], entries.clone());
        logical.set(&["status", stage.list()], entries);
    }
    // Its duty is the content above.
    phase::finish_initializer(logical, "root:universal");
    if is_bound {
        phase::finish_initializer(logical, BINDINGS_INITIALIZER);
    }
    phase::settle(logical, settings, cluster, &plan.time);
    Ok(())
}

fn admin_binding(user: &str) -> Value {
    const RBAC: &str = "rbac.authorization.k8s.io";
    json!({
        "apiVersion": "rbac.authorization.k8s.io/v1", "kind": "ClusterRoleBinding",
        "metadata": {"name": "workspace-admin"},
        "roleRef": {"apiGroup": RBAC, "kind": "ClusterRole", "name": "cluster-admin"},
        "subjects": [{"apiGroup": RBAC, "kind": "User", "name": user}],
    })
}
