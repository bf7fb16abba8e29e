//! Watches over a WebSocket, which Java's fabric8 client and browsers ask for.
//!
//! Only the listener knows of them. A handler, and any backend that it asks, sees a plain watch, whose lines the
//! connection's own task then sends as messages. So such a watch is authorized, charged, ended and shed like any other.

mod frames;

use std::sync::Arc;

use aws_lc_rs::digest::{SHA1_FOR_LEGACY_USE_ONLY, digest};
use base64::prelude::{BASE64_STANDARD, BASE64_URL_SAFE_NO_PAD, Engine};
use http::header::{
    ACCEPT_ENCODING, AUTHORIZATION, CONNECTION, CONTENT_LENGTH, CONTENT_TYPE, HOST, ORIGIN, SEC_WEBSOCKET_ACCEPT,
    SEC_WEBSOCKET_EXTENSIONS, SEC_WEBSOCKET_KEY, SEC_WEBSOCKET_PROTOCOL, SEC_WEBSOCKET_VERSION, UPGRADE, USER_AGENT,
};
use http::{HeaderMap, HeaderName, HeaderValue, Method, Request, StatusCode, Version};
use hyper::body::{Body as _, Incoming};
use warren_authn::{Certificate, Peer, bearer_token};
use warren_meta::{Result, Status};

pub(crate) use self::frames::send_events;
use crate::Response;
use crate::connections::Connection;
use crate::metered::Metered;
use crate::relay::is_watch;

/// RFC 6455 has the server hash the client's key with this.
const KEY_SUFFIX: &[u8] = b"258EAFA5-E914-47DA-95CA-C5AB0DC85B11";
/// A browser cannot set headers on a WebSocket, so it sends its token as a subprotocol that starts with this.
const TOKEN_PROTOCOL: &str = "base64url.bearer.authorization.k8s.io.";

/// What the server answers to a client that asks to watch over a WebSocket.
pub(crate) struct Handshake {
    accept: HeaderValue,
    protocol: Option<HeaderValue>,
}

pub(crate) fn is_asked_for(request: &Request<Incoming>) -> bool {
    request.version() == Version::HTTP_11
        && listed(request.headers(), UPGRADE).any(|protocol| protocol.eq_ignore_ascii_case("websocket"))
}

impl Handshake {
    /// Makes the request a plain one. Returns `None` unless it is a watch.
    pub fn take(request: &mut Request<Incoming>) -> Result<Option<Self>> {
        let may_upgrade = request.method() == Method::GET && is_watch(request.uri());
        let headers = request.headers_mut();
        let protocol = listed(headers, SEC_WEBSOCKET_PROTOCOL).next().and_then(|first| first.parse().ok());
        headers.remove(SEC_WEBSOCKET_PROTOCOL);
        let key = headers.remove(SEC_WEBSOCKET_KEY);
        let version = headers.remove(SEC_WEBSOCKET_VERSION);
        for name in [CONNECTION, UPGRADE, SEC_WEBSOCKET_EXTENSIONS, ACCEPT_ENCODING] {
            headers.remove(name);
        }
        if !may_upgrade {
            return Ok(None);
        }
        let Some(key) = key.filter(|_| version.is_some_and(|version| version == "13")) else {
            return Err(Status::bad_request("a WebSocket needs Sec-WebSocket-Key, and Sec-WebSocket-Version: 13"));
        };
        let accept = BASE64_STANDARD.encode(digest(&SHA1_FOR_LEGACY_USE_ONLY, &[key.as_bytes(), KEY_SUFFIX].concat()));
        Ok(Some(Self { accept: accept.try_into().map_err(Status::internal)?, protocol }))
    }

    /// Turns the start of a watch into a switch of protocols, and returns the events that are to follow it. Any other
    /// answer, such as a refusal, stays as it is.
    pub fn switch(self, answer: &mut http::Response<Metered>, connection: &Arc<Connection>) -> Option<Metered> {
        let headers = answer.headers();
        let is_json = headers.get(CONTENT_TYPE).is_some_and(|media| media.as_bytes().starts_with(b"application/json"));
        let is_streamed = answer.body().size_hint().exact().is_none() && !headers.contains_key(CONTENT_LENGTH);
        if answer.status() != StatusCode::OK || !is_json || !is_streamed {
            return None;
        }
        *answer.status_mut() = StatusCode::SWITCHING_PROTOCOLS;
        let headers = answer.headers_mut();
        headers.remove(CONTENT_TYPE);
        headers.insert(CONNECTION, HeaderValue::from_static("Upgrade"));
        headers.insert(UPGRADE, HeaderValue::from_static("websocket"));
        headers.insert(SEC_WEBSOCKET_ACCEPT, self.accept);
        if let Some(protocol) = self.protocol {
            headers.insert(SEC_WEBSOCKET_PROTOCOL, protocol);
        }
        let nothing = Metered::answer(Response::default(), connection.begin(0)).into_body();
        Some(std::mem::replace(answer.body_mut(), nothing))
    }
}

/// Settles which credentials of a request for a WebSocket count.
///
/// A token among its subprotocols moves to `Authorization`, so that a backend gets it only where it would get that header.
pub(crate) fn take_credentials(headers: &mut HeaderMap, peer: &mut Peer) -> Result<()> {
    // A browser shows its user's certificate whichever page asks, and lets any page use a WebSocket.
    if matches!(peer.certificate, Certificate::User(_)) && is_from_another_site(headers) {
        peer.certificate = Certificate::None;
    }
    let mut tokens = Vec::new();
    let mut others = Vec::new();
    for protocol in listed(headers, SEC_WEBSOCKET_PROTOCOL) {
        match protocol.strip_prefix(TOKEN_PROTOCOL) {
            Some(encoded) => tokens.push(BASE64_URL_SAFE_NO_PAD.decode(encoded)),
            None => others.push(protocol),
        }
    }
    let others = HeaderValue::try_from(others.join(", ")).ok().filter(|others| !others.is_empty());
    headers.remove(SEC_WEBSOCKET_PROTOCOL);
    headers.extend(others.clone().map(|others| (SEC_WEBSOCKET_PROTOCOL, others)));
    if tokens.is_empty() || bearer_token(headers).is_some() {
        return Ok(());
    }
    let refusal = || {
        let why = format!("the subprotocols must be one {TOKEN_PROTOCOL}<token in base64url>, and at least one other");
        Status::new(401, "Unauthorized", why)
    };
    let ([Ok(token)], Some(_)) = (tokens.as_slice(), others) else { return Err(refusal()) };
    let bearer = HeaderValue::from_bytes(&[b"Bearer ", token.as_slice()].concat()).map_err(|_| refusal())?;
    headers.insert(AUTHORIZATION, bearer);
    Ok(())
}

/// Other clients send any `Origin` that they like. A page can change neither that header nor the browser's name.
fn is_from_another_site(headers: &HeaderMap) -> bool {
    let text = |name| headers.get(name).map_or(&b""[..], HeaderValue::as_bytes);
    text(USER_AGENT).starts_with(b"Mozilla/") && text(ORIGIN).strip_prefix(b"https://") != Some(text(HOST))
}

/// The items of a header that is a list with commas, and may be repeated.
fn listed(headers: &HeaderMap, name: HeaderName) -> impl Iterator<Item = &str> {
    let lists = headers.get_all(name).into_iter().filter_map(|list| list.to_str().ok());
    lists.flat_map(|list| list.split(',')).map(str::trim).filter(|item| !item.is_empty())
}
