//! The Secret that holds an account's token, and what other shards learn of it.

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use serde::Deserialize;
use serde_json::{Value, json};
use warren_meta::well_known::TOKEN_SECRET_TYPE;
use warren_meta::well_known::resources::SECRETS;
use warren_meta::{Object, SmolStr};
use warren_store::Record;

use crate::{TokenHash, hash_token};

pub fn is_token_secret(record: &Record) -> bool {
    #[derive(Deserialize)]
    struct Typed {
        #[serde(default)]
        r#type: SmolStr,
    }
    record.key().resource == SECRETS && record.parse::<Typed>().is_ok_and(|secret| secret.r#type == TOKEN_SECRET_TYPE)
}

/// Enough to check the Secret's token, and not enough to use it.
pub fn token_witness(secret: &Record) -> Value {
    let (metadata, hash) = (secret.metadata(), secret.memo(HeldToken::of).0);
    let mut witness =
        json!({"apiVersion": "v1", "kind": "Secret", "tokenHash": hash.map(|hash| BASE64_STANDARD.encode(hash))});
    for field in ["name", "namespace", "uid", "deletionTimestamp"] {
        metadata.get(field).inspect(|value| witness.set(&["metadata", field], (*value).clone()));
    }
    witness
}

pub(super) struct HeldToken(pub Option<TokenHash>);

impl HeldToken {
    pub fn of(secret: &Record) -> Self {
        let (object, decode) = (secret.value(), |text: &Value| BASE64_STANDARD.decode(text.as_str()?).ok());
        Self(match secret.is_mirror() {
            true => decode(&object["tokenHash"]).and_then(|hash| hash.try_into().ok()),
            false => decode(&object["data"]["token"]).map(hash_token),
        })
    }
}
