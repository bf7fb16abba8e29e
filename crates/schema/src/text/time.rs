//! Dates, times and durations, as nanoseconds.

use jiff::civil::{Date, date};

use super::{is_digits, span};

pub(crate) const SECOND: i64 = 1_000_000_000;
pub(crate) const MINUTE: i64 = 60 * SECOND;
pub(crate) const HOUR: i64 = 60 * MINUTE;

fn number(text: &str, from: usize, to: usize) -> Option<i16> {
    text.get(from..to).filter(|digits| is_digits(digits))?.parse().ok()
}

/// `2006-01-02`, since the epoch.
pub(crate) fn parse_date(text: &str) -> Option<i128> {
    let &[_, _, _, _, b'-', _, _, b'-', _, _] = text.as_bytes() else { return None };
    let day = Date::new(number(text, 0, 4)?, number(text, 5, 7)? as i8, number(text, 8, 10)? as i8).ok()?;
    Some(day.duration_since(date(1970, 1, 1)).as_nanos())
}

/// RFC 3339, as the time since the epoch and the seconds east of UTC.
pub(crate) fn parse_date_time(text: &str) -> Option<(i128, i32)> {
    let (day, time) = text.split_once(['T', 't'])?;
    let &[_, _, b':', _, _, b':', _, _, ..] = time.as_bytes() else { return None };
    let part = |at: usize, limit: i16| number(time, at, at + 2).filter(|part| *part < limit).map(i64::from);
    let mut nanos = part(0, 24)? * HOUR + part(3, 60)? * MINUTE + part(6, 60)? * SECOND;
    let mut zone = &time[8..];
    if let Some(fraction) = zone.strip_prefix(['.', ',']) {
        let digits;
        (digits, zone) = span(fraction, |next| next.is_ascii_digit());
        let kept = &digits[..digits.len().min(9)];
        nanos += kept.parse::<i64>().ok()? * 10_i64.pow(9 - kept.len() as u32);
    }
    let offset = if zone.eq_ignore_ascii_case("z") { 0 } else { parse_offset(zone)? };
    Some((parse_date(day)? + i128::from(nanos - offset), (offset / SECOND) as i32))
}

/// What CEL's `timestamp()` takes. Unlike in the format `date-time`, `T` and `Z` are capitals, an offset is at most
/// `24:60`, and the hour may have one digit.
pub(crate) fn parse_timestamp(text: &str) -> Option<(i128, i32)> {
    let (day, time) = text.split_once('T')?;
    if !time.ends_with('Z') {
        let zone = time.get(time.len().checked_sub(5)?..)?;
        (number(zone, 0, 2)? <= 24 && number(zone, 3, 5)? <= 60).then_some(())?;
    }
    if time.find(':') == Some(1) { parse_date_time(&format!("{day}T0{time}")) } else { parse_date_time(text) }
}

/// `+01:00`.
fn parse_offset(text: &str) -> Option<i64> {
    let &[sign @ (b'+' | b'-'), _, _, b':', _, _] = text.as_bytes() else { return None };
    let offset = i64::from(number(text, 1, 3)?) * HOUR + i64::from(number(text, 4, 6)?) * MINUTE;
    Some(if sign == b'-' { -offset } else { offset })
}

/// Go's form, such as `-1h30.5m`.
pub fn parse_duration(text: &str) -> Option<i64> {
    let mut rest = text.strip_prefix(['-', '+']).unwrap_or(text);
    if rest == "0" {
        return Some(0);
    }
    let mut total = 0_i128;
    loop {
        let (whole, after) = span(rest, |next| next.is_ascii_digit());
        let (fraction, after) =
            after.strip_prefix('.').map_or(("", after), |after| span(after, |c| c.is_ascii_digit()));
        let (unit, after) = span(after, |next| next != '.' && !next.is_ascii_digit());
        let unit = i128::from(match unit {
            _ if whole.is_empty() && fraction.is_empty() => return None,
            "ns" => 1,
            "us" | "µs" | "μs" => 1000,
            "ms" => 1_000_000,
            "s" => SECOND,
            "m" => MINUTE,
            "h" => HOUR,
            _ => return None,
        });
        let value = |digits: &str| if digits.is_empty() { Some(0) } else { digits.parse::<u64>().ok().map(i128::from) };
        let fraction = &fraction[..fraction.len().min(18)];
        total =
            total.checked_add(value(whole)? * unit + value(fraction)? * unit / 10_i128.pow(fraction.len() as u32))?;
        rest = after;
        if rest.is_empty() {
            return i64::try_from(if text.starts_with('-') { -total } else { total }).ok();
        }
    }
}

/// The `duration` format: Go's form, or any text that holds amounts such as `3 days`.
pub(crate) fn parse_loose_duration(text: &str) -> Option<i64> {
    const UNITS: [(&[&str], &str, i64); 8] = [
        (&["ns"], "nano", 1),
        (&["us", "µs"], "micro", 1000),
        (&["ms"], "milli", 1_000_000),
        (&["s"], "sec", SECOND),
        (&["m"], "min", MINUTE),
        (&["h", "hr"], "hour", HOUR),
        (&["d"], "day", 24 * HOUR),
        (&["w", "wk"], "week", 7 * 24 * HOUR),
    ];
    if let Some(exact) = parse_duration(text) {
        return Some(exact);
    }
    let (mut rest, mut total) = (text, None::<i64>);
    while let Some(start) = rest.find(|next: char| next.is_ascii_digit()) {
        let (amount, after) = span(&rest[start..], |next| next.is_ascii_digit());
        let (word, after) = span(after.trim_ascii_start(), |next| next.is_ascii_alphabetic() || next == 'µ');
        for (short, stem, unit) in UNITS {
            let begins = word.get(..stem.len()).is_some_and(|start| start.eq_ignore_ascii_case(stem));
            if begins || short.iter().any(|short| short.eq_ignore_ascii_case(word)) {
                total = Some(total.unwrap_or(0).wrapping_add(amount.parse::<i64>().ok()?.wrapping_mul(unit)));
            }
        }
        rest = after;
    }
    total
}
