//! A binding that accepts a claim for more objects than its export asks for keeps that selector, with a warning.

use std::collections::{HashMap, HashSet};

use serde_json::Value;
use warren_apis::kcp::apis::{ApiBindingSpec, ClaimSelector, ClaimState, PermissionClaim};
use warren_apis::kcp::common::LabelRequirement;
use warren_apis::kcp::older_claims;
use warren_apis::typed::decode;
use warren_catalog::Export;
use warren_meta::well_known::resources::API_BINDINGS;
use warren_meta::{Object, Resource};
use warren_store::Loaded;

use crate::change::Change;
use crate::spec::spec_of;

/// The most claims that the warning names.
const MAX_NAMED: usize = 10;

pub(crate) fn warn(change: &Change<'_>, new: &Value, warnings: &mut Vec<String>) -> Loaded<()> {
    if !change.is(&API_BINDINGS) {
        return Ok(());
    }
    let Ok(sent) = spec_of::<ApiBindingSpec>(new) else { return Ok(()) };
    if sent.permission_claims == change.old_spec::<ApiBindingSpec>().unwrap_or_default().permission_claims {
        return Ok(());
    }
    let Some(reference) = &sent.reference.export else { return Ok(()) };
    let Some(export) = Export::named_by(change.state, &change.key.cluster, reference)? else { return Ok(()) };
    let wider = wider_claims(change, new, &export).unwrap_or_default();
    if !wider.is_empty() {
        warnings.push(format!(
            "the binding lets the provider reach more {} than the APIExport's defaultSelector asks for",
            wider.join(", ")
        ));
    }
    Ok(())
}

/// Returns the resources of those claims, or `None` if there is nothing to compare.
fn wider_claims(change: &Change<'_>, new: &Value, export: &Export) -> Option<Vec<String>> {
    // Of equal claims, the first counts.
    let asked_for: HashMap<_, _> = export.permission_claims.iter().rev().map(|claim| (claim.key(), claim)).collect();

    // v1alpha1 keeps selectors in an annotation.
    let mut binding = new.clone();
    change.api.kind.to_storage(&mut binding);
    let answers = spec_of::<ApiBindingSpec>(&binding).ok()?.permission_claims;
    let by_name = decode::<Vec<PermissionClaim>>(&older_claims(binding.metadata())).unwrap_or_default();
    let by_name: HashSet<_> = by_name.iter().map(PermissionClaim::key).collect();

    let wider = answers.iter().filter(|answer| {
        let key = answer.claim.key();
        let default = asked_for.get(&key).and_then(|asked| asked.default_selector.as_ref());
        answer.state == ClaimState::Accepted
            && !by_name.contains(&key)
            && default.is_some_and(|default| may_be_wider(&answer.selector, default))
    });
    let resources = wider.take(MAX_NAMED).map(|answer| Resource::new(answer.claim.group(), &answer.claim.resource));
    Some(resources.map(|resource| resource.qualified().to_owned()).collect())
}

/// A selector is no wider than another if it has all of that one's terms.
fn may_be_wider(selector: &ClaimSelector, default: &ClaimSelector) -> bool {
    let label = |key: &String| selector.match_labels.as_ref()?.get(key);
    let expressions: HashSet<_> = selector.match_expressions.iter().flatten().map(as_term).collect();
    default.match_labels.iter().flatten().any(|(key, value)| label(key) != Some(value))
        || default.match_expressions.iter().flatten().any(|expression| !expressions.contains(&as_term(expression)))
}

fn as_term(requirement: &LabelRequirement) -> (&str, &str, Option<&[String]>) {
    (&requirement.key, &requirement.operator, requirement.values.as_deref())
}
