//! Talking to an API server: requests, watches and caches of plain JSON.

mod api;
mod cache;
mod credentials;
mod events;
mod follow;
mod resource;

pub(crate) use api::{Api, MANAGER, is_passing, refusal};
pub(crate) use cache::{Cache, Id, by_id};
pub(crate) use credentials::Credentials;
pub(crate) use events::Event;
pub(crate) use follow::{Follower, version_of};
pub(crate) use resource::{Resource, escaped};
