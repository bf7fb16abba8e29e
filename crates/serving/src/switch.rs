//! The requests whose connections may leave HTTP: the streams of Pods, and the tunnels that carry them to a cluster.

use http::header::UPGRADE;
use http::{HeaderMap, HeaderValue, Uri, Version};

use crate::segments;

/// Returns the protocol that a request asks for, if its URL is one whose answer may switch to it.
pub fn asked_protocol<'a>(version: Version, uri: &Uri, headers: &'a HeaderMap) -> Option<&'a HeaderValue> {
    let protocol = headers.get(UPGRADE).filter(|_| version == Version::HTTP_11)?;
    let segments = Vec::from_iter(segments(uri.path()));
    let may_switch = matches!(
        Vec::from_iter(segments.iter().map(AsRef::as_ref))[..],
        [.., "api", "v1", "namespaces", _, "pods", _, "exec" | "attach" | "portforward" | "log"]
            | ["services", "apiexport", _, _, "clusters", "*", "tunnel"]
            | ["services", "tunnels", _, _]
    );
    may_switch.then_some(protocol)
}
