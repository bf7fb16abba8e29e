//! Ranges and multiples. Integers are compared exactly, also beyond 2^53.

use serde_json::Number;
use warren_meta::FieldError;
use warren_meta::go::float;

use super::values::{Values, is_whole};
use crate::fuel::OutOfFuel;
use crate::path::Path;
use crate::{Schema, Type};

/// A number outside its format would break every typed client that lists the object.
fn overflows(schema: &Schema, number: f64) -> bool {
    match (schema.ty, schema.format.as_str()) {
        (Type::Integer, "int32") => !(f64::from(i32::MIN)..=f64::from(i32::MAX)).contains(&number),
        (Type::Number, "float") => (number as f32).is_infinite(),
        _ => false,
    }
}

impl Values<'_> {
    pub(super) fn number(&mut self, schema: &Schema, number: &Number, path: &Path) -> Result<(), OutOfFuel> {
        let value = number.as_f64().unwrap_or_default();
        if overflows(schema, value) {
            let (ty, format) = (schema.ty.name(), &schema.format);
            self.fail_whole(|| format!("Checked value must be of type {ty} with format {format} in {path:#}"))?;
        }
        let Some(checks) = &schema.checks else { return Ok(()) };
        // Both sides as integers, if both are.
        let exact = |bound: f64| {
            let whole = bound.fract() == 0.0 && bound.abs() <= i64::MAX as f64;
            number.as_i64().filter(|_| whole).map(|value| (value, bound as i64))
        };
        let shown = |bound: f64| exact(bound).map_or_else(|| float(bound), |(_, bound)| bound.to_string());
        if let Some(factor) = checks.multiple_of {
            if factor <= 0.0 {
                self.fail(path, |field| {
                    let detail = format!("factor MultipleOf declared for {path:#} must be positive: {}", shown(factor));
                    FieldError { value: Some(shown(factor)), ..FieldError::invalid(field, "", detail) }
                })?;
            } else if !exact(factor).map_or_else(|| is_whole(value / factor), |(value, factor)| value % factor == 0) {
                self.bad_number(number, path, || format!("should be a multiple of {}", shown(factor)))?;
            }
        }
        let sides = [
            (checks.minimum, "greater", std::cmp::Ordering::Greater),
            (checks.maximum, "less", std::cmp::Ordering::Less),
        ];
        for (limit, word, inside) in sides {
            let Some(limit) = limit else { continue };

            let order = exact(limit.value).map_or(value.partial_cmp(&limit.value), |(a, b)| Some(a.cmp(&b)));
            if !order.is_some_and(|order| order == inside || (order.is_eq() && !limit.exclusive)) {
                let or_equal = if limit.exclusive { "" } else { " or equal to" };
                let words = || format!("should be {word} than{or_equal} {}", shown(limit.value));
                self.bad_number(number, path, words)?;
            }
        }
        Ok(())
    }

    fn bad_number(&mut self, number: &Number, path: &Path, words: impl FnOnce() -> String) -> Result<(), OutOfFuel> {
        self.fail(path, |field| FieldError {
            value: Some(number.as_f64().filter(|_| !number.is_i64()).map_or_else(|| number.to_string(), float)),
            ..FieldError::invalid(field, "", format_args!("{path:#} in body {}", words()))
        })
    }
}
