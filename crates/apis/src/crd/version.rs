//! What one version of a CRD or an APIResourceSchema declares.

use std::collections::HashSet;

use serde_json::Value;
use warren_budget::MemoryBudget;
use warren_meta::{FieldError, Object};
use warren_schema::{CheckOptions, Schema};

use crate::check::At;
use crate::custom::MAX_PATH_BYTES;
use crate::metadata;

const MAX_COLUMNS: usize = 100;
const MAX_SELECTABLE_FIELDS: usize = 8;
const COLUMN_TYPES: [&str; 5] = ["boolean", "date", "integer", "number", "string"];
const COLUMN_FORMATS: [&str; 8] = ["byte", "date", "date-time", "double", "float", "int32", "int64", "password"];

pub(crate) fn deprecation(version: &At<'_>) {
    let warning = version.at("deprecationWarning");
    if warning.is_null() {
        return;
    } else if version["deprecated"] != true {
        return warning.invalid("can only be set for deprecated versions");
    }
    if warning.str().len() > 256 {
        warning.invalid("must be <= 256 characters long");
    } else if warning.is_blank() {
        warning.invalid("must not be an empty string");
    }
    if let Some(index) = warning.str().find(|c: char| c.is_control() || (c.is_whitespace() && c != ' ')) {
        warning.invalid(format_args!(
            "must only contain printable UTF-8 characters; non-printable character found at index {index}"
        ));
    }
}

/// `compiled_bytes` is what the definition's versions take so far. Once that is too much, no other is looked at.
pub(crate) fn schema(schema: &At<'_>, status_subresource: bool, compiled_bytes: &mut u64) {
    if !schema.is_null() && *compiled_bytes <= MemoryBudget::current().compiled_object() {
        let options = CheckOptions {
            status_subresource,
            embedded_metadata: Some(metadata::embedded),
            bytes_taken: *compiled_bytes,
        };
        let checked = Schema::check_weighed(schema, &schema.path.to_string(), options);
        *compiled_bytes += checked.bytes;
        schema.report(checked.value.err().into_iter().flatten());
    }
}

fn is_path(path: &At<'_>) -> bool {
    if path.require() && !path.str().starts_with('.') {
        path.invalid("must be a simple json path starting with .");
    }
    path.str().starts_with('.')
}

pub(crate) fn subresources(subresources: &At<'_>) {
    let scale = subresources.at("scale");
    if scale.is_null() {
        return;
    }
    let under = |path: &At<'_>, root: &str| path.str().strip_prefix(root).is_some_and(|rest| rest.starts_with('.'));
    for (path, root) in [(scale.at("specReplicasPath"), ".spec"), (scale.at("statusReplicasPath"), ".status")] {
        if is_path(&path) && !under(&path, root) {
            path.invalid(format_args!("should be a json path under {root}"));
        }
        // Writing to /scale builds the whole path.
        if path.str().split('.').count() > warren_schema::limits::SCHEMA_DEPTH {
            path.invalid(format_args!("may be {} levels deep at most", warren_schema::limits::SCHEMA_DEPTH));
        }
    }
    let selector = scale.at("labelSelectorPath");
    if !selector.is_blank() && is_path(&selector) && !under(&selector, ".spec") && !under(&selector, ".status") {
        selector.invalid("should be a json path under either .spec or .status");
    }
}

pub(crate) fn columns(columns: &At<'_>) {
    if !columns.at_most(MAX_COLUMNS) {
        return;
    }
    for column in columns.each() {
        let (ty, format) = (column.at("type"), column.at("format"));
        column.at("name").require();
        if ty.is_blank() {
            ty.required(format_args!("must be one of {}", COLUMN_TYPES.join(",")));
        } else if !COLUMN_TYPES.contains(&ty.str()) {
            ty.invalid(format_args!("must be one of {}", COLUMN_TYPES.join(",")));
        }
        if !format.is_blank() && !COLUMN_FORMATS.contains(&format.str()) {
            format.invalid(format_args!("must be one of {}", COLUMN_FORMATS.join(",")));
        }
        let path = column.named("JSONPath", &column["jsonPath"]);
        if is_path(&path) && path.str().len() > MAX_PATH_BYTES {
            path.report([FieldError::too_long(path.path, MAX_PATH_BYTES as u64)]);
        }
    }
}

pub(super) fn selectable_fields(fields: &At<'_>, schema: &Value) {
    let mut seen = HashSet::new();
    for field in fields.each().filter(|field| field.at("jsonPath").require()) {
        let path = field.at("jsonPath");
        let target = match resolve(path.str(), schema) {
            Ok(target) => target,
            Err(problem) => {
                path.invalid(format_args!("is an invalid path: {problem}"));
                continue;
            }
        };
        if path.str().split('.').nth(1) == Some("metadata") {
            path.invalid("must not point to fields in metadata");
        }
        if !matches!(target["type"].text(), "string" | "boolean" | "integer") {
            path.invalid(
                "must point to a field of type string, boolean or integer. \
                 Enum string fields and strings with formats are allowed.",
            );
        }
        if !seen.insert(field.value["jsonPath"].text()) {
            path.duplicate();
        }
    }
    if seen.len() > MAX_SELECTABLE_FIELDS {
        fields.too_many(seen.len(), MAX_SELECTABLE_FIELDS);
    }
}

fn resolve<'a>(path: &str, root: &'a Value) -> Result<&'a Value, String> {
    let (plain, bracket) = path.split_once('[').map_or((path, false), |(plain, _)| (plain, true));
    let mut steps = plain.split('.');
    if let Some(first) = steps.next().filter(|first| !first.is_empty()) {
        return Err(format!("expected [ or . but got: {first}"));
    }
    let target = steps.try_fold(root, |schema, step| match schema["properties"].get(step) {
        _ if step.is_empty() => Err("unexpected end of JSON path"),
        Some(property) => Ok(property),
        None => schema.get("additionalProperties").ok_or("does not refer to a valid field"),
    })?;
    if bracket { Err("array notation is not allowed".into()) } else { Ok(target) }
}
