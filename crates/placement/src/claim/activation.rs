//! Lazy activation: a policy's changes reach a binding only with the user's next edit of the template.

use std::collections::BTreeMap;

use serde_json::{Value, json};
use warren_meta::digest;

use super::policy::{CLAIM_ANNOTATIONS, CLAIM_LABELS, Policy};
use crate::kinds::propagation::ActivationPreference;

/// Returns a digest of what users edit in a template. A claim, a status and the server's metadata do not change it.
pub fn fingerprint(template: &Value) -> String {
    let metadata = &template["metadata"];
    let edited = json!([
        without(template, &["metadata", "status"]),
        without(&metadata["labels"], &CLAIM_LABELS),
        without(&metadata["annotations"], &CLAIM_ANNOTATIONS),
    ]);
    digest::sha256_hex(edited.to_string())
}

fn without<'a>(map: &'a Value, keys: &[&str]) -> BTreeMap<&'a String, &'a Value> {
    map.as_object().into_iter().flatten().filter(|(key, _)| !keys.contains(&key.as_str())).collect()
}

/// Says whether the template's binding must stay as it is, or absent. The claim itself never waits.
///
/// `last_seen` is the [`fingerprint`] that the template had when the caller last dealt with it, or when the policy
/// came. It is `None` for a template that was created after the policy.
pub fn waits_for_edit(policy: &Policy, template: &Value, last_seen: Option<&str>) -> bool {
    policy.spec.activation_preference == Some(ActivationPreference::Lazy)
        && last_seen.is_some_and(|seen| seen == fingerprint(template))
}
