//! Who a request is from, and as whom it goes on.

use std::sync::Arc;
use std::time::Duration;

use http::HeaderMap;
use tokio::time::{Instant, sleep};
use warren_authn::{Peer, prefixed_extras};
use warren_catalog::{Residence, View};
use warren_meta::{ClusterName, Result, Status, User};
use warren_registry::Registry;
use warren_store::Snapshot;

use super::context::RequestContext;
use super::endpoint::Endpoint;
use super::reading::Reading;
use super::visitor::Visitor;

const MIRROR_DELAY: Duration = Duration::from_secs(1);

/// `cluster` is the workspace that the URL names, whose own issuers count too.
pub(super) async fn caller(
    registry: &Registry,
    reading: &mut Reading<'_>,
    peer: &Peer,
    headers: &HeaderMap,
    cluster: Option<&ClusterName>,
) -> Result<Arc<User>> {
    let authenticator = &registry.authenticator;
    let mut deadline = None;
    loop {
        let refusal = match authenticator.authenticate(&reading.state, peer, headers, cluster).await {
            Ok(caller) => return Ok(caller),
            Err(refusal) => refusal,
        };
        if refusal.not_loaded_cluster().is_some() {
            reading.wake(refusal).await?;
            continue;
        }
        // A token that is used at once can be faster than the mirrors of its account and its Secret.
        let is_foreign = |home: ClusterName| Residence::of(&reading.state, &home) == Residence::Elsewhere;
        let may_come = deadline.is_some() || authenticator.home_of_account(headers).is_some_and(is_foreign);
        if !may_come || *deadline.get_or_insert_with(|| Instant::now() + MIRROR_DELAY) <= Instant::now() {
            return Err(refusal);
        }
        sleep(MIRROR_DELAY / 20).await;
        reading.state = registry.store.snapshot();
    }
}

/// The step of the request path that says as whom the request goes on.
pub(super) fn impersonate(state: &Snapshot, request: &RequestContext<'_>, view: View) -> Result<Visitor> {
    let wanted = match request.endpoint {
        // No workspace here decides on these, so none can let the caller be somebody else.
        Endpoint::OpenProbe(_) | Endpoint::Mount(_) => None,
        _ => asked_to_be(&request.head.headers)?,
    };
    Visitor::arrive(state, view, request.caller, wanted)
}

/// The user that a request's headers ask to impersonate.
pub(super) fn asked_to_be(headers: &HeaderMap) -> Result<Option<User>> {
    let mut wanted = User::default();
    for (name, value) in headers {
        let Some(part) = name.as_str().strip_prefix("impersonate-") else { continue };
        let value = str::from_utf8(value.as_bytes())
            .map_err(|_| Status::bad_request(format_args!("the header {name} is not UTF-8")))?;
        match part {
            "user" if wanted.name.is_empty() => wanted.name = value.into(),
            "uid" if wanted.uid.is_empty() => wanted.uid = value.into(),
            "group" => wanted.groups.push(value.into()),
            _ => {}
        }
    }
    prefixed_extras(headers, "impersonate-extra-", &mut wanted)?;
    if wanted == User::default() {
        return Ok(None);
    }
    if wanted.name.is_empty() {
        return Err(Status::bad_request("groups, a UID or extras cannot be impersonated without a user"));
    }
    Ok(Some(wanted))
}

/// Logs in another replica of this shard, and nobody else.
pub(super) fn replica(registry: &Registry, head: &http::request::Parts) -> Result<Arc<User>> {
    let token = warren_authn::bearer_token(&head.headers).unwrap_or_default();
    if !registry.authenticator.service_accounts.is_from_replica(token, head.uri.path()) {
        return Err(Status::unauthorized());
    }
    Ok(Arc::new(User::authenticated("system:warren:replica", "", [warren_meta::well_known::groups::MASTERS])))
}
