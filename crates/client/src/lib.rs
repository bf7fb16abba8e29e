//! The client of any server that a kubeconfig names: credentials by client-go's rules, and requests, paged lists and
//! watches of plain JSON. It knows no kind.

mod answer;
mod api;
mod connection;
mod credentials;
mod escape;
mod events;
mod failure;
mod follow;
pub mod json;
mod kubeconfig;
mod pages;
mod target;
mod webhook;

pub use answer::Answer;
pub use api::Api;
pub use connection::{Connection, WARREN};
pub use credentials::{Credentials, server_root};
pub use escape::escaped;
pub use failure::{Failure, is_absence, is_transient, refusal};
pub use follow::{Change, Detail, Follower, Report};
pub use kubeconfig::{Entry, Kubeconfig, Section};
pub use pages::{Pages, version_of};
pub use target::{Cluster, Target, User};
pub use webhook::Webhook;
