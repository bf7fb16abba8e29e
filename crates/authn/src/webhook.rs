//! Asks the operator's service whose token it is, with a TokenReview.

use std::sync::Arc;
use std::time::{Duration, Instant};

use quick_cache::sync::Cache;
use serde::Deserialize;
use serde_json::json;
use tokio::sync::Semaphore;
use warren_budget::MemoryBudget;
use warren_client::Webhook;
use warren_meta::User;

use crate::{INVALID_TOKEN, TokenHash, hash_token};

const CACHED_ANSWERS: usize = 8192;
/// About what the operator's webhook says of a user.
const ANSWER_BYTES: usize = 1024;
/// Anybody can cause a call, by making a token up.
const CONCURRENT_CALLS: usize = 64;
/// With the wait for a turn, and all attempts.
const TIMEOUT: Duration = Duration::from_secs(10);

/// The user, and the audiences if the service names any.
type Verdict = Result<(Arc<User>, Vec<String>), String>;

pub struct TokenWebhook {
    client: Webhook,
    api_version: String,
    ttl: Duration,
    turns: Semaphore,
    verdicts: Cache<TokenHash, (Instant, Verdict)>,
}

#[derive(Deserialize)]
struct Review {
    status: Answer,
}

#[derive(Deserialize)]
struct Answer {
    authenticated: Option<bool>,
    user: Option<User>,
    audiences: Option<Vec<String>>,
}

impl TokenWebhook {
    pub fn new(client: Webhook, version: &str, ttl: Duration) -> Self {
        let answers = CACHED_ANSWERS.min(MemoryBudget::current().side_cache() as usize / ANSWER_BYTES);
        let (turns, verdicts) = (Semaphore::new(CONCURRENT_CALLS), Cache::new(answers));
        Self { client, api_version: format!("authentication.k8s.io/{version}"), ttl, turns, verdicts }
    }

    /// A yes and a no are both kept for the TTL. A failed call is not.
    pub(crate) async fn review(&self, token: &[u8], audiences: &[String]) -> Verdict {
        let token = str::from_utf8(token).ok().filter(|token| (1..=crate::MAX_TOKEN_BYTES).contains(&token.len()));
        let spec = json!({"token": token.ok_or(INVALID_TOKEN)?, "audiences": audiences});
        let review = json!({"apiVersion": self.api_version, "kind": "TokenReview", "spec": spec}).to_string();
        let key = hash_token(&review);
        if self.verdicts.peek(&key).is_some_and(|(asked, _)| asked.elapsed() >= self.ttl) {
            self.verdicts.remove(&key);
        }
        let asking = self.verdicts.get_or_insert_async(&key, self.ask(review));
        let answer = tokio::time::timeout(TIMEOUT, asking).await;
        match answer.unwrap_or_else(|_| Err(format!("it did not answer within {TIMEOUT:?}"))) {
            Ok((_, verdict)) => verdict,
            Err(error) => {
                tracing::warn!(%error, "the token webhook failed");
                Err("the token webhook failed".into())
            }
        }
    }

    async fn ask(&self, review: String) -> Result<(Instant, Verdict), String> {
        let (_turn, asked) = (self.turns.acquire().await, Instant::now());
        let body = self.client.review(review.into_bytes()).await?;
        let Review { status } = serde_json::from_slice(&body).map_err(|error| format!("no TokenReview: {error}"))?;
        let user = status.user.filter(|user| status.authenticated == Some(true) && !user.name.is_empty());
        let verdict = user.map(|user| (Arc::new(crate::vouched_for(user)), status.audiences.unwrap_or_default()));
        Ok((asked, verdict.ok_or_else(|| INVALID_TOKEN.into())))
    }
}
