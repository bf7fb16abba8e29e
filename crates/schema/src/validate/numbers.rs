//! Ranges and multiples. Integers are compared exactly, also beyond 2^53.

use serde_json::Number;
use warren_meta::FieldError;

use super::values::Values;
use crate::fuel::OutOfFuel;
use crate::path::Path;
use crate::text::float;
use crate::{Schema, Type};

/// Whether a float stands for an integer, give or take rounding.
pub(super) fn is_whole(number: f64) -> bool {
    const LARGEST_EXACT: f64 = ((1_u64 << 53) - 1) as f64;
    number.abs() <= LARGEST_EXACT && (number - number.round()).abs() <= 1e-9 * number.abs().min(1e3)
}

/// The format, if it is one that limits this type's range.
pub(super) fn range_format(schema: &Schema) -> Option<&str> {
    schema.format().filter(|format| {
        matches!((schema.ty, *format), (Type::Integer, "int32" | "int64") | (Type::Number, "float" | "double"))
    })
}

fn fits(schema: &Schema, number: f64) -> bool {
    match (schema.ty, range_format(schema)) {
        (Type::Integer, Some("int32")) => {
            number.fract() == 0.0 && (-2_147_483_648.0..2_147_483_648.0).contains(&number)
        }
        (Type::Integer, _) => number.fract() == 0.0 && number.abs() <= i64::MAX as f64,
        (_, Some("float")) => (number as f32).is_finite(),
        _ => true,
    }
}

impl Values<'_> {
    pub(super) fn number(&mut self, schema: &Schema, number: &Number, path: &Path) -> Result<(), OutOfFuel> {
        let value = number.as_f64().unwrap_or_default();
        self.range(schema, value, "Checked", path)?;
        let Some(checks) = &schema.checks else { return Ok(()) };
        // Both sides as integers, if both are.
        let exact = |bound: f64| {
            let whole = bound.fract() == 0.0 && bound.abs() <= i64::MAX as f64;
            number.as_i64().filter(|_| whole).map(|value| (value, bound as i64))
        };
        let shown = |bound: f64| exact(bound).map_or_else(|| float(bound, 21), |(_, bound)| bound.to_string());
        if let Some(factor) = checks.multiple_of {
            self.range(schema, factor, "MultipleOf", path)?;
            if factor <= 0.0 {
                self.fail(path, |field| {
                    let detail = format!("factor MultipleOf declared for {path:#} must be positive: {}", shown(factor));
                    FieldError { value: Some(shown(factor)), ..FieldError::invalid(field, "", detail) }
                })?;
            } else if !exact(factor).map_or_else(|| is_whole(value / factor), |(value, factor)| value % factor == 0) {
                self.invalid(path, || (number.clone().into(), format!("should be a multiple of {}", shown(factor))))?;
            }
        }
        let sides = [
            (checks.minimum, "Minimum boundary", "greater", std::cmp::Ordering::Greater),
            (checks.maximum, "Maximum boundary", "less", std::cmp::Ordering::Less),
        ];
        for (limit, name, word, inside) in sides {
            let Some(limit) = limit else { continue };
            self.range(schema, limit.value, name, path)?;
            let order = exact(limit.value).map_or(value.partial_cmp(&limit.value), |(a, b)| Some(a.cmp(&b)));
            if !order.is_some_and(|order| order == inside || (order.is_eq() && !limit.exclusive)) {
                let or_equal = if limit.exclusive { "" } else { " or equal to" };
                let words = || format!("should be {word} than{or_equal} {}", shown(limit.value));
                self.invalid(path, || (number.clone().into(), words()))?;
            }
        }
        Ok(())
    }

    fn range(&mut self, schema: &Schema, number: f64, what: &str, path: &Path) -> Result<(), OutOfFuel> {
        if fits(schema, number) {
            return Ok(());
        }
        self.fail_whole(|| {
            let format = range_format(schema).map_or("(default format)".into(), |name| format!("with format {name}"));
            format!("{what} value must be of type {} {format} in {path:#}", schema.ty.name())
        })
    }
}
