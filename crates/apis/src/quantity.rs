//! Amounts such as `100m`, `1.5Gi` and `1e3`, as quotas hold them.

use std::fmt::{self, Display};

use warren_meta::quantity::{BINARY, DECIMAL, Notation, Written};

const OUT_OF_RANGE: &str = "a quantity may not exceed 10^35, nor have more than 35 digits";

/// Rounded away from zero to thousandths, as Kubernetes does with lists of resources.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Quantity {
    thousandths: i128,
    notation: Notation,
}

impl Quantity {
    pub fn parse(text: &str) -> Result<Self, &'static str> {
        let Written { is_negative, digits, tens, twos, notation } = Written::parse(text)?;
        let digits: i128 = digits.parse().map_err(|_| OUT_OF_RANGE)?;
        let scaled = digits.checked_mul(1 << twos).ok_or(OUT_OF_RANGE)?;
        let shift = tens + 3;
        let power = u32::try_from(shift.abs()).ok().and_then(|shift| 10_i128.checked_pow(shift));
        let mut thousandths = match power {
            _ if scaled == 0 => 0,
            _ if shift >= 0 => power.and_then(|power| scaled.checked_mul(power)).ok_or(OUT_OF_RANGE)?,
            Some(power) => (scaled - 1) / power + 1,
            None => 1,
        };
        if notation == Notation::Binary {
            thousandths = thousandths.min(i128::from(i64::MAX) * 1000);
        }
        Ok(Self { thousandths: if is_negative { -thousandths } else { thousandths }, notation })
    }

    /// Returns the canonical form, or the text as it is if rounding would change the amount.
    pub(crate) fn unrounded(text: &str) -> Result<String, &'static str> {
        let (rounded, Written { digits, tens, .. }) = (Self::parse(text)?, Written::parse(text)?);
        let zeros = digits.len() - digits.trim_end_matches('0').len();
        let is_exact = rounded.thousandths == 0 || tens + zeros as i64 >= -3;
        Ok(if is_exact { rounded.to_string() } else { text.into() })
    }

    pub fn thousandths(self) -> i128 {
        self.thousandths
    }

    /// The sum has the notation of the first amount that is not zero.
    pub fn plus(self, other: Self) -> Self {
        let notation = if self.thousandths == 0 { other.notation } else { self.notation };
        Self { thousandths: self.thousandths.saturating_add(other.thousandths), notation }
    }

    pub fn minus(self, other: Self) -> Self {
        self.plus(Self { thousandths: other.thousandths.saturating_neg(), ..other })
    }

    pub fn exceeds(self, other: Self) -> bool {
        self.thousandths > other.thousandths
    }

    /// Rounded up, and held to the range of the type.
    pub fn whole(self) -> i64 {
        let whole = self.thousandths / 1000 + i128::from(self.thousandths % 1000 > 0);
        whole.clamp(i64::MIN.into(), i64::MAX.into()) as i64
    }

    pub fn is_whole(self) -> bool {
        self.thousandths % 1000 == 0
    }

    pub fn is_negative(self) -> bool {
        self.thousandths < 0
    }
}

impl Default for Quantity {
    fn default() -> Self {
        Self::from(0)
    }
}

impl From<i64> for Quantity {
    fn from(whole: i64) -> Self {
        Self { thousandths: i128::from(whole) * 1000, notation: Notation::Decimal }
    }
}

impl Display for Quantity {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let reduce = |mut number: i128, base: i128, most: usize| {
            let mut steps = 0;
            while steps < most && number % base == 0 {
                (number, steps) = (number / base, steps + 1);
            }
            (number, steps)
        };
        match self.notation {
            _ if self.thousandths == 0 => f.write_str("0"),
            Notation::Binary if self.is_whole() && self.thousandths.abs() >= 1_024_000 => {
                let (number, steps) = reduce(self.thousandths / 1000, 1024, BINARY.len() - 1);
                write!(f, "{number}{}", BINARY[steps])
            }
            Notation::Exponent => match reduce(self.thousandths, 1000, usize::MAX) {
                (number, 1) => write!(f, "{number}"),
                (number, steps) => write!(f, "{number}e{}", steps as i64 * 3 - 3),
            },
            _ => {
                let (number, steps) = reduce(self.thousandths, 1000, DECIMAL.len() - 3);
                write!(f, "{number}{}", DECIMAL[steps + 2])
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn writes_the_canonical_form() {
        let cases = [
            ("0", "0", 0),
            ("1000", "1k", 1000),
            ("1.5Gi", "1536Mi", 1_610_612_736),
            ("0.5Ki", "512", 512),
            ("0.0001", "1m", 1),
            ("1e3", "1e3", 1000),
            ("12e4", "120e3", 120_000),
            ("1e-999999", "1e-3", 1),
            ("-1.5", "-1500m", -1),
            ("100Ei", "9223372036854775807", i64::MAX),
        ];
        for (text, canonical, whole) in cases {
            let quantity = Quantity::parse(text).unwrap();
            assert_eq!((quantity.to_string().as_str(), quantity.whole()), (canonical, whole), "{text}");
        }
        for bad in ["", "x", "1.2.3", "1KiB", "1K", "1e", "1e999999", "--1"] {
            assert!(Quantity::parse(bad).is_err(), "{bad}");
        }
    }
}
