//! Fills in a schema's defaults.

use serde_json::Value;
use warren_budget::{MemoryBudget, tree};
use warren_meta::FieldError;

use crate::fuel::{Fuel, OutOfFuel, UNIT};
use crate::path::Path;
use crate::{Schema, limits};

impl Schema {
    /// Gives its default to each absent field, and to each null that is not nullable. Fails if that would add too
    /// much, as a large default on the items of a long list can; the value is then only partly defaulted.
    pub fn apply_defaults(&self, value: &mut Value) -> Result<(), FieldError> {
        let mut fuel = Fuel::new((limits::DEFAULTED_BYTES / UNIT) as u64);
        fuel.room = MemoryBudget::current().parsed_object() as i64;
        self.fill(value, &mut fuel).map_err(|OutOfFuel| {
            let limit = limits::DEFAULTED_BYTES;
            let detail = match fuel.is_spent() {
                true => format!("exceeds the limit of {limit} bytes added by defaults"),
                false => tree::excess("the object with its defaults"),
            };
            FieldError::forbidden(Path::EMPTY, detail)
        })
    }

    fn fill(&self, value: &mut Value, room: &mut Fuel) -> Result<(), OutOfFuel> {
        if !self.holds.defaults {
            return Ok(());
        }
        if let Some(default) = self.default_value().filter(|_| value.is_null() && !self.nullable) {
            room.burn(json_size(default))?;
            *value = default.clone();
            room.hold(tree::bytes_of(default) as usize)?;
        }
        match (value, &self.items) {
            (Value::Object(fields), _) => {
                for (name, child) in self.defaulted.iter().map(|at| &self.properties[*at as usize]) {
                    if let Some(default) = child.default_value().filter(|_| !fields.contains_key(name.as_str())) {
                        room.burn(name.len() + 4 + json_size(default))?;
                        fields.insert(name.to_string(), default.clone());
                        let grown = tree::map_bytes(fields.len()) - tree::map_bytes(fields.len() - 1);
                        room.hold((grown + tree::text_bytes(name.len()) + tree::bytes_of(default)) as usize)?;
                    }
                }
                fields.iter_mut().try_for_each(|(name, value)| self.field(name).map_or(Ok(()), |c| c.fill(value, room)))
            }
            (Value::Array(items), Some(child)) => items.iter_mut().try_for_each(|item| child.fill(item, room)),
            _ => Ok(()),
        }
    }
}

/// About the length of the value as JSON.
pub(crate) fn json_size(value: &Value) -> usize {
    2 + match value {
        Value::String(text) => text.len(),
        Value::Array(items) => items.iter().map(json_size).sum(),
        Value::Object(fields) => fields.iter().map(|(name, value)| name.len() + 4 + json_size(value)).sum(),
        _ => 0,
    }
}
