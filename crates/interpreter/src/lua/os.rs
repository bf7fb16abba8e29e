//! `os.date` and `os.time`, always in UTC. Lua's own share a buffer between threads, and so between tenants.

use jiff::civil::Date;
use jiff::fmt::strtime;
use jiff::tz::TimeZone;
use jiff::{Span, Timestamp};
use serde_json::{Value, json};

const MAX_FORMAT_BYTES: usize = 256;

pub(super) fn date(format: &Value, time: &Value) -> Result<Value, String> {
    let format = match format {
        Value::Null => "%c",
        Value::String(format) if format.len() <= MAX_FORMAT_BYTES => format.trim_start_matches('!'),
        _ => return Err(format!("a date's format must be a string of at most {MAX_FORMAT_BYTES} bytes")),
    };
    let time = match time {
        Value::Null => Timestamp::now(),
        _ => {
            let seconds = time.as_f64().ok_or("a time must be a number")?;
            Timestamp::from_second(seconds as i64).map_err(|error| error.to_string())?
        }
    };
    let time = time.to_zoned_datetime(TimeZone::UTC);
    if format.starts_with("*t") {
        return Ok(json!({
            "year": time.year(),
            "month": time.month(),
            "day": time.day(),
            "hour": time.hour(),
            "min": time.minute(),
            "sec": time.second(),
            "wday": time.weekday().to_sunday_one_offset(),
            "yday": time.day_of_year(),
            "isdst": false,
        }));
    }
    strtime::format(format, &time).map(Value::from).map_err(|error| error.to_string())
}

/// A field may be outside its range, as scripts add days or hours that way.
pub(super) fn time(fields: &Value) -> Result<Value, String> {
    if fields.is_null() {
        return Ok(Timestamp::now().as_second().into());
    }
    let field = |name: &str| {
        let number = fields[name].as_f64().or_else(|| fields[name].as_str()?.parse().ok());
        number.map(|number| i64::from(number as i32))
    };
    let required = |name: &str| field(name).ok_or_else(|| format!("a date needs the field {name}"));
    let months = (required("year")? - 1970) * 12 + required("month")? - 1;
    let month_start = Span::new()
        .try_months(months)
        .and_then(|months| Date::constant(1970, 1, 1).checked_add(months))
        .and_then(|day| day.to_zoned_datetime(TimeZone::UTC))
        .map_err(|error| error.to_string())?;
    let hours = (required("day")? - 1) * 24 + field("hour").unwrap_or(12);
    let seconds = (hours * 60 + field("min").unwrap_or(0)) * 60 + field("sec").unwrap_or(0);
    Ok((month_start.timestamp().as_second() + seconds).into())
}
