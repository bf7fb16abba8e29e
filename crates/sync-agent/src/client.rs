//! What the agent adds to a client: its caches, its events, and the URLs of resources.

mod events;

pub(crate) use events::Event;
pub(crate) use warren_apply::{Cache, Id, Resource, by_id};

/// The agent's name to servers, and so in `managedFields`.
pub(crate) const MANAGER: &str = "warren-sync-agent";
