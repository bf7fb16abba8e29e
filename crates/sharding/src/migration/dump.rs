//! A closed cluster's objects, in pages, from its origin to its destination.

use std::sync::Arc;

use anyhow::{Context, ensure};
use base64::Engine;
use base64::prelude::{BASE64_STANDARD, BASE64_URL_SAFE_NO_PAD};
use http::Method;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use warren_catalog::{Binding, LogicalCluster, Move, MoveStep};
use warren_meta::well_known::resources::{API_BINDINGS, CRDS};
use warren_meta::{ClusterName, Key, Result, Status};
use warren_store::{Record, Rendering, Snapshot};

use crate::peer::Peer;

const PATH: [&str; 2] =
    ["/services/migratingworkspaces/clusters/", "/apis/migration.kcp.io/v1alpha1/logicalclusterdumps"];
const PAGE_BYTES: usize = 4 << 20;
const KIND: &str = "LogicalClusterDump";

/// A page as it travels.
#[derive(Default, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct LogicalClusterDump {
    api_version: String,
    kind: String,
    metadata: DumpMetadata,
    status: DumpStatus,
}

#[derive(Default, Serialize, Deserialize)]
struct DumpMetadata {
    #[serde(rename = "continue", skip_serializing_if = "Option::is_none")]
    next: Option<String>,
}

#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
struct DumpStatus {
    entries: Vec<DumpEntry>,
}

#[derive(Serialize, Deserialize)]
struct DumpEntry {
    key: String,
    /// The object's JSON, in base64.
    value: String,
}

/// A page as the destination stores it.
pub(super) struct DumpPage {
    pub objects: Vec<(Key, Value)>,
    /// The token of the next page, unless this is the last.
    pub next: Option<String>,
}

/// Returns the cluster whose dump a URL's path names.
pub fn dumped_cluster(path: &str) -> Option<ClusterName> {
    ClusterName::parse(path.strip_prefix(PATH[0])?.strip_suffix(PATH[1])?)
}

/// Returns the LogicalClusterDump with the page that `token` names, or with the first for an empty one.
pub fn dump(state: &Snapshot, shard: &str, cluster: &ClusterName, token: &str) -> Result<Value> {
    if Move::told_by(state, cluster, shard).is_none_or(|own| own.step != MoveStep::Frozen) {
        return Err(Status::new(
            409,
            "Conflict",
            format_args!("{cluster} is not waiting to be copied from this shard"),
        ));
    }
    let after = BASE64_URL_SAFE_NO_PAD.decode(token).ok().and_then(|key| Key::decode(str::from_utf8(&key).ok()?));
    let after = after.filter(|key| key.cluster == *cluster);
    if after.is_none() && !token.is_empty() {
        return Err(Status::bad_request("invalid continue token"));
    }
    // The LogicalCluster comes first: it keeps the rest closed.
    let logical = LogicalCluster::key(cluster);
    let content = state.open(cluster)?;
    let mut page: Vec<&Arc<Record>> = content.get(&logical).filter(|_| after.is_none()).into_iter().collect();
    let rest = content.content_after(after.as_ref());
    let mut bytes = 0;
    let mut next = None;
    for record in rest.filter(|record| *record.key() != logical) {
        let start = page.len();
        if record.key().resource == API_BINDINGS {
            page.extend(Binding::of(record).schemas(state));
        }
        page.push(record);
        bytes += page[start..].iter().map(|record| record.size()).sum::<usize>();
        if bytes >= PAGE_BYTES {
            next = Some(BASE64_URL_SAFE_NO_PAD.encode(record.key().encode()));
            break;
        }
    }
    let entries = page.into_iter().map(|record| {
        let mut value = Vec::new();
        record.render(0, Rendering::default(), &mut value);
        DumpEntry { key: record.key().encode(), value: BASE64_STANDARD.encode(value) }
    });
    Ok(json!(LogicalClusterDump {
        api_version: "migration.kcp.io/v1alpha1".into(),
        kind: KIND.into(),
        metadata: DumpMetadata { next },
        status: DumpStatus { entries: entries.collect() },
    }))
}

/// Asks the origin for the page that `token` names, or for the first.
pub(super) async fn fetch(origin: &Peer, cluster: &ClusterName, token: Option<&str>) -> anyhow::Result<DumpPage> {
    let path = format!("{}{cluster}{}?continue={}", PATH[0], PATH[1], token.unwrap_or_default());
    let answer = origin.send(Method::POST, &path, Vec::new()).await?;
    let page = serde_json::from_value::<LogicalClusterDump>(answer).ok().filter(|page| page.kind == KIND);
    let page = page.with_context(|| format!("{} does not answer with a LogicalClusterDump", origin.url()))?;
    let mut objects = Vec::new();
    for entry in page.status.entries {
        let key = Key::decode(&entry.key).context("the dump has an invalid key")?;
        let is_schema = key.cluster == ClusterName::BOUND_CRDS && key.resource == CRDS;
        ensure!(key.cluster == *cluster || is_schema, "the dump of {cluster} holds {key}");
        objects.push((key, serde_json::from_slice(&BASE64_STANDARD.decode(entry.value)?)?));
    }
    Ok(DumpPage { objects, next: page.metadata.next })
}
