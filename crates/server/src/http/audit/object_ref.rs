//! Which object an audit event is about: the names that kube-apiserver records, as the object's workspace has them.

use http::Method;
use http::request::Parts;
use serde_json::{Value, json};
use warren_catalog::{Export, Flat, FlatRequest};
use warren_meta::well_known::resources::NAMESPACES;
use warren_meta::{ClusterName, Object, Result, SmolStr, Verb, WorkspacePath};
use warren_registry::Call;
use warren_store::Snapshot;

use crate::http::query;
use crate::http::reading::decided;
use crate::http::route::{ObjectRoute, Route, RoutePrefix, RouteTarget};

const MAX_TEXT_BYTES: usize = 1024;

/// Cuts a client's text to as much as an event holds.
pub(super) fn shortened(text: &str) -> &str {
    &text[..text.floor_char_boundary(MAX_TEXT_BYTES)]
}

/// What a request's URL says of its object.
pub(super) struct ObjectRef {
    /// It is `None` for a method that the URL does not take.
    pub verb: Option<Verb>,
    pub namespace: SmolStr,
    pub name: SmolStr,
    /// The workspace that a virtual workspace's URL leads to.
    pub cluster: Option<ClusterName>,
}

impl ObjectRef {
    /// Returns `None` for a URL that names no objects.
    pub fn of(route: &Route, method: &Method, query: &[(String, String)]) -> Option<Self> {
        let RouteTarget::Objects(objects) = &route.target else { return None };
        let verb = objects.verb(method, query).ok();
        let name = verb.map_or_else(|| objects.name.clone(), |verb| objects.name_for(verb, query));
        let cluster = match &route.prefix {
            RoutePrefix::Export { consumer: cluster, .. }
            | RoutePrefix::Replication { consumer: cluster, .. }
            | RoutePrefix::Lifecycle { cluster, .. } => cluster.clone(),
            _ => None,
        };
        let mut reference = Self { verb, namespace: objects.namespace.clone(), name, cluster };
        reference.enter_own_namespace(objects);
        Some(reference)
    }

    /// A request for one Namespace counts as being inside it.
    fn enter_own_namespace(&mut self, objects: &ObjectRoute) {
        if objects.resource == NAMESPACES && !objects.name.is_empty() {
            self.namespace = self.name.clone();
        }
    }

    /// Takes the names that the flat view's stand for. Those that lead to no workspace stay as they were sent.
    pub fn unflatten(&mut self, state: &Snapshot, route: &Route) -> Result<()> {
        let (RoutePrefix::Flat { cluster, name }, RouteTarget::Objects(objects)) = (&route.prefix, &route.target)
        else {
            return Ok(());
        };
        let (Some(verb), Some(export)) = (self.verb, Export::get(state, cluster, name)?) else { return Ok(()) };
        let ObjectRoute { resource, version, namespace, .. } = objects;
        let request = FlatRequest { verb, resource, version, namespace, name: &self.name };
        if let Ok(destination) = decided(request.destination(state, &export))?
            && !destination.is_nowhere()
        {
            self.cluster = destination.view.cluster().cloned();
            self.namespace = destination.namespace;
            self.name = destination.name;
            self.enter_own_namespace(objects);
        }
        Ok(())
    }
}

/// Fills in what the URL left open from the object that was sent. In the flat view, the name of a new cluster-scoped
/// object says which workspace it is for, and that is returned.
pub(super) fn complete(reference: &mut Value, call: &Call, sent: &Value) -> Result<Option<ClusterName>> {
    let metadata = &sent["metadata"];
    let narrowed = decided(call.permit.view.narrowed_to(&call.state, sent))?.ok().flatten();
    let consumer = narrowed.and_then(|view| view.cluster().cloned());
    let name = consumer.as_ref().and_then(|consumer| Flat::real_name(consumer, sent.name())).unwrap_or(sent.name());
    for (field, text) in [("name", name), ("uid", sent.uid()), ("resourceVersion", metadata["resourceVersion"].text())]
    {
        if reference[field].is_null() && !text.is_empty() {
            reference[field] = shortened(text).into();
        }
    }
    Ok(consumer)
}

/// The tree that is backed up or restored, under the name that the right to do so has.
pub(super) fn of_archive(head: &Parts, addressed: WorkspacePath) -> Value {
    let child = query::parameter(head, "name").filter(|_| head.method != Method::GET);
    let tree = child.and_then(|child| addressed.join(&child)).unwrap_or(addressed);
    json!({"apiGroup": "warren.io", "resource": "archives", "name": tree.as_str()})
}
