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
        def!($name, OF_TIMESTAMP, |cx| [Timestamp(seconds, nanos), zone @ ..] => {
            let $time = civil(seconds + offset(*seconds, zone, cx)?, *nanos)?;
            Int($part.into())
        })
    };
}

pub(super) const ALL: &[Definition] = &[
    part!("getFullYear", |time| time.year()),
    part!("getMonth", |time| time.month() - 1),
    part!("getDayOfYear", |time| time.day_of_year() - 1),
    part!("getDayOfMonth", |time| time.day() - 1),
    part!("getDate", |time| time.day()),
    part!("getDayOfWeek", |time| time.weekday().to_sunday_zero_offset()),
    part!("getHours", |time| time.hour()),
    part!("getMinutes", |time| time.minute()),
    part!("getSeconds", |time| time.second()),
    part!("getMilliseconds", |time| time.millisecond()),
    def!("getHours", "duration.()int", |_| [Duration(nanos)] => Int(nanos / HOUR)),
    def!("getMinutes", "duration.()int", |_| [Duration(nanos)] => Int(nanos / MINUTE)),
    def!("getSeconds", "duration.()int", |_| [Duration(nanos)] => Int(nanos / SECOND)),
    def!("getMilliseconds", "duration.()int", |_| [Duration(nanos)] => Int(nanos / 1_000_000)),
];

pub(super) fn nanos(seconds: i64, nanos: u32) -> i128 {
    i128::from(seconds) * i128::from(SECOND) + i128::from(nanos)
}

pub(super) fn civil(seconds: i64, nanos: u32) -> Result<DateTime, Fault> {
    let since = SignedDuration::new(seconds, nanos as i32);
    date(1970, 1, 1).at(0, 0, 0, 0).checked_add(since).map_err(|_| fault("timestamp overflow"))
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
        let (hours, minutes) = hours.parse::<i8>().ok().zip(minutes.parse::<u8>().ok()).ok_or_else(unknown)?;
        return Ok(i64::from(hours) * 3600 + i64::from(minutes) * if name.starts_with('-') { -60 } else { 60 });
    }
    cx.fuel.burn(100)?;
    let zone = jiff::tz::db().get(if name.is_empty() { "UTC" } else { name }).map_err(|_| unknown())?;
    Ok(zone.to_offset(jiff::Timestamp::from_second(seconds).unwrap_or(jiff::Timestamp::MAX)).seconds().into())
}
