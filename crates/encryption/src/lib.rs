//! Encryption at rest, by an EncryptionConfiguration. It knows keys and resources, but no backend.

mod algorithm;
mod config;
mod kms;
mod rules;

use std::sync::Arc;
use std::time::Duration;

use anyhow::{Result, bail};
use arc_swap::ArcSwap;
use warren_meta::{Key, SmolStr};
use warren_store::{Cipher, Store};

use self::rules::{Provider, Rules};

/// A KMS plugin is usually started beside the server, and may have to log in somewhere first.
const TIME_FOR_PLUGINS: Duration = Duration::from_secs(60);

pub struct Encryption {
    rules: ArcSwap<Rules>,
}

impl Encryption {
    /// Blocks until each KMS plugin is healthy.
    pub fn from_config(file: &[u8]) -> Result<Self> {
        Ok(Self { rules: ArcSwap::from_pointee(config::rules(file, TIME_FOR_PLUGINS)?) })
    }

    /// Goes over to another configuration, unless a start with it could not read what `stores` hold. Since all is in
    /// memory, nothing else would show that mistake while the old key still exists. It blocks.
    pub fn reload(&self, file: &[u8], stores: &[Store]) -> Result<()> {
        let next = config::rules(file, Duration::ZERO)?;
        let current = self.rules.load_full();
        let lost = current.keys_lost_in(&next);
        // A write may be under way with it.
        if let Some(id) = lost.iter().find(|id| current.writes_with(id)) {
            bail!("the key {id:?} is the one that writes, so it must stay until another has taken its place");
        }
        for store in stores {
            next.check_readable(&store.snapshot(), &lost)?;
        }
        self.rules.store(Arc::new(next));
        Ok(())
    }

    /// Says what is wrong with each KMS plugin that failed when it was last asked.
    pub fn kms_faults(&self) -> Vec<String> {
        let fault = |provider: &Provider| match provider {
            Provider::Kms(kms) => kms.fault(),
            _ => None,
        };
        self.rules.load().all_providers().filter_map(fault).collect()
    }
}

impl Cipher for Encryption {
    fn current_key(&self, key: &Key) -> Option<SmolStr> {
        self.rules.load().providers(key)[0].current_id()
    }

    fn seal(&self, key: &Key, plain: &[u8]) -> Option<(SmolStr, Vec<u8>)> {
        match &self.rules.load().providers(key)[0] {
            Provider::Identity => None,
            provider => provider.seal(&key.encode(), plain),
        }
    }

    fn open(&self, key: &Key, key_id: &str, sealed: &[u8]) -> Result<Vec<u8>, String> {
        self.rules.load().open(key, key_id, sealed)
    }

    fn accepts_plain(&self, key: &Key) -> bool {
        self.rules.load().accepts_plain(key)
    }
}

impl std::fmt::Debug for Encryption {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Encryption").finish_non_exhaustive()
    }
}
