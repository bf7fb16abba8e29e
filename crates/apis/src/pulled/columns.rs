//! The columns that kubectl shows for Kubernetes' own kinds, as far as one field can fill them.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use serde_json::{Value, json};

/// By resource, then each column's heading, type and path.
type Table = BTreeMap<String, Vec<(String, String, String)>>;

pub(super) fn of(resource: &str) -> Option<Value> {
    static TABLE: LazyLock<Table> =
        LazyLock::new(|| warren_meta::yaml::parse_as(include_bytes!("columns.yaml")).expect("a test reads it"));
    let (wide, usual): (Vec<_>, Vec<_>) = TABLE.get(resource)?.iter().partition(|(name, ..)| name.starts_with('+'));
    let column = |(name, ty, path): &(String, String, String)| match name.strip_prefix('+') {
        Some(name) => json!({"name": name, "type": ty, "jsonPath": path, "priority": 1}),
        None => json!({"name": name, "type": ty, "jsonPath": path}),
    };
    let age = ("Age".into(), "date".into(), ".metadata.creationTimestamp".into());
    Some(usual.into_iter().chain([&age]).chain(wide).map(column).collect())
}
