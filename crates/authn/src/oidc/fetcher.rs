//! Reads the documents of an issuer.

use std::time::Duration;

use bytes::Bytes;
use serde_json::Value;
use warren_budget::{MemoryBudget, tree};
use warren_net::egress::{Call, Content, Egress, OperatorEgress};

/// For each document, with its redirects.
pub(super) const TIMEOUT: Duration = Duration::from_secs(5);
const MAX_DOCUMENT_BYTES: usize = 128 << 10;

/// Every URL that an issuer leads to is reached in the way of whoever configured that issuer.
pub(super) enum Fetcher {
    Operator(OperatorEgress),
    Tenant(Egress),
}

impl Fetcher {
    /// No error quotes the answer, since a tenant could otherwise read whatever its URL leads to.
    pub async fn get(&self, what: &str, url: &str, authority: &Bytes, token: Option<&str>) -> Result<Bytes, String> {
        let content = Content::Get { bearer_token: token };
        // The documents are small, and the fetches of each issuer are bounded.
        let may_hold = &mut |_| true;
        let call = Call {
            url,
            ca_bundle: authority,
            content,
            timeout: TIMEOUT,
            max_answer_bytes: MAX_DOCUMENT_BYTES,
            may_hold,
        };
        let fetching = match self {
            Self::Operator(egress) => egress.fetch(call),
            Self::Tenant(egress) => egress.fetch(call),
        };
        fetching.await.map_err(|error| format!("cannot fetch the issuer's {what}: {error}"))
    }

    /// Returns the document, and its text.
    pub async fn json(&self, what: &str, url: &str, authority: &Bytes) -> Result<(Value, Bytes), String> {
        let body = self.get(what, url, authority, None).await?;
        // Keys that their cache could not hold would be fetched for each token.
        let most = MemoryBudget::current().side_cache() / 2;
        if tree::bytes_of_json(&body) > most {
            return Err(format!("parsing the issuer's {what} takes more than {most} bytes, under this --memory-limit"));
        }
        Ok((serde_json::from_slice(&body).map_err(|_| format!("cannot read the issuer's {what}"))?, body))
    }

    /// A tenant's broken issuer is not the operator's concern.
    pub fn report(&self, issuer: &str, error: &str) {
        if matches!(self, Self::Operator(_)) {
            tracing::warn!(issuer, "{error}");
        }
    }
}
