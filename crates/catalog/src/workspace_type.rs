//! WorkspaceTypes, and what a type inherits.

pub(crate) mod users;

use std::sync::Arc;

use serde::Deserialize;
use warren_apis::kcp::tenancy::WorkspaceTypeSpec;
use warren_meta::well_known::resources::WORKSPACE_TYPES;
use warren_meta::{ClusterName, Result, SmolStr, WorkspacePath};
use warren_store::{Record, Snapshot};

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
    pub fn get(state: &Snapshot, from: &ClusterName, reference: &TypeRef) -> Option<Arc<Self>> {
        let cluster = follow(state, from, &reference.path)?;
        let record = state.find(&cluster, &root_resource(state, &WORKSPACE_TYPES)?, "", &reference.name)?;
        Some(Self::of(record))
    }

    /// Looks in a cluster, then in its ancestors, then in root.
    pub fn search(state: &Snapshot, cluster: &ClusterName, name: &str) -> Option<Arc<Self>> {
        let ancestors = std::iter::successors(Some(LogicalCluster::path_of(state, cluster)), WorkspacePath::parent);
        ancestors
            .chain([(&ClusterName::ROOT).into()])
            .find_map(|path| Self::get(state, cluster, &TypeRef { path: path.as_str().into(), name: name.into() }))
    }

    pub fn reference(&self, state: &Snapshot) -> TypeRef {
        TypeRef { path: LogicalCluster::path_of(state, &self.cluster).as_str().into(), name: self.name.clone() }
    }

    /// Returns the type itself, then every type that it extends, each once. All of them can be read.
    pub fn with_bases(self: &Arc<Self>, state: &Snapshot) -> Result<Vec<Arc<Self>>, String> {
        let mut all = Vec::new();
        self.collect(state, &mut Vec::new(), &mut all).map(|()| all)
    }

    fn collect(
        self: &Arc<Self>,
        state: &Snapshot,
        open: &mut Vec<Arc<Self>>,
        all: &mut Vec<Arc<Self>>,
    ) -> Result<(), String> {
        let is_among = |types: &[Arc<Self>]| types.iter().any(|other| Arc::ptr_eq(other, self));
        if is_among(open) {
            return Err(format!("cycle detected: workspace type {} extends itself", self.reference(state)));
        }
        if is_among(all) {
            return Ok(());
        }
        if all.len() == MAX_TYPES {
            return Err(format!("a workspace type may extend {} others at most", MAX_TYPES - 1));
        }
        let spec = self.spec().map_err(|_| self.why_unreadable(state))?;
        all.push(Arc::clone(self));
        open.push(Arc::clone(self));
        for base in TypeRef::bases_in(spec) {
            let found = Self::get(state, &self.cluster, &base);
            found
                .ok_or_else(|| format!("unable to find inherited workspace type {base}"))?
                .collect(state, open, all)?;
        }
        open.pop();
        Ok(())
    }
}
