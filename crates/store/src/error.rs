//! Why the store could not open, commit or look back.

use std::error::Error;

use warren_meta::{ClusterName, Key, Status};

use crate::Ceiling;
use crate::limits::{MAX_BYTES, MAX_KEYS};

#[derive(Debug, thiserror::Error)]
pub enum OpenError {
    #[error("{0}")]
    Io(#[from] std::io::Error),
    #[error("{0}")]
    Sqlite(rusqlite::Error),
    #[error("{}", describe(.0))]
    Etcd(Box<etcd_client::Error>),
    /// What went wrong with each member of etcd.
    #[error("{0}")]
    Unreachable(String),
    #[error("it holds no data of Warren's")]
    Empty,
    #[error("its resourceVersions were raised while this server ran")]
    Raised,
    #[error("it is damaged: {0}")]
    DamagedFile(String),
    #[error("it holds data that Warren did not write")]
    Foreign,
    #[error("its data has format version {0}, which needs a newer Warren")]
    NewerFormat(u32),
    #[error("the stored value of {0:?} is damaged")]
    Damaged(String),
    #[error("the stored value of {0:?} cannot be decrypted: {1}")]
    Undecryptable(String, String),
}

impl From<rusqlite::Error> for OpenError {
    fn from(error: rusqlite::Error) -> Self {
        match error.sqlite_error_code() {
            Some(rusqlite::ErrorCode::DatabaseCorrupt) => Self::DamagedFile(error.to_string()),
            _ => Self::Sqlite(error),
        }
    }
}

impl From<etcd_client::Error> for OpenError {
    fn from(error: etcd_client::Error) -> Self {
        Self::Etcd(Box::new(error))
    }
}

/// The cause alone, without gRPC's wrappings.
pub(crate) fn describe(error: &etcd_client::Error) -> String {
    let outer: &dyn Error = match error {
        etcd_client::Error::GRpcStatus(status) if status.source().is_none() => return status.message().into(),
        etcd_client::Error::GRpcStatus(status) => status,
        etcd_client::Error::TransportError(error) => error,
        other => other,
    };
    std::iter::successors(Some(outer), |error| (*error).source()).last().unwrap_or(outer).to_string()
}

fn says(error: &etcd_client::Error, words: &str) -> bool {
    matches!(error, etcd_client::Error::GRpcStatus(status) if status.message().contains(words))
}

pub(crate) fn is_compacted(error: &etcd_client::Error) -> bool {
    says(error, "has been compacted")
}

pub(crate) fn is_out_of_space(error: &etcd_client::Error) -> bool {
    says(error, "database space exceeded")
}

/// Whether the client has refused an answer for its size.
pub(crate) fn is_too_large(error: &etcd_client::Error) -> bool {
    says(error, "message length too large")
}

#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub enum CommitError {
    /// Nothing was written. The store's snapshot already shows the change that got in the way.
    #[error("{0} changed meanwhile")]
    Guard(Box<Key>),
    /// Nothing was written. `limit` counts the transaction's limits from 0.
    #[error("a limit on the number of objects is reached")]
    Count { limit: usize, used: usize },
    #[error("the workspace holds {used} bytes, and this write would take it past its limit of {max}")]
    ClusterFull { used: u64, max: u64 },
    #[error("a transaction may touch {} keys and {} bytes at most", MAX_KEYS, MAX_BYTES)]
    TooLarge,
    #[error("the server holds as much data as it may ({0}); deletes still work")]
    Full(Ceiling),
    #[error(
        "the workspace, or one above it, holds its share of the data that the server may hold ({0}); deletes still work"
    )]
    AboveShare(Ceiling),
    /// Nothing was written, and the same write will pass once other clusters have fallen asleep.
    #[error("the workspaces that are in use take all memory for objects ({0})")]
    NoMemory(Ceiling),
    /// Nothing was written, and the same write will pass in a moment.
    #[error("too much was replaced or deleted lately: it takes the workspace's share of the room for history ({0})")]
    Throttled(Ceiling),
    #[error("the workspace takes as much memory as one may ({0} bytes, by --memory-limit); deletes still work")]
    ClusterTooLarge(u64),
    /// Nothing was written, since a cluster of the transaction could not be loaded.
    #[error("{}", .0.message)]
    NotLoadable(Status),
    #[error("the write was not stored: etcd has reached its quota")]
    EtcdFull,
    #[error("the write was not stored: the server's disk is full")]
    DiskFull,
    #[error("the write was not stored: {0}")]
    Failed(String),
    #[error("the write may or may not have been stored: {0}")]
    Unknown(String),
}

impl CommitError {
    /// Whether there is no room for the write, so that trying again helps only once something is deleted.
    pub fn is_refusal(&self) -> bool {
        matches!(
            self,
            Self::ClusterFull { .. }
                | Self::TooLarge
                | Self::ClusterTooLarge(_)
                | Self::Full(_)
                | Self::AboveShare(_)
                | Self::DiskFull
                | Self::EtcdFull
        )
    }
}

impl From<CommitError> for Status {
    fn from(error: CommitError) -> Self {
        match &error {
            CommitError::Guard(key) => Status::conflict(&key.resource, &key.name, "it changed meanwhile"),
            CommitError::Count { .. } | CommitError::ClusterFull { .. } => Status::new(403, "Forbidden", error),
            CommitError::TooLarge => Status::too_large(error),
            CommitError::NotLoadable(status) => status.clone(),
            CommitError::Full(_)
            | CommitError::ClusterTooLarge(_)
            | CommitError::AboveShare(_)
            | CommitError::DiskFull
            | CommitError::EtcdFull => Status::new(507, "InsufficientStorage", error),
            CommitError::Throttled(_) | CommitError::NoMemory(_) => Status::too_many_requests(error),
            CommitError::Failed(_) => Status::internal(error),
            CommitError::Unknown(_) => Status::timeout(error),
        }
    }
}

/// The history no longer reaches back to a version.
#[derive(Debug, Clone, Copy, PartialEq, Eq, thiserror::Error)]
#[error("too old resource version: {asked} ({oldest})")]
pub struct Expired {
    pub asked: u64,
    pub oldest: u64,
}

impl From<Expired> for Status {
    fn from(error: Expired) -> Self {
        Status::expired(error)
    }
}

/// The cluster sleeps. [`Store::load`](crate::Store::load) it, and try again with a new snapshot.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error("the logical cluster {cluster} is not loaded")]
pub struct NotLoaded {
    pub cluster: ClusterName,
}

/// The outcome of a read that may reach a sleeping cluster.
pub type Loaded<T> = Result<T, NotLoaded>;

impl From<NotLoaded> for Status {
    fn from(error: NotLoaded) -> Self {
        Status::not_loaded(error.cluster)
    }
}
