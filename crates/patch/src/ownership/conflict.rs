//! The answer to an apply that would change what others own.

use std::fmt::Write;

use serde_json::Value;
use warren_meta::{Cause, Status};

use super::entries::Entry;
use super::path::each_member;
use crate::value::clip;

/// More conflicts than this are counted, not listed.
const MAX_LISTED: usize = 1000;

/// Each entry holds only the fields in dispute.
pub fn refusal(mut disputed: Vec<Entry>) -> Status {
    disputed.sort_by_cached_key(Entry::sort_name);
    let (mut count, mut lines, mut causes) = (0, Vec::new(), Vec::new());
    for entry in &disputed {
        let owner = describe(entry);
        if count < MAX_LISTED {
            lines.push(format!("conflicts with {owner}:"));
        }
        each_member(entry.fields.root(), "", &mut |path| {
            count += 1;
            if count <= MAX_LISTED {
                let (field, message) = (path(), format!("conflict with {owner}"));
                lines.push(format!("- {field}"));
                causes.push(Cause { reason: "FieldManagerConflict".into(), message, field });
            }
        });
    }
    let message = match causes.as_slice() {
        [only] => format!("Apply failed with 1 conflict: {}: {}", only.message, only.field),
        _ => format!("Apply failed with {count} conflicts: {}", lines.join("\n")),
    };
    Status::new(409, "Conflict", message).with_causes(causes)
}

fn describe(entry: &Entry) -> String {
    let mut text = Value::from(entry.manager.as_str()).to_string();
    if !entry.subresource.is_empty() {
        _ = write!(text, " with subresource {}", Value::from(entry.subresource.as_str()));
    }
    if !entry.applied {
        _ = write!(text, " using {}", entry.api_version);
    }
    clip(text)
}
