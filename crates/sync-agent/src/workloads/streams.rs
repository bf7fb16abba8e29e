//! Answers for tenants' Pods over tunnels: `logs`, `exec`, `attach` and `port-forward`.
//!
//! The server has authorized and admitted each request. The agent finds the Pod that it is for, and passes it to the
//! cluster under its own credentials. It reads none of the bytes that follow.

use std::collections::HashMap;
use std::convert::Infallible;
use std::sync::Arc;
use std::time::Duration;

use anyhow::Result;
use futures_util::future::join_all;
use http::header::{CONTENT_TYPE, HOST};
use http::{Request, Response, StatusCode};
use http_body_util::combinators::UnsyncBoxBody;
use http_body_util::{BodyExt, Full};
use hyper::body::{Bytes, Incoming};
use hyper::server::conn::http1;
use hyper::service::service_fn;
use hyper_util::rt::TokioIo;
use parking_lot::Mutex;
use percent_encoding::percent_decode_str;
use tokio::sync::Notify;
use tokio::time::{Instant, sleep, sleep_until, timeout};
use warren_apis::Subresource;
use warren_apis::workloads::agent::{TUNNEL_IDLE_SECONDS, TUNNEL_PATH, TUNNEL_PROTOCOL};
use warren_apply::Home;
use warren_client::Report;
use warren_meta::Status;
use warren_net::{Channel, splice, switched};

use super::marks::uid_in_workspace;
use super::shard::Shard;
use super::{Kind, Workloads};

/// This many tunnels wait at each endpoint.
const IDLE_TUNNELS: usize = 4;
/// The server closes an idle tunnel sooner, unless it has died in silence.
const SILENCE: Duration = Duration::from_secs(TUNNEL_IDLE_SECONDS + 15);
const PAUSE: Duration = Duration::from_secs(1);
/// Each stream holds a connection to the cluster and one to a node.
const MAX_STREAMS_OF_A_WORKSPACE: usize = 128;

type Body = UnsyncBoxBody<Bytes, hyper::Error>;

/// Each open stream holds a reference to its workspace's entry.
#[derive(Default)]
pub(super) struct OpenStreams(Mutex<HashMap<String, Arc<()>>>);

impl OpenStreams {
    fn open(&self, workspace: &str) -> Result<Arc<()>, Status> {
        let mut all = self.0.lock();
        all.retain(|_, streams| Arc::strong_count(streams) > 1);
        let streams = all.entry(workspace.into()).or_default();
        if Arc::strong_count(streams) > MAX_STREAMS_OF_A_WORKSPACE {
            let why =
                format_args!("a workspace may have {MAX_STREAMS_OF_A_WORKSPACE} streams of its pods open at once");
            return Err(Status::too_many_requests(why));
        }
        Ok(Arc::clone(streams))
    }
}

impl Workloads {
    /// Runs for ever. A stream that is under way outlasts it.
    pub(super) async fn keep_tunnels(self: &Arc<Self>, shard: &Arc<Shard>) {
        let check = self.agent.health.check("", &format!("the tunnels to {}", shard.url));
        let keep_one = async || {
            loop {
                match shard.api.cluster("*").switch(TUNNEL_PATH, TUNNEL_PROTOCOL).await {
                    Ok(tunnel) => {
                        check.pass();
                        self.wait_for_use(shard, tunnel).await;
                    }
                    Err(error) => {
                        check.fail(&error);
                        sleep(PAUSE).await;
                    }
                }
            }
        };
        join_all((0..IDLE_TUNNELS).map(|_| keep_one())).await;
    }

    /// Returns once the tunnel has a request, or has closed.
    async fn wait_for_use(self: &Arc<Self>, shard: &Arc<Shard>, tunnel: Channel) {
        let opened = Instant::now();
        let used = Arc::new(Notify::new());
        let (own, shard, on_use) = (Arc::clone(self), Arc::clone(shard), Arc::clone(&used));
        let service = service_fn(move |request| {
            on_use.notify_one();
            let (own, shard) = (Arc::clone(&own), Arc::clone(&shard));
            async move { Ok::<_, Infallible>(own.answer(&shard, request).await.unwrap_or_else(|status| failure(&status))) }
        });
        let mut serving =
            Box::pin(http1::Builder::new().serve_connection(TokioIo::new(tunnel), service).with_upgrades());
        let is_used = tokio::select! {
            () = used.notified() => true,
            _ = timeout(SILENCE, &mut serving) => false,
        };
        match is_used {
            true => drop(tokio::spawn(serving)),
            // A server that closes each tunnel at once must not be dialled without a pause.
            false => sleep_until(opened + PAUSE).await,
        }
    }

    /// The path has the workspace, the namespace, the Pod's name and UID there, and the stream.
    async fn answer(&self, shard: &Shard, mut request: Request<Incoming>) -> Result<Response<Body>, Status> {
        let path = request.uri().path().to_owned();
        let parts = Vec::from_iter(path.split('/').skip(1).map(|part| percent_decode_str(part).decode_utf8_lossy()));
        let [workspace, namespace, name, uid, stream] = &parts[..] else { return Err(Status::no_route()) };
        let stream = Subresource::stream_named(stream).ok_or_else(Status::no_route)?;
        if !shard.serves(workspace) {
            return Err(Status::bad_request(
                "this workspace has not accepted every claim of the provider that runs its pods",
            ));
        }
        let home = Home { workspace: workspace.to_string(), namespace: namespace.to_string() };
        let unavailable =
            |error: anyhow::Error| Status::unavailable(format_args!("the cluster that runs this pod: {error:#}"));
        let pod = self.target.get_latest(Kind::Pod.resource(), &home, name).await.map_err(unavailable)?;
        let pod = pod.filter(|pod| uid_in_workspace(pod) == Some(uid));
        let pod = pod.ok_or_else(|| Status::bad_request(format_args!("pod {name} has not been started")))?;
        let counted = self.streams.open(workspace)?;

        let query = request.uri().query().unwrap_or_default();
        let url = format!("{}/{}?{query}", Kind::Pod.resource().path_of(&pod).map_err(unavailable)?, stream.as_str());
        // The server has chosen the headers, and is trusted with tenants' Pods but not with the cluster.
        let mut headers = request.headers().clone();
        let is_unwanted = |name: &&http::HeaderName| *name == HOST || name.as_str().starts_with("impersonate-");
        for name in Vec::from_iter(headers.keys().filter(is_unwanted).cloned()) {
            headers.remove(name);
        }
        let mut answer = self.target.api().relay(request.method().clone(), &url, headers).await.map_err(unavailable)?;
        if answer.status() == StatusCode::SWITCHING_PROTOCOLS {
            let (near, far) = (hyper::upgrade::on(&mut request), hyper::upgrade::on(&mut answer));
            let counted = Arc::clone(&counted);
            tokio::spawn(async move {
                let _counted = counted;
                if let Ok((near, far)) = tokio::try_join!(switched(near), switched(far)) {
                    splice(near, far).await;
                }
            });
        }
        let count = move |error| {
            let _counted = &counted;
            error
        };
        Ok(answer.map(|body| body.map_err(count).boxed_unsync()))
    }
}

fn failure(status: &Status) -> Response<Body> {
    let body = Full::new(Bytes::from(status.to_json().to_string())).map_err(|never| match never {}).boxed_unsync();
    let mut response = Response::new(body);
    *response.status_mut() = StatusCode::from_u16(status.code).unwrap_or(StatusCode::INTERNAL_SERVER_ERROR);
    response.headers_mut().insert(CONTENT_TYPE, http::HeaderValue::from_static("application/json"));
    response
}
