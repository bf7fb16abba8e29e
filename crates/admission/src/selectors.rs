//! A binding that accepts a claim for more objects than its export asks for keeps that selector, with a warning.

use std::collections::HashSet;

use serde_json::Value;
use warren_apis::kcp::{claim_key, claims_by_key, older_claims};
use warren_catalog::Export;
use warren_meta::well_known::resources::API_BINDINGS;
use warren_meta::{Object, Resource};

use crate::Change;

/// Claims that the warning names.
const MAX_NAMED: usize = 10;

pub(crate) fn warn(change: &Change<'_>, new: &Value, warnings: &mut Vec<String>) {
    let claims = &new["spec"]["permissionClaims"];
    if !change.is(&API_BINDINGS) || claims.is_null() || *claims == change.before()["spec"]["permissionClaims"] {
        return;
    }
    let reference = &new["spec"]["reference"]["export"];
    let Some(export) = Export::referred_to(change.state, &change.key.cluster, reference) else { return };
    let asked_for = claims_by_key(export.claims_json.items());
    // v1alpha1 keeps selectors in an annotation.
    let mut binding = new.clone();
    change.api.kind.to_storage(&mut binding);
    let by_name = older_claims(&binding["metadata"]);
    let by_name = claims_by_key(by_name.items());
    let accepted = binding["spec"]["permissionClaims"].items().iter().filter(|claim| claim["state"] == "Accepted");
    let wider = accepted.filter(|claim| {
        let key = claim_key(claim);
        !by_name.contains_key(&key)
            && asked_for.get(&key).is_some_and(|asked| may_be_wider(&claim["selector"], &asked["defaultSelector"]))
    });
    let name = |claim: &Value| Resource::new(claim["group"].text(), claim["resource"].text()).qualified().to_owned();
    let wider = Vec::from_iter(wider.take(MAX_NAMED).map(name));
    if !wider.is_empty() {
        warnings.push(format!(
            "the binding lets the provider reach more {} than the APIExport's defaultSelector asks for",
            wider.join(", ")
        ));
    }
}

/// A selector is no wider than another if it has all of that one's terms.
fn may_be_wider(selector: &Value, default: &Value) -> bool {
    let expressions: HashSet<&Value> = selector["matchExpressions"].items().iter().collect();
    let mut labels = default["matchLabels"].as_object().into_iter().flatten();
    labels.any(|(key, value)| selector["matchLabels"][key] != *value)
        || default["matchExpressions"].items().iter().any(|expression| !expressions.contains(expression))
}
