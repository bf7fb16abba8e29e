//! Several shards, the cache between them, and the topology that names them.

mod asleep;
mod cache;
pub mod cluster;
mod encryption;
mod migration;
pub mod pair;
pub mod restores;
mod sharing;
mod topology;
mod workspaces;
