//! A change as webhooks and policies see it.

use std::any::Any;
use std::borrow::Cow;
use std::sync::atomic::{AtomicU64, AtomicUsize};
use std::sync::{Arc, OnceLock};

use parking_lot::Mutex;
use serde::Serialize;
use serde_json::Value;
use warren_apis::typed::encode;
use warren_apis::{Kind, Subresource};
use warren_budget::{Slot, Weighed, tree};
use warren_catalog::Api;
use warren_fairness::{Held, Share};
use warren_meta::well_known::annotations;
use warren_meta::well_known::resources::NAMESPACES;
use warren_meta::{ClusterName, Object, Result, Status, User};
use warren_net::egress::Egress;
use warren_store::{Cluster, Loaded, NotLoaded, Record};

use super::source::ConfigurationSource;
use crate::change::{Change, Operation};
use crate::conversion::Converter;

/// More warnings would not fit in an answer's headers.
const MAX_WARNINGS: usize = 256;
/// An answer shows this much of one warning, and of all together.
pub const MAX_WARNING_BYTES: usize = 4 << 10;
pub const MAX_WARNINGS_BYTES: usize = 32 << 10;

pub(super) struct AdmissionRequest<'a> {
    pub egress: &'a Egress,
    pub change: &'a Change<'a>,
    /// The cluster that has the configurations and params.
    pub source: ClusterName,
    pub in_source: Cluster<'a>,
    /// The cluster of the object.
    in_own: Cluster<'a>,
    /// A sleeping cluster that an expression's question to the authorizer has met. See [`Self::check_loaded`].
    pub missed: OnceLock<NotLoaded>,
    /// Whether every failure to reach a verdict is ignored, whatever its `failurePolicy`.
    pub may_fail: bool,
    /// The object is in the request's version, and null for a delete.
    pub object: Cow<'a, Value>,
    /// What the request's expressions have cost so far.
    pub cel_cost: AtomicU64,
    /// The size of all the params that have been read.
    pub param_bytes: AtomicUsize,
    /// What they take as trees.
    pub param_memory: AtomicU64,
    /// The configurations in use and the answers that refused. They count until the request ends, even if the cache
    /// drops them.
    in_use: Mutex<Vec<Arc<dyn Any + Send + Sync>>>,
    /// Counts the object once it has been mutated.
    for_mutated: Held,
}

/// The objects in the version that a rule asked for.
pub(super) struct VersionedAttributes<'a> {
    pub kind: Arc<Kind>,
    pub object: Cow<'a, Value>,
    pub old: Cow<'a, Value>,
    /// The JSON of the request's [`RequestAttributes`].
    pub attributes: Value,
}

/// Kubernetes' AdmissionRequest without its objects.
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct RequestAttributes<'a> {
    kind: GroupVersionKind<'a>,
    resource: GroupVersionResource<'a>,
    #[serde(skip_serializing_if = "str::is_empty")]
    sub_resource: &'a str,
    request_kind: GroupVersionKind<'a>,
    request_resource: GroupVersionResource<'a>,
    #[serde(skip_serializing_if = "str::is_empty")]
    request_sub_resource: &'a str,
    #[serde(skip_serializing_if = "str::is_empty")]
    name: &'a str,
    #[serde(skip_serializing_if = "str::is_empty")]
    namespace: &'a str,
    operation: &'a str,
    user_info: &'a User,
    dry_run: bool,
    options: Value,
}

#[derive(Serialize)]
struct GroupVersionKind<'a> {
    group: &'a str,
    version: &'a str,
    kind: &'a str,
}

impl<'a> GroupVersionKind<'a> {
    fn of(kind: &'a Kind) -> Self {
        Self { group: &kind.group, version: &kind.version, kind: &kind.kind }
    }
}

#[derive(Serialize)]
struct GroupVersionResource<'a> {
    group: &'a str,
    version: &'a str,
    resource: &'a str,
}

impl<'a> GroupVersionResource<'a> {
    fn of(kind: &'a Kind) -> Self {
        Self { group: &kind.group, version: &kind.version, resource: &kind.plural }
    }
}

impl<'a> AdmissionRequest<'a> {
    pub fn new(
        egress: &'a Egress,
        change: &'a Change<'a>,
        source: ConfigurationSource,
        new: Option<&'a Value>,
    ) -> Loaded<Self> {
        let object = Cow::Borrowed(new.unwrap_or(&Value::Null));
        let ConfigurationSource { cluster: source, may_fail } = source;
        Ok(Self {
            egress,
            change,
            in_source: change.state.open(&source)?,
            in_own: change.state.open(&change.key.cluster)?,
            missed: OnceLock::new(),
            source,
            may_fail,
            object,
            cel_cost: 0.into(),
            param_bytes: 0.into(),
            param_memory: 0.into(),
            in_use: Mutex::default(),
            for_mutated: Held::default(),
        })
    }

    /// Fails if an expression has met a sleeping cluster. CEL can swallow any error, and so can a `failurePolicy`, so
    /// this overrides whatever outcome was reached.
    pub fn check_loaded(&self) -> Result<()> {
        self.missed.get().map_or(Ok(()), |missed| Err(missed.clone().into()))
    }

    /// Returns a configuration in the form that runs. `compile` weighs only its expressions, and gives `None` for one
    /// that cannot be read. That might have matched, and so refuses.
    pub fn compiled<T: Any + Send + Sync>(
        &self,
        configuration: &Record,
        compile: fn(&Record) -> Option<Weighed<T>>,
    ) -> Result<Option<Arc<T>>> {
        let slot = configuration.memo(|_| Slot::<Option<Arc<T>>>::default());
        let kept = slot.get_or_make(&configuration.key().cluster, || match compile(configuration) {
            Some(Weighed { value, bytes }) => {
                Weighed { value: Some(Arc::new(value)), bytes: bytes + configuration.tree_bytes() }
            }
            None => Weighed { value: None, bytes: 0 },
        });
        let refusal = match Option::clone(&kept) {
            None => self.change.unreadable_rule(configuration),
            Some(_) if kept.is_overdrawn() => Status::too_many_requests(format_args!(
                "the admission policies and webhooks of {} take more memory than --memory-limit leaves for them",
                self.source
            )),
            compiled => {
                self.keep(kept);
                return Ok(compiled);
            }
        };
        if self.may_fail { Ok(None) } else { Err(refusal) }
    }

    pub fn keep(&self, counted: Arc<dyn Any + Send + Sync>) {
        self.in_use.lock().push(counted);
    }

    pub fn converter<'api>(&'api self, api: &'api Api) -> Converter<'api> {
        Converter { egress: self.egress, api }
    }

    pub fn into_mutated(self) -> Option<Value> {
        if let Cow::Owned(mutated) = self.object { Some(mutated) } else { None }
    }

    pub fn operation(&self) -> &'static str {
        match self.change.operation {
            Operation::Create => "CREATE",
            Operation::Update => "UPDATE",
            Operation::Delete => "DELETE",
            Operation::Connect => "CONNECT",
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
        self.in_own.find(&NAMESPACES, "", &self.change.key.namespace)
    }

    /// Returns the kind of the objects, for a version of the resource.
    pub fn body<'k>(&self, kind: &'k Arc<Kind>) -> &'k Arc<Kind> {
        self.change.subresource.and_then(Subresource::body).unwrap_or(kind)
    }

    /// Returns the objects for a webhook, which is always told the object's cluster.
    pub async fn outgoing(&self, kind: &Arc<Kind>) -> Result<VersionedAttributes<'_>> {
        self.version(kind, true).await
    }

    /// Returns the objects for a policy. One from the object's own cluster sees exactly what it would in Kubernetes.
    pub async fn local(&self, kind: &Arc<Kind>) -> Result<VersionedAttributes<'_>> {
        self.version(kind, self.source != self.change.key.cluster).await
    }

    async fn version(&self, kind: &Arc<Kind>, shows_cluster: bool) -> Result<VersionedAttributes<'_>> {
        let Change { api, key, .. } = self.change;
        let from = self.body(&api.kind);
        let to = self.body(kind);
        let mut objects = [Cow::Borrowed(&*self.object), Cow::Borrowed(self.change.before())];
        if shows_cluster || !Arc::ptr_eq(from, to) {
            // A tenant chooses how large these copies are, and how many.
            tokio::task::yield_now().await;
            for object in objects.iter_mut().filter(|object| !object.is_null()).map(Cow::to_mut) {
                object.set_annotation(annotations::CLUSTER, key.cluster.as_str());
                self.converter(api).convert(from, to, vec![object]).await?;
                if !shows_cluster {
                    object.remove_annotation(annotations::CLUSTER);
                }
            }
        }
        let [object, old] = objects;
        Ok(VersionedAttributes { kind: Arc::clone(kind), object, old, attributes: self.attributes(kind) })
    }

    /// Goes on with a mutated object of that version. Returns whether it differs.
    pub async fn adopt(&mut self, kind: &Arc<Kind>, mut object: Value) -> Result<bool> {
        let Change { api, key, .. } = self.change;
        object.set_annotation(annotations::CLUSTER, key.cluster.as_str());
        self.converter(api).convert(self.body(kind), self.body(&api.kind), vec![&mut object]).await?;
        object.remove_annotation(annotations::CLUSTER);
        let differs = object != *self.object;
        if differs {
            self.for_mutated = Held::default();
            self.for_mutated = Share::hold_in_turn(tree::bytes_of(&object) as usize)?;
            self.object = Cow::Owned(object);
        }
        Ok(differs)
    }

    fn attributes(&self, matched: &Arc<Kind>) -> Value {
        let change = self.change;
        encode(&RequestAttributes {
            kind: GroupVersionKind::of(self.body(matched)),
            resource: GroupVersionResource::of(matched),
            sub_resource: self.subresource(),
            request_kind: GroupVersionKind::of(self.body(&change.api.kind)),
            request_resource: GroupVersionResource::of(&change.api.kind),
            request_sub_resource: self.subresource(),
            name: &change.key.name,
            namespace: self.namespace(),
            operation: self.operation(),
            user_info: change.user,
            dry_run: change.dry_run,
            options: (change.options)(),
        })
    }
}

/// Makes the failure of a conversion an internal error, unless the caller is only to try again later.
pub(super) fn conversion_failure(failure: Status) -> Status {
    if failure.code == 429 { failure } else { Status::internal(failure) }
}

/// Keeps no more than an answer's headers can show, since the request may still wait for long.
pub(super) fn warn(warnings: &mut Vec<String>, more: impl IntoIterator<Item = String>) {
    let mut bytes: usize = warnings.iter().map(String::len).sum();
    for warning in more {
        if warnings.len() >= MAX_WARNINGS || bytes >= MAX_WARNINGS_BYTES {
            return;
        }
        let text = &warning[..warning.floor_char_boundary(MAX_WARNING_BYTES)];
        if !text.is_empty() && !warnings.iter().any(|earlier| earlier == text) {
            bytes += text.len();
            warnings.push(text.into());
        }
    }
}
