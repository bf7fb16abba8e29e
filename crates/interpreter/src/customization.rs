//! What a ResourceInterpreterCustomization must obey beyond its schema.

use warren_meta::FieldError;

use crate::api::customization::{MAX_SCRIPT_BYTES, Operation, ResourceInterpreterCustomization};
use crate::lua;

/// Returns what is wrong with a customization, given the workspace's stored ones. No script is run.
pub fn validate_customization(
    customization: &ResourceInterpreterCustomization,
    stored: &[ResourceInterpreterCustomization],
) -> Vec<FieldError> {
    let mut errors = Vec::new();
    for operation in Operation::ALL {
        let Some(source) = customization.spec.customizations.source(operation) else { continue };
        let path = format!("spec.customizations.{}.luaScript", operation.field());
        // The schema counts characters, which can be longer than a byte.
        if source.len() > MAX_SCRIPT_BYTES {
            errors.push(FieldError::too_long(&path, MAX_SCRIPT_BYTES as u64));
        } else if let Err(failure) = lua::check_syntax(source) {
            errors.push(FieldError::invalid(&path, "", format_args!("does not compile: {failure}")));
        }
        if operation == Operation::DependencyInterpretation {
            continue;
        }
        let rival = stored.iter().find(|other| {
            other.metadata.name != customization.metadata.name
                && other.spec.target == customization.spec.target
                && other.spec.customizations.source(operation).is_some()
        });
        if let Some(rival) = rival {
            let detail = format_args!("the customization {} already has this script for the kind", rival.metadata.name);
            errors.push(FieldError::forbidden(&path, detail));
        }
    }
    errors
}
