//! Functions of numbers.

use anyhow::{Context, Result};

use super::functions::{Definition, bounded, of};
use super::value::Value;

pub(super) const FUNCTIONS: &[Definition] = &[
    ("int int64", 1, |a| of(a[0].int())),
    ("atoi", 1, |a| of(a[0].text().parse::<i64>().unwrap_or(0))),
    ("toDecimal", 1, |a| of(i64::from_str_radix(&a[0].text(), 8).unwrap_or(0))),
    ("float64", 1, |a| of(a[0].float())),
    ("add1", 1, |a| whole(&[a[0].clone(), 1.into()], i64::checked_add)),
    ("add", 0, |a| whole(a, i64::checked_add)),
    ("sub", 2, |a| whole(a, i64::checked_sub)),
    ("mul", 1, |a| whole(a, i64::checked_mul)),
    ("div", 2, |a| whole(a, i64::checked_div)),
    ("mod", 2, |a| whole(a, i64::checked_rem)),
    ("max biggest", 1, |a| whole(a, |x, y| Some(x.max(y)))),
    ("min", 1, |a| whole(a, |x, y| Some(x.min(y)))),
    ("add1f", 1, |a| decimal(&[a[0].clone(), 1.into()], Decimal::add, |x, y| x + y)),
    ("addf", 0, |a| decimal(a, Decimal::add, |x, y| x + y)),
    ("subf", 1, |a| decimal(a, |x, y| x.add(Decimal { digits: -y.digits, ..y }), |x, y| x - y)),
    ("mulf", 1, |a| decimal(a, Decimal::multiply, |x, y| x * y)),
    ("divf", 1, |a| decimal(a, Decimal::divide, |x, y| x / y)),
    ("maxf", 1, |a| of(a.iter().map(Value::float).fold(f64::NEG_INFINITY, f64::max))),
    ("minf", 1, |a| of(a.iter().map(Value::float).fold(f64::INFINITY, f64::min))),
    ("floor", 1, |a| of(a[0].float().floor())),
    ("ceil", 1, |a| of(a[0].float().ceil())),
    // Sprig rounds up from the given fraction on, and so rounds every negative number down.
    ("round", 2, |a| {
        let scale = 10f64.powf(a[1].float());
        let scaled = a[0].float() * scale;
        of(if scaled.fract() >= a.get(2).map_or(0.5, Value::float) { scaled.ceil() } else { scaled.floor() } / scale)
    }),
    ("until", 1, |a| Ok(Value::list(steps(0, a[0].int(), a[0].int().signum())?))),
    ("untilStep", 3, |a| Ok(Value::list(steps(a[0].int(), a[1].int(), a[2].int())?))),
    ("seq", 0, sequence),
];

const FAILED: &str = "an overflow, or a division by zero";

fn whole(arguments: &[Value], step: fn(i64, i64) -> Option<i64>) -> Result<Value> {
    let mut numbers = arguments.iter().map(Value::int);
    let first = numbers.next().unwrap_or(0);
    of(numbers.try_fold(first, step).context(FAILED)?)
}

/// Sprig reckons in decimals, so that `addf 0.1 0.2` is 0.3. What has more than 38 digits is left to floats.
fn decimal(
    arguments: &[Value],
    exact: fn(Decimal, Decimal) -> Option<Decimal>,
    rough: fn(f64, f64) -> f64,
) -> Result<Value> {
    let first = arguments.first().map_or(0.0, Value::float);
    let rest = || arguments.iter().skip(1).map(Value::float);
    let result =
        Decimal::new(first).and_then(|first| rest().try_fold(first, |sum, next| exact(sum, Decimal::new(next)?)));
    let result = result.and_then(Decimal::float).unwrap_or_else(|| rest().fold(first, rough));
    of(Some(result).filter(|result| result.is_finite()).context(FAILED)?)
}

#[derive(Clone, Copy)]
struct Decimal {
    digits: i128,
    /// How many of them are after the point.
    places: u32,
}

impl Decimal {
    fn new(number: f64) -> Option<Self> {
        let text = number.to_string();
        let places = text.split_once('.').map_or(0, |(_, fraction)| fraction.len() as u32);
        Some(Self { digits: text.replace('.', "").parse().ok()?, places })
    }

    fn float(self) -> Option<f64> {
        format!("{}e-{}", self.digits, self.places).parse().ok()
    }

    fn digits_with(self, places: u32) -> Option<i128> {
        self.digits.checked_mul(10_i128.checked_pow(places - self.places)?)
    }

    fn add(self, other: Self) -> Option<Self> {
        let places = self.places.max(other.places);
        Some(Self { digits: self.digits_with(places)?.checked_add(other.digits_with(places)?)?, places })
    }

    fn multiply(self, other: Self) -> Option<Self> {
        Some(Self { digits: self.digits.checked_mul(other.digits)?, places: self.places + other.places })
    }

    /// Rounds to 16 places, and a half away from zero.
    fn divide(self, other: Self) -> Option<Self> {
        const PLACES: u32 = 16;
        let common = self.places.max(other.places + PLACES);
        let doubled = self.digits_with(common)?.checked_mul(2)?.checked_div(other.digits_with(common - PLACES)?)?;
        Some(Self { digits: doubled / 2 + doubled % 2, places: PLACES })
    }
}

fn steps(start: i64, stop: i64, step: i64) -> Result<Vec<i64>> {
    if step == 0 || (stop > start) != (step > 0) {
        return Ok(Vec::new());
    }
    let count = usize::try_from(start.abs_diff(stop).div_ceil(step.unsigned_abs()))?;
    bounded(count, size_of::<i64>())?;
    Ok(std::iter::successors(Some(start), |last| last.checked_add(step)).take(count).collect())
}

/// As the shell's `seq`: the end is included, and the step is the second of three arguments.
fn sequence(arguments: &[Value]) -> Result<Value> {
    let (start, step, end) = match arguments {
        [end] => (1, None, end.int()),
        [start, end] => (start.int(), None, end.int()),
        [start, step, end] => (start.int(), Some(step.int()), end.int()),
        _ => return of(""),
    };
    let direction = if end < start { -1 } else { 1 };
    let numbers = steps(start, end.saturating_add(direction), step.unwrap_or(direction))?;
    of(numbers.iter().map(i64::to_string).collect::<Vec<_>>().join(" "))
}
