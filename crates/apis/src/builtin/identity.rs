//! Namespaces and ServiceAccounts.

use k8s_openapi::api::core::v1::{Namespace, ServiceAccount};
use serde_json::Value;
use warren_meta::well_known::finalizers;
use warren_meta::{Object, names};

use super::rules::Rules;
use crate::Subresource::{self, Finalize, Status, Token};
use crate::check::Change;
use crate::metadata::{NameRule, qualified_finalizer};
use crate::strategy::{default, items_mut, keep};
use crate::table::{AGE, NAME, column, count};
use crate::wire::definitions::describe;

const NAME_LABEL: &str = "kubernetes.io/metadata.name";
const MOUNTABLE_SECRETS: &str = "kubernetes.io/enforce-mountable-secrets";

pub(super) static NAMESPACE: Rules = Rules {
    short_names: &["ns"],
    verbs: &["create", "delete", "get", "list", "patch", "update", "watch"],
    subresources: &[Finalize, Status],
    returns_deleted: true,
    name: NameRule::Label,
    default: default_namespace,
    reset_fields: |subresource| if subresource == Some(Status) { &[&["spec"]] } else { &[&["status"]] },
    prepare: prepare_namespace,
    validate: validate_namespace,
    columns: &[NAME, column("Status", "Active or Terminating.", |namespace| namespace["status"]["phase"].clone()), AGE],
    selectable: &[("status.phase", &[])],
    ..Rules::new("", "Namespace", "namespaces", describe::<Namespace>)
};

pub(super) static SERVICE_ACCOUNT: Rules = Rules {
    short_names: &["sa"],
    namespaced: true,
    subresources: &[Token],
    returns_deleted: true,
    prepare: |account, _, _| {
        for secret in items_mut(account, "secrets") {
            secret.map_at(&[]).retain(|field, _| field == "name");
        }
    },
    validate: |Change { new, old, .. }| {
        if new.annotation(MOUNTABLE_SECRETS).is_some()
            && old.and_then(|old| old.annotation(MOUNTABLE_SECRETS)).is_none()
        {
            new.warn(format_args!(
                "metadata.annotations[{MOUNTABLE_SECRETS}]: deprecated in v1.32+; \
                 prefer separate namespaces to isolate access to mounted secrets"
            ));
        }
    },
    columns: &[NAME, column("Secrets", "The number of secrets.", |account| count(&account["secrets"]).into()), AGE],
    ..Rules::new("", "ServiceAccount", "serviceaccounts", describe::<ServiceAccount>)
};

fn default_namespace(namespace: &mut Value) {
    if !namespace.name().is_empty() && namespace.label(NAME_LABEL) != Some(namespace.name()) {
        let name = namespace.name().to_owned();
        namespace.set_label(NAME_LABEL, &name);
    }
    default(&mut namespace["status"], "phase", "Active");
}

fn prepare_namespace(namespace: &mut Value, old: Option<&Value>, subresource: Option<Subresource>) {
    match old {
        None => {
            let mut all = namespace["spec"]["finalizers"].items().to_vec();
            if !all.iter().any(|name| name == finalizers::NAMESPACE) {
                all.push(finalizers::NAMESPACE.into());
            }
            namespace.set(&["spec", "finalizers"], all);
        }
        Some(old) if subresource.is_none() => keep(namespace, old, &["spec"]),
        Some(_) => {}
    }
    // The status is new by now, and so is a generated name.
    default_namespace(namespace);
}

fn validate_namespace(Change { new, old, subresource }: &Change<'_>) {
    let spec = new.at("spec");
    let finalizers = spec.at("finalizers");
    if old.is_none() || *subresource == Some(Finalize) {
        for finalizer in finalizers.each() {
            let finalizer = if old.is_none() { finalizers.holding(finalizer.value) } else { finalizer };
            finalizer.satisfies(names::qualified_name);
            qualified_finalizer(&finalizer);
        }
    }
    if *subresource == Some(Status) {
        let phase = new.named("status.Phase", &new["status"]["phase"]);
        if new.is_deleting() && phase.str() != "Terminating" {
            phase.invalid("may only be 'Terminating' if `deletionTimestamp` is not empty");
        } else if !new.is_deleting() && phase.str() != "Active" {
            phase.invalid("may only be 'Active' if `deletionTimestamp` is empty");
        }
    }
}
