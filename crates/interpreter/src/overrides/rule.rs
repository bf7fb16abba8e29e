//! Applies the overriders of one rule, in their fixed order.

use serde_json::Value;
use warren_meta::Object;

use super::budget::Budget;
use super::containers::{containers_pointer, override_images, override_list};
use super::image::override_image;
use super::patch::{override_field, patch, text_at};
use crate::api::override_policy::{ImageOverrider, LabelAnnotationOverrider, Operator, Overriders};
use crate::size::check_size;

pub(super) struct Failure {
    /// The rest of the field's path after `overriders`, such as `.plaintext[0]`.
    pub overrider: String,
    pub path: String,
    pub cause: String,
}

fn failed(list: &str, index: usize, path: &str) -> impl FnOnce(String) -> Failure {
    move |cause| Failure { overrider: format!(".{list}[{index}]"), path: path.into(), cause }
}

pub(super) fn apply(overriders: &Overriders, manifest: &mut Value, budget: &mut Budget) -> Result<(), Failure> {
    let containers = containers_pointer(manifest);
    for (index, overrider) in overriders.image_overrider.iter().enumerate() {
        if let Some(predicate) = &overrider.predicate {
            let path = &predicate.path;
            override_image_at(manifest, path, overrider, budget).map_err(failed("imageOverrider", index, path))?;
        } else if let Some(path) = &containers {
            override_images(manifest, path, overrider, budget).map_err(failed("imageOverrider", index, path))?;
        }
    }
    for (list, field, overriders) in [
        ("commandOverrider", "command", &overriders.command_overrider),
        ("argsOverrider", "args", &overriders.args_overrider),
    ] {
        let Some(path) = &containers else { break };
        for (index, overrider) in overriders.iter().enumerate() {
            override_list(manifest, path, field, overrider, budget).map_err(failed(list, index, path))?;
        }
    }
    for (list, field, overriders) in [
        ("labelsOverrider", "labels", &overriders.labels_overrider),
        ("annotationsOverrider", "annotations", &overriders.annotations_overrider),
    ] {
        for (index, overrider) in overriders.iter().enumerate() {
            let path = format!("/metadata/{field}");
            override_metadata(manifest, field, overrider, budget).map_err(failed(list, index, &path))?;
        }
    }
    for (index, overrider) in overriders.field_overrider.iter().enumerate() {
        override_field(manifest, overrider, budget).map_err(failed("fieldOverrider", index, &overrider.field_path))?;
    }
    for (index, overrider) in overriders.plaintext.iter().enumerate() {
        patch(manifest, overrider.operator, &overrider.path, overrider.value.as_ref(), budget)
            .and_then(|()| check_identity(manifest))
            .map_err(failed("plaintext", index, &overrider.path))?;
    }
    Ok(())
}

pub(super) fn check_result(manifest: &Value) -> Result<(), Failure> {
    check_identity(manifest).and_then(|()| check_size(manifest)).map_err(|cause| Failure {
        overrider: String::new(),
        path: String::new(),
        cause,
    })
}

/// An override may rename a copy, but what is left must be an object that can be applied.
fn check_identity(manifest: &Value) -> Result<(), String> {
    if [manifest.api_version(), manifest.kind(), manifest.name()].contains(&"") {
        return Err("the manifest would lack its apiVersion, kind or name".into());
    }
    Ok(())
}

fn override_image_at(
    manifest: &mut Value,
    path: &str,
    overrider: &ImageOverrider,
    budget: &mut Budget,
) -> Result<(), String> {
    override_image(text_at(manifest, path)?, overrider, budget)
}

fn override_metadata(
    manifest: &mut Value,
    field: &str,
    overrider: &LabelAnnotationOverrider,
    budget: &mut Budget,
) -> Result<(), String> {
    for (key, value) in &overrider.value {
        budget.spend_on_text(key)?;
        budget.spend_on_text(value)?;
        let path = ["metadata", field, key];
        match overrider.operator {
            Operator::Replace if manifest["metadata"][field].get(key).is_none() => {}
            Operator::Add | Operator::Replace => manifest.set(&path, value.as_str()),
            Operator::Remove => {
                manifest.unset(&path);
            }
            Operator::Unknown => return Err("the operator is unknown".into()),
        }
    }
    Ok(())
}
