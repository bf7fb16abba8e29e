//! The annotations of a Pod or a template that Kubernetes gives a meaning.

use std::collections::HashSet;

use serde_json::Value;
use warren_meta::Object;

use crate::check::At;
use crate::workloads::fields::has_backstep;

pub(super) const APP_ARMOR_PREFIX: &str = "container.apparmor.security.beta.kubernetes.io/";
pub(super) const SECCOMP_OF_POD: &str = "seccomp.security.alpha.kubernetes.io/pod";
pub(super) const SECCOMP_PREFIX: &str = "container.seccomp.security.alpha.kubernetes.io/";
const MIRROR: &str = "kubernetes.io/config.mirror";
const DELETION_COST: &str = "controller.kubernetes.io/pod-deletion-cost";

pub(super) fn validate(annotations: &At<'_>, spec: &Value) {
    let containers = super::CONTAINER_LISTS.into_iter().flat_map(|list| spec[list].items());
    let containers: HashSet<_> = containers.map(|container| container["name"].text()).collect();
    for (key, value) in annotations.entries() {
        let (entry, text) = (annotations.key(key), value.text());
        if key == MIRROR && spec["nodeName"].is_null() {
            entry.invalid("a mirror Pod needs spec.nodeName");
        } else if key == DELETION_COST
            && !text.parse::<i32>().is_ok_and(|cost| text.starts_with('-') || cost.to_string() == text)
        {
            entry.invalid("must be a 32-bit integer");
        } else if (key == SECCOMP_OF_POD || key.starts_with(SECCOMP_PREFIX)) && !is_seccomp_profile(text) {
            annotations.at(key).invalid("must be a valid seccomp profile");
        } else if let Some(container) = key.strip_prefix(APP_ARMOR_PREFIX) {
            if !containers.contains(container) {
                entry.invalid_as(container, "container not found");
            }
            if !matches!(text, "" | "runtime/default" | "unconfined") && !text.starts_with("localhost/") {
                entry.invalid("must be a valid AppArmor profile");
            }
        }
    }
}

fn is_seccomp_profile(text: &str) -> bool {
    matches!(text, "runtime/default" | "docker/default" | "unconfined")
        || text.strip_prefix("localhost/").is_some_and(|path| !path.starts_with('/') && !has_backstep(path))
}

/// The node has acted on these, so an update of the Pod may not change them.
pub(super) fn validate_update(annotations: &At<'_>, old: &Value) {
    let keys =
        annotations.entries().map(|(key, _)| key).chain(old.as_object().into_iter().flatten().map(|(key, _)| &**key));
    for key in keys.filter(|key| key.starts_with(APP_ARMOR_PREFIX) || *key == MIRROR) {
        if annotations[key] != old[key] {
            annotations.key(key).forbidden("may not be added, changed or removed");
        }
    }
}
