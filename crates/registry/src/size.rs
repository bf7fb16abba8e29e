//! No write makes an object that is too large to parse. Defaults, patches and field owners all add to what was sent.

use serde_json::Value;
use warren_budget::{MemoryBudget, tree};
use warren_meta::{Result, Status};
use warren_schema::{ListType, Schema};

/// What it takes to find and record the owner of one item of a list.
const OWNED_ITEM_BYTES: u64 = 256;
/// With its field owners, no object takes more than this many times what it does without.
const MOST_GROWTH: u64 = 32;

/// An object that is too large already may shrink, so that its finalizers can be removed.
pub(crate) fn check(new: &Value, old: Option<&Value>) -> Result<()> {
    let bytes = tree::bytes_of(new);
    if bytes <= MemoryBudget::current().parsed_object() || is_no_growth(bytes, old) {
        return Ok(());
    }
    Err(tree::too_large("the object"))
}

/// Checks that its field owners can be worked out. Returns whether it is sure to fit with them too.
pub(crate) fn check_before_owning(new: &Value, schema: &Schema, old: Option<&Value>) -> Result<bool> {
    let (bytes, most) = (tree::bytes_of(new), MemoryBudget::current().parsed_object());
    if bytes * MOST_GROWTH <= most {
        return Ok(true);
    }
    if bytes.max(OWNED_ITEM_BYTES * owned_items(new, schema)) <= most || is_no_growth(bytes, old) {
        return Ok(false);
    }
    Err(tree::too_large("the object"))
}

/// Normalizing gives up once it has added too much, and leaves the object as large as it has become.
pub(crate) fn or_too_large(object: &Value, otherwise: impl FnOnce() -> Status) -> Status {
    if tree::fits(object) { otherwise() } else { tree::too_large("the object") }
}

fn is_no_growth(bytes: u64, old: Option<&Value>) -> bool {
    old.is_some_and(|old| bytes <= tree::bytes_of(old))
}

/// Counts the items of lists that have an owner each.
fn owned_items(value: &Value, schema: &Schema) -> u64 {
    match (value, schema.items()) {
        (Value::Object(fields), _) => {
            fields.iter().filter_map(|(name, field)| Some(owned_items(field, schema.field(name)?))).sum()
        }
        (Value::Array(items), Some(each))
            if *schema.list_type() != ListType::Atomic || schema.patch_strategy().merge =>
        {
            items.iter().map(|item| 1 + owned_items(item, each)).sum()
        }
        _ => 0,
    }
}
