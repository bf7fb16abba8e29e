//! Several shards, the cache between them, and the topology that names them.

mod cache;
mod cluster;
mod migration;
pub mod pair;
mod sharing;
mod topology;
mod workspaces;
