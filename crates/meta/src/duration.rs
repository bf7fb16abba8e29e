//! Durations in flags and files.

use std::time::Duration;

use jiff::SignedDuration;

/// As Go writes it, such as `1h30m` or `0`.
pub fn parse_duration(text: &str) -> Result<Duration, String> {
    let parsed = if text == "0" { Ok(SignedDuration::ZERO) } else { text.parse::<SignedDuration>() };
    parsed.and_then(Duration::try_from).map_err(|_| "expected a duration such as 90s, 5m or 1h30m".into())
}
