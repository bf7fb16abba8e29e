//! The ways to prove who one is that need no store, so that a shard and the front-proxy share them.

use std::pin::Pin;
use std::sync::Arc;

use http::HeaderMap;
use warren_meta::{Result, Status, User};
use warren_net::Reloading;

use crate::jwt::Jwt;
use crate::{Certificate, Config, Peer, RequestHeaders, StaticTokens, TokenWebhook, Verifier, WorkspaceIssuers};

pub struct Methods {
    pub tokens: StaticTokens,
    pub request_headers: RequestHeaders,
    pub config: Reloading<Config>,
    pub webhook: Option<TokenWebhook>,
    /// What this server answers to.
    pub audiences: Vec<String>,
    pub verifier: Verifier,
    /// Apart from the server's own, so that tenants cannot crowd its caches. `None` turns their issuers off.
    pub workspace_verifier: Option<Verifier>,
}

/// The holder of a valid token.
pub struct Bearer<'a> {
    pub user: Arc<User>,
    /// Those of the wanted audiences that the token is for.
    pub audiences: Vec<&'a String>,
}

impl<'a> Bearer<'a> {
    pub(crate) fn new(user: Arc<User>, audiences: &[String], wanted: &'a [String]) -> Result<Self, String> {
        let common: Vec<&String> = wanted.iter().filter(|audience| audiences.contains(audience)).collect();
        if common.is_empty() {
            return Err(format!("token audiences {audiences:?} is invalid for the target audiences {wanted:?}"));
        }
        Ok(Self { user, audiences: common })
    }
}

impl Methods {
    /// The holder of the client certificate, or the user that a trusted proxy names.
    pub fn certified(&self, peer: &Peer, headers: &HeaderMap) -> Result<Option<Arc<User>>> {
        match &peer.certificate {
            Certificate::User(holder) => Ok(holder.user()),
            Certificate::Proxy(proxy) if proxy.user().is_none() => Err(Status::unauthorized()),
            Certificate::Proxy(_) => Ok(self.request_headers.user(headers)?.map(Arc::new)),
            Certificate::None | Certificate::Untrusted => Ok(None),
        }
    }

    /// For a request that names no user and has no token. `default` holds if the operator did not say.
    pub fn admits_anonymous(&self, peer: &Peer, default: bool) -> bool {
        matches!(peer.certificate, Certificate::None | Certificate::Proxy(_))
            && self.config.get().anonymous.as_ref().map_or(default, |anonymous| anonymous.admits(peer.uri.path()))
    }

    /// Checks a token that somebody else issued. A workspace's issuers come last, so they cannot rename the server's users.
    ///
    /// The future is boxed, so that other requests do not carry the room for a call to an issuer.
    pub fn foreign_bearer<'a: 'b, 'b>(
        &'b self,
        token: &'b [u8],
        wanted: &'a [String],
        workspace: Option<&'b WorkspaceIssuers>,
    ) -> Pin<Box<dyn Future<Output = Result<Bearer<'a>, String>> + Send + 'b>> {
        Box::pin(self.ask_issuers(token, wanted, workspace))
    }

    async fn ask_issuers<'a>(
        &self,
        token: &[u8],
        wanted: &'a [String],
        workspace: Option<&WorkspaceIssuers>,
    ) -> Result<Bearer<'a>, String> {
        let (jwt, config) = (Jwt::parse(token), self.config.get());
        let mut why = None;
        if let Some(jwt) = &jwt
            && let Some(issuer) = config.issuers.of(jwt)
        {
            match self.verifier.verify(issuer, jwt).await {
                Ok(user) => return Bearer::new(user, &self.audiences, wanted),
                Err(error) => why = Some(error),
            }
        }
        if let Some(webhook) = &self.webhook {
            match webhook.review(token, wanted).await {
                Ok((user, audiences)) if audiences.is_empty() => return Bearer::new(user, &self.audiences, wanted),
                Ok((user, audiences)) => return Bearer::new(user, &audiences, wanted),
                Err(error) => why = why.or(Some(error)),
            }
        }
        if let (Some(jwt), Some(workspace), Some(verifier)) = (&jwt, workspace, &self.workspace_verifier) {
            for issuer in workspace.configurations.iter().filter_map(|issuers| issuers.of(jwt)) {
                match verifier.verify(issuer, jwt).await.and_then(|user| workspace.confine(&user)) {
                    Ok(user) => return Bearer::new(Arc::new(user), &self.audiences, wanted),
                    Err(error) => why = Some(error),
                }
            }
        }
        Err(why.unwrap_or_else(|| crate::INVALID_TOKEN.into()))
    }
}
