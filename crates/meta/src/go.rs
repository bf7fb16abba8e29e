//! Numbers and text as Go reads and writes them, which shows in YAML, CEL, printer columns and templates.

use std::fmt::{Display, LowerExp, Write};

use serde_json::Value;

/// A number as Go's `%g` shows it: with an exponent below 1e-4 and from 1e6 on.
pub fn float(number: impl LowerExp + Display) -> String {
    let scientific = format!("{number:e}");
    match scientific.split_once('e').and_then(|(digits, exponent)| Some((digits, exponent.parse::<i32>().ok()?))) {
        Some((digits, exponent)) if !(-4..6).contains(&exponent) => format!("{digits}e{exponent:+03}"),
        None if scientific == "inf" => "+Inf".into(),
        None if scientific == "-inf" => "-Inf".into(),
        _ => number.to_string(),
    }
}

/// An integer as Go's source has it: `-12`, `0x1f`, `0b1`, `0o17`, `017` or `1_000`.
pub fn parse_integer(text: &str) -> Option<i128> {
    let unsigned = text.strip_prefix(['+', '-']).unwrap_or(text);
    let (radix, digits) = match unsigned.as_bytes() {
        [b'0', b'x' | b'X', ..] => (16, &unsigned[2..]),
        [b'0', b'o' | b'O', ..] => (8, &unsigned[2..]),
        [b'0', b'b' | b'B', ..] => (2, &unsigned[2..]),
        [b'0', ..] => (8, unsigned),
        [b'1'..=b'9', ..] => (10, unsigned),
        _ => return None,
    };
    if digits.contains(['+', '-']) || digits.contains("__") || digits.ends_with('_') {
        return None;
    }
    let magnitude = i128::from_str_radix(&digits.replace('_', ""), radix).ok()?;
    Some(if text.starts_with('-') { -magnitude } else { magnitude })
}

/// A number as Go's source has it, such as `1_000.5` or `0x1p-2`, or `Inf` or `NaN`. One that overflows is refused.
pub fn parse_float(text: &str) -> Option<f64> {
    if let Some((mantissa, exponent)) = text.split_once(['p', 'P']) {
        let fraction_digits = mantissa.split_once('.').map_or(0, |(_, fraction)| fraction.len());
        let digits = parse_integer(&mantissa.replacen('.', "", 1)).filter(|_| mantissa.contains(['x', 'X']))?;
        let exponent = f64::from(exponent.parse::<i32>().ok()?) - 4.0 * fraction_digits as f64;
        return Some(digits as f64 * exponent.exp2()).filter(|number| number.is_finite());
    }
    let is_digit_at = |at: usize| text.as_bytes().get(at).is_some_and(u8::is_ascii_digit);
    if !text.match_indices('_').all(|(at, _)| at > 0 && is_digit_at(at - 1) && is_digit_at(at + 1)) {
        return None;
    }
    let number: f64 = text.replace('_', "").parse().ok()?;
    let overflows = number.is_infinite() && text.contains(|next: char| next.is_ascii_digit());
    let is_signed_nan = number.is_nan() && text.starts_with(['+', '-']);
    (!overflows && !is_signed_nan).then_some(number)
}

/// A string as Go's `%q` shows it.
pub fn quote(text: &str) -> String {
    let mut quoted = String::from('"');
    for next in text.chars() {
        match next {
            '"' | '\\' => quoted.extend(['\\', next]),
            '\x07'..='\r' => quoted.extend(['\\', char::from(b"abtnvfr"[next as usize - 7])]),
            _ if next.is_ascii_control() => _ = write!(quoted, "\\x{:02x}", u32::from(next)),
            _ if next.is_ascii() || is_printable(next) => quoted.push(next),
            ..='\u{ffff}' => _ = write!(quoted, "\\u{:04x}", u32::from(next)),
            _ => _ = write!(quoted, "\\U{:08x}", u32::from(next)),
        }
    }
    quoted + "\""
}

/// Beyond ASCII, Rust escapes the same characters as Go. It also escapes a mark that starts a text, hence the space.
fn is_printable(character: char) -> bool {
    String::from_iter([' ', character]).escape_debug().nth(1) == Some(character)
}

/// Replaces each byte that is not UTF-8, where Rust would replace a run of them.
pub fn lossy_text(bytes: &[u8]) -> String {
    let mut text = String::new();
    for chunk in bytes.utf8_chunks() {
        text += chunk.valid();
        text.extend(chunk.invalid().iter().map(|_| char::REPLACEMENT_CHARACTER));
    }
    text
}

/// JSON as Go writes it by default, which is safe inside HTML.
pub fn json(value: &Value) -> String {
    escape_for_html(&value.to_string())
}

pub fn escape_for_html(json: &str) -> String {
    let mut escaped = String::with_capacity(json.len());
    for next in json.chars() {
        match next {
            '<' | '>' | '&' | '\u{2028}' | '\u{2029}' => _ = write!(escaped, "\\u{:04x}", u32::from(next)),
            _ => escaped.push(next),
        }
    }
    escaped
}
