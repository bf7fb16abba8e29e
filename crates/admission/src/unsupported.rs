//! Parts of kcp's API that Warren does not act on are refused by name, never stored without effect.

use serde_json::Value;
use warren_meta::{FieldError, Object, Result, Status};

use crate::Change;

/// A resource, and paths in it. `*` stands for each item of a list, and the empty path for the whole kind.
const UNSUPPORTED: &[(&str, &[&str])] =
    &[("cachedobjects.cache.kcp.io", &[""]), ("logicalclusterdumps.migration.kcp.io", &[""])];

pub(crate) fn validate(change: &Change<'_>, new: &Value) -> Result<()> {
    let kind = &change.api.kind;
    let Some((_, paths)) = UNSUPPORTED.iter().find(|(resource, _)| *resource == kind.resource.as_str()) else {
        return Ok(());
    };
    if *paths == [""] {
        return Err(change.forbidden(format_args!("Warren does not support the kind {}", kind.kind)));
    }
    let added = paths.iter().filter(|path| is_set(new, path) && !is_set(change.before(), path));
    let errors: Vec<_> = added
        .map(|path| FieldError::forbidden(path.replace(".*", "[*]"), "Warren does not support this field"))
        .collect();
    if errors.is_empty() { Ok(()) } else { Err(Status::invalid(&kind.group, &kind.kind, new.name(), &errors)) }
}

fn is_set(object: &Value, path: &str) -> bool {
    match path.split_once('.').unwrap_or((path, "")) {
        ("", _) => !(object.is_null() || *object == "" || object.as_array().is_some_and(Vec::is_empty)),
        ("*", rest) => object.items().iter().any(|item| is_set(item, rest)),
        (field, rest) => is_set(&object[field], rest),
    }
}
