//! The text forms that Kubernetes reads and writes, with the edges that its clients rely on.

pub(crate) mod format;
pub(crate) mod time;
pub(crate) mod url;

use std::fmt::Write;

/// A string as Go's `%q` shows it.
pub(crate) fn quote(text: &str) -> String {
    let mut quoted = String::from('"');
    for next in text.chars() {
        match next {
            '"' | '\\' => quoted.extend(['\\', next]),
            '\x07'..='\r' => quoted.extend(['\\', char::from(b"abtnvfr"[next as usize - 7])]),
            _ if next.is_ascii_control() => _ = write!(quoted, "\\x{:02x}", u32::from(next)),
            _ if next.is_control() || (next.is_whitespace() && next != ' ') => {
                _ = write!(quoted, "\\u{:04x}", u32::from(next));
            }
            _ => quoted.push(next),
        }
    }
    quoted + "\""
}

/// A number as Go's `%g` shows it: with an exponent below 1e-4 and from 1e6 on.
pub(crate) fn float(number: f64) -> String {
    let scientific = format!("{number:e}");
    match scientific.split_once('e').and_then(|(digits, exponent)| Some((digits, exponent.parse::<i32>().ok()?))) {
        Some((digits, exponent)) if !(-4..6).contains(&exponent) => format!("{digits}e{exponent:+03}"),
        None if number.is_infinite() => if number > 0.0 { "+Inf" } else { "-Inf" }.into(),
        _ => number.to_string(),
    }
}

pub(crate) fn is_digits(text: &str) -> bool {
    !text.is_empty() && text.bytes().all(|byte| byte.is_ascii_digit())
}

/// Splits after the leading characters that satisfy `keep`.
pub(crate) fn span(text: &str, keep: impl Fn(char) -> bool) -> (&str, &str) {
    text.split_at(text.find(|next| !keep(next)).unwrap_or(text.len()))
}
