//! Listeners, routes and wiring of a shard.

mod http;
mod setup;

pub use http::route;
pub use setup::{CacheFlags, EtcdFlags, Flags, cache_server, raise_versions, start};
