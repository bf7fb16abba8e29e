//! Listeners, routes and wiring of a shard.
