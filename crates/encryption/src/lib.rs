//! Encryption at rest, by an EncryptionConfiguration. It knows keys and resources, but no backend.

mod algorithm;
mod config;
mod kms;

use std::sync::Arc;

use anyhow::Result;
use warren_meta::{Key, Resource, SmolStr};
use warren_store::Cipher;

use self::algorithm::Secret;
use self::kms::Kms;

pub struct Encryption {
    /// The first rule that names a resource counts.
    rules: Vec<Rule>,
}

struct Rule {
    /// `secrets`, `*.example.com`, `*.` for the core group, or `*.*`.
    resources: Vec<String>,
    /// The first one writes, and all of them read.
    providers: Vec<Provider>,
}

enum Provider {
    Identity,
    /// Its id is `<algorithm>:<name>`.
    Local(SmolStr, Secret),
    Kms(Arc<Kms>),
}

impl Encryption {
    /// Reaches each KMS plugin once, so it blocks.
    pub fn from_config(file: &[u8]) -> Result<Self> {
        Ok(Self { rules: config::rules(file)? })
    }

    fn providers(&self, key: &Key) -> &[Provider] {
        let resource = key.resource.unstaged();
        self.rules.iter().find(|rule| rule.covers(&resource)).map_or(&[Provider::Identity], |rule| &rule.providers)
    }
}

impl Rule {
    /// An export's identity plays no part.
    fn covers(&self, resource: &Resource) -> bool {
        self.resources.iter().any(|pattern| match pattern.strip_prefix("*.") {
            Some(group) => group == "*" || group == resource.group(),
            None => pattern.trim_end_matches('.') == resource.qualified(),
        })
    }
}

impl Cipher for Encryption {
    fn current_key(&self, key: &Key) -> Option<SmolStr> {
        match &self.providers(key)[0] {
            Provider::Identity => None,
            Provider::Local(id, _) => Some(id.clone()),
            Provider::Kms(kms) => Some(kms.current_id()),
        }
    }

    fn seal(&self, key: &Key, plain: &[u8]) -> Option<(SmolStr, Vec<u8>)> {
        match &self.providers(key)[0] {
            Provider::Identity => None,
            Provider::Local(id, secret) => Some((id.clone(), secret.seal(&key.encode(), plain))),
            Provider::Kms(kms) => Some(kms.seal(&key.encode(), plain)),
        }
    }

    /// A resource that is no longer listed stays readable while any rule has its key.
    fn open(&self, key: &Key, key_id: &str, sealed: &[u8]) -> Result<Vec<u8>, String> {
        let mut failure = format!("the key {key_id:?} is not in the encryption configuration");
        for provider in self.providers(key).iter().chain(self.rules.iter().flat_map(|rule| &rule.providers)) {
            let opened = match provider {
                Provider::Local(id, secret) if id == key_id => secret.open(&key.encode(), sealed),
                Provider::Kms(kms) if kms.has_id(key_id) => kms.open(&key.encode(), sealed),
                _ => continue,
            };
            match opened {
                Ok(plain) => return Ok(plain),
                Err(error) => failure = format!("with the key {key_id:?}: {error:#}"),
            }
        }
        Err(failure)
    }

    fn accepts_plain(&self, key: &Key) -> bool {
        self.providers(key).iter().any(|provider| matches!(provider, Provider::Identity))
    }
}

impl std::fmt::Debug for Encryption {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Encryption").finish_non_exhaustive()
    }
}
