//! Passes a request for a Pod's log, or for a connection to it, to the agent of the cluster that runs it.
//!
//! A provider is a tenant too. It is sent none of the caller's credentials, and of its answer the caller gets only what
//! the protocols need, so that it can neither redirect a client nor show a page under this server's name.

use axum::body::Body;
use futures_util::StreamExt;
use http::header::{
    CONTENT_TYPE, HOST, SEC_WEBSOCKET_ACCEPT, SEC_WEBSOCKET_KEY, SEC_WEBSOCKET_PROTOCOL, SEC_WEBSOCKET_VERSION,
    X_CONTENT_TYPE_OPTIONS,
};
use http::request::Parts;
use http::{HeaderMap, HeaderName, HeaderValue, Request, StatusCode};
use http_body_util::{BodyExt, Limited};
use hyper::body::Incoming;
use serde_json::Value;
use warren_apis::Subresource;
use warren_client::escaped;
use warren_meta::{Object, Result, Status};
use warren_net::{Switch, name_protocol, send_over, switched};
use warren_registry::{Call, PodStream};
use warren_serving::{Response, asked_protocol};

use super::audit::AuditTrail;
use super::context::RequestContext;
use super::server::Server;
use super::tunnels::Runner;

const STREAM_PROTOCOL: HeaderName = HeaderName::from_static("x-stream-protocol-version");
const ASKING_HEADERS: [HeaderName; 4] =
    [SEC_WEBSOCKET_KEY, SEC_WEBSOCKET_VERSION, SEC_WEBSOCKET_PROTOCOL, STREAM_PROTOCOL];
const AGREEING_HEADERS: [HeaderName; 3] = [SEC_WEBSOCKET_ACCEPT, SEC_WEBSOCKET_PROTOCOL, STREAM_PROTOCOL];
/// An agent that has stopped leaves closed tunnels behind, which fail at once.
const MAX_TUNNELS_TRIED: usize = 128;
const MAX_REFUSAL_BYTES: usize = 16 << 10;
/// The buffers on the way to the agent take this much at most.
const STREAM_BYTES: usize = 128 << 10;

impl Server {
    pub(super) async fn answer_stream(
        &self,
        call: &mut Call,
        request: &RequestContext<'_>,
        audit: &mut AuditTrail,
    ) -> Result<Response> {
        let head = request.head;
        let stream = audit.admitting(Box::pin(self.registry.admit_stream(call, request.query))).await?;
        let protocol = asked_protocol(head.version, &head.uri, &head.headers);
        if protocol.is_none() && stream.subresource != Subresource::Log {
            return Err(Status::bad_request("Upgrade request required"));
        }
        // A snapshot would keep alive all that any tenant replaces while the agent takes its time.
        call.state = Default::default();
        let held = (call.share.clone(), call.share.as_ref().map(|share| share.hold(STREAM_BYTES)).transpose()?);
        let answer = self.ask_agent(&stream, head, protocol).await?;

        let mut response = Response::default();
        match (answer.status(), protocol) {
            (StatusCode::SWITCHING_PROTOCOLS, Some(protocol)) => {
                *response.status_mut() = StatusCode::SWITCHING_PROTOCOLS;
                *response.headers_mut() = chosen(answer.headers(), &AGREEING_HEADERS);
                name_protocol(response.headers_mut(), protocol.clone());
                let channel = switched(hyper::upgrade::on(answer)).await.map_err(broken)?;
                response.extensions_mut().insert(Switch::to(channel, held));
            }
            (StatusCode::OK, _) => {
                response.headers_mut().insert(CONTENT_TYPE, HeaderValue::from_static("text/plain"));
                response.headers_mut().insert(X_CONTENT_TYPE_OPTIONS, HeaderValue::from_static("nosniff"));
                // As a stream it has no length, and so is never collected in memory, whatever length the agent states.
                let chunks = answer.into_body().into_data_stream();
                let chunks = chunks.take_until(self.stopping.child_token().cancelled_owned());
                let counted = chunks.inspect(move |_| {
                    let _held = &held;
                });
                *response.body_mut() = Body::from_stream(counted);
            }
            _ => return Err(refusal_in(answer).await),
        }
        Ok(response)
    }

    async fn ask_agent(
        &self,
        stream: &PodStream,
        head: &Parts,
        protocol: Option<&HeaderValue>,
    ) -> Result<http::Response<Incoming>> {
        let PodStream { pod, uid, .. } = stream;
        let query = form_urlencoded::Serializer::new(String::new()).extend_pairs(&stream.query).finish();
        let parts = [pod.cluster.as_str(), &pod.namespace, &pod.name, uid, stream.subresource.as_str()];
        let url = format!("/{}?{query}", parts.map(escaped).join("/"));
        let request = Request::builder().method(&head.method).uri(url).header(HOST, "agent");
        let mut request = request.body(()).map_err(Status::bad_request)?;
        if let Some(protocol) = protocol {
            request.headers_mut().extend(chosen(&head.headers, &ASKING_HEADERS));
            name_protocol(request.headers_mut(), protocol.clone());
        }
        let runner = Runner::of(&stream.runner);
        let mut tried = 0;
        loop {
            tried += 1;
            match send_over(self.tunnels.take(&runner).await?, request.clone()).await {
                Err(_) if tried < MAX_TUNNELS_TRIED => {}
                outcome => return outcome.map_err(broken),
            }
        }
    }
}

fn chosen(headers: &HeaderMap, names: &[HeaderName]) -> HeaderMap {
    let wanted = headers.iter().filter(|(name, _)| names.contains(name));
    wanted.map(|(name, value)| (name.clone(), value.clone())).collect()
}

fn broken(cause: String) -> Status {
    Status::unavailable(format_args!("the connection to the cluster that runs this pod broke: {cause}"))
}

async fn refusal_in(answer: http::Response<Incoming>) -> Status {
    let code = answer.status();
    let body = Limited::new(answer.into_body(), MAX_REFUSAL_BYTES).collect().await;
    let body = body.map(|body| body.to_bytes()).unwrap_or_default();
    let status: Value = serde_json::from_slice(&body).unwrap_or_default();
    let message = status["message"].as_str().map_or_else(|| String::from_utf8_lossy(&body), Into::into);
    // A 401 would be about the agent's credentials, and make the client drop its own.
    if code == StatusCode::UNAUTHORIZED || !(code.is_client_error() || code.is_server_error()) {
        return Status::unavailable(format_args!("the cluster that runs this pod answers {code}: {message}"));
    }
    Status::relayed(code.as_u16(), status["reason"].text(), message)
}
