//! Which object an audit event is about: the names that kube-apiserver records, as the object's workspace has them.

use std::sync::Arc;

use http::Method;
use http::request::Parts;
use serde_json::{Value, json};
use warren_catalog::{Export, Flat, FlatRequest};
use warren_meta::well_known::resources::NAMESPACES;
use warren_meta::{ClusterName, Object, SmolStr, Verb, WorkspacePath};
use warren_registry::Call;
use warren_store::Snapshot;

use crate::http::query;
use crate::http::route::{ObjectRoute, RoutePrefix};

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
    pub fn of(
        state: Option<&Snapshot>,
        prefix: &RoutePrefix,
        objects: &ObjectRoute,
        method: &Method,
        query: &[(String, String)],
    ) -> Self {
        let verb = objects.verb(method, query).ok();
        let name = verb.map_or_else(|| objects.name.clone(), |verb| objects.name_for(verb, query));
        let mut reference = Self { verb, namespace: objects.namespace.clone(), name, cluster: None };
        match (prefix, state) {
            (RoutePrefix::Flat { cluster, name }, Some(state)) => {
                if let Some(export) = Export::get(state, cluster, name) {
                    reference.unflatten(state, &export, objects);
                }
            }
            (RoutePrefix::Export { consumer: cluster, .. }, _)
            | (RoutePrefix::Replication { consumer: cluster, .. }, _)
            | (RoutePrefix::Lifecycle { cluster, .. }, _) => reference.cluster = cluster.clone(),
            _ => {}
        }
        // A request for one Namespace counts as being inside it.
        if objects.resource == NAMESPACES && !objects.name.is_empty() {
            reference.namespace = reference.name.clone();
        }
        reference
    }

    /// Names that lead to no workspace stay as they were sent.
    fn unflatten(&mut self, state: &Snapshot, export: &Arc<Export>, objects: &ObjectRoute) {
        let Some(verb) = self.verb else { return };
        let ObjectRoute { resource, version, .. } = objects;
        let request = FlatRequest { verb, resource, version, namespace: &self.namespace, name: &self.name };
        if let Ok(destination) = request.destination(state, export)
            && !destination.is_nowhere()
        {
            self.cluster = destination.view.cluster().cloned();
            self.namespace = destination.namespace;
            self.name = destination.name;
        }
    }
}

/// Fills in what the URL left open from the object that was sent. In the flat view, the name of a new cluster-scoped
/// object says which workspace it is for, and that is returned.
pub(super) fn complete(reference: &mut Value, call: &Call, sent: &Value) -> Option<ClusterName> {
    let metadata = &sent["metadata"];
    let narrowed = call.permit.view.narrowed_to(&call.state, sent).ok().flatten();
    let consumer = narrowed.and_then(|view| view.cluster().cloned());
    let name = consumer.as_ref().and_then(|consumer| Flat::real_name(consumer, sent.name())).unwrap_or(sent.name());
    for (field, text) in [("name", name), ("uid", sent.uid()), ("resourceVersion", metadata["resourceVersion"].text())]
    {
        if reference[field].is_null() && !text.is_empty() {
            reference[field] = shortened(text).into();
        }
    }
    consumer
}

/// The tree that is backed up or restored, under the name that the right to do so has.
pub(super) fn of_archive(head: &Parts, addressed: WorkspacePath) -> Value {
    let child = query::parameter(head, "name").filter(|_| head.method != Method::GET);
    let tree = child.and_then(|child| addressed.join(&child)).unwrap_or(addressed);
    json!({"apiGroup": "warren.io", "resource": "archives", "name": tree.as_str()})
}
