//! The identity of an APIExport or a CachedResource: a secret key, whose hash is in its status.

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use serde_json::{Value, json};
use warren_meta::digest::sha256_hex;
use warren_meta::well_known::resources::{NAMESPACES, SECRETS};
use warren_meta::{Key, Object, Result};
use warren_registry::{Plan, namespace_content};

use crate::conditions::{Problem, problem, report};
use crate::namespace::new_namespace;

const IDENTITY_NAMESPACE: &str = "kcp-system";

pub(crate) fn may_depend_on(key: &Key) -> bool {
    key.resource == SECRETS
        || key.namespace == IDENTITY_NAMESPACE
        || (key.resource == NAMESPACES && key.name == IDENTITY_NAMESPACE)
}

/// Sets the hash once, and `IdentityValid`, which it returns.
pub(crate) fn settle(plan: &mut Plan<'_>, key: &Key, owner: &mut Value) -> Result<bool> {
    let verified = identity_key(plan, key, owner)?.and_then(|secret| {
        let hash = sha256_hex(secret);
        match owner["status"]["identityHash"].text() {
            "" => owner.set(&["status", "identityHash"], hash),
            known if known == hash => {}
            _ => {
                let why = "the identity Secret no longer holds the key that status.identityHash was made from";
                return Err(problem("IdentityVerificationFailed", why));
            }
        }
        Ok(())
    });
    report(owner, "IdentityValid", verified.as_ref().err(), &plan.time);
    Ok(verified.is_ok())
}

/// The key in the identity Secret. An object that names none gets one of its own name, kept if it exists.
fn identity_key(plan: &mut Plan<'_>, key: &Key, owner: &mut Value) -> Result<Result<Vec<u8>, Problem>> {
    let (state, cluster) = (plan.state, &key.cluster);
    if owner["spec"]["identity"]["secretRef"].is_null() {
        let namespace_key = Key::new(cluster, &NAMESPACES, "", IDENTITY_NAMESPACE);
        let namespace = state.get(&namespace_key);
        let has_leftovers = || namespace_content(state, &namespace_key).next().is_some();
        if namespace.map_or_else(has_leftovers, |namespace| namespace.is_deleting()) {
            return Ok(Err(problem(
                "IdentityGenerationFailed",
                format_args!("namespace {IDENTITY_NAMESPACE} is being deleted"),
            )));
        }
        let reference = json!({"name": key.name, "namespace": IDENTITY_NAMESPACE});
        owner.set(&["spec", "identity", "secretRef"], reference);
        let is_new = owner["status"]["identityHash"].text().is_empty();
        if is_new && state.find(cluster, &SECRETS, IDENTITY_NAMESPACE, &key.name).is_none() {
            match namespace {
                Some(namespace) => plan.guard(namespace),
                None => plan.create(cluster, &NAMESPACES, &mut new_namespace(IDENTITY_NAMESPACE))?,
            }
            let identity = new_identity_key();
            plan.create(cluster, &SECRETS, &mut identity_secret(&key.name, &identity))?;
            return Ok(Ok(identity.into()));
        }
    }
    let reference = &owner["spec"]["identity"]["secretRef"];
    let (namespace, name) = (reference["namespace"].text(), reference["name"].text());
    let identity = state
        .find(cluster, &SECRETS, namespace, name)
        .and_then(|secret| BASE64_STANDARD.decode(secret.value()["data"]["key"].text()).ok());
    let missing = || {
        problem(
            "IdentityVerificationFailed",
            format_args!("Secret {namespace}/{name} must exist and have the entry \"key\""),
        )
    };
    Ok(identity.filter(|identity| !identity.is_empty()).ok_or_else(missing))
}

pub fn new_identity_key() -> String {
    BASE64_STANDARD.encode(rand::random::<[u8; 48]>())
}

pub(crate) fn identity_secret(name: &str, identity: &str) -> Value {
    json!({
        "apiVersion": "v1", "kind": "Secret", "metadata": {"name": name, "namespace": IDENTITY_NAMESPACE},
        "type": "Opaque", "data": {"key": BASE64_STANDARD.encode(identity)},
    })
}
