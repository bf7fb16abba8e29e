//! The parts of timestamps and durations.

use jiff::SignedDuration;
use jiff::civil::{DateTime, date};

use super::{Context, Definition, def};
use crate::cel::value::Val::{self, Duration, Int, Timestamp};
use crate::cel::value::{Fault, fault, no_overload};
use crate::text::time::{HOUR, MINUTE, SECOND};

const OF_TIMESTAMP: &str = "timestamp.()int timestamp.(string)int";

macro_rules! part {
    ($name:expr, |$time:ident| $part:expr) => {
        def!($name, OF_TIMESTAMP, |cx| [Timestamp(seconds, nanos, _), zone @ ..] => {
            let $time = Civil::new(seconds + offset(*seconds, zone, cx)?, *nanos)?;
            Int($part.into())
        })
    };
}

pub(super) const ALL: &[Definition] = &[
    part!("getFullYear", |civil| civil.year),
    part!("getMonth", |civil| civil.time.month() - 1),
    part!("getDayOfYear", |civil| civil.time.day_of_year() - 1),
    part!("getDayOfMonth", |civil| civil.time.day() - 1),
    part!("getDate", |civil| civil.time.day()),
    part!("getDayOfWeek", |civil| civil.time.weekday().to_sunday_zero_offset()),
    part!("getHours", |civil| civil.time.hour()),
    part!("getMinutes", |civil| civil.time.minute()),
    part!("getSeconds", |civil| civil.time.second()),
    part!("getMilliseconds", |civil| civil.time.millisecond()),
    def!("getHours", "duration.()int", |_| [Duration(nanos)] => Int(nanos / HOUR)),
    def!("getMinutes", "duration.()int", |_| [Duration(nanos)] => Int(nanos / MINUTE)),
    def!("getSeconds", "duration.()int", |_| [Duration(nanos)] => Int(nanos / SECOND)),
    def!("getMilliseconds", "duration.()int", |_| [Duration(nanos)] => Int(nanos / 1_000_000)),
];

pub(super) fn nanos(seconds: i64, nanos: u32) -> i128 {
    i128::from(seconds) * i128::from(SECOND) + i128::from(nanos)
}

/// A time on the calendar. An offset can take it past the year 9999, where jiff's calendar ends.
struct Civil {
    year: i64,
    /// The same day in another year that has the same calendar.
    time: DateTime,
}

impl Civil {
    fn new(seconds: i64, nanos: u32) -> Result<Self, Fault> {
        const FOUR_CENTURIES: i64 = 146_097 * 86_400;
        let since = SignedDuration::new(seconds.rem_euclid(FOUR_CENTURIES), nanos as i32);
        let time = date(1970, 1, 1).at(0, 0, 0, 0).checked_add(since).map_err(fault)?;
        Ok(Self { year: i64::from(time.year()) + 400 * seconds.div_euclid(FOUR_CENTURIES), time })
    }
}

pub(super) fn rfc3339(seconds: i64, nanos: u32, offset: i32) -> Result<String, Fault> {
    let Civil { year, time } = Civil::new(seconds + i64::from(offset), nanos)?;
    let local = format!("{year:04}-{:02}-{:02}T{}", time.month(), time.day(), time.time());
    let sign = if offset < 0 { '-' } else { '+' };
    Ok(match offset.abs() / 60 {
        0 => format!("{local}Z"),
        minutes => format!("{local}{sign}{:02}:{:02}", minutes / 60, minutes % 60),
    })
}

/// Seconds east of UTC at that time, in a zone such as `Europe/Paris` or `-08:00`.
fn offset(seconds: i64, zone: &[Val], cx: &mut Context) -> Result<i64, Fault> {
    let name = match zone {
        [] => return Ok(0),
        [Val::String(name)] => cx.read(name)?,
        _ => return no_overload(),
    };
    let unknown = || fault(format_args!("unknown time zone {name}"));
    if let Some((hours, minutes)) = name.split_once(':') {
        let (hours, minutes) = hours.parse::<i16>().ok().zip(minutes.parse::<i16>().ok()).ok_or_else(unknown)?;
        return Ok(i64::from(hours) * 3600 + i64::from(minutes) * if name.starts_with('-') { -60 } else { 60 });
    }
    cx.fuel.burn(100)?;
    // The server's own zone is no business of a tenant's.
    let name = if matches!(name, "" | "Local") { "UTC" } else { name };
    let zone = jiff::tz::db().get(name).ok().filter(|zone| zone.iana_name() == Some(name)).ok_or_else(unknown)?;
    Ok(zone.to_offset(jiff::Timestamp::from_second(seconds).unwrap_or(jiff::Timestamp::MAX)).seconds().into())
}
