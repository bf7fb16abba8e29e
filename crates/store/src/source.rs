//! What the store needs of a backend besides commits: to read some clusters' records, and to store checkpoints.

use std::sync::Arc;

use warren_meta::{ClusterName, Key, Resource, Status};

use crate::hub::Hub;
use crate::opening::Found;
use crate::{Checkpoint, etcd, sqlite};

/// A cluster's records, or those of one resource.
#[derive(Debug, Clone)]
pub(crate) struct Part {
    pub cluster: ClusterName,
    pub resource: Option<Resource>,
}

impl Part {
    pub fn whole(cluster: &ClusterName) -> Self {
        Self { cluster: cluster.clone(), resource: None }
    }

    /// Returns what the stored keys of its records start with.
    pub fn prefix(&self) -> String {
        match &self.resource {
            Some(resource) => format!("{}/{}/", self.cluster, resource.as_str()),
            None => format!("{}/", self.cluster),
        }
    }

    pub fn contains(&self, key: &Key) -> bool {
        self.cluster == key.cluster && self.resource.as_ref().is_none_or(|resource| *resource == key.resource)
    }
}

#[derive(Clone)]
pub(crate) enum Source {
    Embedded(Arc<sqlite::File>),
    Etcd(Arc<etcd::Replica>),
}

impl Source {
    /// Reads the present in short steps, so what changes meanwhile may be found before or after its change. When this
    /// returns, every change that it has seen is published, unless its cluster is awake.
    ///
    /// `is_small` promises that all parts together fit one step.
    pub async fn read(&self, hub: &Hub, parts: &[Part], is_small: bool, each: impl FnMut(Found)) -> Result<(), Status> {
        let read = match self {
            Self::Embedded(file) => file.read(parts, each).await,
            Self::Etcd(replica) => replica.read(hub, parts, is_small, each).await,
        };
        read.map_err(|error| {
            tracing::warn!(%error, "cannot load from the store");
            Status::unavailable("the server cannot read from its storage").retry_after(1)
        })
    }

    pub async fn checkpoint(&self, hub: &Hub, entries: &[(ClusterName, Checkpoint)]) -> Result<(), Status> {
        let stored = match self {
            Self::Embedded(file) => file.checkpoint(hub, entries).await,
            Self::Etcd(replica) => replica.checkpoint(hub, entries).await,
        };
        stored.map_err(|error| Status::unavailable(format_args!("cannot store a checkpoint: {error}")))
    }
}
