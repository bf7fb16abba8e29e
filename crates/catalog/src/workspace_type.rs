//! WorkspaceTypes, and what a type inherits.

pub(crate) mod users;

use std::sync::Arc;

use serde::Deserialize;
use warren_apis::kcp::tenancy::WorkspaceTypeSpec;
use warren_meta::well_known::resources::WORKSPACE_TYPES;
use warren_meta::{ClusterName, Result, SmolStr, WorkspacePath};
use warren_store::{Loaded, Record, Snapshot};

use crate::paths::follow;
use crate::{LogicalCluster, TypeRef, root_resource};

/// The most types that one is made of, with all that it extends.
const MAX_TYPES: usize = 64;

pub struct WorkspaceType {
    pub cluster: ClusterName,
    pub name: SmolStr,
    spec: Result<WorkspaceTypeSpec>,
}

#[derive(Deserialize)]
struct StoredType {
    #[serde(default)]
    spec: WorkspaceTypeSpec,
}

impl WorkspaceType {
    pub fn of(record: &Record) -> Arc<Self> {
        record.memo(|record| Self {
            cluster: record.key().cluster.clone(),
            name: record.key().name.clone(),
            spec: record.parse::<StoredType>().map(|stored| stored.spec),
        })
    }

    /// Fails if the spec cannot be read. Nobody knows what such a type limits or requires, so it cannot be used.
    pub fn spec(&self) -> Result<&WorkspaceTypeSpec> {
        self.spec.as_ref().map_err(Clone::clone)
    }

    /// Returns the words for a user who meets a type whose spec cannot be read.
    pub fn why_unreadable(&self, state: &Snapshot) -> String {
        format!("workspace type {} cannot be read, and cannot be used until it is repaired", self.reference(state))
    }

    /// A reference without a path names a type in `from`.
    pub fn get(state: &Snapshot, from: &ClusterName, reference: &TypeRef) -> Loaded<Option<Arc<Self>>> {
        let Some(cluster) = follow(state, from, &reference.path)? else { return Ok(None) };
        let Some(types) = root_resource(state, &WORKSPACE_TYPES) else { return Ok(None) };
        Ok(state.find(&cluster, &types, "", &reference.name)?.map(|record| Self::of(record)))
    }

    /// Looks in a cluster, then in its ancestors, then in root.
    pub fn search(state: &Snapshot, cluster: &ClusterName, name: &str) -> Loaded<Option<Arc<Self>>> {
        let ancestors = std::iter::successors(Some(LogicalCluster::path_of(state, cluster)), WorkspacePath::parent);
        for path in ancestors.chain([(&ClusterName::ROOT).into()]) {
            if let Some(found) = Self::get(state, cluster, &TypeRef { path: path.as_str().into(), name: name.into() })?
            {
                return Ok(Some(found));
            }
        }
        Ok(None)
    }

    pub fn reference(&self, state: &Snapshot) -> TypeRef {
        TypeRef { path: LogicalCluster::path_of(state, &self.cluster).as_str().into(), name: self.name.clone() }
    }

    /// Returns the type itself, then every type that it extends, each once. All of them can be read. The inner error
    /// says why the type cannot be used.
    pub fn with_bases(self: &Arc<Self>, state: &Snapshot) -> Loaded<Result<Vec<Arc<Self>>, String>> {
        let mut all = Vec::new();
        Ok(self.collect(state, &mut Vec::new(), &mut all)?.map(|()| all))
    }

    fn collect(
        self: &Arc<Self>,
        state: &Snapshot,
        open: &mut Vec<Arc<Self>>,
        all: &mut Vec<Arc<Self>>,
    ) -> Loaded<Result<(), String>> {
        let is_among = |types: &[Arc<Self>]| types.iter().any(|other| Arc::ptr_eq(other, self));
        if is_among(open) {
            return Ok(Err(format!("cycle detected: workspace type {} extends itself", self.reference(state))));
        }
        if is_among(all) {
            return Ok(Ok(()));
        }
        if all.len() == MAX_TYPES {
            return Ok(Err(format!("a workspace type may extend {} others at most", MAX_TYPES - 1)));
        }
        let Ok(spec) = self.spec() else { return Ok(Err(self.why_unreadable(state))) };
        all.push(Arc::clone(self));
        open.push(Arc::clone(self));
        for base in TypeRef::bases_in(spec) {
            let Some(found) = Self::get(state, &self.cluster, &base)? else {
                return Ok(Err(format!("unable to find inherited workspace type {base}")));
            };
            if let Err(why) = found.collect(state, open, all)? {
                return Ok(Err(why));
            }
        }
        open.pop();
        Ok(Ok(()))
    }
}
