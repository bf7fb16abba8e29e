//! A CRD's names: their shape, and which of them it gets.

use std::collections::HashSet;

use serde_json::{Value, json};
use warren_meta::wording::aggregate;
use warren_meta::{Object, names, now};

use crate::check::At;
use crate::strategy::keep;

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
    all.at("shortNames").each().for_each(label);
    if !all.at("kind").is_blank() && all["kind"] == all["listKind"] {
        all.at("listKind").invalid("kind and listKind may not be the same");
    }
    all.at("categories").each().for_each(label);
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct AcceptedNames {
    /// For `status.acceptedNames`. A name that is in use keeps what was accepted before.
    pub names: Value,
    /// The reason and message of `NamesAccepted=False`.
    pub conflict: Option<(&'static str, String)>,
}

/// `taken` has the accepted names of everything else in the CRD's group.
pub fn accept_names<'a>(crd: &Value, taken: impl IntoIterator<Item = &'a Value>) -> AcceptedNames {
    let (mut resources, mut kinds) = (HashSet::new(), HashSet::new());
    for other in taken {
        resources
            .extend([other["plural"].text(), other["singular"].text()].into_iter().chain(other["shortNames"].texts()));
        kinds.extend([other["kind"].text(), other["listKind"].text()]);
    }
    let (wanted, had) = (&crd["spec"]["names"], &crd["status"]["acceptedNames"]);
    let mut accepted = AcceptedNames { names: json!({"plural": "", "kind": ""}), conflict: None };
    let fields = [
        ("plural", &resources, "PluralConflict"),
        ("singular", &resources, "SingularConflict"),
        ("shortNames", &resources, "ShortNamesConflict"),
        ("kind", &kinds, "KindConflict"),
        ("listKind", &kinds, "ListKindConflict"),
    ];
    for (field, used, reason) in fields {
        let own: HashSet<_> = one_or_many(&had[field]).collect();
        let clashes = one_or_many(&wanted[field]).filter(|name| !own.contains(name) && used.contains(name));
        let clashes: Vec<_> = clashes.map(|name| format!("{name:?} is already in use")).collect();
        let source = if clashes.is_empty() { wanted } else { had };
        if let Some(name) = source.get(field) {
            accepted.names[field] = name.clone();
        }
        if !clashes.is_empty() {
            accepted.conflict = Some((reason, aggregate(&clashes)));
        }
    }
    keep(&mut accepted.names, wanted, &["categories"]);
    accepted
}

fn one_or_many(names: &Value) -> impl Iterator<Item = &str> {
    names.as_str().into_iter().chain(names.texts())
}

impl AcceptedNames {
    /// Writes the names and the conditions `NamesAccepted` and `Established`. A CRD stays established.
    pub fn record(&self, crd: &mut Value) {
        crd.set(&["status", "acceptedNames"], self.names.clone());
        match &self.conflict {
            None => {
                set_condition(crd, "NamesAccepted", true, "NoConflicts", "no conflicts found");
                set_condition(crd, "Established", true, "InitialNamesAccepted", "the initial names have been accepted");
            }
            Some((reason, message)) => {
                set_condition(crd, "NamesAccepted", false, reason, message);
                if !is_established(crd) {
                    set_condition(crd, "Established", false, "NotAccepted", "not all names are accepted");
                }
            }
        }
    }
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
