//! A Pod's tokens. Each is of its service account in the workspace, and is void once the Pod is gone from there.

use std::time::Duration;

use anyhow::{Context, Result};
use jiff::Timestamp;
use serde_json::{Value, json};
use warren_meta::Object;

use super::Kind;
use super::in_cluster::{AUDIENCE_PREFIX, AUTOMOUNT, TOKEN_PREFIX, USUAL_TOKEN};
use super::tenant::Tenant;

/// An annotation of the cluster's Pod: when half of its tokens' time has passed, in seconds since 1970.
const RENEW_AT: &str = "workloads.warren.io/renew-tokens-at";
/// The server may grant less.
const LIFETIME_SECONDS: i64 = 24 * 60 * 60;

/// Returns the key and the audience of each token that the Pod's files are to hold.
fn wanted(pod: &Value) -> impl Iterator<Item = (&str, &str)> {
    let annotations = pod.annotations().as_object().into_iter().flatten();
    annotations.filter_map(|(key, audience)| Some((key.strip_prefix(AUDIENCE_PREFIX)?, audience.text())))
}

/// Returns how long the Pod's tokens need no renewal, or `None` if it has no use for any.
pub(super) fn time_to_renewal(pod: &Value) -> Option<Duration> {
    wanted(pod).next().filter(|_| !["Succeeded", "Failed"].contains(&pod["status"]["phase"].text()))?;
    let due: i64 = pod.annotation(RENEW_AT).and_then(|due| due.parse().ok()).unwrap_or(0);
    Some(Duration::from_secs(due.saturating_sub(Timestamp::now().as_second()).try_into().unwrap_or(0)))
}

impl Tenant<'_> {
    /// Adds new tokens to a patch of the cluster's Pod.
    pub(super) async fn issue_tokens(&self, own: &Value, real: &Value, patch: &mut Value) -> Result<()> {
        let account = own["spec"]["serviceAccountName"].as_str().unwrap_or("default");
        let path = format!("{}/token", self.path(Kind::ServiceAccount, account)?);
        let now = Timestamp::now().as_second();
        let mut expires = now + LIFETIME_SECONDS;
        for (key, audience) in wanted(real) {
            if key == USUAL_TOKEN && real.annotation(AUTOMOUNT).is_none() && self.declines_token(account).await? {
                continue;
            }
            let spec = json!({
                "audiences": Vec::from_iter(Some(audience).filter(|audience| !audience.is_empty())),
                "expirationSeconds": LIFETIME_SECONDS,
                "boundObjectRef": {"apiVersion": "v1", "kind": "Pod", "name": own.name(), "uid": own.uid()},
            });
            let request = json!({"apiVersion": "authentication.k8s.io/v1", "kind": "TokenRequest", "spec": spec});
            let issued = self.workspace.create(&path, &request).await.context("cannot get the Pod's token")?;
            patch.set_annotation(&format!("{TOKEN_PREFIX}{key}"), issued["status"]["token"].text());
            expires = expires.min(issued["status"]["expirationTimestamp"].text().parse::<Timestamp>()?.as_second());
        }
        // A clock that is far ahead of the server's must not make it renew without a pause.
        patch.set_annotation(RENEW_AT, &now.midpoint(expires).max(now + 60).to_string());
        Ok(())
    }

    async fn declines_token(&self, account: &str) -> Result<bool> {
        let account = self.own(Kind::ServiceAccount, account).await?;
        Ok(account.is_some_and(|account| account["automountServiceAccountToken"] == false))
    }
}
