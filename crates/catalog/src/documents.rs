//! Discovery and OpenAPI documents, kept by the APIs that they describe, so that equal workspaces share them.

use std::sync::Arc;

use bytes::Bytes;
use quick_cache::Weighter;
use quick_cache::sync::Cache;
use serde_json::{Map, Value, json};
use warren_apis::Kind;
use warren_meta::SmolStr;
use warren_meta::digest::sha256_hex;

use crate::{Api, discovery, off_io_threads, openapi};

const CACHE_BYTES: u64 = 128 << 20;

/// A document's place among the URLs of a view.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub enum Page {
    CoreVersions,
    Groups,
    /// All discovery in one document, in this version of apidiscovery.k8s.io.
    Aggregated {
        core: bool,
        version: &'static str,
    },
    Group(SmolStr),
    Resources {
        group: SmolStr,
        version: SmolStr,
    },
    OpenApiV2Json,
    OpenApiV2Protobuf,
    OpenApiV3Index,
    /// The OpenAPI document of a URL that names no resource, such as `apis`.
    OpenApiV3Of(SmolStr),
    OpenApiV3 {
        group: SmolStr,
        version: SmolStr,
    },
}

#[derive(Clone)]
pub struct Document {
    pub body: Bytes,
    pub hash: SmolStr,
}

/// A page, and for each API that it describes: its schema's id, its name, and whether it is read-only, claimed, for a lifecycle hook or terminating.
type CacheKey = (Page, Vec<(u64, SmolStr, SmolStr, [bool; 4])>);

#[derive(Clone)]
struct BySize;

impl Weighter<CacheKey, Document> for BySize {
    fn weight(&self, key: &CacheKey, document: &Document) -> u64 {
        (document.body.len() + 64 * key.1.len() + 256) as u64
    }
}

pub struct Documents(Cache<CacheKey, Document, BySize>);

impl Default for Documents {
    fn default() -> Self {
        // Few items, so that the cache is one shard and even the largest document fits.
        Self(Cache::with_weighter(32, CACHE_BYTES, BySize))
    }
}

impl Documents {
    /// `None` if no API has that group or version.
    pub fn get(&self, page: Page, mut apis: Vec<Api>) -> Option<Document> {
        let all = apis.len();
        match &page {
            Page::Group(group) => apis.retain(|api| api.kind.group == *group),
            Page::Resources { group, version } | Page::OpenApiV3 { group, version } => {
                apis.retain(|api| api.kind.group == *group && api.kind.version == *version);
            }
            _ => {}
        }
        if apis.is_empty() && all > 0 {
            return None;
        }
        let ids = apis.iter().map(|api| {
            (
                api.schema_id(),
                api.kind.api_version.clone(),
                api.kind.plural.clone(),
                [api.read_only, api.is_claimed, api.lifecycle_hook.is_some(), discovery::is_terminating(api)],
            )
        });
        let key = (page, ids.collect());
        self.0.get(&key).or_else(|| {
            let body = off_io_threads(|| render(&key.0, &apis))?;
            let document = Document { hash: sha256_hex(&body).into(), body: body.into() };
            self.0.insert(key, document.clone());
            Some(document)
        })
    }
}

fn render(page: &Page, apis: &[Api]) -> Option<Vec<u8>> {
    let kinds = || apis.iter().map(|api| Arc::clone(&api.kind)).collect::<Vec<Arc<Kind>>>();
    let groups = discovery::groups(apis);
    let document = match page {
        Page::OpenApiV2Json => return Some(openapi::v2_json(&kinds())),
        Page::OpenApiV2Protobuf => return Some(openapi::v2_protobuf(&kinds())),
        Page::OpenApiV3 { .. } => return Some(openapi::v3(&kinds())),
        Page::OpenApiV3Index => v3_index(&groups),
        Page::OpenApiV3Of(path) => {
            v3_index(&groups)["paths"].get(path.as_str()).map(|_| openapi::v3_of_document(path))?
        }
        Page::CoreVersions => discovery::core_versions(&groups),
        Page::Groups => discovery::group_list(&groups),
        Page::Aggregated { core, version } => discovery::aggregated(&groups, *core, version),
        Page::Group(_) => groups.first()?.document(),
        Page::Resources { .. } => discovery::resource_list(&groups.first()?.versions[0].1),
    };
    serde_json::to_vec(&document).ok()
}

/// The URLs are relative to the workspace, so they survive aliases and proxies. They carry no hash, which would make
/// every index render every document; clients revalidate by ETag instead.
fn v3_index(groups: &[discovery::Group<'_>]) -> Value {
    let mut paths = Vec::from(["api", "apis", "version"].map(String::from));
    for group in groups {
        let base = if group.name.is_empty() { "api".into() } else { format!("apis/{}", group.name) };
        paths.extend(group.versions.iter().map(|(version, _)| format!("{base}/{version}")));
        paths.push(base);
    }
    let entry = |path: String| (path.clone(), json!({"serverRelativeURL": format!("/openapi/v3/{path}")}));
    json!({"paths": Map::from_iter(paths.into_iter().map(entry))})
}
