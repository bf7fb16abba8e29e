//! The OpenAPI validations, and their ratcheting.

use serde_json::{Map, Value};
use warren_meta::go::quote;
use warren_meta::{FieldError, FieldErrorKind, Object};

use super::Run;
use crate::correlate::{OldItems, unchanged};
use crate::defaults::json_size;
use crate::fuel::{OutOfFuel, UNIT};
use crate::model::{Bounds, Checks};
use crate::path::Path;
use crate::{Schema, Type, limits};

type Done = Result<(), OutOfFuel>;

impl Run {
    /// `base` leads each error's field, but not the name in its message.
    pub(crate) fn values(&mut self, schema: &Schema, new: &Value, old: Option<&Value>, base: &Path) -> Done {
        let mut values = Values { run: self, base, quiet: false, failures: 0, matches: 0 };
        // Most objects are valid, and then neither messages nor the old object are needed.
        if values.trial(schema, new)?.valid { Ok(()) } else { values.node(schema, new, old, &Path::EMPTY) }
    }
}

pub(super) struct Values<'a> {
    run: &'a mut Run,
    base: &'a Path<'a>,
    /// Count failures without describing them.
    quiet: bool,
    failures: usize,
    /// How much has been checked. Of several failing alternatives, the one that got furthest is reported.
    matches: usize,
}

struct Trial {
    valid: bool,
    matches: usize,
}

impl Values<'_> {
    pub fn fail(&mut self, path: &Path, error: impl FnOnce(String) -> FieldError) -> Done {
        self.failures += 1;
        if self.quiet || self.run.report.errors.len() >= limits::ERRORS {
            return Ok(());
        }
        let error = error(match (self.base.is_empty(), path.is_empty()) {
            (_, true) => self.base.to_string(),
            (true, false) => path.to_string(),
            (false, false) => format!("{}.{path}", self.base),
        });
        self.run.fuel.burn(10 * UNIT + error.detail.len())?;
        if self.run.report.errors.contains(&error) { Ok(()) } else { self.run.fail(|| error) }
    }

    pub fn invalid(&mut self, path: &Path, describe: impl FnOnce() -> (Value, String)) -> Done {
        self.fail(path, |field| {
            let (value, words) = describe();
            FieldError::invalid(field, value, format_args!("{path:#} in body {words}"))
        })
    }

    /// An error that names its place only in its message.
    pub fn fail_whole(&mut self, detail: impl FnOnce() -> String) -> Done {
        self.fail(&Path::EMPTY, |field| FieldError::invalid(field, "", detail()))
    }

    fn wrong_type(&mut self, path: &Path, wanted: &str, found: &str) -> Done {
        self.fail(path, |field| {
            let detail = format!("{path:#} in body must be of type {wanted}: {}", quote(found));
            FieldError::new(FieldErrorKind::TypeInvalid, field, Some(found.into()), detail)
        })
    }

    fn trial(&mut self, schema: &Schema, value: &Value) -> Result<Trial, OutOfFuel> {
        let mut trial = Values { run: self.run, base: self.base, quiet: true, failures: 0, matches: 0 };
        trial.node(schema, value, None, &Path::EMPTY)?;
        Ok(Trial { valid: trial.failures == 0, matches: trial.matches })
    }

    fn node(&mut self, schema: &Schema, value: &Value, old: Option<&Value>, path: &Path) -> Done {
        self.run.fuel.burn(UNIT)?;
        let (failures, errors) = (self.failures, self.run.report.errors.len());
        self.matches += 5;
        self.kind(schema, value, path)?;
        let checks = schema.checks.as_deref();
        if let Some(checks) = checks.filter(|_| !value.is_null()) {
            self.alternatives(checks, value, path)?;
        }
        match (value, checks) {
            (Value::String(text), Some(checks)) => self.string(schema, checks, text, path)?,
            (Value::Number(number), _) => self.number(schema, number, path)?,
            (Value::Array(items), _) => self.array(schema, items, old, path)?,
            _ => {}
        }
        if let Some(checks) = checks.filter(|checks| !checks.allowed.is_empty()) {
            self.one_of_values(&checks.allowed, value, path)?;
        }
        if let Value::Object(fields) = value {
            self.object(schema, fields, old, path)?;
        }
        if let Some(old) = old.filter(|_| self.failures > failures)
            && unchanged(schema, value, old, &mut self.run.fuel)?
        {
            self.failures = failures;
            self.run.report.errors.truncate(errors);
        }
        Ok(())
    }

    fn kind(&mut self, schema: &Schema, value: &Value, path: &Path) -> Done {
        let (found, width) = match value {
            Value::Null => (Type::Any, ""),
            Value::Bool(_) => (Type::Boolean, ""),
            Value::Number(number) if number.is_i64() => (Type::Integer, "int64"),
            Value::Number(_) => (Type::Number, "float64"),
            Value::String(_) => (Type::String, ""),
            Value::Array(_) => (Type::Array, ""),
            Value::Object(_) => (Type::Object, ""),
        };
        let is_integer = || found == Type::Integer || value.as_f64().is_some_and(|n| n.fract() == 0.0 && is_whole(n));
        let has_format = || schema.checks.as_ref().is_some_and(|checks| checks.format.is_some());
        let fits = match schema.ty {
            _ if value.is_null() && schema.nullable => true,
            _ if schema.int_or_string => found == Type::String || is_integer(),
            // A format alone, as in a branch of `anyOf`, asks for a string.
            Type::Any => matches!(found, Type::Any | Type::String | Type::Array) || !has_format(),
            Type::Integer => is_integer(),
            Type::Number => value.is_number(),
            wanted => wanted == found,
        };
        if fits {
            self.matches += 1;
            return Ok(());
        }
        let wanted = if schema.int_or_string { "integer,string" } else { schema.ty.name() };
        match (found, schema.format().filter(|_| has_format())) {
            (Type::Any, _) => self.wrong_type(path, wanted, "null"),
            (Type::String | Type::Array, _) | (_, None) => self.wrong_type(path, wanted, found.name()),
            (_, Some(format)) => self.wrong_type(path, format, width),
        }
    }

    fn alternatives(&mut self, checks: &Checks, value: &Value, path: &Path) -> Done {
        let name = || quote(&format!("{path:#}"));
        if !checks.any_of.is_empty()
            && let (0, closest) = self.count_valid(&checks.any_of, value, 1)?
        {
            self.fail_whole(|| format!("{} must validate at least one schema (anyOf)", name()))?;
            self.explain(closest, value, path)?;
        }
        if !checks.one_of.is_empty()
            && let (valid @ (0 | 2..), closest) = self.count_valid(&checks.one_of, value, usize::MAX)?
        {
            self.fail_whole(|| {
                let found = if valid == 0 { "none valid".into() } else { format!("{valid} valid alternatives") };
                format!("{} must validate one and only one schema (oneOf). Found {found}", name())
            })?;
            self.explain(closest.filter(|_| valid == 0), value, path)?;
        }
        let mut valid = 0;
        for branch in &checks.all_of {
            let before = self.failures;
            self.node(branch, value, None, path)?;
            valid += usize::from(self.failures == before);
        }
        if valid < checks.all_of.len() {
            let none = if valid == 0 { ". None validated" } else { "" };
            self.fail_whole(|| format!("{} must validate all the schemas (allOf){none}", name()))?;
        }
        if let Some(not) = &checks.not
            && self.trial(not, value)?.valid
        {
            self.fail_whole(|| format!("{} must not validate the schema (not)", name()))?;
        }
        Ok(())
    }

    /// Counts up to `enough` valid branches, and finds the failing one that got furthest.
    fn count_valid<'s>(
        &mut self,
        branches: &'s [Schema],
        value: &Value,
        enough: usize,
    ) -> Result<(usize, Option<&'s Schema>), OutOfFuel> {
        let (mut valid, mut closest, mut furthest) = (0, None, 0);
        for branch in branches {
            let trial = self.trial(branch, value)?;
            valid += usize::from(trial.valid);
            if valid == enough {
                break;
            }
            if trial.matches > furthest {
                (closest, furthest) = (Some(branch), trial.matches);
            }
        }
        Ok((valid, closest))
    }

    fn explain(&mut self, branch: Option<&Schema>, value: &Value, path: &Path) -> Done {
        branch.filter(|_| !self.quiet).map_or(Ok(()), |branch| self.node(branch, value, None, path))
    }

    fn string(&mut self, schema: &Schema, checks: &Checks, text: &str, path: &Path) -> Done {
        self.run.fuel.skim(text.len())?;
        let length = || text.chars().count() as i64;
        if let Some(max) = checks.length.max.filter(|max| text.len() as i64 > *max && length() > *max) {
            self.fail(path, |field| FieldError::too_long(field, max.max(0) as u64))?;
        } else if let Some(min) = checks.length.min.filter(|min| length() < *min) {
            self.invalid(path, || (text.into(), format!("should be at least {min} chars long")))?;
        } else if let Some(pattern) = &checks.pattern {
            self.run.fuel.burn(pattern.ticks(text))?;
            if !pattern.is_match(text) {
                self.invalid(path, || (text.into(), format!("should match '{}'", pattern.source)))?;
            }
        }
        if let Some(is_valid) = checks.format {
            self.run.fuel.burn(text.len())?;
            if !is_valid(text) {
                self.wrong_type(path, &schema.format, text)?;
            }
        }
        Ok(())
    }

    fn one_of_values(&mut self, allowed: &[Value], value: &Value, path: &Path) -> Done {
        self.run.fuel.burn(allowed.len().saturating_mul(1 + json_size(value) / 8))?;
        let same = |allowed: &Value| match (allowed, value) {
            (Value::Number(a), Value::Number(b)) if a.is_f64() != b.is_f64() => a.as_f64() == b.as_f64(),
            _ => allowed == value,
        };
        if !value.is_null() && allowed.iter().any(same) {
            return Ok(());
        }
        self.fail(path, |field| {
            let shown = |allowed: &Value| allowed.as_str().map_or_else(|| allowed.to_string(), String::from);
            FieldError::not_supported(field, value.clone(), &allowed.iter().map(shown).collect::<Vec<_>>())
        })
    }

    fn count(&mut self, bounds: Bounds, count: usize, noun: &str, path: &Path) -> Done {
        if let Some(min) = bounds.min.filter(|min| (count as i64) < *min) {
            self.invalid(path, || (count.into(), format!("should have at least {min} {noun}")))?;
        }
        if let Some(max) = bounds.max.filter(|max| count as i64 > *max) {
            self.fail(path, |field| FieldError::too_many(field, count, max.max(0) as u64))?;
        }
        Ok(())
    }

    fn array(&mut self, schema: &Schema, items: &[Value], old: Option<&Value>, path: &Path) -> Done {
        if let Some(child) = &schema.items {
            let old_items = OldItems::new(schema, old.map_or(&[], Object::items), &mut self.run.fuel)?;
            for (at, item) in items.iter().enumerate() {
                let old = old_items.get(item, &mut self.run.fuel)?;
                self.node(child, item, old, &path.index(at))?;
            }
        }
        schema.checks.as_ref().map_or(Ok(()), |checks| self.count(checks.items, items.len(), "items", path))
    }

    fn object(&mut self, schema: &Schema, fields: &Map<String, Value>, old: Option<&Value>, path: &Path) -> Done {
        self.run.fuel.burn(2 * fields.len() + UNIT / 2 * schema.required.len())?;
        if let Some(checks) = &schema.checks {
            self.count(checks.properties, fields.len(), "properties", path)?;
            for name in fields.keys().take_while(|_| checks.closed).filter(|name| schema.property(name).is_none()) {
                let detail = format_args!("{path:#}.{name} in body is a forbidden property");
                self.fail(path, |field| FieldError::invalid(field, name.as_str(), detail))?;
            }
        }
        for (name, value) in fields {
            if let Some(child) = schema.field(name) {
                // Reading converts these two, so they always look unchanged.
                let is_type = path.is_empty() && matches!(name.as_str(), "apiVersion" | "kind");
                let old = old.filter(|_| !is_type).and_then(|old| old.get(name));
                self.node(child, value, old, &path.field(name))?;
            }
        }
        for name in schema.required.iter().filter(|name| !fields.contains_key(name.as_str())) {
            self.fail(&path.field(name), |field| FieldError::required(field, ""))?;
        }
        Ok(())
    }
}

/// Whether a float stands for an integer, give or take rounding.
pub(super) fn is_whole(number: f64) -> bool {
    const LARGEST_EXACT: f64 = ((1_u64 << 53) - 1) as f64;
    number.abs() <= LARGEST_EXACT && (number - number.round()).abs() <= 1e-9 * number.abs().min(1e3)
}
