//! What a binding's status says of permission claims.

use std::collections::BTreeSet;

use serde_json::Value;
use warren_apis::kcp::{claim_key, claims_by_key};
use warren_catalog::Export;
use warren_meta::{Object, Resource};

use crate::conditions::{self, problem, report};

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
    report_unanswered(binding, export, time);
}

/// A binding to an export without claims has no such condition.
fn report_unanswered(binding: &mut Value, export: &Export, time: &str) {
    const ANSWERED: &str = "PermissionClaimsAnswered";
    if export.claims.is_empty() {
        return conditions::remove(binding, ANSWERED);
    }
    let answered = claims_by_key(binding["spec"]["permissionClaims"].items());
    let open = export.claims_json.items().iter().filter(|claim| !answered.contains_key(&claim_key(claim)));
    let name = |claim: &Value| Resource::new(claim["group"].text(), claim["resource"].text()).qualified().to_owned();
    let open = Vec::from_iter(open.take(MAX_NAMED).map(name));
    let why = format!("The APIExport claims these, which the binding neither accepts nor rejects: {}", open.join(", "));
    report(binding, ANSWERED, (!open.is_empty()).then(|| problem("Unanswered", why)).as_ref(), time);
}

fn differs(accepted: &Value, asked: &Value) -> Option<&'static str> {
    let [given, wanted] = [accepted, asked].map(|claim| BTreeSet::from_iter(claim["verbs"].texts()));
    if given != wanted && !given.contains("*") && !wanted.contains("*") {
        return Some("other verbs than the APIExport asks for");
    }
    let is_other = asked.get("defaultSelector").is_some_and(|default| *default != accepted["selector"]);
    is_other.then_some("another selector than the APIExport's defaultSelector")
}
