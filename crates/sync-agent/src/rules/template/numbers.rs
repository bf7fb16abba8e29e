//! Functions of numbers.

use anyhow::{Context, Result};
use serde_json::Value;

use super::arguments::{Function, bounded, float, int};

pub(super) const FUNCTIONS: &[Function] = &[
    ("int int64 atoi", 1, |a| Ok(int(&a[0]).into())),
    ("float64", 1, |a| Ok(float(&a[0]).into())),
    ("add1", 1, |a| whole(&[a[0].clone(), 1.into()], i64::checked_add)),
    ("add", 1, |a| whole(a, i64::checked_add)),
    ("sub", 2, |a| whole(a, i64::checked_sub)),
    ("mul", 1, |a| whole(a, i64::checked_mul)),
    ("div", 2, |a| whole(a, i64::checked_div)),
    ("mod", 2, |a| whole(a, i64::checked_rem)),
    ("max biggest", 1, |a| whole(a, |x, y| Some(x.max(y)))),
    ("min", 1, |a| whole(a, |x, y| Some(x.min(y)))),
    ("add1f", 1, |a| Ok((float(&a[0]) + 1.0).into())),
    ("addf", 1, |a| real(a, |x, y| x + y)),
    ("subf", 1, |a| real(a, |x, y| x - y)),
    ("mulf", 1, |a| real(a, |x, y| x * y)),
    ("divf", 1, |a| real(a, |x, y| x / y)),
    ("maxf", 1, |a| real(a, f64::max)),
    ("minf", 1, |a| real(a, f64::min)),
    ("floor", 1, |a| Ok(float(&a[0]).floor().into())),
    ("ceil", 1, |a| Ok(float(&a[0]).ceil().into())),
    ("round", 2, |a| {
        let scale = 10f64.powf(float(&a[1]));
        Ok(((float(&a[0]) * scale).round() / scale).into())
    }),
    ("until", 1, |a| steps(0, int(&a[0]), int(&a[0]).signum())),
    ("untilStep", 3, |a| steps(int(&a[0]), int(&a[1]), int(&a[2]))),
];

fn whole(arguments: &[Value], step: fn(i64, i64) -> Option<i64>) -> Result<Value> {
    let result = arguments[1..].iter().map(int).try_fold(int(&arguments[0]), step);
    Ok(result.context("an overflow, or a division by zero")?.into())
}

fn real(arguments: &[Value], step: fn(f64, f64) -> f64) -> Result<Value> {
    let result = arguments[1..].iter().map(float).fold(float(&arguments[0]), step);
    Ok(serde_json::Number::from_f64(result).context("an overflow, or a division by zero")?.into())
}

fn steps(start: i64, stop: i64, step: i64) -> Result<Value> {
    if step == 0 || (stop > start) != (step > 0) {
        return Ok(Value::Array(Vec::new()));
    }
    let count = usize::try_from(start.abs_diff(stop).div_ceil(step.unsigned_abs()))?;
    bounded(count, size_of::<i64>())?;
    Ok(std::iter::successors(Some(start), |last| last.checked_add(step)).take(count).collect())
}
