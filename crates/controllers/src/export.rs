//! Gives an APIExport its identity and its endpoint slice.

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use serde_json::{Value, json};
use warren_catalog::LogicalCluster;
use warren_meta::digest::sha256_hex;
use warren_meta::well_known::resources::{API_EXPORTS, ENDPOINT_SLICES, NAMESPACES, SECRETS};
use warren_meta::{Key, Object, Result};
use warren_registry::Plan;
use warren_store::Snapshot;

use crate::conditions::{Problem, problem, report};
use crate::controller::{Changed, Controller, Next, may_create_in};
use crate::namespace::new_namespace;

const IDENTITY_NAMESPACE: &str = "kcp-system";
const SKIP_SLICE: &str = "apiexports.apis.kcp.io/skip-endpointslice";

pub(crate) struct Exports;

impl Controller for Exports {
    fn name(&self) -> &'static str {
        "apiexport"
    }

    fn takes_turns(&self) -> bool {
        true
    }

    fn wake(&self, state: &Snapshot, change: Changed<'_>, wake: &mut dyn FnMut(&Key)) {
        let key = change.key();
        if key.resource == API_EXPORTS || (key.resource == ENDPOINT_SLICES && change.is_gone) {
            wake(&Key::new(&key.cluster, &API_EXPORTS, "", &key.name));
        } else if key.resource == SECRETS || (key.resource == NAMESPACES && key.name == IDENTITY_NAMESPACE) {
            state.list(&key.cluster, &API_EXPORTS, None).for_each(|export| wake(export.key()));
        }
    }

    fn reconcile(&self, plan: &mut Plan<'_>, key: &Key) -> Result<Next> {
        let Some(record) = plan.state.get(key).filter(|record| !record.is_deleting()) else { return Ok(Next::Done) };
        if !may_create_in(plan, &key.cluster) {
            return Ok(Next::Done);
        }
        let mut export = record.value();
        let verified = identity_key(plan, key, &mut export)?.and_then(|secret| {
            let hash = sha256_hex(secret);
            match export["status"]["identityHash"].text() {
                "" => export.set(&["status", "identityHash"], hash),
                known if known == hash => {}
                _ => {
                    return Err(problem(
                        "IdentityVerificationFailed",
                        "the identity Secret no longer holds the key that status.identityHash was made from",
                    ));
                }
            }
            Ok(())
        });
        report(&mut export, "IdentityValid", verified.err().as_ref(), &plan.time);

        if export.annotation(SKIP_SLICE).is_none()
            && plan.state.find(&key.cluster, &ENDPOINT_SLICES, "", &key.name).is_none()
        {
            let owner =
                json!({"apiVersion": export["apiVersion"], "kind": "APIExport", "name": key.name, "uid": record.uid()});
            let mut slice = json!({
                "apiVersion": "apis.kcp.io/v1alpha1", "kind": "APIExportEndpointSlice",
                "metadata": {"name": key.name, "ownerReferences": [owner]},
                "spec": {"export": {"name": key.name, "path": LogicalCluster::path_of(plan.state, &key.cluster).as_str()}},
            });
            plan.guard(record);
            plan.create(&key.cluster, &ENDPOINT_SLICES, &mut slice)?;
        }
        plan.update(record, export).map(|()| Next::Done)
    }
}

/// The key in the export's identity Secret. An export that names none gets one of its own name, kept if it exists.
fn identity_key(plan: &mut Plan<'_>, key: &Key, export: &mut Value) -> Result<Result<Vec<u8>, Problem>> {
    let (state, cluster) = (plan.state, &key.cluster);
    if export["spec"]["identity"]["secretRef"].is_null() {
        let namespace = state.find(cluster, &NAMESPACES, "", IDENTITY_NAMESPACE);
        if namespace.is_some_and(|namespace| namespace.is_deleting()) {
            return Ok(Err(problem(
                "IdentityGenerationFailed",
                format_args!("namespace {IDENTITY_NAMESPACE} is being deleted"),
            )));
        }
        let reference = json!({"name": key.name, "namespace": IDENTITY_NAMESPACE});
        export.set(&["spec", "identity", "secretRef"], reference);
        let is_new = export["status"]["identityHash"].text().is_empty();
        if is_new && state.find(cluster, &SECRETS, IDENTITY_NAMESPACE, &key.name).is_none() {
            match namespace {
                Some(namespace) => plan.guard(namespace),
                None => plan.create(cluster, &NAMESPACES, &mut new_namespace(IDENTITY_NAMESPACE))?,
            }
            let identity = BASE64_STANDARD.encode(rand::random::<[u8; 48]>());
            plan.create(cluster, &SECRETS, &mut identity_secret(&key.name, &identity))?;
            return Ok(Ok(identity.into()));
        }
    }
    let reference = &export["spec"]["identity"]["secretRef"];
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

pub(crate) fn identity_secret(export: &str, identity: &str) -> Value {
    json!({
        "apiVersion": "v1", "kind": "Secret", "metadata": {"name": export, "namespace": IDENTITY_NAMESPACE},
        "type": "Opaque", "data": {"key": BASE64_STANDARD.encode(identity)},
    })
}
