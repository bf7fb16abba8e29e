//! The objects on which a permission rests. A watch follows them, and so learns at once that it may have lost it.

use warren_catalog::{Export, LogicalCluster, View, bound_resource, exports_with_identity, root_resource};
use warren_meta::well_known::resources::{
    API_EXPORTS, CLUSTER_ROLE_BINDINGS, CLUSTER_ROLES, ROLE_BINDINGS, ROLES, WORKSPACE_TYPES,
};
use warren_meta::{ClusterName, Key, Resource};
use warren_store::{Loaded, Scope, Snapshot};

/// All that the authorizers read for a request on this resource in this view. A scope may come twice.
pub fn grounds(state: &Snapshot, view: &View, resource: &Resource) -> Loaded<Vec<Scope>> {
    // RoleBindings in system:admin count only there.
    let shared = [&CLUSTER_ROLE_BINDINGS, &CLUSTER_ROLES, &ROLES];
    let mut scopes = Vec::from(shared.map(|resource| all_in(&ClusterName::ADMIN, resource)));
    let owner = view.owner();
    scopes.push(Scope::of(&LogicalCluster::key(&owner)));
    scopes.extend(rbac_of(&owner));
    match view {
        View::Cluster(cluster) => {
            if let Some((_, binding)) = bound_resource(state, cluster, resource)?
                && let Some(export) = binding.export(state)?
            {
                scopes.extend(ceiling_of(&export));
            }
        }
        View::Export { export, .. } | View::Flat(export) => {
            scopes.push(scope_of(export));
            if let Some(identity) = export.claim_on(resource).and_then(|claim| claim.resource.identity()) {
                for provider in exports_with_identity(state, identity) {
                    scopes.extend(ceiling_of(&*provider?));
                }
            }
        }
        View::Lifecycle { hook, .. } => {
            if let Some(((cluster, name), types)) = hook.owner().zip(root_resource(state, &WORKSPACE_TYPES)) {
                scopes.push(Scope::of(&Key::new(&cluster, &types, "", name)));
            }
        }
        View::AllClusters | View::Schemas { .. } | View::Missing => {}
    }
    Ok(scopes)
}

fn all_in(cluster: &ClusterName, resource: &Resource) -> Scope {
    Scope { cluster: Some(cluster.clone()), ..Scope::everywhere(resource) }
}

fn rbac_of(cluster: &ClusterName) -> [Scope; 4] {
    [&CLUSTER_ROLE_BINDINGS, &CLUSTER_ROLES, &ROLE_BINDINGS, &ROLES].map(|resource| all_in(cluster, resource))
}

fn scope_of(export: &Export) -> Scope {
    Scope::of(&Key::new(&export.cluster, &API_EXPORTS, "", &export.name))
}

/// The export, which may gain a maximal permission policy, and the roles of the one that it has.
fn ceiling_of(export: &Export) -> Vec<Scope> {
    let mut scopes = vec![scope_of(export)];
    if export.has_ceiling {
        scopes.extend(rbac_of(&export.cluster));
    }
    scopes
}
