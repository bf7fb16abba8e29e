//! Answers as YAML or indented JSON. They are built as a whole tree, which takes many times the memory of their text.

use http::StatusCode;
use serde_json::Value;
use warren_budget::{MemoryBudget, tree};
use warren_catalog::off_io_threads;
use warren_meta::{Result, Status, yaml};
use warren_serving::Response;

use super::media::{JSON, YAML};
use super::reply;

const MAX_RESTYLED_BYTES: u64 = 32 << 20;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Style {
    Json,
    PrettyJson,
    Yaml,
}

/// Refuses an answer of this many bytes of JSON, if it is too large for any style but the plain one.
pub(super) fn check_restyled(bytes: usize) -> Result<()> {
    check(bytes as u64, MAX_RESTYLED_BYTES.min(MemoryBudget::current().parsed_object()), "")
}

fn check(bytes: u64, max: u64, state: &str) -> Result<()> {
    if bytes <= max {
        return Ok(());
    }
    let why = format!("YAML and pretty JSON are served up to {max} bytes{state}; ask for JSON, or set a limit");
    Err(Status::new(406, "NotAcceptable", why))
}

pub(super) fn restyle(code: StatusCode, json: Vec<u8>, style: Style, may_gzip: bool) -> Result<Response> {
    let (content_type, body) = match style {
        Style::Json => (JSON, json),
        _ => off_io_threads(|| {
            let max = MemoryBudget::current().parsed_object();
            check(tree::bytes_of_json(&json) as u64, 2 * max, " once parsed")?;
            let tree: Value = serde_json::from_slice(&json).map_err(Status::internal)?;
            drop(json);
            check(indentation(&tree, 1), max, " of indentation")?;
            match style {
                Style::Yaml => yaml::to_string(&tree).map(|text| (YAML, text.into_bytes())).map_err(Status::internal),
                _ => Ok((JSON, format!("{tree:#}\n").into_bytes())),
            }
        })?,
    };
    Ok(reply::bytes(code, content_type, body.into(), may_gzip))
}

/// Returns how many spaces the lines of a value start with, at most. In YAML, each line of a text has them too.
fn indentation(value: &Value, depth: u64) -> u64 {
    let own = 2 * depth;
    match value {
        Value::Array(items) => 2 * own + items.iter().map(|item| indentation(item, depth + 1)).sum::<u64>(),
        Value::Object(fields) => 2 * own + fields.values().map(|field| indentation(field, depth + 1)).sum::<u64>(),
        Value::String(text) => own * (1 + text.bytes().filter(|byte| *byte == b'\n').count() + text.len() / 64) as u64,
        _ => own,
    }
}
