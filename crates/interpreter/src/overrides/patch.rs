//! The overriders that are JSON patches: of the manifest, or of a document inside one of its strings.

use serde_json::{Value, json};
use warren_budget::tree;
use warren_meta::{Object, yaml};

use super::budget::Budget;
use crate::api::override_policy::{DocumentPatch, FieldOverrider, Operator};
use crate::size::json_bytes;

const NO_SUCH_PATH: &str = "there is no such path";

/// Reading or writing a byte of YAML takes far longer than copying one.
const YAML_COST: usize = 2;

pub(super) fn patch(
    document: &mut Value,
    operator: Operator,
    path: &str,
    value: Option<&Value>,
    budget: &mut Budget,
) -> Result<(), String> {
    let value = value.unwrap_or(&Value::Null);
    budget.spend_on_text(path)?;
    budget.spend_on_value(value)?;
    let parent = path.rsplit_once('/').and_then(|(parent, _)| document.pointer(parent)).unwrap_or(&Value::Null);
    // A change in a list moves the items behind it.
    budget.spend_on_items(parent.items().len())?;
    // Kubernetes lets replace add a field, which would hide a misspelt path here.
    if operator == Operator::Replace && parent.is_object() && document.pointer(path).is_none() {
        return Err(NO_SUCH_PATH.into());
    }
    let operation = json!([{"op": operator, "path": path, "value": value}]);
    // Kubernetes' own words for a bad path say nothing, but a limit names itself.
    warren_patch::json_patch(document, &operation)
        .map_err(|status| if status.message.contains("limit") { status.message.clone() } else { NO_SUCH_PATH.into() })
}

pub(super) fn text_at<'a>(manifest: &'a mut Value, path: &str) -> Result<&'a mut String, String> {
    match manifest.pointer_mut(path) {
        Some(Value::String(text)) => Ok(text),
        Some(_) => Err("the value is not a string".into()),
        None => Err(NO_SUCH_PATH.into()),
    }
}

pub(super) fn override_field(
    manifest: &mut Value,
    overrider: &FieldOverrider,
    budget: &mut Budget,
) -> Result<(), String> {
    let text = text_at(manifest, &overrider.field_path)?;
    *text = if overrider.yaml.is_empty() {
        patched_json(text, &overrider.json, budget)?
    } else {
        patched_yaml(text, &overrider.yaml, budget)?
    };
    Ok(())
}

fn patched_json(text: &str, patches: &[DocumentPatch], budget: &mut Budget) -> Result<String, String> {
    budget.spend(text.len() + tree::bytes_of_json(text.as_bytes()) as usize)?;
    let mut document = serde_json::from_str(text).map_err(|error| format!("the string is not JSON: {error}"))?;
    patch_all(&mut document, patches, budget)?;
    budget.spend(json_bytes(&document))?;
    Ok(document.to_string())
}

fn patched_yaml(text: &str, patches: &[DocumentPatch], budget: &mut Budget) -> Result<String, String> {
    budget.spend(text.len() * YAML_COST)?;
    // Aliases let a short text stand for a large document.
    let parsed = yaml::parse_with_duplicates(text.as_bytes(), budget.left());
    let parsed = parsed.ok_or("the string's YAML document is too large")?;
    let mut document = parsed.map_err(|error| format!("the string is not YAML: {error}"))?;
    budget.spend_on_value(&document)?;
    patch_all(&mut document, patches, budget)?;
    budget.spend(yaml_bytes(&document, 0) * YAML_COST)?;
    yaml::to_string(&document).map_err(|error| format!("the document cannot be written as YAML: {error}"))
}

fn patch_all(document: &mut Value, patches: &[DocumentPatch], budget: &mut Budget) -> Result<(), String> {
    for one in patches {
        patch(document, one.operator, &one.sub_path, one.value.as_ref(), budget)
            .map_err(|cause| format!("at {:?} in the document: {cause}", one.sub_path))?;
    }
    Ok(())
}

/// Returns about how long a value is as YAML, where indenting can make it a hundred times as long as its JSON.
fn yaml_bytes(value: &Value, indent: usize) -> usize {
    indent
        + match value {
            Value::Array(items) => items.iter().map(|item| yaml_bytes(item, indent + 2)).sum(),
            Value::Object(fields) => fields.iter().map(|(key, field)| key.len() + yaml_bytes(field, indent + 2)).sum(),
            scalar => json_bytes(scalar) + indent * scalar.text().matches('\n').count(),
        }
}
