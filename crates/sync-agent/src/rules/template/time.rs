//! Functions of times that a template is given, and of durations. The local zone is UTC.

use std::fmt::{self, Display};

use anyhow::{Context, Result, bail};
use jiff::tz::TimeZone;
use jiff::{SignedDuration, Span, Timestamp, ZonedDateTime};
use warren_schema::parse_duration;

use super::functions::{Definition, of};
use super::time_layout::{format, parse};
use super::value::Value;

const DAY: &str = "2006-01-02";
const RFC3339: &str = "2006-01-02T15:04:05.999999999Z07:00";

pub(super) const FUNCTIONS: &[Definition] = &[
    ("toDate", 2, |a| of(parse(&a[0].text(), &a[1].text()).map_or_else(|_| Time::zero(), Time))),
    ("mustToDate", 2, |a| of(Time(parse(&a[0].text(), &a[1].text())?))),
    ("date", 2, |a| in_zone(&a[0].text(), &a[1], "UTC")),
    ("dateInZone date_in_zone", 3, |a| in_zone(&a[0].text(), &a[1], &a[2].text())),
    ("htmlDate", 1, |a| in_zone(DAY, &a[0], "UTC")),
    ("htmlDateInZone", 2, |a| in_zone(DAY, &a[0], &a[1].text())),
    ("dateModify date_modify", 2, |a| later(&time(&a[1])?, parse_duration(&a[0].text()).unwrap_or(0))),
    ("mustDateModify must_date_modify", 2, |a| {
        later(&time(&a[1])?, parse_duration(&a[0].text()).context("expected a duration")?)
    }),
    ("unixEpoch", 1, |a| of(seconds(&time(&a[0])?).to_string())),
    ("duration", 1, |a| of(duration(a[0].text().parse().unwrap_or(0)))),
    ("durationRound", 1, |a| match &a[0] {
        Value::Time(_) => bail!("the age of a time needs the clock"),
        Value::Int(nanos) => of(rounded(*nanos)),
        other => of(rounded(parse_duration(&other.text()).unwrap_or(0))),
    }),
];

pub(super) struct Time(ZonedDateTime);

impl Time {
    /// What Go gives for a text that is no time.
    fn zero() -> Self {
        Self(Timestamp::constant(-62_135_596_800, 0).to_zoned_datetime(TimeZone::UTC))
    }

    pub fn from_rfc3339(text: &str) -> Self {
        parse(RFC3339, text).map_or_else(|_| Self::zero(), Self)
    }

    pub fn rfc3339(&self) -> String {
        format(RFC3339, &self.0)
    }

    pub fn method(&self, name: &str, arguments: &[Value]) -> Result<Option<Value>> {
        let own = &self.0;
        Ok(Some(match (name, arguments) {
            ("Format", [layout]) => format(&layout.text(), own).into(),
            ("String", []) => self.to_string().into(),
            ("UTC" | "Local", []) => Self(own.with_time_zone(TimeZone::UTC)).into(),
            ("Unix", []) => seconds(own).into(),
            ("UnixMilli", []) => own.timestamp().as_millisecond().into(),
            ("UnixMicro", []) => own.timestamp().as_microsecond().into(),
            ("UnixNano", []) => (own.timestamp().as_nanosecond() as i64).into(),
            ("Year", []) => i64::from(own.year()).into(),
            ("Month", []) => format("January", own).into(),
            ("Day", []) => i64::from(own.day()).into(),
            ("YearDay", []) => i64::from(own.day_of_year()).into(),
            ("Weekday", []) => format("Monday", own).into(),
            ("Hour", []) => i64::from(own.hour()).into(),
            ("Minute", []) => i64::from(own.minute()).into(),
            ("Second", []) => i64::from(own.second()).into(),
            ("Nanosecond", []) => i64::from(own.subsec_nanosecond()).into(),
            ("IsZero", []) => (*own == Self::zero().0).into(),
            ("Before", [Value::Time(other)]) => (*own < other.0).into(),
            ("After", [Value::Time(other)]) => (*own > other.0).into(),
            ("Equal", [Value::Time(other)]) => (*own == other.0).into(),
            ("Compare", [Value::Time(other)]) => (own.cmp(&other.0) as i64).into(),
            ("Add", [nanos]) => later(own, nanos.int())?,
            // As in Go, a day that the month lacks runs over into the next.
            ("AddDate", [years, months, days]) => {
                let months = Span::new().try_months(years.int().saturating_mul(12).saturating_add(months.int()))?;
                let days = Span::new().try_days(days.int().saturating_add(i64::from(own.day()) - 1))?;
                Self(own.first_of_month()?.checked_add(months)?.checked_add(days)?).into()
            }
            _ => return Ok(None),
        }))
    }
}

impl Display for Time {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&format("2006-01-02 15:04:05.999999999 -0700 MST", &self.0))
    }
}

/// Sprig takes anything else, even a time as text, to mean now.
fn time(value: &Value) -> Result<ZonedDateTime> {
    match value {
        Value::Time(time) => Ok(time.0.clone()),
        Value::Int(seconds) => Ok(Timestamp::from_second(*seconds)?.to_zoned_datetime(TimeZone::UTC)),
        _ => bail!("expected seconds, or a time from toDate; anything else would read the clock"),
    }
}

fn seconds(time: &ZonedDateTime) -> i64 {
    time.timestamp().as_nanosecond().div_euclid(1_000_000_000) as i64
}

fn in_zone(layout: &str, value: &Value, zone: &str) -> Result<Value> {
    of(format(layout, &time(value)?.with_time_zone(TimeZone::get(zone).unwrap_or(TimeZone::UTC))))
}

fn later(time: &ZonedDateTime, nanos: i64) -> Result<Value> {
    of(Time(time.checked_add(SignedDuration::from_nanos(nanos))?))
}

fn duration(seconds: i64) -> String {
    let sign = if seconds < 0 { "-" } else { "" };
    let seconds = seconds.unsigned_abs();
    match (seconds / 3600, seconds / 60 % 60, seconds % 60) {
        (0, 0, seconds) => format!("{sign}{seconds}s"),
        (0, minutes, seconds) => format!("{sign}{minutes}m{seconds}s"),
        (hours, minutes, seconds) => format!("{sign}{hours}h{minutes}m{seconds}s"),
    }
}

/// In the largest unit of which it has more than one.
fn rounded(nanos: i64) -> String {
    const SECOND: u64 = 1_000_000_000;
    const DAY: u64 = 86_400 * SECOND;
    let units =
        [(365 * DAY, "y"), (30 * DAY, "mo"), (DAY, "d"), (3600 * SECOND, "h"), (60 * SECOND, "m"), (SECOND, "s")];
    let nanos = nanos.unsigned_abs();
    units.iter().find(|(unit, _)| nanos > *unit).map_or("0s".into(), |(unit, name)| format!("{}{name}", nanos / unit))
}
