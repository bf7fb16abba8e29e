//! The entries as Kubernetes objects without a schema, at `shards/<shard>/clusters/<cluster>/apis/...`.

use std::collections::HashMap;
use std::sync::{Arc, LazyLock};
use std::time::Duration;

use bytes::Bytes;
use futures_util::stream::BoxStream;
use futures_util::{StreamExt, stream};
use http::request::Parts;
use http::{Method, StatusCode};
use serde_json::{Value, json};
use warren_meta::well_known::annotations;
use warren_meta::{ClusterName, FieldSelector, Key, LabelSelector, Object, Resource, Result, SmolStr, Status};
use warren_store::{Event, Record, Snapshot, Txn};

use crate::entry::{check_shard_name, copies, of_resource, original};
use crate::{Cache, Entry, Stamp};

const SHARD: &str = "kcp.io/shard";
const ORIGINAL_UID: &str = "cache.kcp.io/original-resource-UID";
const ORIGINAL_VERSION: &str = "cache.kcp.io/original-resource-version";
const MAX_WATCH: Duration = Duration::from_secs(3600);

/// The kind of each of kcp's and Kubernetes' resources. Any other is served only while it has entries.
static KINDS: LazyLock<HashMap<String, String>> = LazyLock::new(|| {
    let own =
        warren_apis::kcp::crds().into_iter().map(|crd| (crd.name().into(), crd["spec"]["names"]["kind"].text().into()));
    own.chain(warren_apis::builtins().iter().map(|kind| (kind.resource.as_str().into(), kind.kind.to_string())))
        .collect()
});

pub enum Answer {
    Object(StatusCode, Value),
    Stream(BoxStream<'static, Bytes>),
}

/// `None` stands for `*`, or for a part that the URL lacks.
pub(crate) struct EntryRequest {
    method: Method,
    shard: Option<SmolStr>,
    cluster: Option<ClusterName>,
    api_version: String,
    /// The resource's identity is that of a CachedResource.
    resource: Resource,
    namespace: Option<SmolStr>,
    name: Option<SmolStr>,
    query: HashMap<String, String>,
    labels: LabelSelector,
    fields: FieldSelector,
}

impl EntryRequest {
    pub fn parse(shard: &str, segments: &[&str], head: &Parts) -> Result<Self> {
        let (cluster, rest) = match segments {
            ["clusters", cluster, rest @ ..] => (*cluster, rest),
            rest => ("*", rest),
        };
        let (group, version, rest) = match rest {
            ["api", version, rest @ ..] => ("", *version, rest),
            ["apis", group, version, rest @ ..] => (*group, *version, rest),
            _ => return Err(Status::no_route()),
        };
        let (namespace, resource, name) = match rest {
            [resource] => (None, resource, None),
            [resource, name] => (None, resource, Some(name)),
            ["namespaces", namespace, resource] => (Some(namespace), resource, None),
            ["namespaces", namespace, resource, name] => (Some(namespace), resource, Some(name)),
            _ => return Err(Status::no_route()),
        };
        if segments.iter().any(|segment| segment.is_empty() || segment.contains('/')) {
            return Err(Status::no_route());
        }
        let shard = (shard != "*").then(|| check_shard_name(shard).map(|()| shard.into())).transpose()?;
        let invalid = || Status::bad_request(format_args!("invalid cluster name {cluster:?}"));
        let query: HashMap<_, _> =
            form_urlencoded::parse(head.uri.query().unwrap_or_default().as_bytes()).into_owned().collect();
        let parameter = |name: &str| query.get(name).map_or("", String::as_str);
        let fields = FieldSelector::parse(parameter("fieldSelector"))?;
        if let Some(field) = fields.fields().find(|field| !["metadata.name", "metadata.namespace"].contains(field)) {
            return Err(Status::bad_request(format_args!("field label not supported: {field}")));
        }
        if query.contains_key("dryRun") {
            return Err(Status::bad_request("the cache server does not support dryRun"));
        }
        Ok(Self {
            method: head.method.clone(),
            shard,
            cluster: (cluster != "*").then(|| ClusterName::parse(cluster).ok_or_else(invalid)).transpose()?,
            api_version: format!("{group}/{version}").trim_start_matches('/').into(),
            resource: match resource.split_once(':') {
                Some((plural, identity)) => Resource::new(group, plural).with_identity(identity),
                None => Resource::new(group, resource),
            },
            namespace: namespace.map(SmolStr::new),
            name: name.map(SmolStr::new),
            labels: LabelSelector::parse(parameter("labelSelector"))?,
            fields,
            query,
        })
    }

    pub async fn answer(self, cache: &Cache, body: &[u8]) -> Result<Answer> {
        let state = cache.store.barrier().await?;
        let (code, object) = match (&self.method, &self.name) {
            (&Method::GET, None) if self.is_set("watch") => return self.watch(cache, &state),
            (&Method::GET, None) => (StatusCode::OK, self.list(&state)?),
            (&Method::GET, Some(name)) => (StatusCode::OK, shown(self.existing(&state, name)?)),
            (&Method::POST, None) => (StatusCode::CREATED, self.write(cache, &state, body).await?),
            (&Method::PUT, Some(_)) => (StatusCode::OK, self.write(cache, &state, body).await?),
            (&Method::DELETE, Some(name)) => (StatusCode::OK, self.delete(cache, &state, name, body).await?),
            _ => return Err(Status::wrong_method()),
        };
        Ok(Answer::Object(code, object))
    }

    fn is_set(&self, parameter: &str) -> bool {
        self.query.get(parameter).is_some_and(|value| value != "0" && value != "false")
    }

    fn selects(&self, record: &Record) -> bool {
        let (shard, key) = original(record.key());
        key.resource.qualified() == self.resource.qualified()
            && self.shard.as_ref().is_none_or(|wanted| wanted == shard)
            && self.cluster.as_ref().is_none_or(|wanted| *wanted == key.cluster)
            && self.namespace.as_ref().is_none_or(|wanted| *wanted == key.namespace)
            && self.labels.matches(|label| record.label(label))
            && self
                .fields
                .matches(|field, value| value == if field == "metadata.name" { &key.name } else { &key.namespace })
            && self.resource.identity().is_none_or(|wanted| Entry::of(record).stamp.identity.as_deref() == Some(wanted))
    }

    /// Returns the kind of the selected entries, and the entries in key order.
    fn selected(&self, state: &Snapshot) -> Result<(String, Vec<Arc<Record>>)> {
        let entries = of_resource(state, self.resource.qualified())?;
        let mut all: Vec<_> = entries.iter().copied().filter(|record| self.selects(record)).cloned().collect();
        all.sort_by(|a, b| a.key().cmp(b.key()));
        let of_any = || entries.first().map(|any| any.value()["kind"].text().into());
        Ok((KINDS.get(self.resource.qualified()).cloned().or_else(of_any).ok_or_else(Status::no_route)?, all))
    }

    fn list(&self, state: &Snapshot) -> Result<Value> {
        let (kind, all) = self.selected(state)?;
        Ok(json!({
            "apiVersion": self.api_version, "kind": format!("{kind}List"),
            "metadata": {"resourceVersion": state.version().to_string()},
            "items": all.iter().map(|record| shown(record)).collect::<Value>(),
        }))
    }

    fn watch(self, cache: &Cache, state: &Snapshot) -> Result<Answer> {
        let number = |name: &str| {
            let text = self.query.get(name).filter(|text| !["", "0"].contains(&text.as_str()));
            text.map(|text| {
                text.parse::<u64>().map_err(|_| Status::bad_request(format_args!("invalid {name}: {text:?}")))
            })
        };
        let since = number("resourceVersion").transpose()?.filter(|_| !self.is_set("sendInitialEvents"));
        let lifetime = number("timeoutSeconds").transpose()?.map_or(MAX_WATCH, Duration::from_secs).min(MAX_WATCH);
        let (kind, all) = self.selected(state)?;
        let existing = all.into_iter().filter(move |_| since.is_none()).map(|record| line("ADDED", shown(&record)));
        let bookmark = self.is_set("sendInitialEvents").then(|| {
            let annotations = json!({"k8s.io/initial-events-end": "true"});
            let metadata = json!({"resourceVersion": state.version().to_string(), "annotations": annotations});
            line("BOOKMARK", json!({"apiVersion": self.api_version, "kind": kind, "metadata": metadata}))
        });
        let changes = cache.store.changes(since.unwrap_or(state.version()));
        let later = stream::unfold(Some((self, changes)), async |open| {
            let (request, mut changes) = open?;
            Some(match changes.next().await {
                Ok(events) => {
                    (events.iter().filter_map(|event| request.translate(event)).collect(), Some((request, changes)))
                }
                Err(expired) => (vec![line("ERROR", Status::from(expired).to_json())], None),
            })
        });
        let lines = stream::iter(existing.chain(bookmark)).chain(later.flat_map(stream::iter));
        Ok(Answer::Stream(lines.take_until(tokio::time::sleep(lifetime)).boxed()))
    }

    fn translate(&self, event: &Event) -> Option<Bytes> {
        let [before, after] =
            [&event.previous, &event.current].map(|side| side.as_ref().filter(|one| self.selects(one)));
        let mut object = shown(after.or(before)?);
        object.set(&["metadata", "resourceVersion"], event.version.to_string());
        let change = match (before, after) {
            (None, _) => "ADDED",
            (_, None) => "DELETED",
            _ => "MODIFIED",
        };
        Some(line(change, object))
    }

    /// The shard, and the original's key.
    fn place(&self, name: &str) -> Result<(&SmolStr, Key)> {
        let place = self.shard.as_ref().zip(self.cluster.as_ref());
        let (shard, cluster) =
            place.ok_or_else(|| Status::method_not_allowed("only list and watch work across shards or clusters"))?;
        let resource = Resource::from_text(self.resource.qualified());
        Ok((shard, Key::new(cluster, &resource, self.namespace.as_deref().unwrap_or_default(), name)))
    }

    fn existing<'a>(&self, state: &'a Snapshot, name: &str) -> Result<&'a Arc<Record>> {
        let (_, key) = self.place(name)?;
        copies(state, &key)?.find(|record| self.selects(record)).ok_or_else(|| Status::not_found(&key.resource, name))
    }

    async fn write(&self, cache: &Cache, state: &Snapshot, body: &[u8]) -> Result<Value> {
        let mut object: Value = serde_json::from_slice(body).map_err(Status::bad_request)?;
        let name = object.name().to_owned();
        if name.is_empty() || self.name.as_ref().is_some_and(|named| *named != name) {
            return Err(Status::bad_request("the object needs a metadata.name, which must match the URL"));
        }
        let (shard, key) = self.place(&name)?;
        let old = self.existing(state, &name);
        let mut txn = Txn::default();
        object.remove_annotation(SHARD);
        object.set_annotation(annotations::CLUSTER, key.cluster.as_str());
        if self.method == Method::PUT {
            let old = old?;
            check_preconditions(&object["metadata"], old, &key)?;
            let entry = Entry::of(old);
            if entry.stamp.version > 0 {
                [ORIGINAL_UID, ORIGINAL_VERSION].into_iter().for_each(|key| object.remove_annotation(key));
            }
            txn.replace(old, Entry { object, ..entry }.draft()?);
        } else if old.is_ok() {
            return Err(Status::already_exists(&key.resource, &name));
        } else {
            let stamp = Stamp { identity: self.resource.identity().map(SmolStr::from), ..Stamp::default() };
            txn.create(Entry { shard: shard.clone(), key, stamp, object }.draft()?);
        }
        Ok(shown(cache.store.commit(txn).await?[0].record()))
    }

    async fn delete(&self, cache: &Cache, state: &Snapshot, name: &str, body: &[u8]) -> Result<Value> {
        let old = self.existing(state, name)?;
        let mut txn = Txn::default();
        if !body.is_empty() {
            let options: Value = serde_json::from_slice(body).map_err(Status::bad_request)?;
            check_preconditions(&options["preconditions"], old, &self.place(name)?.1)?;
        }
        txn.delete(old);
        cache.store.commit(txn).await?;
        Ok(shown(old))
    }
}

fn check_preconditions(sent: &Value, old: &Record, key: &Key) -> Result<()> {
    let differs = |field: &str, stored: &str| !["", stored].contains(&sent[field].text());
    if differs("resourceVersion", &old.version().to_string()) || differs("uid", old.uid()) {
        let why = "the object has been modified; please apply your changes to the latest version and try again";
        return Err(Status::conflict(&key.resource, &key.name, why));
    }
    Ok(())
}

fn shown(record: &Record) -> Value {
    let Entry { shard, stamp, mut object, .. } = Entry::of(record);
    object.set(&["metadata", "resourceVersion"], record.version().to_string());
    object.set_annotation(SHARD, &shard);
    if stamp.version > 0 {
        object.set_annotation(ORIGINAL_UID, record.uid());
        object.set_annotation(ORIGINAL_VERSION, &stamp.version.to_string());
    }
    object
}

fn line(change: &str, object: Value) -> Bytes {
    format!("{{\"type\":\"{change}\",\"object\":{object}}}\n").into()
}
