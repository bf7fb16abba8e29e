//! Removes what a schema does not know.

use serde_json::Value;

use crate::model::is_meta_field;
use crate::path::Path;
use crate::{Schema, limits};

impl Schema {
    /// Removes a resource's unknown fields and returns their paths, sorted. Also removes each null that is neither
    /// nullable nor about to be defaulted, and writes `2.0` as `2`. `apiVersion`, `kind` and `metadata` are left to
    /// the caller, at the root and in embedded resources.
    pub fn prune(&self, object: &mut Value) -> Vec<String> {
        Pruner { unknown: Vec::new(), drops_nulls: true }.run(self, object, true)
    }

    /// Like [`Schema::prune`], but nulls stay.
    pub fn prune_unknown(&self, object: &mut Value) -> Vec<String> {
        Pruner { unknown: Vec::new(), drops_nulls: false }.run(self, object, true)
    }

    pub(crate) fn has_unknown_fields(&self, value: &Value, is_resource: bool) -> bool {
        !Pruner { unknown: Vec::new(), drops_nulls: false }.run(self, &mut value.clone(), is_resource).is_empty()
    }

    /// Calls `visit` with the path and value of each embedded resource below the root.
    pub fn visit_embedded(&self, object: &mut Value, visit: &mut dyn FnMut(&str, &mut Value)) {
        self.embedded_below(object, &Path::EMPTY, &mut String::new(), visit);
    }

    /// `text` holds the parent's path. It is only added to, since a long path may be above a million items.
    fn embedded_below(
        &self,
        value: &mut Value,
        path: &Path,
        text: &mut String,
        visit: &mut dyn FnMut(&str, &mut Value),
    ) {
        if !self.holds.embedded {
            return;
        }
        let above = text.len();
        _ = path.write_last_step(text);
        if self.embedded && value.is_object() && !path.is_empty() {
            visit(text, value);
        }
        match (value, &self.items) {
            (Value::Object(fields), _) => {
                for (name, value) in fields {
                    if let Some((schema, path)) = self.field_at(name, path) {
                        schema.embedded_below(value, &path, text, visit);
                    }
                }
            }
            (Value::Array(items), Some(schema)) => {
                for (at, item) in items.iter_mut().enumerate() {
                    schema.embedded_below(item, &path.index(at), text, visit);
                }
            }
            _ => {}
        }
        text.truncate(above);
    }

    /// A field's schema, and its path: `a.b` for a property and `a[b]` for a map's key.
    pub(crate) fn field_at<'p>(&self, name: &'p str, parent: &'p Path) -> Option<(&Schema, Path<'p>)> {
        match self.property(name) {
            Some(schema) => Some((schema, parent.field(name))),
            None => Some((self.additional.as_deref()?, parent.key(name))),
        }
    }
}

struct Pruner {
    unknown: Vec<String>,
    drops_nulls: bool,
}

impl Pruner {
    fn run(mut self, schema: &Schema, value: &mut Value, is_resource: bool) -> Vec<String> {
        self.walk(schema, value, &Path::EMPTY, is_resource, false);
        self.unknown.sort();
        self.unknown
    }

    /// `preserved` comes from a list that preserves unknown fields, and covers its items.
    fn walk(&mut self, schema: &Schema, value: &mut Value, path: &Path, is_resource: bool, preserved: bool) {
        let preserved = preserved || schema.preserve_unknown;
        match value {
            Value::Object(fields) => fields.retain(|name, value| {
                if (is_resource || schema.embedded) && is_meta_field(name) {
                    return true;
                }
                let Some(child) = schema.field(name) else {
                    if !preserved && self.unknown.len() < limits::ERRORS {
                        self.unknown.push(path.field(name).to_string());
                    }
                    return preserved;
                };
                self.walk(child, value, &path.field(name), false, false);
                !(self.drops_nulls && value.is_null() && !child.nullable && child.default.is_none())
            }),
            // Typed clients cannot read `2.0` as an integer.
            Value::Number(number) if number.is_f64() => {
                if let Some(whole) = number.as_f64().filter(|float| float.fract() == 0.0 && float.abs() < 9e15) {
                    *number = (whole as i64).into();
                }
            }
            Value::Array(items) if schema.items.is_some() || !preserved => {
                let item_schema = schema.items.as_deref().unwrap_or(schema);
                for (at, item) in items.iter_mut().enumerate() {
                    self.walk(item_schema, item, &path.index(at), false, preserved);
                }
            }
            _ => {}
        }
    }
}
