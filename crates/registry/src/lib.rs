//! The verbs, for every kind. It knows no HTTP.

mod body;
mod delete;
mod edit;
mod lifecycle;
mod list;
mod options;
mod plan;
mod read;
mod reviews;
mod scale;
mod watch;
mod write;

use std::sync::Arc;

pub use body::{Body, Format};
pub use delete::Deleted;
pub use edit::PatchKind;
pub use lifecycle::Propagation;
pub use list::Page;
pub use options::{DeleteOptions, FieldValidation, ListOptions, WriteOptions};
pub use plan::Plan;
use warren_admission::Admission;
use warren_apis::{Kind, Subresource};
use warren_authn::Authenticator;
use warren_authz::Authorized;
use warren_catalog::Api;
use warren_meta::{ClusterName, Key, Result, Status};
use warren_store::{Snapshot, Store};
pub use watch::{WatchEvent, Watcher};
pub use write::Written;

pub struct Registry {
    pub store: Store,
    pub admission: Admission,
    /// Answers TokenReviews.
    pub authenticator: Arc<Authenticator>,
}

/// One request, from its authorization to its answer.
pub struct Call {
    pub permit: Authorized,
    pub api: Api,
    pub subresource: Option<Subresource>,
    pub state: Arc<Snapshot>,
    /// For the client, whether the request succeeds or not.
    pub warnings: Vec<String>,
}

impl Call {
    /// The kind of the request's body and of its answer.
    pub fn kind(&self) -> &Arc<Kind> {
        self.subresource.and_then(Subresource::body).unwrap_or(&self.api.kind)
    }

    fn cluster(&self) -> Result<&ClusterName> {
        self.permit.view.cluster().ok_or_else(|| Status::method_not_allowed("only list and watch work across clusters"))
    }

    fn key(&self, name: &str) -> Result<Key> {
        Ok(Key::new(self.cluster()?, &self.api.stored_as, &self.permit.namespace, name))
    }

    fn not_found(&self, name: &str) -> Status {
        Status::not_found(&self.api.kind.resource, name)
    }
}
