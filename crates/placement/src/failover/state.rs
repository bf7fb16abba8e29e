//! State preservation: values from an evicted copy's status become labels of its successor.

use std::collections::BTreeMap;

use serde_json::Value;
use warren_meta::names;

use crate::kinds::binding::BindingSpec;
use crate::kinds::failover::{PurgeMode, StatePreservation};
use warren_apis::JsonPath;

/// Reads one path in braces, such as `{.jobStatus.jobId}`.
pub(crate) fn parse_path(text: &str) -> Option<JsonPath> {
    let inside = text.strip_prefix('{')?.strip_suffix('}')?;
    if inside.contains(['{', '}']) { None } else { JsonPath::parse(inside) }
}

/// The error names a value that is missing, or that no label can hold.
pub(super) fn capture(preservation: &StatePreservation, status: &Value) -> Result<BTreeMap<String, String>, String> {
    let mut labels = BTreeMap::new();
    for rule in &preservation.rules {
        let path = parse_path(&rule.json_path);
        let value = match path.as_ref().and_then(|path| path.first(status)) {
            Some(Value::String(text)) => text.clone(),
            Some(scalar @ (Value::Number(_) | Value::Bool(_))) => scalar.to_string(),
            _ => return Err(format!("its status has no value at {}", rule.json_path)),
        };
        if !names::label_value(&value).is_empty() {
            return Err(format!("the value at {} in its status is not valid for a label", rule.json_path));
        }
        labels.insert(rule.alias_label_name.clone(), value);
    }
    Ok(labels)
}

/// Returns the labels that the copy in `cluster` inherits. State goes only to a single successor, and only if the old
/// copy is removed first, so that two copies never run from the same state.
pub fn preserved_labels<'a>(binding: &'a BindingSpec, cluster: &str) -> Option<&'a BTreeMap<String, String>> {
    let task = binding.graceful_eviction_tasks.last()?;
    let is_only_target = matches!(&binding.clusters[..], [only] if only.name == cluster);
    let is_new = !task.clusters_before_failover.iter().any(|before| before == cluster);
    (is_only_target && is_new && task.purge_mode == Some(PurgeMode::Directly)).then_some(&task.preserved_label_state)
}
