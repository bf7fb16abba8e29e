//! Listeners, routes and wiring of a shard.

mod http;
mod setup;

pub use http::route;
pub use setup::{
    CacheFlags, CheckFlags, EtcdFlags, Flags, KeyFlags, cache_server, check_store, make_keys, raise_versions, start,
};
