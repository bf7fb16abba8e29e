//! Which object an audit event is about: the names that kube-apiserver records, as the object's workspace has them.

use std::sync::Arc;

use http::Method;
use http::request::Parts;
use serde_json::{Value, json};
use warren_authz::Request;
use warren_catalog::{Export, Flat, View};
use warren_meta::well_known::resources::NAMESPACES;
use warren_meta::{ClusterName, Object, SmolStr, Verb, WorkspacePath};
use warren_registry::Call;
use warren_store::Snapshot;

use super::MAX_TEXT_BYTES;
use crate::http::route::{Objects, Prefix};
use crate::http::{flat, query};

/// What a request's URL says of its object.
pub(super) struct ObjectRef {
    /// `None` for a method that the URL does not take.
    pub verb: Option<Verb>,
    pub namespace: SmolStr,
    pub name: SmolStr,
    /// The workspace that a virtual workspace's URL leads to.
    pub cluster: Option<ClusterName>,
}

impl ObjectRef {
    pub fn of(head: &Parts, state: Option<&Snapshot>, prefix: &Prefix, objects: &Objects) -> Self {
        let (verb, name) = match objects.verb_and_name(&head.method, &query::all(head)) {
            Ok((verb, name)) => (Some(verb), name),
            Err(_) => (None, objects.name.clone()),
        };
        let mut reference = Self { verb, namespace: objects.namespace.clone(), name, cluster: None };
        match (prefix, state) {
            (Prefix::Flat { cluster, name }, Some(state)) => {
                if let Some(export) = Export::get(state, cluster, name) {
                    reference.unflatten(state, export, objects);
                }
            }
            (Prefix::Export { consumer: cluster, .. }, _)
            | (Prefix::Replication { consumer: cluster, .. }, _)
            | (Prefix::Duty { cluster, .. }, _) => reference.cluster = cluster.clone(),
            _ => {}
        }
        // A request for one Namespace counts as being inside it.
        if objects.resource == NAMESPACES && !objects.name.is_empty() {
            reference.namespace = reference.name.clone();
        }
        reference
    }

    /// Names that lead to no workspace stay as they were sent.
    fn unflatten(&mut self, state: &Snapshot, export: Arc<Export>, objects: &Objects) {
        let Some(verb) = self.verb else { return };
        let mut request = Request {
            user: Arc::default(),
            view: View::Flat(export),
            verb,
            resource: objects.resource.clone(),
            version: objects.version.clone(),
            subresource: objects.subresource.clone(),
            namespace: self.namespace.clone(),
            name: self.name.clone(),
        };
        if flat::resolve(state, &mut request).is_ok()
            && request.namespace != flat::NOWHERE
            && request.name != flat::NOWHERE
        {
            self.cluster = request.view.cluster().cloned();
            self.namespace = request.namespace;
            self.name = request.name;
        }
    }
}

/// Fills in what the URL left open from the object that was sent. In the flat view, the name of a new cluster-scoped
/// object says which workspace it is for, and that is returned.
pub(super) fn complete(reference: &mut Value, call: &Call, sent: &Value) -> Option<ClusterName> {
    let metadata = &sent["metadata"];
    let consumer = match &call.permit.view {
        View::Export { export, consumer: None } => {
            let start = if sent.name().is_empty() { metadata["generateName"].text() } else { sent.name() };
            Flat::consumer_of(&call.state, export, start)
        }
        _ => None,
    };
    let name = consumer.as_ref().and_then(|consumer| Flat::real_name(consumer, sent.name())).unwrap_or(sent.name());
    for (field, text) in [("name", name), ("uid", sent.uid()), ("resourceVersion", metadata["resourceVersion"].text())]
    {
        if reference[field].is_null() && !text.is_empty() {
            reference[field] = text[..text.floor_char_boundary(MAX_TEXT_BYTES)].into();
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
