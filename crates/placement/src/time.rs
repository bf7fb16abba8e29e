//! Times as objects hold them.

use jiff::Timestamp;

/// A time that cannot be read counts as absent.
pub(crate) fn parse(text: &Option<String>) -> Option<Timestamp> {
    text.as_ref()?.parse().ok()
}

/// Kubernetes' clients keep whole seconds only.
pub(crate) fn format(time: Timestamp) -> String {
    format!("{time:.0}")
}

/// Negative seconds count as none, and a time past the calendar's end as that end.
pub(crate) fn after(start: Timestamp, seconds: i64) -> Timestamp {
    Timestamp::from_second(start.as_second().saturating_add(seconds.max(0))).unwrap_or(Timestamp::MAX)
}
