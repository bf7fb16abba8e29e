//! What a shard tells the others, and takes from them. It knows no routes.
//!
//! Each shard publishes what others need to the cache server, and keeps what it needs of theirs in its own store, as
//! mirrors. Requests and controllers read only that store, so they go on while the cache or another shard is down.

mod candidates;
mod exchange;
mod link;
mod migration;
mod mirrors;
mod order;
mod peer;
mod position;
mod publisher;
mod pulse;
mod registration;
mod selection;
#[cfg(test)]
mod test_store;

pub use exchange::{Exchange, NameTaken, join};
pub use link::Link;
pub use migration::{Migrations, dump, dumped_cluster};
pub use peer::Peer;
pub use position::publication_key;
pub use registration::register;
use warren_meta::Status;
use warren_store::{Record, Term};

/// The store's indexer for this crate.
pub fn index(record: &Record, terms: &mut Vec<Term>) {
    candidates::index(record, terms);
    migration::index(record, terms);
}

/// Whether a cluster could not be read for a fault of its own, which must not hold up the others.
fn is_damage(error: &Status) -> bool {
    error.code == 500
}
