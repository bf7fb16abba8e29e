//! Go's layouts of times, which spell out `Mon Jan 2 15:04:05 MST 2006`, in terms of `strftime`.

use anyhow::{Context, Result};
use jiff::ZonedDateTime;
use jiff::civil::{Date, Time};
use jiff::fmt::strtime::BrokenDownTime;
use jiff::tz::{Offset, TimeZone};

/// A part of a layout comes before those that it starts with.
#[rustfmt::skip]
const PARTS: &[(&str, &str)] = &[
    ("January", "%B"), ("Jan", "%b"), ("Monday", "%A"), ("Mon", "%a"), ("MST", "%Z"), ("PM", "%p"), ("pm", "%P"),
    ("2006", "%Y"), ("_2006", "_%Y"), ("002", "%j"), ("__2", "%_j"), ("_2", "%e"), ("01", "%m"), ("02", "%d"), ("03", "%I"),
    ("04", "%M"), ("05", "%S"), ("06", "%y"), ("15", "%H"), ("1", "%-m"), ("2", "%-d"), ("3", "%-I"), ("4", "%-M"),
    ("5", "%-S"), ("-07:00:00", "%::z"), ("-07:00", "%:z"), ("-0700", "%z"), ("-07", "%:::z"), ("Z07:00:00", "%::z"),
    ("Z07:00", "%:z"), ("Z0700", "%z"), ("Z07", "%:::z"),
];

enum Part<'l> {
    /// As the layout and as `strftime` have it.
    Field(&'l str, &'static str),
    /// The fraction of a second, such as `.000`, or `.999` for one without zeros at its end.
    Fraction(&'l str),
    Literal(&'l str),
}

fn parts(mut layout: &str) -> Vec<Part<'_>> {
    let mut parts = Vec::new();
    while let Some(first) = layout.chars().next() {
        // `Jan` and `Mon` are no fields at the start of another word, such as `Month`.
        let is_field = |rest: &str, name| !(matches!(name, "Jan" | "Mon") && rest.starts_with(char::is_lowercase));
        let field = PARTS.iter().find(|(name, _)| layout.strip_prefix(name).is_some_and(|rest| is_field(rest, *name)));
        let (part, length) = match (fraction_length(layout), field) {
            (Some(length), _) => (Part::Fraction(&layout[..length]), length),
            (_, Some((name, directive))) => (Part::Field(name, directive), name.len()),
            _ => (Part::Literal(&layout[..first.len_utf8()]), first.len_utf8()),
        };
        parts.push(part);
        layout = &layout[length..];
    }
    parts
}

fn fraction_length(layout: &str) -> Option<usize> {
    let digits = layout.strip_prefix(['.', ','])?;
    let rest = digits.trim_start_matches(digits.chars().next().filter(|digit| matches!(digit, '0' | '9'))?);
    (!rest.starts_with(|next: char| next.is_ascii_digit())).then_some(layout.len() - rest.len())
}

pub(super) fn format(layout: &str, time: &ZonedDateTime) -> String {
    let written = parts(layout).into_iter().map(|part| match part {
        Part::Field(name, _) if name.starts_with('Z') && time.offset() == Offset::UTC => "Z".into(),
        Part::Field("MST", _) if time.time_zone().iana_name().is_none() => time.strftime("%z").to_string(),
        Part::Field(_, directive) => time.strftime(directive).to_string(),
        Part::Fraction(shape) => {
            let mut fraction = format!("{}{:09}", &shape[..1], time.subsec_nanosecond());
            fraction.truncate(shape.len());
            if shape.ends_with('9') {
                fraction.trim_end_matches('0').trim_end_matches(['.', ',']).into()
            } else {
                fraction
            }
        }
        Part::Literal(text) => text.into(),
    });
    written.collect()
}

/// What the layout lacks is the start of the year 0 in UTC.
pub(super) fn parse(layout: &str, text: &str) -> Result<ZonedDateTime> {
    let attempt = |zone_is_z: bool| {
        let directives = parts(layout).into_iter().map(|part| match part {
            Part::Field(name, _) if name.starts_with('Z') && zone_is_z => "Z",
            // An abbreviation has no known offset, so Go reads past it.
            Part::Field("MST", _) => "%Q",
            // Seconds may always have a fraction.
            Part::Field("05" | "5", _) => "%S%.f",
            Part::Field(_, directive) => directive,
            Part::Fraction(_) => "",
            Part::Literal("%") => "%%",
            Part::Literal(text) => text,
        });
        BrokenDownTime::parse(directives.collect::<String>(), text)
    };
    let found = attempt(true).or_else(|_| attempt(false)).ok();
    let found = found.with_context(|| format!("{text:?} does not have the layout {layout:?}"))?;
    let date = Date::new(found.year().unwrap_or(0), found.month().unwrap_or(1), found.day().unwrap_or(1))?;
    let date = found.day_of_year().map_or(Ok(date), |day| date.with().day_of_year(day).build())?;
    let [hour, minute, second] = [found.hour(), found.minute(), found.second()].map(Option::unwrap_or_default);
    let time = Time::new(hour, minute, second, found.subsec_nanosecond().unwrap_or(0))?;
    let zone = found.offset().filter(|offset| *offset != Offset::UTC).map_or(TimeZone::UTC, TimeZone::fixed);
    Ok(date.to_datetime(time).to_zoned_datetime(zone)?)
}
