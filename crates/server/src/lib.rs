//! Listeners, routes and wiring of a shard.

mod http;
mod setup;

pub use setup::{EtcdFlags, Flags, Logged, raise_versions, start};
