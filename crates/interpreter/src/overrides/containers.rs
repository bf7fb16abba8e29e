//! The overriders that go through a workload's containers.

use std::collections::BTreeSet;

use serde_json::Value;
use warren_meta::Object;

use super::budget::Budget;
use super::image::override_image;
use crate::api::override_policy::{CommandArgsOverrider, ImageOverrider, ListOperator};
use crate::builtin::Kind;

/// Karmada's overriders leave CronJobs and init containers alone, and its users' policies count on that.
pub(super) fn containers_pointer(manifest: &Value) -> Option<String> {
    match Kind::of(manifest) {
        Kind::CronJob => None,
        kind => Some(format!("{}/containers", kind.pod_spec_pointer()?)),
    }
}

fn containers<'a>(manifest: &'a mut Value, pointer: &str, budget: &mut Budget) -> Result<&'a mut [Value], String> {
    let Some(Value::Array(containers)) = manifest.pointer_mut(pointer) else { return Ok(&mut []) };
    budget.spend_on_items(containers.len())?;
    Ok(containers)
}

pub(super) fn override_images(
    manifest: &mut Value,
    pointer: &str,
    overrider: &ImageOverrider,
    budget: &mut Budget,
) -> Result<(), String> {
    for container in containers(manifest, pointer, budget)? {
        if let Some(Value::String(image)) = container.get_mut("image") {
            override_image(image, overrider, budget)?;
        }
    }
    Ok(())
}

/// `field` is `command` or `args`.
pub(super) fn override_list(
    manifest: &mut Value,
    pointer: &str,
    field: &str,
    overrider: &CommandArgsOverrider,
    budget: &mut Budget,
) -> Result<(), String> {
    for container in containers(manifest, pointer, budget)? {
        if container["name"] != overrider.container_name {
            continue;
        }
        for item in container[field].items() {
            budget.spend_on_value(item)?;
        }
        for item in &overrider.value {
            budget.spend_on_text(item)?;
        }
        let Value::Array(mut items) = container.unset(&[field]).unwrap_or(Value::Array(Vec::new())) else {
            return Err(format!("the container's {field} is not a list"));
        };
        match overrider.operator {
            ListOperator::Add => items.extend(overrider.value.iter().map(|item| Value::from(item.as_str()))),
            ListOperator::Remove => {
                let unwanted: BTreeSet<&str> = overrider.value.iter().map(String::as_str).collect();
                items.retain(|item| !unwanted.contains(item.text()));
            }
            ListOperator::Unknown => return Err("the operator is unknown".into()),
        }
        if !items.is_empty() {
            container.set(&[field], items);
        }
    }
    Ok(())
}
