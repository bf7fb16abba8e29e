//! Whose share a request takes, and how its answer stays within it.

use std::future::poll_fn;
use std::io;
use std::pin::{Pin, pin};
use std::time::Duration;

use axum::body::{Body, HttpBody};
use bytes::Bytes;
use futures_util::{Stream, StreamExt, stream};
use http::header::CONTENT_ENCODING;
use http_body_util::BodyExt;
use tokio::sync::mpsc;
use tokio::time::timeout;
use warren_apis::Subresource;
use warren_authz::{Authorized, is_everywhere_in, with_effort};
use warren_catalog::{LogicalCluster, View, off_io_threads};
use warren_fairness::{Held, Lane, Share, Tenant};
use warren_meta::well_known::groups::{CLUSTER_ADMIN, EXTERNAL_CLUSTER_ADMIN, KCP_ADMIN, MASTERS};
use warren_meta::well_known::resources::LEASES;
use warren_meta::{ClusterName, Result, SmolStr, Status, User, Verb};
use warren_serving::{Connection, Owner, Response};
use warren_store::Snapshot;

use super::authorize::{Permit, Service};
use super::reading::Reading;
use super::server::Server;

const OPERATOR_AND_SHARDS: [&str; 4] = [MASTERS, KCP_ADMIN, CLUSTER_ADMIN, EXTERNAL_CLUSTER_ADMIN];
/// A stream whose client takes nothing for this long is reset, which frees the objects that it has yet to send.
const STALL_TIMEOUT: Duration = Duration::from_secs(60);
/// With only one chunk ahead, the stream's task would wait after each.
const CHUNKS_AHEAD: usize = 2;
const COMPRESSOR_BYTES: usize = 400 << 10;

/// Runs the checks of a caller's rights. Once they have proved costly, they take turns from the caller's own share: that
/// of its workspace, or else its part of root's.
pub(super) async fn check<T>(
    server: &Server,
    reading: &mut Reading<'_>,
    caller: &User,
    mut checks: impl FnMut(&Snapshot) -> Result<T>,
) -> Result<T> {
    loop {
        let state = &*reading.state;
        let (outcome, is_costly) = if server.costly_callers.contains(caller) {
            let share = own_share(server, state, caller)?;
            share.run(pin!(async { off_io_threads(|| with_effort(|| checks(state))) })).await
        } else {
            with_effort(|| checks(state))
        };
        if is_costly {
            server.costly_callers.note(caller);
        }
        match outcome {
            Ok(passed) => return Ok(passed),
            Err(error) => reading.wake(error).await?,
        }
    }
}

/// No workspace pays for being woken by somebody whom it then refuses. The caller does, and its next checks take turns.
pub(super) fn charge_refused(server: &Server, reading: &Reading<'_>, caller: &User) {
    let time = reading.time_loading();
    if time.is_zero() {
        return;
    }
    server.costly_callers.note(caller);
    if let Ok(share) = own_share(server, &reading.state, caller) {
        share.charge(time);
    }
}

fn own_share(server: &Server, state: &Snapshot, caller: &User) -> Result<Share> {
    server.fairness.admit(&own_tenant(state, caller), &caller.name, Lane::Requests, None)
}

/// The step of the request path that lets a request into the fair queue. It takes a permit, so that no stranger can
/// spend a workspace's share. The share pays for what the request has woken so far.
pub(super) async fn admit(
    server: &Server,
    reading: &mut Reading<'_>,
    permit: &Permit<'_>,
    caller: &User,
    connection: &Connection,
) -> Result<Option<Share>> {
    let share = reading.until_awake(|state| share_for(server, state, permit, caller, connection)).await?;
    let time = reading.time_loading();
    if let Some(share) = share.as_ref().filter(|_| !time.is_zero()) {
        share.charge(time);
    }
    Ok(share)
}

fn share_for(
    server: &Server,
    state: &Snapshot,
    permit: &Permit<'_>,
    caller: &User,
    connection: &Connection,
) -> Result<Option<Share>> {
    let (view, user, lane) = match permit {
        Permit::Objects { authorized, .. } => (&authorized.view, &authorized.user, lane_of(authorized)),
        Permit::Service(
            Service::Document(visitor, _)
            | Service::Issuer(visitor, _)
            | Service::Usage(visitor)
            | Service::Explanation(visitor),
        ) => (&visitor.view, &visitor.user, Lane::Requests),
        // The first five are the operator's and the shards' requests, which no tenant may hold up. The stream that a
        // tunnel carries has a share, and until then it counts as a connection. Only the server
        // behind a mount knows whether the caller belongs to the workspace.
        Permit::Service(Service::Operations(_) | Service::Archive(_) | Service::Cache | Service::Dump(_))
        | Permit::RelayedTunnel(_)
        | Permit::Tunnel(_)
        | Permit::Mount(_) => {
            log_in(connection, caller, || own_tenant(state, caller));
            return Ok(None);
        }
    };
    let cluster = payer(view, caller);
    let tenant = tenant_of(state, &cluster, user);
    log_in(connection, caller, || tenant.clone());
    let has_limit = lane == Lane::Watches && tenant != Tenant::Operator;
    let max_open = if has_limit { server.registry.admission.limits().of(state, &cluster)?.watches } else { None };
    // The caller counts, since one who may impersonate can take on any number of names.
    server.fairness.admit(&tenant, &caller.name, lane, max_open).map(Some)
}

fn lane_of(authorized: &Authorized) -> Lane {
    match authorized.verb {
        Verb::Watch => Lane::Watches,
        // Such a stream stays open as long as a watch, and so counts as one.
        _ if Subresource::stream_named(&authorized.subresource).is_some() => Lane::Watches,
        Verb::Get | Verb::Update | Verb::Patch if authorized.resource == LEASES => Lane::Leases,
        _ => Lane::Requests,
    }
}

/// The workspace that grants a request pays for it. A tenant can make any number of service accounts, though, and
/// send them into a workspace that all may enter. So a workspace's own users take their load with them.
fn payer(view: &View, caller: &User) -> ClusterName {
    let home = caller.origin().and_then(ClusterName::parse);
    home.filter(|_| matches!(view, View::Cluster(_))).unwrap_or_else(|| view.owner())
}

/// Returns who pays for work that no workspace has granted: the caller's own workspace, or else root.
fn own_tenant(state: &Snapshot, caller: &User) -> Tenant {
    tenant_of(state, &payer(&View::Cluster(ClusterName::ROOT), caller), caller)
}

fn tenant_of(state: &Snapshot, payer: &ClusterName, user: &User) -> Tenant {
    if is_everywhere_in(user, &OPERATOR_AND_SHARDS) {
        return Tenant::Operator;
    }
    Tenant::Workspace(LogicalCluster::path_of(state, payer))
}

fn log_in(connection: &Connection, caller: &User, tenant: impl FnOnce() -> Tenant) {
    if caller.name == User::ANONYMOUS {
        return;
    }
    connection.log_in(|| match tenant() {
        Tenant::Operator => Owner::Operator,
        tenant => {
            // No workspace can have a name that starts with a slash.
            let user = SmolStr::from(format!("/{}", caller.name));
            Owner::Tenant(tenant.lineage().map(SmolStr::from).chain([user]).collect())
        }
    });
}

/// Works out an answer in the share's turns, or at once for a request that has no share.
pub(super) async fn run(
    share: Option<&Share>,
    work: Pin<&mut impl Future<Output = Result<Response>>>,
) -> Result<Response> {
    let Some(share) = share else { return work.await };
    let work = pin!(async {
        let (head, body) = work.await?.into_parts();
        let body = match body.size_hint().exact() {
            Some(_) => share.keep(body.collect().await.map_err(Status::internal)?.to_bytes())?.into(),
            None => {
                let is_compressed = head.headers.contains_key(CONTENT_ENCODING);
                in_turns(share.clone(), body, share.hold(if is_compressed { COMPRESSOR_BYTES } else { 0 })?)
            }
        };
        Ok(Response::from_parts(head, body))
    });
    share.run(work).await
}

/// The chunks are made by a task of their own. A connection polls a body only while its client reads, so it cannot be
/// trusted with a seat or a timeout.
fn in_turns(share: Share, body: Body, compressor: Held) -> Body {
    let (sender, mut receiver) = mpsc::channel(CHUNKS_AHEAD);
    let open = share.clone();
    tokio::spawn(async move {
        let send_all = pin!(async {
            let mut chunks = body.into_data_stream();
            while let Ok(Ok(room)) = timeout(STALL_TIMEOUT, sender.reserve()).await {
                let Some(chunk) = next_in_a_new_turn(&mut chunks).await else { return room.send(Piece::End) };
                let Some(chunk) = chunk.ok().and_then(|chunk| share.keep(chunk).ok()) else { return };
                room.send(Piece::Chunk(chunk));
            }
        });
        tokio::select! {
            biased;
            () = sender.closed() => {}
            () = share.run(send_all) => {}
        }
        drop(compressor);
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
