//! A logical cluster's first objects, which all appear in one transaction.

use warren_apis::k8s::rbac::{ClusterRoleBinding, RbacReference};
use warren_apis::kcp::apis::BindingPhase;
use warren_apis::kcp::core::{LogicalCluster, Owner};
use warren_apis::kcp::tenancy::Workspace;
use warren_apis::typed::{ObjectMeta, TypedObject, encode};
use warren_meta::well_known::resources::{
    API_BINDINGS, CLUSTER_ROLE_BINDINGS, LOGICAL_CLUSTERS, NAMESPACES, WORKSPACES,
};
use warren_meta::well_known::{LOGICAL_CLUSTER_NAME, annotations, finalizers};
use warren_meta::{ClusterName, Result, Status, User, WorkspacePath};

use crate::binding::bind::bind;
use crate::blueprint::{BINDINGS_INITIALIZER, Blueprint};
use crate::cluster::Cluster;
use crate::context::Context;
use crate::names::NameGrants;
use crate::namespace::{add_default_objects, new_namespace};
use crate::phase;
use crate::settings::Settings;
use crate::workspace_link::{cluster_name, path_in_url};

/// The initializer whose work is the content that [`populate`] makes.
const UNIVERSAL_INITIALIZER: &str = "root:universal";

pub fn random_name() -> ClusterName {
    let digits = (0..16).filter_map(|_| char::from_digit(rand::random_range(0..36), 36));
    ClusterName::parse(&digits.collect::<String>()).expect("letters and digits are a name")
}

pub(crate) fn new_logical_cluster(settings: &Settings, workspace_type: &str) -> LogicalCluster {
    let mut logical = LogicalCluster { metadata: ObjectMeta::named(LOGICAL_CLUSTER_NAME), ..LogicalCluster::default() };
    logical.metadata.set_annotation(annotations::SHARD, &settings.shard_name);
    logical.metadata.set_annotation(annotations::TYPE, workspace_type);
    logical.metadata.add_finalizer(finalizers::LOGICAL_CLUSTER);
    logical.spec.directly_deletable = Some(false);
    logical
}

/// Says on a LogicalCluster who created it. All its readers see this, so it has only the name.
pub(crate) fn annotate_creator(logical: &mut ObjectMeta, name: &str) {
    let creator = User { name: name.into(), ..User::default() };
    logical.set_annotation(annotations::OWNER, &encode(&creator).to_string());
}

/// Plans the cluster that a scheduled Workspace in the context's cluster names, and returns its LogicalCluster.
pub(crate) fn create_for(
    context: &mut Context<'_>,
    settings: &Settings,
    workspace: &Workspace,
    blueprint: Blueprint,
) -> Result<LogicalCluster> {
    let unscheduled = || Status::internal("the workspace is not scheduled");
    let name = cluster_name(workspace).ok_or_else(unscheduled)?;
    // The parent, and so its path, may be unknown on this shard.
    let path = path_in_url(workspace).ok_or_else(unscheduled)?;
    let mut logical = new_logical_cluster(settings, &blueprint.workspace_type.to_string());
    logical.metadata.set_annotation(annotations::PATH, path.as_str());
    if let Some(groups) = workspace.metadata.annotation(annotations::REQUIRED_GROUPS) {
        logical.metadata.set_annotation(annotations::REQUIRED_GROUPS, groups);
    }
    logical.spec.owner = Some(Owner {
        api_version: Workspace::API_VERSION.into(),
        resource: WORKSPACES.plural().into(),
        cluster: context.cluster.name().as_str().into(),
        namespace: None,
        name: workspace.metadata.name.clone(),
        uid: workspace.metadata.uid.clone(),
    });
    let creator = workspace.metadata.annotation(annotations::OWNER);
    let creator = creator.and_then(|creator| serde_json::from_str::<User>(creator).ok());
    logical.spec.created_by = creator.filter(|creator| !creator.name.is_empty());

    let cluster = context.cluster.other_cluster(&name)?;
    populate(context, settings, cluster, &path, &mut logical, blueprint)?;
    context.create_in(&name, &LOGICAL_CLUSTERS, &logical)?;
    Ok(logical)
}

/// Plans the content of `cluster`, and brings `logical`, which the caller then writes, to its first phase.
pub(crate) fn populate(
    context: &mut Context<'_>,
    settings: &Settings,
    cluster: Cluster<'_>,
    path: &WorkspacePath,
    logical: &mut LogicalCluster,
    blueprint: Blueprint,
) -> Result<()> {
    if let Some(creator) = &logical.spec.created_by {
        annotate_creator(&mut logical.metadata, &creator.name);
        context.create_in(cluster.name(), &CLUSTER_ROLE_BINDINGS, &admin_binding(creator))?;
    }
    for namespace in ["default", "kube-system"] {
        context.create_in(cluster.name(), &NAMESPACES, &new_namespace(namespace))?;
        add_default_objects(context, settings, cluster, namespace)?;
    }
    let mut grants = NameGrants::default();
    let mut are_all_bound = true;
    for default in &blueprint.bindings {
        if !context.has_room_for(0) {
            return Err(Status::too_large(
                "the default bindings of the workspace's type do not fit into one transaction",
            ));
        }
        let mut binding = default.object(cluster, path)?;
        bind(cluster, &mut binding, &mut grants, context.time())?;
        are_all_bound &= binding.status.phase == Some(BindingPhase::Bound);
        context.create_in(cluster.name(), &API_BINDINGS, &binding)?;
    }
    grants.annotate(&mut logical.metadata);

    if !blueprint.initializers.is_empty() {
        logical.status.initializers = Some(blueprint.initializers.clone());
        logical.spec.initializers = blueprint.initializers;
    }
    if !blueprint.terminators.is_empty() {
        logical.status.terminators = Some(blueprint.terminators.clone());
        logical.spec.terminators = blueprint.terminators;
    }
    phase::finish_initializer(logical, UNIVERSAL_INITIALIZER);
    if are_all_bound {
        phase::finish_initializer(logical, BINDINGS_INITIALIZER);
    }
    phase::settle(logical, settings, cluster.name(), context.time());
    Ok(())
}

fn admin_binding(creator: &User) -> ClusterRoleBinding {
    ClusterRoleBinding {
        metadata: ObjectMeta::named("workspace-admin"),
        role_ref: RbacReference::cluster_role("cluster-admin"),
        subjects: vec![RbacReference::user(&creator.global_name())],
    }
}
