//! What a binding's status says of permission claims.

use std::collections::BTreeSet;

use serde_json::{Value, json};
use warren_apis::kcp::{claim_key, claims_by_key};
use warren_catalog::Export;
use warren_meta::Object;

use crate::conditions::{problem, report};

/// Claims that a message names.
const MAX_NAMED: usize = 10;

/// Requests are judged by the binding as it is, so an accepted claim is applied at once.
pub(crate) fn report_claims(binding: &mut Value, export: &Export, time: &str) {
    let (mut applied, mut unexpected, mut differing) = (Vec::new(), Vec::new(), Vec::new());
    let asked_for = claims_by_key(export.claims_json.items());
    for claim in binding["spec"]["permissionClaims"].items().iter().filter(|claim| claim["state"] == "Accepted") {
        let name =
            format!("{}.{} (identity {})", claim["resource"].text(), claim["group"].text(), claim["identityHash"]);
        let Some(asked) = asked_for.get(&claim_key(claim)) else {
            unexpected.push(name);
            continue;
        };
        differing.extend(differs(claim, asked).map(|what| format!("{name} has {what}")));
        applied.push(claim.clone());
    }
    applied.iter_mut().for_each(|claim| drop(claim.unset(&["state"])));
    for (field, claims) in
        [("appliedPermissionClaims", applied), ("exportPermissionClaims", export.claims_json.items().into())]
    {
        binding.unset(&["status", field]);
        if !claims.is_empty() {
            binding.set(&["status", field], claims);
        }
    }
    let list = |claims: &[String]| claims[..claims.len().min(MAX_NAMED)].join(", ");
    let invalid = if !unexpected.is_empty() {
        let why = format!(
            "The APIExport makes no such claims; remove them, or correct their identityHash: {}",
            list(&unexpected)
        );
        Some(problem("InvalidPermissionClaims", why))
    } else {
        let why = format!("Only what both sides allow is granted: {}", list(&differing));
        (!differing.is_empty()).then(|| problem("PermissionClaimsMismatch", why))
    };
    report(binding, "PermissionClaimsApplied", None, time);
    report(binding, "PermissionClaimsValid", invalid.as_ref(), time);
}

fn differs(accepted: &Value, asked: &Value) -> Option<&'static str> {
    let [given, wanted] = [accepted, asked].map(|claim| BTreeSet::from_iter(claim["verbs"].texts()));
    if given != wanted && !given.contains("*") && !wanted.contains("*") {
        return Some("other verbs than the APIExport asks for");
    }
    let is_other = asked.get("defaultSelector").is_some_and(|default| *default != accepted["selector"]);
    is_other.then_some("another selector than the APIExport's defaultSelector")
}

/// The `spec.permissionClaims` of a binding that accepts all that an export asks for.
pub(crate) fn accept_all(export: &Export) -> Vec<Value> {
    let accept = |asked: &Value| {
        let mut claim = asked.clone();
        claim["selector"] = claim.unset(&["defaultSelector"]).unwrap_or(json!({"matchAll": true}));
        claim["state"] = "Accepted".into();
        claim
    };
    export.claims_json.items().iter().map(accept).collect()
}
