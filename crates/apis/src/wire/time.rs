//! Timestamps, in whole seconds or microseconds.

use jiff::Timestamp;
use serde_json::Value;

/// Go's zero time, which is written as null.
const ZERO_SECOND: i64 = -62_135_596_800;

pub(crate) fn write(time: Timestamp, micro: bool) -> Value {
    match (time.as_second() == ZERO_SECOND, micro) {
        (true, _) => Value::Null,
        (false, true) => format!("{time:.6}").into(),
        (false, false) => format!("{time:.0}").into(),
    }
}

/// Strict RFC 3339, with exactly six digits of fraction if `micro`.
pub(crate) fn read(text: &str, micro: bool) -> Result<Timestamp, String> {
    let layout = if micro { "2006-01-02T15:04:05.000000Z07:00" } else { "2006-01-02T15:04:05Z07:00" };
    let mismatch = |rest: &str, part: &str| {
        format!("parsing time {:?} as {layout:?}: cannot parse {:?} as {part:?}", clip(text), clip(rest))
    };
    let digits = |text: &str| text.bytes().take_while(u8::is_ascii_digit).count();
    let mut rest = text;
    for part in ["2006", "-", "01", "-", "02", "T", "15", ":", "04", ":", "05"] {
        if !(if part.len() == 1 { rest.starts_with(part) } else { digits(rest) >= part.len() }) {
            return Err(mismatch(rest, part));
        }
        rest = &rest[part.len()..];
    }
    let fraction = rest.strip_prefix('.').map_or(0, digits);
    if micro && fraction != 6 {
        return Err(mismatch(rest, ".000000"));
    }
    let zone = if fraction == 0 { rest } else { &rest[1 + fraction..] };
    if !matches!(zone.as_bytes(), b"Z" | [b'+' | b'-', _, _, b':', _, _]) {
        return Err(mismatch(zone, "Z07:00"));
    }
    text.parse().map_err(|error| format!("parsing time {:?}: {error}", clip(text)))
}

fn clip(text: &str) -> &str {
    &text[..text.floor_char_boundary(64)]
}
