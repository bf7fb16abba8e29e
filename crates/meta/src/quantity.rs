//! The grammar of amounts such as `100m`, `1.5Gi` and `1e3`. Their users differ in precision.

/// From 10^-9, in steps of 10^3.
pub const DECIMAL: [&str; 10] = ["n", "u", "m", "", "k", "M", "G", "T", "P", "E"];
/// From 1, in steps of 2^10.
pub const BINARY: [&str; 7] = ["", "Ki", "Mi", "Gi", "Ti", "Pi", "Ei"];
const MALFORMED: &str = "quantities must match the regular expression '^([+-]?[0-9.]+)([eEinumkKMGTP]*[-+]?[0-9]*)$'";

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Notation {
    Decimal,
    Binary,
    Exponent,
}

/// `digits` times 10^`tens` times 2^`twos`.
pub struct Written {
    pub is_negative: bool,
    pub digits: String,
    pub tens: i64,
    pub twos: u32,
    pub notation: Notation,
}

impl Written {
    pub fn parse(text: &str) -> Result<Self, &'static str> {
        let (whole, rest) = leading_digits(unsigned(text));
        let (fraction, suffix) = rest.strip_prefix('.').map_or(("", rest), leading_digits);
        let power = suffix.trim_start_matches(|next| "eEinumkKMGTP".contains(next));
        if text.is_empty() || !leading_digits(unsigned(power)).1.is_empty() {
            return Err(MALFORMED);
        }
        let position = |units: &[&str]| units.iter().position(|unit| *unit == suffix).map(|at| at as u32);
        let (notation, tens, twos) = match (position(&DECIMAL), position(&BINARY)) {
            (Some(at), _) => (Notation::Decimal, i64::from(at) * 3 - 9, 0),
            (_, Some(at)) => (Notation::Binary, 0, at * 10),
            _ => {
                let exponent = suffix.strip_prefix(['e', 'E']).and_then(|digits| digits.parse::<i32>().ok());
                (Notation::Exponent, exponent.ok_or("unable to parse quantity's suffix")?.into(), 0)
            }
        };
        let (digits, tens) = (format!("0{whole}{fraction}"), tens - fraction.len() as i64);
        Ok(Self { is_negative: text.starts_with('-'), digits, tens, twos, notation })
    }
}

fn unsigned(text: &str) -> &str {
    text.strip_prefix(['+', '-']).unwrap_or(text)
}

fn leading_digits(text: &str) -> (&str, &str) {
    text.split_at(text.bytes().take_while(u8::is_ascii_digit).count())
}
