//! Which export identities change: a clone's own, and root's if the archive is from another server.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use serde_json::Value;
use warren_catalog::{Export, exports_with_identity};
use warren_controllers::new_identity_key;
use warren_meta::digest::sha256_hex;
use warren_meta::well_known::resources::{API_BINDINGS, API_EXPORTS, CACHED_RESOURCES, SECRETS};
use warren_meta::{ClusterName, Key, Object, Resource, Result};
use warren_store::{Loaded, Snapshot};

use crate::restore::contents::Contents;

#[derive(Default)]
pub(crate) struct Identities {
    changed: HashMap<String, String>,
    /// What a clone's identity Secrets hold in place of the original's key.
    new_keys: HashMap<Key, String>,
    /// The identities of the restored tree whose key the restorer has, or that are new.
    pub proven: HashSet<String>,
}

impl Identities {
    pub fn of(state: &Snapshot, contents: &Contents, is_clone: bool) -> Result<Self> {
        let mut identities = Self::default();
        let mut keys = HashMap::new();
        // Any number of exports may name one large Secret.
        let mut secrets = HashSet::new();
        for key in contents.keys_of(&API_EXPORTS).chain(contents.keys_of(&CACHED_RESOURCES)) {
            let owner = contents.object(key)?;
            let hash = owner["status"]["identityHash"].text();
            let reference = &owner["spec"]["identity"]["secretRef"];
            let secret = Key::new(&key.cluster, &SECRETS, reference["namespace"].text(), reference["name"].text());
            if is_clone && !hash.is_empty() {
                let new: &String = keys.entry(hash.to_owned()).or_insert_with(new_identity_key);
                identities.changed.insert(hash.into(), sha256_hex(new));
                identities.new_keys.insert(secret, BASE64_STANDARD.encode(new));
                identities.proven.insert(sha256_hex(new));
            } else {
                secrets.insert(secret);
            }
        }
        for secret in secrets.iter().filter_map(|secret| contents.object(secret).ok()) {
            identities.proven.extend(BASE64_STANDARD.decode(secret["data"]["key"].text()).map(sha256_hex));
        }
        if !contents.is_everything() {
            identities.follow_root(state, contents)?;
        }
        Ok(identities)
    }

    /// Root's exports have other identities on each server. Bindings and claims tell what they were.
    fn follow_root(&mut self, state: &Snapshot, contents: &Contents) -> Result<()> {
        let exports = warren_apis::kcp::root_export_names();
        let exports: Vec<_> = exports
            .filter_map(|name| state.root().find(&API_EXPORTS, "", name))
            .map(|record| Export::of(record))
            .collect();
        let of_others = identities_of_others(contents)?;
        let mut follow = |entry: &Value, old: &Value| {
            // Any provider may export a resource that root exports too, such as Deployments.
            let is_known =
                |export: Loaded<Arc<Export>>| !export.is_ok_and(|export| export.cluster == ClusterName::ROOT);
            if of_others.contains(old.text()) || exports_with_identity(state, old.text()).any(is_known) {
                return;
            }
            let resource = Resource::new(entry["group"].text(), entry["resource"].text());
            let new =
                exports.iter().find(|export| export.offers(&resource)).and_then(|export| export.identity.as_ref());
            self.changed.extend(old.as_str().zip(new).map(|(old, new)| (old.into(), new.to_string())));
        };
        for key in contents.keys_of(&API_BINDINGS).chain(contents.keys_of(&API_EXPORTS)) {
            let object = contents.object(key)?;
            let bound = &object["status"]["boundResources"];
            let claims = &object["spec"]["permissionClaims"];
            bound.items().iter().for_each(|bound| follow(bound, &bound["schema"]["identityHash"]));
            claims.items().iter().for_each(|claim| follow(claim, &claim["identityHash"]));
        }
        self.changed.remove("");
        Ok(())
    }

    pub fn hash<'a>(&'a self, old: &'a str) -> &'a str {
        self.changed.get(old).map_or(old, String::as_str)
    }

    pub fn resource(&self, old: &Resource) -> Resource {
        old.identity().map_or_else(|| old.clone(), |identity| old.with_identity(self.hash(identity)))
    }

    pub fn new_key_in(&self, secret: &Key) -> Option<&str> {
        self.new_keys.get(secret).map(String::as_str)
    }
}

/// Returns the identities that the archive shows to be of other exports than those which every root has.
fn identities_of_others(contents: &Contents) -> Result<HashSet<String>> {
    let mut found = HashSet::new();
    for key in contents.keys_of(&API_EXPORTS) {
        found.insert(contents.object(key)?["status"]["identityHash"].text().into());
    }
    for key in contents.keys_of(&API_BINDINGS) {
        let binding = contents.object(key)?;
        let is_to_roots = binding["status"]["apiExportClusterName"] == ClusterName::ROOT.as_str()
            && warren_apis::kcp::root_export_names().any(|name| binding["spec"]["reference"]["export"]["name"] == name);
        if !is_to_roots {
            let bound = binding["status"]["boundResources"].items().iter();
            found.extend(bound.map(|bound| bound["schema"]["identityHash"].text().to_owned()));
        }
    }
    Ok(found)
}
