//! An embedded resource must say what it is.

use serde_json::Value;
use warren_meta::{FieldError, names};

use super::{MetadataCheck, Run};
use crate::Schema;
use crate::fuel::{OutOfFuel, UNIT};
use crate::path::Path;

impl Run {
    pub(crate) fn embedded(
        &mut self,
        schema: &Schema,
        value: &Value,
        path: &Path,
        metadata: Option<MetadataCheck>,
    ) -> Result<(), OutOfFuel> {
        if !schema.holds.embedded {
            return Ok(());
        }
        self.fuel.burn(UNIT)?;
        match (value, &schema.items) {
            (Value::Object(fields), _) => {
                if schema.embedded {
                    self.resource(value, path, metadata)?;
                }
                for (name, value) in fields {
                    if let Some((schema, path)) = schema.field_at(name, path) {
                        self.embedded(schema, value, &path, metadata)?;
                    }
                }
            }
            (Value::Array(items), Some(schema)) => {
                for (at, item) in items.iter().enumerate() {
                    self.embedded(schema, item, &path.index(at), metadata)?;
                }
            }
            _ => {}
        }
        Ok(())
    }

    fn resource(&mut self, resource: &Value, path: &Path, metadata: Option<MetadataCheck>) -> Result<(), OutOfFuel> {
        for name in ["apiVersion", "kind"] {
            match resource.get(name) {
                None => self.fail(|| FieldError::required(path.field(name), ""))?,
                Some(value) => {
                    if let Some(problem) = type_problem(name, value) {
                        self.fail(|| FieldError::invalid(path.field(name), value.clone(), problem))?;
                    }
                }
            }
        }
        if let (Some(check), Some(metadata)) = (metadata, resource.get("metadata")) {
            let path = path.field("metadata").to_string();
            self.fuel.burn(path.len() + crate::defaults::json_size(metadata))?;
            check(&path, metadata).into_iter().try_for_each(|error| self.fail(|| error))?;
        }
        Ok(())
    }
}

/// What is wrong with an `apiVersion` or a `kind`.
pub(crate) fn type_problem(field: &str, value: &Value) -> Option<String> {
    match value.as_str() {
        None => Some("must be a string".into()),
        Some("") => Some("must not be empty".into()),
        Some(kind) if field == "kind" => names::kind(kind).pop(),
        Some(version) => {
            (version.matches('/').count() > 1).then(|| format!("unexpected GroupVersion string: {version}"))
        }
    }
}
