//! Validates an object, in the passes and order that decide which errors a Kubernetes client sees.

mod embedded;
mod lists;
mod numbers;
mod rules;
mod values;

use serde_json::Value;
use warren_meta::FieldError;

pub(crate) use self::embedded::type_problem;
use crate::cel::rule::Subject;
use crate::fuel::{Fuel, OutOfFuel};
use crate::path::Path;
use crate::{Schema, limits};

/// Checks an embedded resource's `metadata`, given the path of that field.
pub type MetadataCheck = fn(path: &str, metadata: &Value) -> Vec<FieldError>;

#[derive(Default, Clone, Copy)]
pub struct Options<'a> {
    /// For a subresource: the top-level field whose values are checked, such as `status`. List uniqueness and CEL
    /// rules still cover the whole object.
    pub only: Option<&'a str>,
    /// What the caller has already found wrong. Some kinds of error keep CEL rules from running.
    pub earlier: &'a [FieldError],
    pub embedded_metadata: Option<MetadataCheck>,
}

#[derive(Debug, Default, PartialEq)]
pub struct Report {
    pub errors: Vec<FieldError>,
    /// Rules that fail on values which the update did not change.
    pub warnings: Vec<String>,
}

/// The work outgrew its allowance. Nothing is known about the object.
#[derive(Debug, PartialEq)]
pub struct NeedsMore;

impl Schema {
    /// With `old`, an invalid value that the update leaves unchanged is let through, and transition rules run.
    pub fn validate(&self, new: &Value, old: Option<&Value>) -> Vec<FieldError> {
        self.validate_with(new, old, Options::default()).errors
    }

    /// May take seconds on hostile input. On an I/O thread, use [`Schema::try_validate`].
    pub fn validate_with(&self, new: &Value, old: Option<&Value>, options: Options) -> Report {
        let mut run = Run::new();
        if run.object(self, new, old, options).is_err() {
            run.report.errors.push(too_costly(&Path::EMPTY));
        }
        run.report
    }

    /// Gives the answer of [`Schema::validate_with`] if that takes no more than [`limits::INLINE_COST`].
    pub fn try_validate(&self, new: &Value, old: Option<&Value>, options: Options) -> Result<Report, NeedsMore> {
        let mut run = Run {
            fuel: Fuel::new(limits::INLINE_COST),
            rule_budget: limits::INLINE_COST,
            is_trial: true,
            ..Run::new()
        };
        run.object(self, new, old, options).map(|()| run.report).map_err(|OutOfFuel| NeedsMore)
    }
}

pub(crate) fn too_costly(path: &Path) -> FieldError {
    FieldError::forbidden(path, format_args!("exceeds the validation cost limit of {}", limits::VALIDATION_COST))
}

/// Adds an error, within the limits on their number and length.
pub(crate) fn record(errors: &mut Vec<FieldError>, mut error: FieldError) {
    if errors.len() < limits::ERRORS {
        error.detail = warren_meta::wording::clip(error.detail, limits::MESSAGE_BYTES);
        errors.push(error);
    }
}

pub(crate) struct Run {
    fuel: Fuel,
    rule_budget: u64,
    /// The budgets are only an allowance: running out is no verdict on the object.
    is_trial: bool,
    pub report: Report,
}

impl Run {
    pub fn new() -> Self {
        Self {
            fuel: Fuel::new(limits::VALIDATION_COST),
            rule_budget: limits::OBJECT_COST,
            is_trial: false,
            report: Report::default(),
        }
    }

    fn fail(&mut self, error: impl FnOnce() -> FieldError) -> Result<(), OutOfFuel> {
        if self.report.errors.len() < limits::ERRORS {
            let error = error();
            self.fuel.burn(error.path.len() + error.detail.len() + error.value.as_ref().map_or(0, String::len))?;
            record(&mut self.report.errors, error);
        }
        Ok(())
    }

    fn object(&mut self, schema: &Schema, new: &Value, old: Option<&Value>, options: Options) -> Result<(), OutOfFuel> {
        if let Some(field) = options.only {
            if let (Some(schema), Some(new)) = (schema.property(field), new.get(field)) {
                self.values(schema, new, old.and_then(|old| old.get(field)), &Path::Root(field))?;
            }
        } else {
            self.values(schema, new, old, &Path::EMPTY)?;
            self.embedded(schema, new, &Path::EMPTY, options.embedded_metadata)?;
        }
        self.unique_lists(schema, new, old)?;
        self.rules_unless_blocked(Subject { schema, new, old }, options.earlier)
    }
}
