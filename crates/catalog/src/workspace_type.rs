//! WorkspaceTypes, and what a type inherits.

pub(crate) mod users;

use std::fmt::{self, Display};
use std::sync::Arc;

use serde_json::Value;
use warren_meta::well_known::resources::WORKSPACE_TYPES;
use warren_meta::{ClusterName, Object, SmolStr, WorkspacePath};
use warren_store::{Record, Snapshot};

use crate::cluster::follow;
use crate::{LogicalCluster, root_resource};

/// A type with all that it extends.
const MAX_TYPES: usize = 64;

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct TypeRef {
    pub path: SmolStr,
    pub name: SmolStr,
}

impl TypeRef {
    /// From `<path>:<name>`.
    pub fn parse(text: &str) -> Option<Self> {
        text.rsplit_once(':').map(|(path, name)| Self { path: path.into(), name: name.into() })
    }

    pub fn from_json(reference: &Value) -> Self {
        Self { path: reference["path"].text().into(), name: reference["name"].text().into() }
    }
}

impl Display for TypeRef {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}:{}", self.path, self.name)
    }
}

pub struct WorkspaceType {
    pub cluster: ClusterName,
    pub name: SmolStr,
    pub spec: Value,
}

impl WorkspaceType {
    /// A reference without a path names a type in `from`.
    pub fn get(state: &Snapshot, from: &ClusterName, reference: &TypeRef) -> Option<Arc<Self>> {
        let cluster = follow(state, from, &reference.path)?;
        let record = state.find(&cluster, &root_resource(state, &WORKSPACE_TYPES)?, "", &reference.name)?;
        Some(record.memo(|record: &Record| Self {
            cluster: cluster.clone(),
            name: record.key().name.clone(),
            spec: record.value()["spec"].take(),
        }))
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

    /// The type itself, then every type that it extends, each once.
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
        all.push(Arc::clone(self));
        open.push(Arc::clone(self));
        for base in self.spec["extend"]["with"].items().iter().map(TypeRef::from_json) {
            let found = Self::get(state, &self.cluster, &base);
            found
                .ok_or_else(|| format!("unable to find inherited workspace type {base}"))?
                .collect(state, open, all)?;
        }
        open.pop();
        Ok(())
    }
}
