//! Ordered, watchable, transactional storage, on SQLite or etcd.
//!
//! Every object is in memory once, as the bytes that are served. Readers take a [`Snapshot`] and no lock. A write is a
//! [`Txn`], which one sequencer batches with whatever else waits. Nothing is answered, read or watched before it is
//! durable.

#![allow(dead_code, unused_imports)]
#![expect(clippy::disallowed_types, reason = "this crate defines transactions")]

mod batch;
mod builder;
mod ceiling;
mod cipher;
mod error;
mod etcd;
mod format;
mod history;
mod hub;
mod inbox;
mod index;
mod indexer;
mod ledger;
mod limits;
mod metrics;
mod options;
mod pages;
mod peeker;
mod pin;
mod record;
mod replaced;
mod reservation;
mod scope;
mod size;
mod snapshot;
mod sqlite;
mod store;
mod txn;
mod watch;
mod wire;

pub use builder::SnapshotBuilder;
pub use ceiling::Ceiling;
pub use cipher::{Cipher, leave_room_for_sealing};
pub use error::{CommitError, Expired, Loaded, NotLoaded, OpenError};
pub use etcd::{EtcdOptions, EtcdQuota, EtcdTls, raise_versions};
pub use history::Event;
pub use index::{SharedTerm, Term};
pub use indexer::Indexer;
pub use options::{MemoryAccounts, Options};
pub use peeker::Peeker;
pub use pin::{Pin, Pins};
pub use record::{
    CHARGED_TO_ANNOTATION, Draft, MAX_OBJECT_BYTES, MIRROR_FIELD, Record, Rendering, SCHEMA_CLUSTER_ANNOTATION,
};
pub use reservation::Reservation;
pub use size::Size;
pub use scope::Scope;
pub use snapshot::{Checkpoint, Cluster, Listing, Sealing, Snapshot};
pub use store::{Backend, Hold, Store};
pub use txn::{Allowance, CountLimit, Counted, SMALL_GROWTH, Txn};
pub use watch::Watch;
