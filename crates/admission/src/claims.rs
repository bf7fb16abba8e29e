//! The labels of claimed objects are the system's: it adds those that are due, and drops any other.

use serde_json::Value;
use warren_catalog::{Claim, claim_labels};
use warren_meta::Object;
use warren_store::Loaded;

use crate::change::Change;
use crate::metadata_map::MetadataMap;

pub(crate) fn mutate(change: &Change<'_>, new: &mut Value) -> Loaded<()> {
    let due = claim_labels(change.state, change.key, |label| new.label(label))?;
    relabel(new, &due);
    Ok(())
}

/// Makes these the object's only claim labels.
pub fn relabel(object: &mut Value, due: &std::collections::BTreeMap<String, String>) {
    let stale = Vec::from_iter(MetadataMap::Labels.keys(object).filter(|key| Claim::is_label(key)).cloned());
    for key in &stale {
        object.remove_label(key);
    }
    for (key, value) in due {
        object.set_label(key, value);
    }
}
