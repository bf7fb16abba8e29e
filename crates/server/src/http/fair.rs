//! Whose share a request takes, and how its answer stays within it.

use std::future::poll_fn;
use std::io;
use std::pin::{Pin, pin};
use std::time::Duration;

use axum::body::{Body, HttpBody};
use bytes::Bytes;
use futures_util::{Stream, StreamExt, stream};
use http_body_util::BodyExt;
use hyper::body::Incoming;
use tokio::sync::mpsc;
use tokio::time::timeout;
use warren_authz::{Authorized, is_everywhere_in};
use warren_catalog::{LogicalCluster, View};
use warren_fairness::{Lane, Share, Tenant};
use warren_meta::well_known::groups::{CLUSTER_ADMIN, EXTERNAL_CLUSTER_ADMIN, KCP_ADMIN, MASTERS};
use warren_meta::well_known::resources::LEASES;
use warren_meta::{Result, Status, User, Verb};
use warren_serving::Response;
use warren_store::Snapshot;

use super::authorize::{Permit, Service};
use super::body;
use super::server::Server;

const OPERATOR_AND_SHARDS: [&str; 4] = [MASTERS, KCP_ADMIN, CLUSTER_ADMIN, EXTERNAL_CLUSTER_ADMIN];
/// A stream whose client takes nothing for this long is reset, which frees the objects that it has yet to send.
const STALL_TIMEOUT: Duration = Duration::from_secs(60);
/// With only one chunk ahead, the stream's task would wait after each.
const CHUNKS_AHEAD: usize = 2;

/// The step of the request path that lets a request into the fair queue. It takes a permit, so that no stranger can
/// spend a workspace's share.
pub(super) fn admit(server: &Server, state: &Snapshot, permit: &Permit<'_>) -> Result<Option<Share>> {
    match permit {
        Permit::Objects { authorized, .. } => {
            share_of(server, state, &authorized.view, &authorized.user, lane_of(authorized)).map(Some)
        }
        Permit::Service(Service::Document(visitor, _) | Service::Usage(visitor) | Service::Explanation(visitor)) => {
            share_of(server, state, &visitor.view, &visitor.user, Lane::Requests).map(Some)
        }
        // These are the operator's and the shards' requests, which no tenant may hold up.
        Permit::Service(Service::Operations(_) | Service::Archive(_) | Service::Cache | Service::Dump(_)) => Ok(None),
        // Only the server behind a mount knows whether the caller belongs to the workspace.
        Permit::Mount(_) => Ok(None),
    }
}

fn lane_of(authorized: &Authorized) -> Lane {
    match authorized.verb {
        Verb::Watch => Lane::Watches,
        Verb::Get | Verb::Update | Verb::Patch if authorized.resource == LEASES => Lane::Leases,
        _ => Lane::Requests,
    }
}

fn share_of(server: &Server, state: &Snapshot, view: &View, user: &User, lane: Lane) -> Result<Share> {
    if is_everywhere_in(user, &OPERATOR_AND_SHARDS) {
        return server.fairness.admit(&Tenant::Operator, lane, None);
    }
    let cluster = view.owner();
    let limits = (lane == Lane::Watches).then(|| server.registry.admission.limits().of(state, &cluster));
    let tenant = Tenant::Workspace(LogicalCluster::path_of(state, &cluster));
    server.fairness.admit(&tenant, lane, limits.and_then(|limits| limits.watches))
}

/// The most that the answer will read of the request's body, which counts against the share.
pub(super) fn body_bytes(permit: &Permit<'_>, body: &Incoming) -> usize {
    match permit {
        Permit::Objects { authorized, .. } if !authorized.verb.is_read() => body::announced_bytes(body),
        Permit::Service(Service::Explanation(_)) => body::announced_bytes(body),
        _ => 0,
    }
}

/// Works out an answer in the share's turns, or at once for a request that has no share.
pub(super) async fn run(
    share: Option<&Share>,
    body_bytes: usize,
    work: Pin<&mut impl Future<Output = Result<Response>>>,
) -> Result<Response> {
    let Some(share) = share else { return work.await };
    let work = pin!(async {
        share.check_memory()?;
        let _body = share.hold(body_bytes);
        let (head, body) = work.await?.into_parts();
        let body = match body.size_hint().exact() {
            Some(_) => share.keep(body.collect().await.map_err(Status::internal)?.to_bytes()).into(),
            None => in_turns(share.clone(), body),
        };
        Ok(Response::from_parts(head, body))
    });
    share.run(work).await
}

/// The chunks are made by a task of their own. A connection polls a body only while its client reads, so it cannot be
/// trusted with a seat or a timeout.
fn in_turns(share: Share, body: Body) -> Body {
    let (sender, mut receiver) = mpsc::channel(CHUNKS_AHEAD);
    let open = share.clone();
    tokio::spawn(async move {
        let send_all = pin!(async {
            let mut chunks = body.into_data_stream();
            while let Ok(Ok(room)) = timeout(STALL_TIMEOUT, sender.reserve()).await {
                match next_in_a_new_turn(&mut chunks).await {
                    None => return room.send(Piece::End),
                    Some(Ok(chunk)) if share.check_memory().is_ok() => room.send(Piece::Chunk(share.keep(chunk))),
                    Some(_) => return,
                }
            }
        });
        tokio::select! {
            biased;
            () = sender.closed() => {}
            () = share.run(send_all) => {}
        }
    });
    Body::from_stream(stream::poll_fn(move |context| {
        let _counted_while_it_is_open = &open;
        receiver.poll_recv(context).map(|piece| match piece {
            Some(Piece::Chunk(chunk)) => Some(Ok(chunk)),
            Some(Piece::End) => None,
            // The error resets the stream, so that no client takes a part of the answer for all of it.
            None => Some(Err(io::Error::other("the answer was cut off"))),
        })
    }))
}

enum Piece {
    Chunk(Bytes),
    /// The answer is whole.
    End,
}

/// A turn ends at a wait. A watch mostly waits here anyway, and so needs one turn for an event, not two.
async fn next_in_a_new_turn<S: Stream + Unpin>(stream: &mut S) -> Option<S::Item> {
    let mut polls = 0;
    let next = poll_fn(|context| {
        polls += 1;
        stream.poll_next_unpin(context)
    })
    .await;
    if polls == 1 {
        tokio::task::yield_now().await;
    }
    next
}
