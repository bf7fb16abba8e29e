//! Which keys a configuration has for each resource.

use std::sync::Arc;

use anyhow::{Result, bail};
use warren_meta::{Key, Resource, SmolStr};
use warren_store::Snapshot;

use crate::algorithm::Secret;
use crate::kms::Kms;

/// A sample is sealed for this place, where no object is stored.
const SAMPLE_PLACE: &str = "sample";

/// The first rule that names a resource counts.
pub(crate) struct Rules(pub Vec<Rule>);

pub(crate) struct Rule {
    /// `secrets`, `*.example.com`, `*.` for the core group, or `*.*`.
    pub resources: Vec<String>,
    /// The first one writes, and all of them read.
    pub providers: Vec<Provider>,
}

pub(crate) enum Provider {
    Identity,
    /// Its id is `<algorithm>:<name>`.
    Local(SmolStr, Secret),
    Kms(Arc<Kms>),
}

impl Rules {
    pub fn providers(&self, key: &Key) -> &[Provider] {
        let resource = key.resource.unstaged();
        self.0.iter().find(|rule| rule.covers(&resource)).map_or(&[Provider::Identity], |rule| &rule.providers)
    }

    pub fn all_providers(&self) -> impl Iterator<Item = &Provider> {
        self.0.iter().flat_map(|rule| &rule.providers)
    }

    /// A resource that is no longer listed stays readable while any rule has its key.
    pub fn open(&self, key: &Key, key_id: &str, sealed: &[u8]) -> Result<Vec<u8>, String> {
        open_with(self.providers(key).iter().chain(self.all_providers()), &key.encode(), key_id, sealed)
    }

    pub fn accepts_plain(&self, key: &Key) -> bool {
        self.providers(key).iter().any(|provider| matches!(provider, Provider::Identity))
    }

    /// Returns the ids of the keys whose values `next` cannot open. A key can keep its name and change its secret, so
    /// each is tried.
    pub fn keys_lost_in(&self, next: &Self) -> Vec<SmolStr> {
        let mut lost = Vec::new();
        for provider in self.all_providers() {
            for (id, sample) in provider.samples() {
                if open_with(next.all_providers(), SAMPLE_PLACE, &id, &sample).is_err() {
                    lost.push(id);
                }
            }
        }
        lost
    }

    pub fn writes_with(&self, key_id: &str) -> bool {
        self.0.iter().any(|rule| rule.providers[0].current_id().is_some_and(|current| current == key_id))
    }

    /// Fails if a start with these rules, which lack the `lost` keys, could not read all of `state`.
    pub fn check_readable(&self, state: &Snapshot, lost: &[SmolStr]) -> Result<()> {
        for sealing in state.sealings() {
            let Some(cluster) = state.holders_of_sealing(sealing).next() else { continue };
            let objects = format!("an object of {} in the logical cluster {cluster}", sealing.resource.qualified());
            match sealing.key_id {
                None if !self.accepts_plain(&Key::new(cluster, sealing.resource, "", "")) => {
                    bail!("{objects} is plain text, and the identity provider is not listed for its resource")
                }
                Some(id) if lost.iter().any(|lost| lost == id) => bail!("{objects} needs the key {id:?}"),
                _ => {}
            }
        }
        Ok(())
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

impl Provider {
    pub fn current_id(&self) -> Option<SmolStr> {
        match self {
            Self::Identity => None,
            Self::Local(id, _) => Some(id.clone()),
            Self::Kms(kms) => Some(kms.current_id()),
        }
    }

    pub fn seal(&self, place: &str, plain: &[u8]) -> Option<(SmolStr, Vec<u8>)> {
        match self {
            Self::Identity => None,
            Self::Local(id, secret) => Some((id.clone(), secret.seal(place, plain))),
            Self::Kms(kms) => Some(kms.seal(place, plain)),
        }
    }

    /// Seals an empty value with each secret that it has.
    fn samples(&self) -> Vec<(SmolStr, Vec<u8>)> {
        match self {
            Self::Kms(kms) => kms.seal_with_each_secret(SAMPLE_PLACE, &[]),
            _ => Vec::from_iter(self.seal(SAMPLE_PLACE, &[])),
        }
    }
}

fn open_with<'a>(
    providers: impl Iterator<Item = &'a Provider>,
    place: &str,
    key_id: &str,
    sealed: &[u8],
) -> Result<Vec<u8>, String> {
    let mut failure = format!("the key {key_id:?} is not in the encryption configuration");
    for provider in providers {
        let opened = match provider {
            Provider::Local(id, secret) if id == key_id => secret.open(place, sealed),
            Provider::Kms(kms) if kms.has_id(key_id) => kms.open(place, sealed),
            _ => continue,
        };
        match opened {
            Ok(plain) => return Ok(plain),
            Err(error) => failure = format!("with the key {key_id:?}: {error:#}"),
        }
    }
    Err(failure)
}
