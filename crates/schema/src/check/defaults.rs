//! A default must itself be pruned and valid.

use serde_json::{Value, json};
use warren_meta::FieldError;

use crate::cel::rule::Subject;
use crate::fuel::OutOfFuel;
use crate::model::is_meta_field;
use crate::path::Path;
use crate::validate::{Run, record, too_costly, type_problem};
use crate::{MetadataCheck, Schema, limits};

pub(super) fn check(root: &Schema, path: &Path, metadata: Option<MetadataCheck>) -> Vec<FieldError> {
    let mut defaults = Defaults { run: Run::new(), metadata };
    if defaults.node(root, path, true, None).is_err() {
        defaults.run.report.errors.push(too_costly(path));
    }
    defaults.run.report.errors
}

struct Defaults {
    run: Run,
    metadata: Option<MetadataCheck>,
}

impl Defaults {
    /// `in_meta` is the way here from the nearest resource, if it leads through `apiVersion`, `kind` or `metadata`.
    fn node(&mut self, schema: &Schema, path: &Path, is_root: bool, in_meta: Option<&Path>) -> Result<(), OutOfFuel> {
        if !schema.holds.defaults || self.run.report.errors.len() >= limits::ERRORS {
            return Ok(());
        }
        let is_resource = is_root || schema.embedded;
        let in_meta = in_meta.filter(|_| !is_resource);
        if let Some(default) = schema.default_value() {
            self.value(schema, default, &path.field("default"), is_resource, in_meta)?;
        }
        if let Some(items) = schema.items() {
            self.node(items, &path.field("items"), false, in_meta.map(|way| way.index(0)).as_ref())?;
        }
        for (name, child) in schema.properties() {
            let way = in_meta.or((is_resource && is_meta_field(name)).then_some(&Path::EMPTY));
            self.node(child, &path.field("properties").key(name), false, way.map(|way| way.field(name)).as_ref())?;
        }
        Ok(())
    }

    fn value(
        &mut self,
        schema: &Schema,
        default: &Value,
        path: &Path,
        is_resource: bool,
        in_meta: Option<&Path>,
    ) -> Result<(), OutOfFuel> {
        let problem = match in_meta {
            Some(way) => self.meta_problem(default, way).map(|error| format!("must result in valid metadata: {error}")),
            None => schema.has_unknown_fields(default, is_resource).then(|| "must not have unknown fields".into()),
        };
        if let Some(problem) = problem {
            record(&mut self.run.report.errors, FieldError::invalid(path, default.clone(), problem));
            if in_meta.is_some() {
                return Ok(());
            }
        }
        let before = self.run.report.errors.len();
        self.run.embedded(schema, default, path, self.metadata)?;
        if self.run.report.errors.len() == before {
            self.run.values(schema, default, None, path)?;
        }
        // It must pass both where it stays and where it first appears.
        for old in [Some(default), None] {
            if self.run.report.errors.len() == before {
                self.run.rules(Subject { schema, new: default, old }, path, true)?;
            }
        }
        Ok(())
    }

    /// What would be wrong with a resource that had only this default.
    fn meta_problem(&self, default: &Value, mut way: &Path) -> Option<FieldError> {
        let mut value = default.clone();
        loop {
            (value, way) = match *way {
                Path::Field(parent, "metadata") if parent.is_empty() => {
                    return self.metadata?("metadata", &value).into_iter().next();
                }
                Path::Field(parent, name) if parent.is_empty() => {
                    return type_problem(name, &value).map(|problem| FieldError::invalid(name, value, problem));
                }
                Path::Field(parent, name) | Path::Key(parent, name) => (json!({name: value}), parent),
                Path::Index(parent, _) => (json!([value]), parent),
                Path::Root(_) => return None,
            };
        }
    }
}
