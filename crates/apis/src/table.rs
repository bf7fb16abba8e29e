//! The columns of `kubectl get`.

use jiff::Timestamp;
use serde::Serialize;
use serde_json::Value;
use warren_meta::{Object, SmolStr};

/// Serializes as a Table's column definition.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
pub struct Column {
    pub name: SmolStr,
    #[serde(rename = "type")]
    pub ty: SmolStr,
    pub format: SmolStr,
    pub description: SmolStr,
    /// Above 0, shown only with `-o wide`.
    pub priority: i64,
}

pub(crate) struct BuiltinColumn {
    name: &'static str,
    ty: &'static str,
    description: &'static str,
    priority: i64,
    pub cell: fn(&Value) -> Value,
}

pub(crate) const fn column(name: &'static str, description: &'static str, cell: fn(&Value) -> Value) -> BuiltinColumn {
    BuiltinColumn { name, ty: "string", description, priority: 0, cell }
}

impl BuiltinColumn {
    pub const fn wide(self) -> Self {
        Self { priority: 1, ..self }
    }

    pub const fn narrow(self) -> Self {
        Self { priority: 0, ..self }
    }

    pub const fn of_type(self, ty: &'static str) -> Self {
        Self { ty, ..self }
    }
}

impl From<&BuiltinColumn> for Column {
    fn from(column: &BuiltinColumn) -> Self {
        Self {
            name: SmolStr::new_static(column.name),
            ty: SmolStr::new_static(column.ty),
            format: SmolStr::new_static(if column.name == "Name" { "name" } else { "" }),
            description: SmolStr::new_static(column.description),
            priority: column.priority,
        }
    }
}

pub(crate) const NAME: BuiltinColumn = column("Name", "The object's name.", |object| object.name().into());
pub(crate) const AGE: BuiltinColumn =
    column("Age", "The time since the object was created.", |object| age(&object["metadata"]["creationTimestamp"]));
pub(crate) const CREATED_AT: BuiltinColumn =
    column("Created At", "When the object was created.", |object| object["metadata"]["creationTimestamp"].clone())
        .of_type("date");

/// The number of entries in a list or map.
pub(crate) fn count(value: &Value) -> usize {
    value.as_object().map_or(value.items().len(), serde_json::Map::len)
}

pub(crate) fn age(time: &Value) -> Value {
    match time.text().parse::<Timestamp>() {
        Ok(time) => duration(Timestamp::now().duration_since(time).as_secs()).into(),
        Err(_) if time.text().is_empty() => "<unknown>".into(),
        Err(_) => "<invalid>".into(),
    }
}

/// Two or three significant digits, such as `90s`, `5m30s` or `2y45d`.
pub(crate) fn duration(seconds: i64) -> String {
    const MINUTE: i64 = 60;
    const HOUR: i64 = 60 * MINUTE;
    const DAY: i64 = 24 * HOUR;
    const YEAR: i64 = 365 * DAY;
    let one = |unit: i64, letter: char| format!("{}{letter}", seconds / unit);
    let two = |unit: i64, letter: char, small: i64, small_letter: char| match seconds % unit / small {
        0 => one(unit, letter),
        rest => format!("{}{rest}{small_letter}", one(unit, letter)),
    };
    match seconds {
        ..-1 => "<invalid>".into(),
        -1 => "0s".into(),
        _ if seconds < 2 * MINUTE => one(1, 's'),
        _ if seconds < 10 * MINUTE => two(MINUTE, 'm', 1, 's'),
        _ if seconds < 3 * HOUR => one(MINUTE, 'm'),
        _ if seconds < 8 * HOUR => two(HOUR, 'h', MINUTE, 'm'),
        _ if seconds < 2 * DAY => one(HOUR, 'h'),
        _ if seconds < 8 * DAY => two(DAY, 'd', HOUR, 'h'),
        _ if seconds < 2 * YEAR => one(DAY, 'd'),
        _ if seconds < 8 * YEAR => two(YEAR, 'y', DAY, 'd'),
        _ => one(YEAR, 'y'),
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn durations_keep_few_digits() {
        let cases =
            [(-5, "<invalid>"), (119, "119s"), (120, "2m"), (330, "5m30s"), (12_000, "3h20m"), (200_000, "2d7h")];
        for (seconds, text) in cases {
            assert_eq!(super::duration(seconds), text);
        }
    }
}
