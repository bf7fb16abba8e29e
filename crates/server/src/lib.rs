//! Listeners, routes and wiring of a shard.

mod http;
mod setup;

pub use http::route;
pub use setup::{CacheFlags, EtcdFlags, Flags, KeyFlags, cache_server, make_keys, raise_versions, start};
