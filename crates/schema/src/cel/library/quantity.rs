//! Resource quantities, such as `1.5Gi` and `250m`.

use std::cmp::Ordering;

use warren_meta::quantity::{Notation, Written};

use super::{Definition, def};
use crate::cel::value::Val::{self, Bool, Int, Quantity as Amount, String as Str};
use crate::cel::value::fault;

const NANO: i128 = 1_000_000_000;

pub(super) const ALL: &[Definition] = &[
    def!("isQuantity", "(string)bool", |cx| [Str(text)] => Bool(Quantity::parse(cx.read(text)?).is_ok())),
    def!("quantity", "(string)quantity", |cx| [Str(text)] => Amount(Quantity::parse(cx.read(text)?).map_err(fault)?.into())),
    def!("sign", "(quantity)int quantity.()int", |_| [Amount(a)] => Int(a.nanos.signum() as i64)),
    def!("isGreaterThan", "quantity.(quantity)bool", |_| [Amount(a), Amount(b)] => Bool(a.order(b).is_gt())),
    def!("isLessThan", "quantity.(quantity)bool", |_| [Amount(a), Amount(b)] => Bool(a.order(b).is_lt())),
    def!("compareTo", "quantity.(quantity)int", |_| [Amount(a), Amount(b)] => Int(a.order(b) as i64)),
    def!("asApproximateFloat", "quantity.()double", |_| [Amount(a)] => Val::Double(a.approximate)),
    def!("isInteger", "quantity.()bool", |_| [Amount(a)] => Bool(a.integer().is_some())),
    def!("asInteger", "quantity.()int", |_| [Amount(a)] => Int(a.integer().ok_or_else(|| fault("cannot convert value to integer"))?)),
    def!("add", "quantity.(quantity)quantity quantity.(int)quantity", |_|
        [Amount(a), Amount(b)] => Amount(a.plus(b, 1).into()),
        [Amount(a), Int(b)] => Amount(a.plus(&Quantity::whole(*b), 1).into()),
    ),
    def!("sub", "quantity.(quantity)quantity quantity.(int)quantity", |_|
        [Amount(a), Amount(b)] => Amount(a.plus(b, -1).into()),
        [Amount(a), Int(b)] => Amount(a.plus(&Quantity::whole(*b), -1).into()),
    ),
];

pub(crate) struct Quantity {
    /// Exact up to about 1e29, where it saturates and `approximate` takes over.
    nanos: i128,
    approximate: f64,
    /// Kubernetes goes by how it was written: `1000m` is no integer.
    written_whole: bool,
}

impl Quantity {
    fn whole(value: i64) -> Self {
        Self { nanos: i128::from(value) * NANO, approximate: value as f64, written_whole: true }
    }

    fn parse(text: &str) -> Result<Self, &'static str> {
        let Written { is_negative, digits, tens: scale, twos, notation } = Written::parse(text)?;
        let sign = if is_negative { -1 } else { 1 };
        let mut nanos = scaled(&digits, 1 << twos, scale + 9);
        if notation == Notation::Binary {
            nanos = nanos.min(i128::from(i64::MAX) * NANO);
        }
        let approximate = match nanos {
            i128::MAX => format!("{digits}e{scale}").parse().unwrap_or(f64::INFINITY),
            _ => nanos as f64 / 1e9,
        };
        Ok(Self {
            nanos: nanos * i128::from(sign),
            approximate: approximate * f64::from(sign),
            written_whole: scale >= 0,
        })
    }

    fn integer(&self) -> Option<i64> {
        i64::try_from(self.nanos / NANO).ok().filter(|_| self.written_whole)
    }

    fn is_exact(&self) -> bool {
        self.nanos.unsigned_abs() < i128::MAX as u128
    }

    fn plus(&self, other: &Self, sign: i8) -> Self {
        let approximate = self.approximate + other.approximate * f64::from(sign);
        let exact = self.nanos.checked_add(other.nanos.saturating_mul(sign.into()));
        let nanos = exact.filter(|_| self.is_exact() && other.is_exact()).unwrap_or((approximate * 1e9) as i128);
        Self { nanos, approximate, written_whole: self.written_whole && other.written_whole }
    }

    pub fn order(&self, other: &Self) -> Ordering {
        if self.is_exact() || other.is_exact() {
            self.nanos.cmp(&other.nanos)
        } else {
            self.approximate.total_cmp(&other.approximate)
        }
    }
}

/// `digits * factor * 10^shift`, rounded up and saturating.
fn scaled(digits: &str, factor: i128, shift: i64) -> i128 {
    let digits = digits.trim_start_matches('0');
    // Digits that would overflow lie far below a nano, or else the result saturates anyway.
    let (kept, dropped) = digits.split_at(digits.len().min(if factor == 1 { 38 } else { 19 }));
    let value = (kept.parse::<i128>().unwrap_or(0) + i128::from(dropped.bytes().any(|digit| digit != b'0'))) * factor;
    let shift = shift + dropped.len() as i64;
    let power = u32::try_from(shift.abs()).ok().and_then(|power| 10_i128.checked_pow(power)).unwrap_or(i128::MAX);
    if shift >= 0 { value.saturating_mul(power) } else { value / power + i128::from(value % power != 0) }
}
