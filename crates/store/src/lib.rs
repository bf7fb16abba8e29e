//! Ordered, watchable, transactional storage, on SQLite or etcd.
//!
//! A small directory of all logical clusters is always in memory, and so is each object of a cluster that is awake, as
//! the bytes that are served. Readers take a [`Snapshot`] and no lock. A write is a [`Txn`], which one sequencer batches
//! with whatever else waits. Nothing is answered, read or watched before it is durable.

#![expect(clippy::disallowed_types, reason = "this crate defines transactions")]

mod batch;
mod builder;
mod ceiling;
mod check;
mod cipher;
mod compression;
mod error;
mod etcd;
mod format;
mod history;
mod hub;
mod inbox;
mod index;
mod indexer;
mod interner;
mod ledger;
mod limits;
mod metrics;
mod opening;
mod options;
mod pages;
mod peeker;
mod pin;
mod record;
mod replaced;
mod reservation;
mod scope;
mod size;
mod sleep;
mod snapshot;
mod source;
mod sqlite;
mod store;
mod txn;
mod watch;
mod watchers;
mod wire;

pub use builder::SnapshotBuilder;
pub use ceiling::Ceiling;
pub use check::{Report, check};
pub use cipher::{Cipher, leave_room_for_sealing};
pub use error::{CommitError, Expired, Loaded, NotLoaded, OpenError};
pub use etcd::{EtcdOptions, EtcdQuota, EtcdTls, raise_versions};
pub use history::Event;
pub use index::{SharedTerm, Term};
pub use indexer::Indexer;
pub use interner::Interner;
pub use options::{MemoryAccounts, Options};
pub use peeker::Peeker;
pub use pin::{Pin, Pins};
pub use record::{
    CHARGED_TO_ANNOTATION, Draft, MAX_OBJECT_BYTES, MIRROR_FIELD, Record, Rendering, SCHEMA_CLUSTER_ANNOTATION,
    unescaped_bytes,
};
pub use reservation::Reservation;
pub use scope::Scope;
pub use size::Size;
pub use sleep::Hold;
pub use snapshot::{Checkpoint, Cluster, Listing, Sealing, Snapshot};
pub use store::{Backend, Store};
pub use txn::{Allowance, CountLimit, Counted, SMALL_GROWTH, Txn};
pub use watch::Watch;
