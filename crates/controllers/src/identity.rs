//! The identity of an APIExport or a CachedResource: a secret key, whose hash is in its status.

use std::collections::BTreeMap;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use serde::Deserialize;
use warren_apis::k8s::core::Secret;
use warren_apis::kcp::common::{Identity, SecretReference};
use warren_apis::typed::{ObjectMeta, Problem, Reason};
use warren_meta::digest::sha256_hex;
use warren_meta::well_known::resources::{API_EXPORTS, CACHED_RESOURCES, NAMESPACES, SECRETS};
use warren_meta::{Key, Resource, Result};
use warren_store::{Record, Term};

use crate::cluster::Cluster;
use crate::context::Context;
use crate::namespace::new_namespace;
use crate::wakes::Wakes;

pub(crate) const IDENTITY_NAMESPACE: &str = "kcp-system";
/// The entry of the Secret that holds the key.
const KEY_ENTRY: &str = "key";

/// Returns the term of the exports, or the CachedResources, whose identity is in this Secret.
fn secret_term<'a>(holders: &'a Resource, namespace: &'a str, name: &'a str) -> [&'a str; 4] {
    ["identity secret", holders.as_str(), namespace, name]
}

/// Returns the term of those that name no Secret yet.
fn unsettled_term(holders: &Resource) -> [&str; 2] {
    ["no identity secret", holders.as_str()]
}

pub(crate) fn index(record: &Record, terms: &mut Vec<Term>) {
    #[derive(Default, Deserialize)]
    #[serde(default)]
    struct SpecOnly {
        spec: IdentityOnly,
    }
    #[derive(Default, Deserialize)]
    struct IdentityOnly {
        identity: Option<Identity>,
    }
    let resource = &record.key().resource;
    if (*resource == API_EXPORTS || *resource == CACHED_RESOURCES)
        && let Ok(SpecOnly { spec }) = record.parse()
    {
        terms.push(match spec.identity.and_then(|identity| identity.secret_ref) {
            Some(SecretReference { namespace, name }) => {
                Term::new(&secret_term(resource, &namespace.unwrap_or_default(), &name.unwrap_or_default()))
            }
            None => Term::new(&unsettled_term(resource)),
        });
    }
}

/// Wakes those objects of the resource `holders` whose identity may depend on the object under this key.
pub(crate) fn wake(cluster: Cluster<'_>, key: &Key, holders: &Resource, wakes: &mut Wakes<'_>) {
    let is_of_namespace =
        key.namespace == IDENTITY_NAMESPACE || (key.resource == NAMESPACES && key.name == IDENTITY_NAMESPACE);
    if key.resource == SECRETS && cluster.count(holders, None) > 0 {
        wakes.all(cluster.filed_under(&secret_term(holders, &key.namespace, &key.name)));
    }
    if is_of_namespace {
        wakes.all(cluster.filed_under(&unsettled_term(holders)));
    }
}

/// Fills in the `spec.identity` and the `status.identityHash` of the object called `name`, and returns why its identity
/// is invalid, if it is. An object that names no Secret gets one of its own name, which is kept if it exists.
pub(crate) fn settle(
    context: &mut Context<'_>,
    name: &str,
    identity: &mut Option<Identity>,
    identity_hash: &mut Option<String>,
) -> Result<Option<Problem>> {
    let cluster = context.cluster;
    let known_hash = identity_hash.clone().filter(|hash| !hash.is_empty());
    let reference = match identity.as_ref().and_then(|identity| identity.secret_ref.clone()) {
        Some(reference) => reference,
        None => {
            if is_namespace_going(cluster) {
                let why = format!("namespace {IDENTITY_NAMESPACE} is being deleted");
                return Ok(Some(Problem::new(Reason::IdentityGenerationFailed, why)));
            }
            let reference = SecretReference { namespace: Some(IDENTITY_NAMESPACE.into()), name: Some(name.into()) };
            *identity = Some(Identity { secret_ref: Some(reference.clone()) });
            if known_hash.is_none() && cluster.find(&SECRETS, IDENTITY_NAMESPACE, name).is_none() {
                *identity_hash = Some(sha256_hex(create_key(context, name)?));
                return Ok(None);
            }
            reference
        }
    };

    let namespace = reference.namespace.unwrap_or_default();
    let name = reference.name.unwrap_or_default();
    let Some(hash) = stored_key(cluster, &namespace, &name)?.map(sha256_hex) else {
        let why = format!("Secret {namespace}/{name} must exist and have the entry {KEY_ENTRY:?}");
        return Ok(Some(Problem::new(Reason::IdentityVerificationFailed, why)));
    };
    if known_hash.is_some_and(|known| known != hash) {
        let why = "the identity Secret no longer holds the key that status.identityHash was made from";
        return Ok(Some(Problem::new(Reason::IdentityVerificationFailed, why)));
    }
    *identity_hash = Some(hash);
    Ok(None)
}

/// Whether the namespace of identities is being deleted, or has gone and left content behind.
fn is_namespace_going(cluster: Cluster<'_>) -> bool {
    let key = cluster.key(&NAMESPACES, "", IDENTITY_NAMESPACE);
    match cluster.get(&key) {
        Some(namespace) => namespace.is_deleting(),
        None => cluster.namespace_content(&key).next().is_some(),
    }
}

/// Plans a Secret with a new key, and returns that key.
fn create_key(context: &mut Context<'_>, name: &str) -> Result<String> {
    match context.cluster.find(&NAMESPACES, "", IDENTITY_NAMESPACE) {
        Some(namespace) => context.guard(namespace),
        None => context.create(&NAMESPACES, &new_namespace(IDENTITY_NAMESPACE))?,
    }
    let key = new_identity_key();
    context.create(&SECRETS, &identity_secret(name, &key))?;
    Ok(key)
}

fn stored_key(cluster: Cluster<'_>, namespace: &str, name: &str) -> Result<Option<Vec<u8>>> {
    let Some(record) = cluster.find(&SECRETS, namespace, name) else { return Ok(None) };
    let secret: Secret = record.parse()?;
    let key = secret.data.get(KEY_ENTRY).and_then(|key| BASE64_STANDARD.decode(key).ok());
    Ok(key.filter(|key| !key.is_empty()))
}

pub fn new_identity_key() -> String {
    BASE64_STANDARD.encode(rand::random::<[u8; 48]>())
}

pub(crate) fn identity_secret(name: &str, key: &str) -> Secret {
    Secret {
        metadata: ObjectMeta::namespaced(IDENTITY_NAMESPACE, name),
        r#type: Some("Opaque".into()),
        data: BTreeMap::from([(KEY_ENTRY.into(), BASE64_STANDARD.encode(key))]),
        ..Secret::default()
    }
}
