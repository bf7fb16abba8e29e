//! What the agent adds to a client: its caches, its events, and the URLs of resources.

mod cache;
mod events;
mod packer;
mod resource;

pub(crate) use cache::{Cache, Id, by_id};
pub(crate) use events::Event;
pub(crate) use resource::Resource;

/// The agent's name to servers, and so in `managedFields`.
pub(crate) const MANAGER: &str = "warren-sync-agent";
