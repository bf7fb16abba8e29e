//! Discovery and OpenAPI documents, kept by the APIs that they describe, so that equal workspaces share them.

use std::sync::Arc;

use bytes::Bytes;
use serde_json::{Map, Value, json};
use sha2::{Digest, Sha256};
use warren_apis::Kind;
use warren_budget::{Derived, Id, MemoryBudget, Weighed};
use warren_meta::digest::sha256_hex;
use warren_meta::{ClusterName, Result, SmolStr, Status};

use crate::{Api, discovery, off_io_threads, openapi};

/// What a resource with its subresources takes in the tree of a discovery document, and each of its other names.
const RESOURCE_BYTES: usize = 4096;
const ALIAS_BYTES: usize = 128;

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

impl Document {
    /// Returns the page of a view that serves these APIs. A new one counts for `owner`.
    pub fn of(page: &Page, mut apis: Vec<Api>, owner: &ClusterName) -> Result<Self> {
        let all = apis.len();
        match page {
            Page::Group(group) => apis.retain(|api| api.kind.group == *group),
            Page::Resources { group, version } | Page::OpenApiV3 { group, version } => {
                apis.retain(|api| api.kind.group == *group && api.kind.version == *version);
            }
            _ => {}
        }
        if apis.is_empty() && all > 0 {
            return Err(Status::no_route());
        }
        let (cache, id) = (Derived::current(), id(page, &apis));
        if let Some(kept) = cache.get::<Self>(id) {
            return Ok(Self::clone(&kept));
        }
        off_io_threads(|| {
            let body = render(page, &apis)?.into_boxed_slice();
            let document = Self { hash: sha256_hex(&body).into(), body: body.into() };
            cache.insert(id, owner, Weighed { bytes: document.body.len() as u64, value: document.clone() });
            Ok(document)
        })
    }
}

fn id(page: &Page, apis: &[Api]) -> Id {
    let mut digest = Sha256::new_with_prefix(format!("{page:?}"));
    for api in apis {
        digest.update(api.schema_id().to_le_bytes());
        let flags = [api.read_only, api.is_claimed, api.lifecycle_hook.is_some(), discovery::is_terminating(api)];
        digest.update(flags.map(u8::from));
        api.claimed_subresources.iter().for_each(|claimed| digest.update([b"/", claimed.as_str().as_bytes()].concat()));
        [api.kind.api_version.as_str(), " ", api.kind.plural.as_str(), " "].iter().for_each(|part| digest.update(part));
    }
    Id::Digest(digest.finalize().into())
}

fn render(page: &Page, apis: &[Api]) -> Result<Vec<u8>> {
    let kinds = || apis.iter().map(|api| Arc::clone(&api.kind)).collect::<Vec<Arc<Kind>>>();
    let tree_bytes =
        |api: &Api| RESOURCE_BYTES + ALIAS_BYTES * (api.kind.short_names.len() + api.kind.categories.len());
    let most = MemoryBudget::current().one_request();
    if apis.iter().map(tree_bytes).sum::<usize>() as u64 > most {
        return Err(openapi::too_large(most));
    }
    let groups = discovery::groups(apis);
    let document = match page {
        Page::OpenApiV2Json => return openapi::v2_json(&kinds()),
        Page::OpenApiV2Protobuf => return openapi::v2_protobuf(&kinds()),
        Page::OpenApiV3 { .. } => return openapi::v3(&kinds()),
        Page::OpenApiV3Index => Some(v3_index(&groups)),
        Page::OpenApiV3Of(path) => v3_index(&groups)["paths"].get(path.as_str()).map(|_| openapi::v3_of_document(path)),
        Page::CoreVersions => Some(discovery::core_versions(&groups)),
        Page::Groups => Some(discovery::group_list(&groups)),
        Page::Aggregated { core, version } => Some(discovery::aggregated(&groups, *core, version)),
        Page::Group(_) => groups.first().map(discovery::Group::document),
        Page::Resources { .. } => groups.first().map(|group| discovery::resource_list(&group.versions[0].1)),
    };
    serde_json::to_vec(&document.ok_or_else(Status::no_route)?).map_err(Status::internal)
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
