//! A custom kind's printer columns.

use std::sync::Arc;

use serde_json::{Value, json};
use warren_budget::{Kept, Slot, Weighed};
use warren_meta::{ClusterName, Object, go};

use super::json_path::JsonPath;
use crate::table::{Column, NAME, age};

/// Each column may show the whole object. Once a row has this much text, its other cells are empty.
const MAX_ROW_BYTES: usize = 2 << 20;

/// A path takes up to this many times its text once it is parsed.
const PATH_BYTES_PER_BYTE: usize = 64;

/// Only their text is kept, and the cache has them parsed.
pub(super) struct Columns {
    declared: Box<str>,
    owner: ClusterName,
    parsed: Slot<Vec<PrinterColumn>>,
}

impl Columns {
    pub fn new(declared: &Value, owner: &ClusterName) -> Self {
        Self { declared: declared.to_string().into(), owner: owner.clone(), parsed: Slot::default() }
    }

    pub fn parsed(&self) -> Arc<Kept<Vec<PrinterColumn>>> {
        self.parsed.get_or_make(&self.owner, || {
            let declared: Value = serde_json::from_str(&self.declared).expect("it was written from a tree");
            let paths: usize = declared.items().iter().map(|column| column["jsonPath"].text().len()).sum();
            let bytes = (4 * self.declared.len() + PATH_BYTES_PER_BYTE * paths) as u64;
            Weighed { value: PrinterColumn::all(declared.items()), bytes }
        })
    }
}

pub(super) struct PrinterColumn {
    column: Column,
    path: JsonPath,
}

impl PrinterColumn {
    fn all(declared: &[Value]) -> Vec<Self> {
        if declared.is_empty() {
            let description = "The time since the object was created.";
            let path = ".metadata.creationTimestamp";
            return Self::all(&[json!({"name": "Age", "type": "date", "description": description, "jsonPath": path})]);
        }
        // As in Kubernetes, the table ends before the first column whose path cannot be read.
        declared.iter().map_while(Self::new).collect()
    }

    fn new(declared: &Value) -> Option<Self> {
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
        Some(Self { column, path: JsonPath::parse(path)? })
    }

    fn cell(&self, object: &Value) -> Option<Value> {
        let found = self.path.first(object)?;
        match (self.column.ty.as_str(), found) {
            ("string", Value::Null) => Some("<no value>".into()),
            ("string", Value::String(_)) | ("boolean", Value::Bool(_)) | ("number", Value::Number(_)) => {
                Some(found.clone())
            }
            ("string", Value::Number(number)) if number.is_f64() => number.as_f64().map(go::float).map(Value::from),
            ("string", _) => Some(go::json(found).into()),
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
