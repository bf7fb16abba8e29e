//! The cache server: the objects that each shard shares with the others. It knows no tenant and no schema.
//!
//! Shards write batches and follow one feed. People and tools read the same entries through kcp's API.

#![expect(
    clippy::disallowed_types,
    clippy::disallowed_methods,
    reason = "the cache server is the only writer of its own store"
)]

mod api;
mod cache;
mod entry;
mod feed;
mod routes;

pub use api::Answer;
pub use cache::{Cache, is_cache};
pub use entry::{Audience, Entry, Stamp, encrypts};
pub use feed::{HEARTBEAT, SYNCED};
pub use routes::PREFIX;
