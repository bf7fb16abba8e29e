//! A change as webhooks and policies see it.

use std::borrow::Cow;
use std::sync::Arc;
use std::sync::atomic::AtomicUsize;

use serde_json::{Value, json};
use warren_apis::{Kind, Subresource};
use warren_meta::well_known::annotations;
use warren_meta::well_known::resources::NAMESPACES;
use warren_meta::{ClusterName, Object, Result};
use warren_store::Record;

use super::Source;
use super::expression::Budget;
use crate::{Admission, Change, Operation};

/// More would not fit in an answer's headers.
const MAX_WARNINGS: usize = 256;

pub(super) struct Request<'a> {
    pub admission: &'a Admission,
    pub change: &'a Change<'a>,
    /// Where the configurations and params are.
    pub source: ClusterName,
    /// Whether every failure to reach a verdict is ignored, whatever its `failurePolicy`.
    pub may_fail: bool,
    /// In the request's version, and null for a delete.
    pub object: Cow<'a, Value>,
    pub budget: Budget,
    /// Of all the params that have been read.
    pub param_bytes: AtomicUsize,
}

/// The objects in the version that a rule asked for.
pub(super) struct Version<'a> {
    pub kind: Arc<Kind>,
    pub object: Cow<'a, Value>,
    pub old: Cow<'a, Value>,
    /// An AdmissionRequest without the objects.
    pub attributes: Value,
}

impl<'a> Request<'a> {
    pub fn new(admission: &'a Admission, change: &'a Change<'a>, source: Source, new: Option<&'a Value>) -> Self {
        let object = Cow::Borrowed(new.unwrap_or(&Value::Null));
        let Source { cluster: source, may_fail } = source;
        Self { admission, change, source, may_fail, object, budget: Budget::default(), param_bytes: 0.into() }
    }

    pub fn into_mutated(self) -> Option<Value> {
        if let Cow::Owned(mutated) = self.object { Some(mutated) } else { None }
    }

    pub fn operation(&self) -> &'static str {
        match self.change.operation {
            Operation::Create => "CREATE",
            Operation::Update => "UPDATE",
            Operation::Delete => "DELETE",
        }
    }

    pub fn subresource(&self) -> &'static str {
        self.change.subresource.map_or("", Subresource::as_str)
    }

    /// A Namespace counts as being in itself.
    pub fn namespace(&self) -> &'a str {
        let key = self.change.key;
        if self.change.is(&NAMESPACES) { &key.name } else { &key.namespace }
    }

    pub fn namespace_record(&self) -> Option<&'a Arc<Record>> {
        self.change.state.find(&self.change.key.cluster, &NAMESPACES, "", &self.change.key.namespace)
    }

    /// The kind of the objects, for a version of the resource.
    pub fn body<'k>(&self, kind: &'k Arc<Kind>) -> &'k Arc<Kind> {
        self.change.subresource.and_then(Subresource::body).unwrap_or(kind)
    }

    /// For a webhook, which is always told the object's cluster.
    pub async fn outgoing(&self, kind: &Arc<Kind>) -> Result<Version<'_>> {
        self.version(kind, true).await
    }

    /// For a policy. One from the object's own cluster sees exactly what it would in Kubernetes.
    pub async fn local(&self, kind: &Arc<Kind>) -> Result<Version<'_>> {
        self.version(kind, self.source != self.change.key.cluster).await
    }

    async fn version(&self, kind: &Arc<Kind>, shows_cluster: bool) -> Result<Version<'_>> {
        let Change { api, key, .. } = self.change;
        let (from, to) = (self.body(&api.kind), self.body(kind));
        let mut objects = [Cow::Borrowed(&*self.object), Cow::Borrowed(self.change.before())];
        if shows_cluster || !Arc::ptr_eq(from, to) {
            // A tenant chooses how large these copies are, and how many.
            tokio::task::yield_now().await;
            for object in objects.iter_mut().filter(|object| !object.is_null()).map(Cow::to_mut) {
                object.set_annotation(annotations::CLUSTER, key.cluster.as_str());
                self.admission.converter(api).convert(from, to, vec![object]).await?;
                if !shows_cluster {
                    object.remove_annotation(annotations::CLUSTER);
                }
            }
        }
        let [object, old] = objects;
        Ok(Version { kind: Arc::clone(kind), object, old, attributes: self.attributes(kind) })
    }

    /// Goes on with a mutated object of that version. Returns whether it differs.
    pub async fn adopt(&mut self, kind: &Arc<Kind>, mut object: Value) -> Result<bool> {
        let Change { api, key, .. } = self.change;
        object.set_annotation(annotations::CLUSTER, key.cluster.as_str());
        self.admission.converter(api).convert(self.body(kind), self.body(&api.kind), vec![&mut object]).await?;
        object.remove_annotation(annotations::CLUSTER);
        let differs = object != *self.object;
        if differs {
            self.object = Cow::Owned(object);
        }
        Ok(differs)
    }

    fn attributes(&self, matched: &Arc<Kind>) -> Value {
        let change = self.change;
        let resource = |kind: &Kind| json!({"group": kind.group, "version": kind.version, "resource": kind.plural});
        let kind = |kind: &Kind| json!({"group": kind.group, "version": kind.version, "kind": kind.kind});
        let mut attributes = json!({
            "kind": kind(self.body(matched)),
            "resource": resource(matched),
            "requestKind": kind(self.body(&change.api.kind)),
            "requestResource": resource(&change.api.kind),
            "operation": self.operation(),
            "userInfo": change.user,
            "dryRun": change.dry_run,
            "options": (change.options)(),
        });
        let optional = [
            ("name", change.key.name.as_str()),
            ("namespace", self.namespace()),
            ("subResource", self.subresource()),
            ("requestSubResource", self.subresource()),
        ];
        for (field, value) in optional.into_iter().filter(|(_, value)| !value.is_empty()) {
            attributes[field] = value.into();
        }
        attributes
    }
}

pub(super) fn warn(warnings: &mut Vec<String>, more: impl IntoIterator<Item = String>) {
    let room = MAX_WARNINGS.saturating_sub(warnings.len());
    warnings.extend(more.into_iter().filter(|warning| !warning.is_empty()).take(room));
}
