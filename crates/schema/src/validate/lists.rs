//! The items of a set, and the keys of a map list, are unique.

use std::collections::HashMap;

use serde_json::Value;
use warren_meta::{FieldError, SmolStr};

use super::Run;
use crate::correlate::{Identity, SHORT_LIST};
use crate::fuel::{OutOfFuel, UNIT};
use crate::path::Path;
use crate::{ListType, Schema};

impl Run {
    /// An object that already had a duplicate anywhere is excused.
    pub(super) fn unique_lists(&mut self, schema: &Schema, new: &Value, old: Option<&Value>) -> Result<(), OutOfFuel> {
        let before = self.report.errors.len();
        self.lists(schema, new, &Path::EMPTY)?;
        if let Some(old) = old.filter(|_| self.report.errors.len() > before) {
            let mut past = Run { fuel: self.fuel, ..Run::new() };
            past.lists(schema, old, &Path::EMPTY)?;
            self.fuel = past.fuel;
            if !past.report.errors.is_empty() {
                self.report.errors.truncate(before);
            }
        }
        Ok(())
    }

    fn lists(&mut self, schema: &Schema, value: &Value, path: &Path) -> Result<(), OutOfFuel> {
        if !schema.holds.unique_lists {
            return Ok(());
        }
        self.fuel.burn(UNIT)?;
        match value {
            Value::Object(fields) => fields.iter().try_for_each(|(name, value)| {
                schema.field_at(name, path).map_or(Ok(()), |(schema, path)| self.lists(schema, value, &path))
            }),
            Value::Array(items) => {
                match schema.list_type() {
                    ListType::Atomic => {}
                    ListType::Set => self.duplicates(items, None, path)?,
                    ListType::Map(keys) => match items.iter().position(|item| !item.is_object() && !item.is_null()) {
                        Some(at) => {
                            let detail = "must be an object for an array of list-type map";
                            self.fail(|| FieldError::invalid(path.index(at), items[at].clone(), detail))?;
                        }
                        None => self.duplicates(items, Some(keys), path)?,
                    },
                }
                let Some(schema) = &schema.items else { return Ok(()) };
                items.iter().enumerate().try_for_each(|(at, item)| self.lists(schema, item, &path.index(at)))
            }
            _ => Ok(()),
        }
    }

    /// Reports the second of each run of equals.
    fn duplicates(&mut self, items: &[Value], keys: Option<&[SmolStr]>, path: &Path) -> Result<(), OutOfFuel> {
        let mut counts = HashMap::new();
        for (at, item) in items.iter().enumerate() {
            let identity = Identity { item, keys };
            self.fuel.burn(identity.ticks())?;
            let earlier = if items.len() <= SHORT_LIST {
                items[..at].iter().filter(|item| Identity { item, keys } == identity).count()
            } else {
                *counts.entry(identity).and_modify(|count| *count += 1).or_insert(0)
            };
            if earlier == 1 {
                let entry = |key: &SmolStr| Some((key.to_string(), item.get(key.as_str())?.clone()));
                let shown = || keys.map_or_else(|| item.clone(), |keys| keys.iter().filter_map(entry).collect());
                self.fail(|| FieldError::duplicate(path.index(at), shown()))?;
            }
        }
        Ok(())
    }
}
