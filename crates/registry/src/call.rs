//! An authorized request for objects, with the API that serves it.

use std::sync::Arc;

use serde_json::Value;
use warren_apis::{Kind, Subresource};
use warren_authz::Authorized;
use warren_catalog::{Api, View};
use warren_fairness::{Held, Share};
use warren_meta::{ClusterName, Key, Result, Status, Verb, names};
use warren_store::{Loaded, Pins, Record, Snapshot};

/// One request, from its authorization to its answer.
pub struct Call {
    pub permit: Authorized,
    pub api: Api,
    pub subresource: Option<Subresource>,
    pub state: Arc<Snapshot>,
    /// The clusters that it has woken stay awake until it is answered.
    pub(crate) pins: Pins,
    /// The client gets these whether the request succeeds or not.
    pub warnings: Vec<String>,
    /// The call's writes take this share's turns at the store, and its memory counts against it.
    pub share: Option<Share>,
}

impl Call {
    /// Finds the API that the request's view serves at its URL.
    pub fn api_of(state: &Snapshot, permit: &Authorized) -> Result<Api> {
        let api = permit.view.api(state, &permit.resource, &permit.version)?;
        api.filter(|api| api.kind.resource.as_str() == permit.resource.qualified()).ok_or_else(Status::no_route)
    }

    /// Checks that the verb fits the API.
    pub(crate) fn new(state: Arc<Snapshot>, permit: Authorized, api: Api, share: Option<Share>) -> Result<Self> {
        let subresource = find_subresource(&api.kind, &permit)?;
        check_verb(&api, subresource, &permit)?;
        let warnings = api.kind.deprecation_warning.iter().cloned().collect();
        let call = Self { permit, api, subresource, state, pins: Pins::default(), warnings, share };
        call.check_address()?;
        Ok(call)
    }

    /// A request for one object must give a name that can be stored, and lead to one cluster.
    fn check_address(&self) -> Result<()> {
        let permit = &self.permit;
        if matches!(permit.verb, Verb::List | Verb::Watch) {
            return Ok(());
        }
        if let Some(problem) = names::path_segment(&permit.name).first() {
            return Err(Status::bad_request(format_args!("Name parameter invalid: {:?}: {problem}", permit.name)));
        }
        let is_placed_by_body = permit.verb == Verb::Create && permit.view.places_by_name();
        if is_placed_by_body || matches!(permit.view, View::Schemas { .. }) {
            return Ok(());
        }
        self.cluster().map(drop)
    }

    /// The kind of the request's body and of its answer.
    pub fn kind(&self) -> &Arc<Kind> {
        self.subresource.and_then(Subresource::body).unwrap_or(&self.api.kind)
    }

    /// Counts memory that the call keeps while it waits.
    pub(crate) fn hold(&self, bytes: usize) -> Result<Held> {
        hold(self.share.as_ref(), bytes)
    }

    /// Returns the object under the key, if it is there for this request.
    pub(crate) fn find<'a>(&self, state: &'a Snapshot, key: &Key) -> Loaded<Option<&'a Arc<Record>>> {
        let Some(record) = state.get(key)? else { return Ok(None) };
        Ok(self.sees(state, record)?.then_some(record))
    }

    /// Whether a stored object is there for this request.
    pub(crate) fn sees(&self, state: &Snapshot, record: &Record) -> Loaded<bool> {
        self.permit.view.shows(state, &self.api, self.verb_on_object(), record)
    }

    /// A subresource with a permission claim of its own is there for the objects that the provider may get.
    pub(crate) fn verb_on_object(&self) -> Verb {
        if Subresource::comes_with_claim(&self.permit.subresource) { self.permit.verb } else { Verb::Get }
    }

    /// Gives a whole object that the client sent its stored names. Where its name says which cluster it is for, the
    /// call goes on in that cluster, and is authorized again for it.
    pub(crate) fn take_in(&mut self, object: &mut Value) -> Result<()> {
        let naming = self.permit.view.naming();
        if naming.keeps_names() {
            return Ok(());
        }
        if let Some(view) = self.permit.view.narrowed_to(&self.state, object)? {
            let permit = self.permit.in_view(&self.state, view)?;
            let api = Self::api_of(&self.state, &permit)?;
            let narrowed = Self::new(Arc::clone(&self.state), permit, api, self.share.clone())?;
            (self.permit, self.api, self.subresource) = (narrowed.permit, narrowed.api, narrowed.subresource);
        }
        naming.to_stored(&self.state, &self.key("")?, object)
    }

    pub(crate) fn cluster(&self) -> Result<&ClusterName> {
        self.permit.view.cluster().ok_or_else(|| Status::method_not_allowed("only list and watch work across clusters"))
    }

    pub(crate) fn key(&self, name: &str) -> Result<Key> {
        let cluster = self.permit.view.holder(&self.api).map_or_else(|| self.cluster(), Ok)?;
        Ok(Key::new(cluster, &self.api.stored_as, &self.permit.namespace, name))
    }

    pub(crate) fn not_found(&self, name: &str) -> Status {
        Status::not_found(&self.api.kind.resource, name)
    }
}

pub(crate) fn hold(share: Option<&Share>, bytes: usize) -> Result<Held> {
    share.map_or(Ok(Held::default()), |share| share.hold(bytes))
}

fn find_subresource(kind: &Kind, permit: &Authorized) -> Result<Option<Subresource>> {
    if permit.subresource.is_empty() {
        return Ok(None);
    }
    match kind.subresource(&permit.subresource) {
        None if kind.is_builtin() => Err(Status::no_route()),
        None => Err(Status::not_found(&kind.resource, &permit.name)),
        found => Ok(found),
    }
}

/// Checks that the API has the verb, and that the URL has the namespace and the name which the verb needs.
fn check_verb(api: &Api, subresource: Option<Subresource>, permit: &Authorized) -> Result<()> {
    let kind = &api.kind;
    let is_collection_read = matches!(permit.verb, Verb::List | Verb::Watch);
    let has_namespace = !permit.namespace.is_empty();
    let has_name = !permit.name.is_empty();
    if has_namespace != kind.namespaced && (has_namespace || (has_name && !is_collection_read)) {
        return Err(Status::no_route());
    }
    let needs_name = subresource.is_some() || !matches!(permit.verb, Verb::Create | Verb::DeleteCollection);
    let fits_url = is_collection_read || (has_name == needs_name && has_namespace == kind.namespaced);
    let has_verb = subresource.map_or(kind.verbs, Subresource::verbs).contains(&permit.verb.as_str());
    // An initializer or terminator takes itself off the status of an object that it may otherwise only read.
    let is_writable = !api.read_only || (api.lifecycle_hook.is_some() && subresource.is_some());
    if fits_url && has_verb && (permit.verb.is_read() || is_writable) { Ok(()) } else { Err(Status::wrong_method()) }
}
