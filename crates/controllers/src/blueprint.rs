//! What a workspace's type, with all that it extends, asks for.

use std::sync::Arc;
use std::time::Duration;

use warren_apis::kcp::apis::ApiBinding;
use warren_apis::kcp::common::Reference;
use warren_apis::kcp::tenancy::{BindingLifecycle, Workspace, WorkspaceTypeSpec};
use warren_apis::typed::{ObjectMeta, Problem, Reason};
use warren_catalog::{Export, TypeRef, WorkspaceType};
use warren_meta::digest::sha224_base62;
use warren_meta::well_known::{annotations, finalizers};
use warren_meta::{ClusterName, Result, WorkspacePath};
use warren_store::{Loaded, Snapshot};

use crate::cluster::Cluster;
use crate::default_answers::answer_claims;

/// The initializer that waits for the default bindings.
pub(crate) const BINDINGS_INITIALIZER: &str = "system:apibindings";
/// No change wakes a workspace whose type has gone missing, so it is tried again after this time.
pub(crate) const TYPE_RETRY: Duration = Duration::from_secs(10);
/// This many bindings fit into the transaction that makes a cluster.
const MAX_DEFAULT_BINDINGS: usize = 100;

pub(crate) struct Blueprint {
    pub workspace_type: TypeRef,
    pub initializers: Vec<String>,
    pub terminators: Vec<String>,
    pub bindings: Vec<DefaultBinding>,
}

pub(crate) struct DefaultBinding {
    export_path: String,
    export_name: String,
    /// Whether it is also made in workspaces that exist already, and again if it is deleted.
    pub is_maintained: bool,
}

impl Blueprint {
    pub fn of_workspace(parent: Cluster<'_>, workspace: &Workspace) -> Loaded<Result<Self, Problem>> {
        Self::of(parent, &TypeRef::from(&workspace.spec.r#type.clone().unwrap_or_default()))
    }

    /// A reference without a path names a type in `from`.
    pub fn of(from: Cluster<'_>, wanted: &TypeRef) -> Loaded<Result<Self, Problem>> {
        let state = from.across_clusters();
        let Some(own) = WorkspaceType::get(state, from.name(), wanted)? else {
            return Ok(Err(invalid(format!("workspace type {wanted} does not exist"))));
        };
        Ok(own.with_bases(state)?.map_err(invalid).and_then(|all| Self::of_types(state, &own, &all)))
    }

    /// `all` is the type itself, and then those that it extends.
    fn of_types(state: &Snapshot, own: &Arc<WorkspaceType>, all: &[Arc<WorkspaceType>]) -> Result<Self, Problem> {
        let mut blueprint = Self {
            workspace_type: own.reference(state),
            initializers: Vec::new(),
            terminators: Vec::new(),
            bindings: Vec::new(),
        };
        let maintains_all = maintains_bindings(spec_of(own)?);
        for each in all {
            let spec = spec_of(each)?;
            for binding in &spec.default_api_bindings {
                let path = binding.path.clone().filter(|path| !path.is_empty());
                blueprint.add_binding(DefaultBinding {
                    export_path: path.unwrap_or_else(|| each.reference(state).path.into()),
                    export_name: binding.export.clone(),
                    is_maintained: maintains_all || maintains_bindings(spec),
                })?;
            }
        }
        // The entries of the bases come before the type's own.
        for each in all[1..].iter().chain([own]) {
            let spec = spec_of(each)?;
            if spec.initializer == Some(true) {
                blueprint.initializers.push(format!("{}:{}", each.cluster, each.name));
            }
            if spec.terminator == Some(true) {
                blueprint.terminators.push(format!("{}:{}", each.cluster, each.name));
            }
        }
        if !blueprint.bindings.is_empty() {
            blueprint.initializers.push(BINDINGS_INITIALIZER.into());
        }
        Ok(blueprint)
    }

    fn add_binding(&mut self, new: DefaultBinding) -> Result<(), Problem> {
        let is_same =
            |known: &&mut DefaultBinding| known.export_path == new.export_path && known.export_name == new.export_name;
        match self.bindings.iter_mut().find(is_same) {
            Some(known) => known.is_maintained |= new.is_maintained,
            None => self.bindings.push(new),
        }
        if self.bindings.len() > MAX_DEFAULT_BINDINGS {
            return Err(invalid(format!("a workspace may have {MAX_DEFAULT_BINDINGS} default bindings at most")));
        }
        Ok(())
    }
}

fn invalid(why: String) -> Problem {
    Problem::new(Reason::WorkspaceTypesInvalid, why)
}

fn spec_of(workspace_type: &WorkspaceType) -> Result<&WorkspaceTypeSpec, Problem> {
    workspace_type.spec().map_err(|error| invalid(error.message))
}

fn maintains_bindings(spec: &WorkspaceTypeSpec) -> bool {
    spec.default_api_binding_lifecycle == Some(BindingLifecycle::Maintain)
}

impl DefaultBinding {
    /// Returns the APIBinding for a cluster with this path. It accepts the export's claims.
    pub fn object(&self, cluster: Cluster<'_>, path: &WorkspacePath) -> Loaded<ApiBinding> {
        let name = default_binding_name(cluster.name(), &self.export_path, &self.export_name);
        let mut binding = new_binding(&name, path.as_str(), &self.export_path, &self.export_name);
        self.answer_claims(cluster, &mut binding)?;
        Ok(binding)
    }

    pub fn export(&self, cluster: Cluster<'_>) -> Loaded<Option<Arc<Export>>> {
        let reference = Reference { path: Some(self.export_path.clone()), name: self.export_name.clone() };
        Export::named_by(cluster.across_clusters(), cluster.name(), &reference)
    }

    /// Brings the system's answers up to date, unless the binding refers to another export.
    pub fn answer_claims(&self, cluster: Cluster<'_>, binding: &mut ApiBinding) -> Loaded<()> {
        let is_ours = |reference: &Reference| {
            reference.path.as_ref() == Some(&self.export_path) && reference.name == self.export_name
        };
        if binding.spec.reference.export.as_ref().is_some_and(is_ours)
            && let Some(export) = self.export(cluster)?
            // An export that cannot be read has not withdrawn its claims.
            && export.defect.is_none()
        {
            answer_claims(binding, &export.permission_claims);
        }
        Ok(())
    }
}

pub fn default_binding_name(cluster: &ClusterName, export_path: &str, export: &str) -> String {
    let hash = sha224_base62(&format!("{cluster}|{export_path}|{export}"));
    format!("{}-{}", &export[..export.floor_char_boundary(247)], hash[..5].to_lowercase())
}

/// Returns an APIBinding with what admission would add to it.
pub(crate) fn new_binding(name: &str, cluster_path: &str, export_path: &str, export: &str) -> ApiBinding {
    let mut binding = ApiBinding { metadata: ObjectMeta::named(name), ..ApiBinding::default() };
    binding.metadata.set_annotation(annotations::PATH, cluster_path);
    binding.metadata.add_finalizer(finalizers::API_BINDING);
    binding.spec.reference.export = Some(Reference { path: Some(export_path.into()), name: export.into() });
    binding
}
