//! The labels of claimed objects are the system's: it adds those that are due, and drops any other.

use serde_json::Value;
use warren_catalog::{Claim, claim_labels};
use warren_meta::Object;

use crate::Change;

pub(crate) fn mutate(change: &Change<'_>, new: &mut Value) {
    let due = claim_labels(change.state, change.key, |label| new.label(label));
    relabel(new, &due);
}

/// Makes these the object's only claim labels.
pub fn relabel(object: &mut Value, due: &std::collections::BTreeMap<String, String>) {
    let labels = object["metadata"]["labels"].as_object().into_iter().flat_map(|labels| labels.keys());
    let stale = Vec::from_iter(labels.filter(|key| Claim::is_label(key)).cloned());
    stale.iter().for_each(|key| object.remove_label(key));
    due.iter().for_each(|(key, value)| object.set_label(key, value));
}
