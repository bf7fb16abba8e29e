//! What a shard tells the others, and takes from them. It knows no routes.
//!
//! Each shard publishes what others need to the cache server, and keeps what it needs of theirs in its own store, as
//! mirrors. Requests and controllers read only that store, so they go on while the cache or another shard is down.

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
pub use registration::register;
