//! Who a request is from, as far as the proxy can tell.
//!
//! Only a workspace's shard knows its service accounts and its issuers. Their tokens go on to that shard as they are,
//! or it is asked with a TokenReview. So the proxy holds no tenant's configuration, and dials no tenant's URL.

use std::convert::Infallible;
use std::sync::Arc;
use std::time::{Duration, Instant};

use http::{HeaderMap, HeaderValue};
use quick_cache::sync::Cache;
use serde_json::json;
use tokio::sync::Semaphore;
use tokio::time::timeout;
use warren_authn::{
    AccountToken, GroupFilter, Methods, Peer, RequestHeaders, TokenHash, VerifyingKey, bearer_token, hash_token,
    refused,
};
use warren_meta::well_known::extras;
use warren_meta::{ClusterName, Result, Status, User};
use warren_net::Reloading;

use crate::Flags;
use crate::index::{Index, Shard, WorkspaceLocation, unreachable};

const CACHED_REVIEWS: usize = 4096;
/// In one workspace, so that its slow issuer holds up no other.
const CONCURRENT_REVIEWS: usize = 8;
/// Longer than a shard waits for an issuer.
const REVIEW_TIMEOUT: Duration = Duration::from_secs(15);
/// How long a token that was reviewed may outlive its account or issuer.
const REVIEW_TTL: Duration = Duration::from_secs(10);

pub(crate) struct Identities {
    methods: Methods,
    account_issuers: Vec<String>,
    /// If there are any, a token that none has signed is not worth a review.
    account_keys: Reloading<Vec<VerifyingKey>>,
    has_workspace_issuers: bool,
    reviews: Cache<(TokenHash, ClusterName), (Instant, Arc<User>)>,
    turns: Cache<ClusterName, Arc<Semaphore>>,
    groups: GroupFilter,
    /// The same, for the shard that judges a token.
    groups_header: HeaderValue,
}

/// What is known of where a request goes.
#[derive(Clone, Copy, Default)]
pub(crate) struct Destination<'a> {
    /// The workspace in its URL.
    pub workspace: Option<&'a str>,
    /// `None` for another backend.
    pub shard: Option<&'a Shard>,
}

impl Identities {
    pub fn new(flags: &Flags) -> anyhow::Result<Self> {
        let shared = flags.authentication.clone();
        let patterns = |given: &[String]| given.iter().filter(|pattern| !pattern.is_empty()).cloned().collect();
        let groups = GroupFilter {
            dropped: patterns(&flags.authentication_drop_groups),
            passed: patterns(&flags.authentication_pass_on_groups),
        };
        Ok(Self {
            methods: shared.methods(None)?,
            account_issuers: shared.service_account_issuer.clone(),
            account_keys: Reloading::new(shared.service_account_key_file.clone(), move || shared.account_keys())?,
            has_workspace_issuers: flags.gates.workspace_authentication,
            reviews: Cache::new(CACHED_REVIEWS),
            turns: Cache::new(CACHED_REVIEWS),
            groups_header: groups.to_header()?,
            groups,
        })
    }

    pub fn request_headers(&self) -> &RequestHeaders {
        &self.methods.request_headers
    }

    /// The request's token, if it claims to be a service account's.
    pub fn account<'a>(&self, headers: &'a HeaderMap) -> Option<AccountToken<'a>> {
        AccountToken::parse(bearer_token(headers)?, &self.account_issuers)
    }

    /// `None` leaves the judgement to the backend, and `headers` then tell it which groups must not pass.
    pub async fn caller(
        &self,
        index: &Index,
        peer: &Peer,
        headers: &mut HeaderMap,
        to: Destination<'_>,
    ) -> Result<Option<Arc<User>>> {
        let user = match (self.methods.certified(peer, headers)?, bearer_token(headers)) {
            (Some(user), _) => Some(user),
            (None, Some(token)) => match self.methods.tokens.user(token) {
                Some(user) => Some(user),
                None => Box::pin(self.bearer(index, token, to)).await?,
            },
            (None, None) if self.methods.admits_anonymous(peer, !self.judges_tokens()) => None,
            (None, None) => return Err(Status::unauthorized()),
        };
        if user.is_none() {
            headers.try_append(GroupFilter::HEADER, self.groups_header.clone()).map_err(Status::bad_request)?;
        }
        Ok(user.map(|user| self.without_dropped_groups(user)))
    }

    /// For what the proxy answers itself. Root judges a token that the proxy cannot.
    pub async fn logged_in(&self, index: &Index, peer: &Peer, headers: &mut HeaderMap) -> Result<Arc<User>> {
        if let Some(user) = self.caller(index, peer, headers, Destination::default()).await? {
            return Ok(user);
        }
        let token = bearer_token(headers).ok_or_else(Status::unauthorized)?;
        let root = index.root_shard().ok_or_else(unreachable)?;
        let user = self.review(&root, ClusterName::ROOT, token, || true).await?.ok_or_else(Status::unauthorized)?;
        Ok(self.without_dropped_groups(user))
    }

    fn without_dropped_groups(&self, mut user: Arc<User>) -> Arc<User> {
        if !self.passes_all(&user) {
            Arc::make_mut(&mut user).groups.retain(|group| self.groups.passes(group));
        }
        user
    }

    async fn bearer(&self, index: &Index, token: &[u8], to: Destination<'_>) -> Result<Option<Arc<User>>> {
        let is_next = |shard: &Shard| to.shard.is_some_and(|next| next.name == shard.name);
        if let Some(account) = AccountToken::parse(token, &self.account_issuers) {
            let keys = self.account_keys.get();
            let WorkspaceLocation::Cluster(shard, home) = index.locate(account.home().as_str()).await? else {
                return Err(Status::unauthorized());
            };
            if is_next(&shard) && self.passes_all(account.user()) {
                return Ok(None);
            }
            let is_plausible = || keys.is_empty() || account.is_signed_by(&keys);
            let user = self.review(&shard, home.clone(), token, is_plausible).await?;
            return user.filter(|user| belongs_to(user, &home)).map(Some).ok_or_else(Status::unauthorized);
        }
        let why = match self.methods.foreign_bearer(token, &self.methods.audiences, None).await {
            Ok(bearer) => return Ok(Some(bearer.user)),
            Err(why) => why,
        };
        // A JSON Web Token has dots.
        if let Some(workspace) = to.workspace.filter(|_| self.has_workspace_issuers && token.contains(&b'.'))
            && let WorkspaceLocation::Cluster(shard, cluster) = index.locate(workspace).await?
            && let Some(user) = self.review(&shard, cluster.clone(), token, || true).await?
            && belongs_to(&user, &cluster)
        {
            return Ok((!is_next(&shard) || !self.passes_all(&user)).then_some(user));
        }
        if self.judges_tokens() { Err(refused(why)) } else { Ok(None) }
    }

    /// Whose token this is to the shard, in that cluster.
    async fn review(
        &self,
        shard: &Shard,
        cluster: ClusterName,
        token: &[u8],
        is_plausible: impl Fn() -> bool,
    ) -> Result<Option<Arc<User>>> {
        let (key, asked) = ((hash_token(token), cluster), Instant::now());
        if let Some((_, user)) = self.reviews.get(&key).filter(|(asked, _)| asked.elapsed() < REVIEW_TTL) {
            return Ok(Some(user));
        } else if !is_plausible() {
            return Ok(None);
        }
        let path = format!("/clusters/{}/apis/authentication.k8s.io/v1/tokenreviews", key.1);
        let review = json!({"spec": {"token": String::from_utf8_lossy(token)}});
        let Ok(turns) =
            self.turns.get_or_insert_with(&key.1, || Ok::<_, Infallible>(Arc::new(Semaphore::new(CONCURRENT_REVIEWS))));
        let answer = timeout(REVIEW_TIMEOUT, async {
            let _turn = turns.acquire().await;
            shard.api.create(&path, &review).await
        });
        let mut answer = answer.await.map_err(|_| unreachable())?.map_err(|_| unreachable())?;
        let user = serde_json::from_value::<User>(answer["status"]["user"].take()).ok().map(Arc::new);
        let user = user.filter(|user| !user.name.is_empty());
        user.iter().for_each(|user| self.reviews.insert(key.clone(), (asked, Arc::clone(user))));
        Ok(user)
    }

    /// As in kcp, a proxy that is told of no way to check tokens passes them on.
    fn judges_tokens(&self) -> bool {
        let Methods { tokens, webhook, config, .. } = &self.methods;
        !(tokens.is_empty()
            && webhook.is_none()
            && config.get().issuers.is_empty()
            && self.account_keys.get().is_empty())
    }

    fn passes_all(&self, user: &User) -> bool {
        user.groups.iter().all(|group| self.groups.passes(group))
    }
}

/// The shard's own admins must not get in by way of a review that was meant for a workspace's users.
fn belongs_to(user: &User, cluster: &ClusterName) -> bool {
    user.extra.get(extras::CLUSTER_NAME).is_some_and(|home| home == &[cluster.as_str()])
}
