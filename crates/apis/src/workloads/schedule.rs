//! Checks a CronJob's schedule. Cron has many dialects, and this is the one that Kubernetes' controller reads.

use std::ops::RangeInclusive;

const MONTHS: &[&str] = &["jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec"];
const WEEKDAYS: &[&str] = &["sun", "mon", "tue", "wed", "thu", "fri", "sat"];
const SHORTHANDS: &[&str] = &["@yearly", "@annually", "@monthly", "@weekly", "@daily", "@midnight", "@hourly"];

struct Field {
    name: &'static str,
    range: RangeInclusive<u32>,
    /// The names of its values, from the lowest on.
    words: &'static [&'static str],
}

const FIELDS: [Field; 5] = [
    Field { name: "minute", range: 0..=59, words: &[] },
    Field { name: "hour", range: 0..=23, words: &[] },
    Field { name: "day of the month", range: 1..=31, words: &[] },
    Field { name: "month", range: 1..=12, words: MONTHS },
    Field { name: "day of the week", range: 0..=6, words: WEEKDAYS },
];

pub(super) fn problems(schedule: &str) -> Vec<String> {
    Vec::from_iter(check(schedule).err())
}

fn check(schedule: &str) -> Result<(), String> {
    if schedule.contains("TZ") {
        return Err("cannot have TZ or CRON_TZ; use the field timeZone".into());
    }
    if schedule.starts_with('@') {
        let is_interval =
            schedule.strip_prefix("@every ").is_some_and(|interval| warren_meta::parse_duration(interval).is_ok());
        let is_known = is_interval || SHORTHANDS.contains(&schedule);
        return if is_known { Ok(()) } else { Err(format!("must be one of {}, or @every", SHORTHANDS.join(", "))) };
    }
    let parts = Vec::from_iter(schedule.split_whitespace().take(FIELDS.len() + 1));
    if parts.len() != FIELDS.len() {
        return Err("must have 5 fields: minute, hour, day of the month, month and day of the week".into());
    }
    for (field, part) in FIELDS.iter().zip(parts) {
        if !part.split(',').filter(|range| !range.is_empty()).all(|range| field.accepts(range)) {
            let (name, range) = (field.name, &field.range);
            return Err(format!(
                "the {name} must be *, or values and ranges from {} to {}",
                range.start(),
                range.end()
            ));
        }
    }
    Ok(())
}

impl Field {
    /// A range is `*`, a value or two with a hyphen between them, and may end in `/step`.
    fn accepts(&self, range: &str) -> bool {
        let (span, step) = range.split_once('/').unwrap_or((range, "1"));
        let (first, last) = span.split_once('-').unwrap_or((span, span));
        let is_span = matches!(first, "*" | "?")
            || self.value(first).zip(self.value(last)).is_some_and(|(first, last)| first <= last);
        is_span && step.parse::<u64>().is_ok_and(|step| step > 0)
    }

    fn value(&self, text: &str) -> Option<u32> {
        let named = self.words.iter().zip(self.range.clone()).find(|(word, _)| word.eq_ignore_ascii_case(text));
        named.map(|(_, value)| value).or(text.parse().ok()).filter(|value| self.range.contains(value))
    }
}
