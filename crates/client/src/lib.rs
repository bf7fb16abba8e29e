//! A client of any Kubernetes-style server: requests, paged lists and watches of plain JSON. It knows no kind.

mod api;
mod credentials;
mod escape;
mod failure;
mod follow;
pub mod json;
mod pages;
mod webhook;

pub use api::Api;
pub use credentials::{Credentials, authorities, prefer_contexts, read_kubeconfig, server_root};
pub use escape::escaped;
pub use failure::{Failure, exchange, is_absence, is_transient, refusal};
pub use follow::{Change, Detail, Follower, Report};
pub use pages::{Pages, version_of};
pub use webhook::Webhook;
