//! The verbs, for every kind. It knows no HTTP.

#![expect(clippy::disallowed_types, reason = "the verbs and the plan are what builds transactions")]

mod body;
mod claim_scope;
mod convert;
mod delete;
mod edit;
mod flat_namespaces;
mod home;
mod leftovers;
mod lifecycle;
mod list;
mod options;
mod outward;
mod plan;
mod read;
mod receipt;
mod reviews;
mod scale;
mod tokens;
mod versions;
mod watch;
mod write;

use std::sync::Arc;

pub use body::{Body, Format};
pub use delete::Deleted;
pub use edit::PatchKind;
pub use leftovers::namespace_content;
pub use lifecycle::Propagation;
pub use list::Page;
pub use options::{DeleteOptions, FieldValidation, ListOptions, WriteOptions};
pub use plan::{Epoch, Plan, PlanError};
pub use reviews::{EXPLANATION, reviewed_action, reviewed_user};
use warren_admission::Admission;
use warren_apis::{Kind, Subresource};
use warren_authn::Authenticator;
use warren_authz::Authorized;
use warren_catalog::{Api, View};
use warren_fairness::Share;
use warren_meta::{ClusterName, Key, Result, Status, Verb, names};
use warren_store::{CommitError, Event, Record, Snapshot, Store, Txn};
pub use watch::{Permission, WatchEvent, Watcher};
pub use write::Written;

use crate::outward::Outward;

pub struct Registry {
    pub store: Store,
    pub admission: Admission,
    /// Answers TokenReviews.
    pub authenticator: Arc<Authenticator>,
    pub serves_homes: bool,
}

impl Registry {
    /// When it is the turn of whoever asked. A tenant's only write does not wait behind the batches of a busy one.
    #[expect(clippy::disallowed_methods, reason = "this is the one commit of the requests' writes")]
    async fn commit(&self, share: Option<&Share>, mut txn: Txn) -> Result<Vec<Arc<Event>>, CommitError> {
        let Some(share) = share else { return self.store.commit(txn).await };
        let weight = txn.weight();
        let commit = |is_alone| {
            txn.overtakes = is_alone;
            self.store.commit(txn)
        };
        share.write(weight, commit).await
    }
}

/// One request, from its authorization to its answer.
pub struct Call {
    pub permit: Authorized,
    pub api: Api,
    pub subresource: Option<Subresource>,
    pub state: Arc<Snapshot>,
    /// For the client, whether the request succeeds or not.
    pub warnings: Vec<String>,
    /// Whose turn at the store its writes take.
    pub share: Option<Share>,
    /// Whether the client knows consumers' objects by the flat view's names.
    is_flat: bool,
}

impl Call {
    /// Finds the API that the request's view serves at its URL, and checks that the verb fits.
    pub fn new(state: Arc<Snapshot>, permit: Authorized, is_flat: bool) -> Result<Self> {
        let api = permit.view.api(&state, &permit.resource, &permit.version);
        let api = api.or_else(|| flat_namespaces::api(&state, &permit).filter(|_| is_flat));
        let api =
            api.filter(|api| api.kind.resource.as_str() == permit.resource.qualified()).ok_or_else(Status::no_route)?;
        let (kind, verb) = (&api.kind, permit.verb);
        let unknown =
            || if kind.is_builtin() { Status::no_route() } else { Status::not_found(&kind.resource, &permit.name) };
        let subresource =
            (!permit.subresource.is_empty()).then(|| kind.subresource(&permit.subresource).ok_or_else(unknown));
        let subresource = subresource.transpose()?;

        let is_collection_read = matches!(verb, Verb::List | Verb::Watch);
        let (has_namespace, has_name) = (!permit.namespace.is_empty(), !permit.name.is_empty());
        if has_namespace != kind.namespaced && (has_namespace || (has_name && !is_collection_read)) {
            return Err(Status::no_route());
        }
        let needs_name = subresource.is_some() || !matches!(verb, Verb::Create | Verb::DeleteCollection);
        let fits_url = is_collection_read || (has_name == needs_name && has_namespace == kind.namespaced);
        let verbs = subresource.map_or(kind.verbs, Subresource::verbs);
        if !fits_url
            || !verbs.contains(&verb.as_str())
            || (api.read_only && !verb.is_read() && !(api.duty.is_some() && subresource.is_some()))
        {
            return Err(Status::wrong_method());
        }
        if let Some(problem) = names::path_segment(&permit.name).first().filter(|_| !is_collection_read) {
            return Err(Status::bad_request(format_args!("Name parameter invalid: {:?}: {problem}", permit.name)));
        }
        let warnings = kind.deprecation_warning.iter().cloned().collect();
        let call = Self { permit, api, subresource, state, warnings, share: None, is_flat };
        // In the flat view, a new object's name says where it goes.
        let is_placed_later = (is_flat && verb == Verb::Create) || matches!(call.permit.view, View::Schemas { .. });
        if !is_collection_read && !is_placed_later {
            call.cluster()?;
        }
        Ok(call)
    }

    /// Whether a stored object is there for this request.
    fn sees(&self, state: &Snapshot, record: &Record) -> bool {
        self.permit.view.shows(state, &self.api, self.permit.verb, record)
    }

    fn outward(&self) -> Outward {
        Outward::of(self)
    }

    /// The kind of the request's body and of its answer.
    pub fn kind(&self) -> &Arc<Kind> {
        self.subresource.and_then(Subresource::body).unwrap_or(&self.api.kind)
    }

    fn cluster(&self) -> Result<&ClusterName> {
        self.permit.view.cluster().ok_or_else(|| Status::method_not_allowed("only list and watch work across clusters"))
    }

    fn key(&self, name: &str) -> Result<Key> {
        let cluster = self.permit.view.holder(&self.api).map_or_else(|| self.cluster(), Ok)?;
        Ok(Key::new(cluster, &self.api.stored_as, &self.permit.namespace, name))
    }

    fn not_found(&self, name: &str) -> Status {
        Status::not_found(&self.api.kind.resource, name)
    }
}
