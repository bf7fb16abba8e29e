//! A stand-in for an OpenID Connect issuer.

use std::sync::{Arc, Mutex};

use anyhow::Result;
use base64::Engine;
use base64::prelude::BASE64_URL_SAFE_NO_PAD;
use jsonwebtoken::{Algorithm, EncodingKey, Header};
use serde_json::{Value, json};

use super::Mock;

/// An OpenID Connect issuer with one key. Like that of a Kubernetes cluster, it has no login.
pub struct Issuer {
    pub mock: Mock,
    pub key: Arc<Mutex<rcgen::KeyPair>>,
}

impl Issuer {
    pub fn new_key() -> rcgen::KeyPair {
        rcgen::KeyPair::generate_for(&rcgen::PKCS_ECDSA_P256_SHA256).unwrap()
    }

    /// As an entry of a key set.
    pub fn public(key: &rcgen::KeyPair) -> Value {
        let [x, y] = [1..33, 33..65].map(|part| BASE64_URL_SAFE_NO_PAD.encode(&key.public_key_raw()[part]));
        json!({"kty": "EC", "crv": "P-256", "x": x, "y": y})
    }

    pub async fn start() -> Result<Self> {
        let key = Arc::new(Mutex::new(Self::new_key()));
        let published = Arc::clone(&key);
        let mock = Mock::start(move |url, path, _| {
            let public = Self::public(&published.lock().unwrap());
            match path {
                "/.well-known/openid-configuration" => json!({"issuer": url, "jwks_uri": format!("{url}/keys")}),
                "/elsewhere" => json!({"issuer": "https://issuer.invalid", "jwks_uri": format!("{url}/keys")}),
                "/keys" => json!({"keys": [{"kty": "new"}, public]}),
                _ => Value::Null,
            }
        });
        Ok(Self { mock: mock.await?, key })
    }

    /// For a configuration: tokens for `warren`, named by `sub` and `groups`.
    pub fn entry(&self, prefix: &str) -> Value {
        json!({
            "issuer": {"url": self.mock.url, "audiences": ["warren"], "certificateAuthority": self.mock.authority},
            "claimMappings": {"username": {"claim": "sub", "prefix": prefix}, "groups": {"claim": "groups", "prefix": prefix}},
        })
    }

    /// Valid ones, changed by `changes` as by a merge patch.
    pub fn claims(&self, changes: Value) -> Value {
        let expiry = jsonwebtoken::get_current_timestamp() + 3600;
        let mut claims = json!({"iss": self.mock.url, "aud": "warren", "exp": expiry, "sub": "ann"});
        json_patch::merge(&mut claims, &changes);
        claims
    }

    pub fn token(&self, changes: Value) -> String {
        let key = EncodingKey::from_ec_der(self.key.lock().unwrap().serialized_der());
        jsonwebtoken::encode(&Header::new(Algorithm::ES256), &self.claims(changes), &key).unwrap()
    }
}

pub fn authentication_config(entries: &[Value]) -> Value {
    json!({"apiVersion": "apiserver.config.k8s.io/v1", "kind": "AuthenticationConfiguration", "jwt": entries})
}
