//! Whether two servers accept each other's tokens.

use serde::{Deserialize, Serialize};

use super::ServiceAccounts;

/// What a server puts into its tokens, and what it accepts. It holds no secret.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct TokenTerms {
    /// The fingerprints of the keys. The first signs, and all are accepted.
    keys: Vec<String>,
    /// The first is named in new tokens, and all are accepted.
    issuers: Vec<String>,
    audiences: Vec<String>,
}

impl ServiceAccounts {
    pub fn terms(&self, audiences: &[String]) -> TokenTerms {
        TokenTerms {
            keys: self.keys.get().verifiers.iter().map(|key| key.fingerprint.clone()).collect(),
            issuers: self.issuers.clone(),
            audiences: audiences.to_vec(),
        }
    }
}

impl TokenTerms {
    /// What has to change, if either server would refuse the other's tokens.
    pub fn conflict_with(&self, other: &Self) -> Option<&'static str> {
        let accepts = |accepted: &[String], used: &[String]| used.first().is_some_and(|first| accepted.contains(first));
        let agree = |own: &[String], others: &[String]| accepts(own, others) && accepts(others, own);
        if !agree(&self.keys, &other.keys) {
            Some("give all the same --service-account-private-key-file, or both keys in --service-account-key-file")
        } else if !agree(&self.issuers, &other.issuers) {
            Some("give all the same --service-account-issuer, or each both issuers")
        } else if !self.audiences.iter().any(|audience| other.audiences.contains(audience)) {
            Some("give all the same --api-audiences")
        } else {
            None
        }
    }
}
