//! Puts the server behind the listener, beside the backends of `--additional-mappings-file`.

use std::path::Path;
use std::sync::Arc;

use anyhow::ensure;
use http::{HeaderMap, Request};
use hyper::body::Incoming;
use tokio::net::TcpListener;
use tokio_util::sync::CancellationToken;
use warren_authn::{Peer, RequestHeaders};
use warren_budget::MemoryBudget;
use warren_catalog::locate;
use warren_meta::{Result, User, WorkspacePath};
use warren_serving::{Connection, Handler, Mapping, Mappings, Relay, Response, Tls, failure, log_request};
use warren_store::Pins;

use super::reading::Reading;
use super::server::Server;
use super::{damage, identity};

struct ShardHandler {
    server: Server,
    mappings: Mappings,
}

impl Handler for ShardHandler {
    async fn respond(&self, peer: &Peer, connection: &Connection, mut request: Request<Incoming>) -> Response {
        if self.server.auditor.is_some() {
            request.extensions_mut().insert(peer.address);
        }
        let Some((mapping, workspace)) = self.mappings.find(peer.uri.path()) else {
            return self.server.handle(peer, connection, request).await;
        };
        let forwarding = self.forward(mapping, workspace.as_deref().and_then(WorkspacePath::parse), peer, request);
        Box::pin(forwarding).await
    }
}

impl ShardHandler {
    async fn forward(
        &self,
        mapping: &Mapping,
        workspace: Option<WorkspacePath>,
        peer: &Peer,
        request: Request<Incoming>,
    ) -> Response {
        let (head, body) = request.into_parts();
        let method = head.method.clone();
        let caller = self.vouched_for(mapping, workspace, peer, &head.headers).await;
        let user = caller.as_ref().ok().and_then(Option::as_deref);
        let answer = match &caller {
            Ok(_) => {
                let relay = Relay::new(&head, peer, user.is_some());
                mapping.forward(format!("{}{}", mapping.backend, peer.uri.path()), user, relay, peer, head, body).await
            }
            Err(status) => Err(status.clone()),
        };
        let response = answer.unwrap_or_else(|status| failure(&status));
        log_request(&method, peer.uri.path(), user, &response);
        response
    }

    /// Without a client certificate the shard cannot vouch for anybody, so the backend gets the token to judge.
    async fn vouched_for(
        &self,
        mapping: &Mapping,
        workspace: Option<WorkspacePath>,
        peer: &Peer,
        headers: &HeaderMap,
    ) -> Result<Option<Arc<User>>> {
        if !mapping.vouches {
            return Ok(None);
        }
        let registry = &self.server.registry;
        let mut pins = Pins::default();
        let mut reading = Reading::new(&registry.store, registry.store.barrier().await?, &mut pins);
        let login = async {
            let mut cluster = None;
            if let Some(path) = &workspace {
                cluster = reading.until_awake(|state| Ok(locate(state, path)?)).await?;
            }
            identity::caller(registry, &mut reading, peer, headers, cluster.as_ref()).await
        };
        let user = login.await.map_err(|refusal| damage::hidden(&reading, workspace.as_ref(), refusal))?;
        Ok((user.name != User::ANONYMOUS).then_some(user))
    }
}

pub(crate) fn additional_mappings(
    file: Option<&Path>,
    inbound: &RequestHeaders,
    stopping: &CancellationToken,
) -> anyhow::Result<Mappings> {
    let Some(file) = file else { return Ok(Mappings::default()) };
    Mappings::load("--additional-mappings-file", file, inbound, stopping, &|mapping| {
        ensure!(!mapping.is_fallback() && !mapping.is_of_shards(), "path: the shard serves / and /clusters/ itself");
        Ok(())
    })
}

/// Returns whether every connection ended in time.
pub(crate) async fn serve(listener: TcpListener, tls: Tls, server: Server, mappings: Mappings) -> bool {
    let stopping = server.stopping.clone();
    let max_bytes = MemoryBudget::current().connections;
    warren_serving::serve(listener, tls, ShardHandler { server, mappings }, max_bytes, stopping).await
}
