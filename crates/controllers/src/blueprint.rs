//! What a workspace's type, with all that it extends, asks for.

use serde_json::Value;
use warren_catalog::{Export, Stage, TypeRef, WorkspaceType};
use warren_meta::digest::sha224_base62;
use warren_meta::well_known::{annotations, finalizers};
use warren_meta::{ClusterName, Object, WorkspacePath};
use warren_store::Snapshot;

use crate::conditions::{Problem, problem};
use crate::default_bindings::answer_claims;

/// The initializer that waits for the default bindings.
pub(crate) const BINDINGS_INITIALIZER: &str = "system:apibindings";
/// What fits into the transaction that makes a cluster.
const MAX_DEFAULT_BINDINGS: usize = 100;

pub(crate) struct Blueprint {
    pub workspace_type: TypeRef,
    /// The initializers and the terminators.
    pub duties: [(Stage, Vec<String>); 2],
    pub bindings: Vec<DefaultBinding>,
}

pub(crate) struct DefaultBinding {
    path: String,
    export: String,
    /// Whether it is also made in workspaces that exist already, and again if it is deleted.
    pub is_maintained: bool,
}

impl Blueprint {
    pub fn of(state: &Snapshot, from: &ClusterName, wanted: &TypeRef) -> Result<Self, Problem> {
        let invalid = |why: String| problem("WorkspaceTypesInvalid", why);
        let own = WorkspaceType::get(state, from, wanted)
            .ok_or_else(|| invalid(format!("workspace type {wanted} does not exist")))?;
        let all = own.with_bases(state).map_err(invalid)?;
        let mut bindings: Vec<DefaultBinding> = Vec::new();
        for each in &all {
            let is_maintained = [&own, each].iter().any(|one| one.spec["defaultAPIBindingLifecycle"] == "Maintain");
            for binding in each.spec["defaultAPIBindings"].items() {
                let path = binding["path"].as_str().filter(|path| !path.is_empty());
                let (path, export) =
                    (path.map_or_else(|| each.reference(state).path.into(), String::from), binding["export"].text());
                match bindings.iter_mut().find(|known| known.path == path && known.export == export) {
                    Some(known) => known.is_maintained |= is_maintained,
                    None => bindings.push(DefaultBinding { path, export: export.into(), is_maintained }),
                }
                if bindings.len() > MAX_DEFAULT_BINDINGS {
                    return Err(invalid(format!(
                        "a workspace may have {MAX_DEFAULT_BINDINGS} default bindings at most"
                    )));
                }
            }
        }
        let mut duties = Stage::ALL.map(|stage| {
            // Bases come first.
            let asking = all[1..].iter().chain(&all[..1]).filter(|each| each.spec[stage.role()] == true);
            (stage, asking.map(|each| format!("{}:{}", each.cluster, each.name)).collect::<Vec<_>>())
        });
        duties[0].1.extend((!bindings.is_empty()).then(|| BINDINGS_INITIALIZER.into()));
        Ok(Self { workspace_type: own.reference(state), duties, bindings })
    }
}

impl DefaultBinding {
    pub fn object(&self, state: &Snapshot, cluster: &ClusterName, path: &WorkspacePath) -> Value {
        let name = default_binding_name(cluster, &self.path, &self.export);
        let mut binding = new_binding(&name, path.as_str(), &self.path, &self.export);
        let export = Export::referred_to(state, cluster, &binding["spec"]["reference"]["export"]);
        if let Some(export) = export.filter(|export| !export.claims.is_empty()) {
            answer_claims(&mut binding, &export);
        }
        binding
    }
}

pub fn default_binding_name(cluster: &ClusterName, export_path: &str, export: &str) -> String {
    let hash = sha224_base62(&format!("{cluster}|{export_path}|{export}"));
    format!("{}-{}", &export[..export.floor_char_boundary(247)], hash[..5].to_lowercase())
}

pub(crate) fn new_binding(name: &str, cluster_path: &str, export_path: &str, export: &str) -> Value {
    serde_json::json!({
        "apiVersion": "apis.kcp.io/v1alpha2", "kind": "APIBinding",
        "metadata": {"name": name, "annotations": {annotations::PATH: cluster_path}, "finalizers": [finalizers::API_BINDING]},
        "spec": {"reference": {"export": {"path": export_path, "name": export}}},
    })
}
