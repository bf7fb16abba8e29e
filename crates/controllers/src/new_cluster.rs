//! A workspace's logical cluster and first objects, which all appear in one transaction.

use serde_json::{Value, json};
use warren_catalog::{TypeRef, WorkspaceType};
use warren_meta::digest::sha224_base62;
use warren_meta::well_known::resources::{API_BINDINGS, CLUSTER_ROLE_BINDINGS, LOGICAL_CLUSTERS, NAMESPACES};
use warren_meta::well_known::{LOGICAL_CLUSTER_NAME, annotations, finalizers, labels};
use warren_meta::{ClusterName, Key, Object, Result, WorkspacePath};
use warren_registry::Plan;
use warren_store::Snapshot;

use crate::Settings;
use crate::binding::bind;
use crate::conditions::{Problem, problem};
use crate::logical_cluster::set_phase;
use crate::names::Names;
use crate::namespace::{furnish, new_namespace};

/// What fits into the one transaction.
const MAX_DEFAULT_BINDINGS: usize = 100;

/// What a workspace's type, with all that it extends, asks for.
pub(crate) struct Blueprint {
    workspace_type: TypeRef,
    initializers: Vec<String>,
    /// The path and name of each export.
    bindings: Vec<(String, String)>,
}

impl Blueprint {
    pub fn of(state: &Snapshot, parent: &ClusterName, workspace: &Value) -> Result<Self, Problem> {
        let invalid = |why: String| problem("WorkspaceTypesInvalid", why);
        let wanted = TypeRef::from_json(&workspace["spec"]["type"]);
        let own = WorkspaceType::get(state, parent, &wanted)
            .ok_or_else(|| invalid(format!("workspace type {wanted} does not exist")))?;
        let mut blueprint =
            Self { workspace_type: own.reference(state), initializers: Vec::new(), bindings: Vec::new() };
        for each in own.with_bases(state).map_err(invalid)? {
            if each.spec["initializer"] == true {
                blueprint.initializers.push(format!("{}:{}", each.cluster, each.name));
            }
            for binding in each.spec["defaultAPIBindings"].items() {
                let path = binding["path"].as_str().filter(|path| !path.is_empty());
                let path = path.map_or_else(|| each.reference(state).path.into(), String::from);
                let export = (path, binding["export"].text().into());
                if !blueprint.bindings.contains(&export) {
                    blueprint.bindings.push(export);
                }
                if blueprint.bindings.len() > MAX_DEFAULT_BINDINGS {
                    return Err(invalid(format!(
                        "a workspace may have {MAX_DEFAULT_BINDINGS} default bindings at most"
                    )));
                }
            }
        }
        blueprint.initializers.extend((!blueprint.bindings.is_empty()).then(|| "system:apibindings".into()));
        Ok(blueprint)
    }
}

pub(crate) fn random_name() -> ClusterName {
    let digits = (0..16).filter_map(|_| char::from_digit(rand::random_range(0..36), 36));
    ClusterName::parse(&digits.collect::<String>()).expect("letters and digits are a name")
}

pub(crate) fn new_logical_cluster(settings: &Settings, workspace_type: &str) -> Value {
    json!({
        "apiVersion": "core.kcp.io/v1alpha1", "kind": "LogicalCluster",
        "metadata": {
            "name": LOGICAL_CLUSTER_NAME,
            "annotations": {annotations::SHARD: settings.shard_name, annotations::TYPE: workspace_type},
            "labels": {labels::PHASE: "Scheduling"},
            "finalizers": [finalizers::LOGICAL_CLUSTER],
        },
        "spec": {"directlyDeletable": false},
    })
}

pub(crate) fn new_binding(name: &str, cluster_path: &str, export_path: &str, export: &str) -> Value {
    json!({
        "apiVersion": "apis.kcp.io/v1alpha2", "kind": "APIBinding",
        "metadata": {"name": name, "annotations": {annotations::PATH: cluster_path}, "finalizers": [finalizers::API_BINDING]},
        "spec": {"reference": {"export": {"path": export_path, "name": export}}},
    })
}

/// Returns whether the cluster is ready, which it is unless a default binding has to wait.
pub(crate) fn create(
    plan: &mut Plan<'_>,
    settings: &Settings,
    (owner, workspace): (&Key, &Value),
    (cluster, path): (&ClusterName, &WorkspacePath),
    blueprint: Blueprint,
) -> Result<bool> {
    let mut logical = new_logical_cluster(settings, &blueprint.workspace_type.to_string());
    logical.set_annotation(annotations::PATH, path.as_str());
    if let Some(groups) = workspace.annotation(annotations::REQUIRED_GROUPS) {
        logical.set_annotation(annotations::REQUIRED_GROUPS, groups);
    }
    logical["spec"]["owner"] = json!({
        "apiVersion": workspace["apiVersion"], "resource": "workspaces", "name": owner.name,
        "cluster": owner.cluster.as_str(), "uid": workspace.uid(),
    });
    if !blueprint.initializers.is_empty() {
        logical["spec"]["initializers"] = blueprint.initializers.into();
    }
    if let Some(creator) = creator(workspace) {
        logical.set_annotation(annotations::OWNER, &json!({"username": creator.name}).to_string());
        logical["spec"]["createdBy"] = json!(creator);
        plan.create(cluster, &CLUSTER_ROLE_BINDINGS, &mut admin_binding(&creator.global_name()))?;
    }
    for namespace in ["default", "kube-system"] {
        plan.create(cluster, &NAMESPACES, &mut new_namespace(namespace))?;
        furnish(plan, settings, cluster, namespace)?;
    }

    let (mut names, mut is_ready) = (Names::default(), true);
    for (export_path, export) in &blueprint.bindings {
        let hash = sha224_base62(&format!("{cluster}|{export_path}|{export}"));
        let name = format!("{}-{}", &export[..export.floor_char_boundary(247)], hash[..5].to_lowercase());
        let mut binding = new_binding(&name, path.as_str(), export_path, export);
        bind(plan.state, &plan.time, &Key::new(cluster, &API_BINDINGS, "", &name), &mut binding, &mut names);
        is_ready &= binding["status"]["phase"] == "Bound";
        plan.create(cluster, &API_BINDINGS, &mut binding)?;
    }
    names.annotate(&mut logical);
    set_phase(&mut logical, settings, cluster, is_ready, &plan.time);
    plan.create(cluster, &LOGICAL_CLUSTERS, &mut logical)?;
    Ok(is_ready)
}

pub(crate) fn creator(workspace: &Value) -> Option<warren_meta::User> {
    serde_json::from_str(workspace.annotation(annotations::OWNER)?)
        .ok()
        .filter(|user: &warren_meta::User| !user.name.is_empty())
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
