//! A custom kind's printer columns.

use serde_json::{Value, json};
use warren_meta::Object;

use super::json_path::JsonPath;
use crate::table::{Column, NAME, age};

/// Each column may show the whole object. Once a row has this much text, its other cells are empty.
const MAX_ROW_BYTES: usize = 2 << 20;

pub(super) struct PrinterColumn {
    column: Column,
    /// `None` if the path cannot be read; its cells are then empty.
    path: Option<JsonPath>,
}

impl PrinterColumn {
    pub fn all(declared: &[Value]) -> Vec<Self> {
        if declared.is_empty() {
            let description = "The time since the object was created.";
            let path = ".metadata.creationTimestamp";
            return vec![Self::new(
                &json!({"name": "Age", "type": "date", "description": description, "jsonPath": path}),
            )];
        }
        declared.iter().map(Self::new).collect()
    }

    fn new(declared: &Value) -> Self {
        let path = declared["jsonPath"].text();
        let column = Column {
            name: declared["name"].text().into(),
            ty: declared["type"].text().into(),
            format: declared["format"].text().into(),
            description: match declared["description"].text() {
                "" => format!("Custom resource definition column (in JSONPath format): {path}").into(),
                own => own.into(),
            },
            priority: declared["priority"].as_i64().unwrap_or(0),
        };
        Self { column, path: JsonPath::parse(path) }
    }

    fn cell(&self, object: &Value) -> Option<Value> {
        let found = self.path.as_ref()?.first(object)?;
        match (self.column.ty.as_str(), found) {
            (_, Value::Null) => None,
            ("string", Value::String(_)) | ("boolean", Value::Bool(_)) | ("number", Value::Number(_)) => {
                Some(found.clone())
            }
            ("string", _) => Some(found.to_string().into()),
            ("integer", _) => found.as_i64().or(found.as_f64().map(|number| number as i64)).map(Value::from),
            ("date", Value::String(_)) => Some(age(found)),
            _ => None,
        }
    }
}

/// The name comes first in every table.
pub(super) fn headings(columns: &[PrinterColumn]) -> Vec<Column> {
    std::iter::once(Column::from(&NAME)).chain(columns.iter().map(|printer| printer.column.clone())).collect()
}

pub(super) fn cells(columns: &[PrinterColumn], object: &Value) -> Vec<Value> {
    let mut bytes = 0;
    let cells = columns.iter().map(|printer| {
        let cell = if bytes < MAX_ROW_BYTES { printer.cell(object).unwrap_or_default() } else { Value::Null };
        bytes += cell.text().len();
        cell
    });
    std::iter::once(object.name().into()).chain(cells).collect()
}
