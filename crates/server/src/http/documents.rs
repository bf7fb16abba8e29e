//! The URLs of discovery and OpenAPI.

use http::header::{ETAG, IF_NONE_MATCH, VARY};
use http::request::Parts;
use http::{HeaderMap, HeaderValue, Method, StatusCode};
use warren_catalog::{Document, Page, View};
use warren_meta::{Result, Status};
use warren_serving::Response;
use warren_store::Snapshot;

use super::media::{self, JSON, YAML};
use super::reply;
use super::style::{Style, restyle};

const V2_PROTOBUF: &str = "application/com.github.proto-openapi.spec.v2.v1.0+protobuf";
const AGGREGATED: [(&str, &str); 2] = [
    ("v2", "application/json;g=apidiscovery.k8s.io;v=v2;as=APIGroupDiscoveryList"),
    ("v2beta1", "application/json;g=apidiscovery.k8s.io;v=v2beta1;as=APIGroupDiscoveryList"),
];

/// A stale `?hash=` gets the current document. A redirect would lose the client's workspace prefix.
pub(super) fn answer(state: &Snapshot, view: &View, head: &Parts, path: &str) -> Result<Response> {
    let (page, content_type) = page_at(path, &head.headers, !matches!(view, View::Lifecycle { .. }))?;
    if head.method != Method::GET && head.method != Method::HEAD {
        return Err(Status::wrong_method());
    }
    let document = Document::of(&page, view.apis(state)?, &view.owner())?;
    if content_type == YAML {
        return restyle(StatusCode::OK, document.body.into(), Style::Yaml, false);
    }
    let etag = HeaderValue::try_from(format!("\"{}\"", document.hash)).map_err(Status::internal)?;
    let mut response = match head.headers.get(IF_NONE_MATCH) == Some(&etag) {
        true => reply::whole(StatusCode::NOT_MODIFIED, content_type, ()),
        false => reply::bytes(StatusCode::OK, content_type, document.body, media::accepts_gzip(&head.headers)),
    };
    response.headers_mut().insert(ETAG, etag);
    response.headers_mut().append(VARY, HeaderValue::from_static("Accept"));
    Ok(response)
}

/// kcp's life cycle endpoints have only the older form of discovery.
fn page_at(path: &str, headers: &HeaderMap, aggregates: bool) -> Result<(Page, &'static str)> {
    let segments: Vec<&str> = path[1..].split('/').collect();
    let plain = match segments[..] {
        ["api"] => Page::CoreVersions,
        ["apis"] => Page::Groups,
        ["apis", "", ..] | ["openapi", "v3", "apis", "", ..] => return Err(Status::no_route()),
        ["apis", group] => Page::Group(group.into()),
        ["api", version] => Page::Resources { group: "".into(), version: version.into() },
        ["apis", group, version] => Page::Resources { group: group.into(), version: version.into() },
        ["openapi", "v2"] => Page::OpenApiV2Json,
        ["openapi", "v3"] => Page::OpenApiV3Index,
        ["openapi", "v3", _] | ["openapi", "v3", "apis", _] => Page::OpenApiV3Of(segments[2..].join("/").into()),
        ["openapi", "v3", "api", version] => Page::OpenApiV3 { group: "".into(), version: version.into() },
        ["openapi", "v3", "apis", group, version] => Page::OpenApiV3 { group: group.into(), version: version.into() },
        _ => return Err(Status::no_route()),
    };
    media::negotiate(headers, |accepted| match (&plain, accepted.parameter("as")) {
        (Page::OpenApiV2Json, _) if accepted.media.replace('@', ".") == V2_PROTOBUF => {
            Some((Page::OpenApiV2Protobuf, V2_PROTOBUF))
        }
        (Page::CoreVersions | Page::Groups | Page::Group(_) | Page::Resources { .. }, "") if accepted.media == YAML => {
            Some((plain.clone(), YAML))
        }
        _ if !accepted.takes_json() => None,
        (Page::CoreVersions | Page::Groups, "APIGroupDiscoveryList") if aggregates => {
            let (version, content_type) =
                AGGREGATED.into_iter().find(|(version, _)| *version == accepted.parameter("v"))?;
            Some((Page::Aggregated { core: plain == Page::CoreVersions, version }, content_type))
        }
        (_, "") => Some((plain.clone(), JSON)),
        _ => None,
    })
}
