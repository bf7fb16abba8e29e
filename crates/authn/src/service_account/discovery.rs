//! What an OpenID Connect client needs to verify the tokens of service accounts.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::{Value, json};
use warren_meta::{Object, Result, Status};

use super::ServiceAccounts;

pub const OPENID_CONFIGURATION_PATH: &str = "/.well-known/openid-configuration";
pub const KEY_SET_PATH: &str = "/openid/v1/jwks";

impl ServiceAccounts {
    pub fn openid_configuration(&self) -> Result<Value> {
        let keys = self.keys.get();
        let algorithms: BTreeSet<&str> = keys.verifiers.iter().map(|key| key.jwk["alg"].text()).collect();
        Ok(json!({
            "issuer": self.discoverable_issuer()?,
            "jwks_uri": self.key_set_url,
            "response_types_supported": ["id_token"],
            "subject_types_supported": ["public"],
            "id_token_signing_alg_values_supported": algorithms,
        }))
    }

    /// Has the public half of every key that is accepted, so that tokens stay verifiable through a rotation.
    pub fn key_set(&self) -> Result<Value> {
        self.discoverable_issuer()?;
        let keys = self.keys.get();
        let by_id: BTreeMap<&str, &Value> = keys.verifiers.iter().map(|key| (key.id(), &key.jwk)).collect();
        Ok(json!({"keys": Vec::from_iter(by_id.values())}))
    }

    /// OpenID Connect allows only such issuers, and Kubernetes serves neither document for another.
    fn discoverable_issuer(&self) -> Result<&str> {
        let issuer = self.issuer();
        if issuer.starts_with("https://") && !issuer.contains(['?', '#']) {
            return Ok(issuer);
        }
        Err(Status::new(404, "NotFound", "--service-account-issuer is not an https URL without a query or a fragment"))
    }
}
