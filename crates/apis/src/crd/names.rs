//! A CRD's names: their shape, and the conditions that say whether it has them.

use serde_json::{Value, json};
use warren_meta::{Object, names, now};

use crate::check::At;
use crate::strategy::keep;

/// Discovery repeats them for each version.
const MAX_ALIASES: usize = 100;

pub(super) fn validate(all: &At<'_>) {
    let label = |name: At<'_>| {
        name.satisfies_all(names::dns1035_label);
    };
    ["plural", "singular"].map(|field| all.at(field)).into_iter().filter(|name| !name.is_blank()).for_each(label);
    ["kind", "listKind"]
        .map(|field| all.at(field))
        .iter()
        .filter(|name| !name.is_blank())
        .for_each(|name| name.satisfies(names::kind));
    let aliases = |list: At<'_>| {
        if list.at_most(MAX_ALIASES) {
            list.each().for_each(label);
        }
    };
    aliases(all.at("shortNames"));
    if !all.at("kind").is_blank() && all["kind"] == all["listKind"] {
        all.at("listKind").invalid("kind and listKind may not be the same");
    }
    aliases(all.at("categories"));
}

pub fn is_established(crd: &Value) -> bool {
    let mut conditions = crd["status"]["conditions"].items().iter();
    conditions.any(|condition| condition["type"] == "Established" && condition["status"] == "True")
}

/// The time moves only when the status does.
pub fn set_condition(crd: &mut Value, ty: &str, holds: bool, reason: &str, message: &str) {
    let mut conditions = crd["status"]["conditions"].items().to_vec();
    let status = if holds { "True" } else { "False" };
    let mut new =
        json!({"type": ty, "status": status, "reason": reason, "message": message, "lastTransitionTime": now()});
    match conditions.iter_mut().find(|condition| condition["type"] == ty) {
        Some(old) => {
            if old["status"] == status {
                keep(&mut new, old, &["lastTransitionTime"]);
            }
            *old = new;
        }
        None => conditions.push(new),
    }
    crd.set(&["status", "conditions"], conditions);
}
