//! JSON patch (RFC 6902) and merge patch (RFC 7386), with the leniencies that Kubernetes clients rely on.

use std::slice;

use json_patch::jsonptr::{Pointer, PointerBuf};
use json_patch::{AddOperation, PatchOperation};
use serde::Deserialize;
use serde_json::Value;
use warren_budget::{MemoryBudget, tree};
use warren_meta::wording::cannot_unmarshal;
use warren_meta::yaml::MAX_DEPTH;
use warren_meta::{Object, Result, Status, drop_null_fields};

use crate::budget::Budget;
use crate::value::{Extent, same};

pub const MAX_OPERATIONS: usize = 10_000;
/// The sum over all `copy` operations of a patch.
pub const MAX_COPIED_BYTES: usize = 3 << 20;
/// Shifting this many list items costs about as much as visiting one value.
const SHIFTS_PER_STEP: usize = 16;

pub fn json_patch(object: &mut Value, patch: &Value) -> Result<()> {
    let operations = match patch {
        Value::Array(operations) => operations.as_slice(),
        Value::Null => &[],
        other => return Err(undecodable(other, "[]handlers.jsonPatchOp")),
    };
    if let Some(other) = operations.iter().find(|operation| !operation.is_object() && !operation.is_null()) {
        return Err(undecodable(other, "handlers.jsonPatchOp"));
    }
    if operations.len() > MAX_OPERATIONS {
        let count = operations.len();
        let message = format!("The allowed maximum operations in a JSON patch is {MAX_OPERATIONS}, got {count}");
        return Err(Status::too_large(message));
    }
    let mut limits = Limits::default();
    for operation in operations {
        let mut operation = operation.clone();
        operation.map_at(&[]).entry("value").or_insert(Value::Null);
        let operation = PatchOperation::deserialize(operation).map_err(|_| rejected())?;
        let Some(operation) = make_strict(object, operation)? else { continue };
        limits.admit(object, &operation)?;
        json_patch::patch_unsafe(object, slice::from_ref(&operation)).map_err(|_| rejected())?;
    }
    Ok(())
}

pub fn merge_patch(object: &mut Value, patch: &Value) -> Result<()> {
    if !patch.is_object() {
        return Err(undecodable(patch, "map[string]interface {}"));
    }
    check_depth(Extent::of(patch).depth)?;
    let mut patch = patch.clone();
    drop_nulls_in_lists(&mut patch);
    json_patch::merge(object, &patch);
    Ok(())
}

/// The RFC takes a list as it is. Kubernetes drops the null fields of its items.
fn drop_nulls_in_lists(patch: &mut Value) {
    match patch {
        Value::Object(map) => map.values_mut().for_each(drop_nulls_in_lists),
        other => drop_null_fields(other),
    }
}

/// The RFC's operation that does what Kubernetes would, where a missing field of a map reads as null and a negative
/// index counts from the end. `None` for a test that passes.
fn make_strict(object: &Value, mut operation: PatchOperation) -> Result<Option<PatchOperation>> {
    let in_map = |path: &Pointer| parent(object, path).is_some_and(Value::is_object);
    let missing = |path: &Pointer| in_map(path) && path.resolve(object).is_err();
    match &mut operation {
        PatchOperation::Add(add) => count_from_end(object, &mut add.path, 1),
        PatchOperation::Remove(remove) => count_from_end(object, &mut remove.path, 0),
        PatchOperation::Replace(replace) => count_from_end(object, &mut replace.path, 0),
        PatchOperation::Test(test) => count_from_end(object, &mut test.path, 0),
        PatchOperation::Move(moved) => {
            count_from_end(object, &mut moved.from, 0);
            let added = usize::from(moved.from.parent() != moved.path.parent());
            count_from_end(object, &mut moved.path, added);
        }
        PatchOperation::Copy(copy) => {
            count_from_end(object, &mut copy.from, 0);
            count_from_end(object, &mut copy.path, 1);
        }
    }
    Ok(Some(match operation {
        PatchOperation::Test(test) => {
            let found = if missing(&test.path) { Some(&Value::Null) } else { test.path.resolve(object).ok() };
            return found.filter(|found| same(found, &test.value)).map(|_| None).ok_or_else(rejected);
        }
        PatchOperation::Replace(replace) if in_map(&replace.path) => {
            PatchOperation::Add(AddOperation { path: replace.path, value: replace.value })
        }
        PatchOperation::Copy(copy) if missing(&copy.from) => {
            PatchOperation::Add(AddOperation { path: copy.path, value: Value::Null })
        }
        other => other,
    }))
}

fn parent<'a>(object: &'a Value, path: &Pointer) -> Option<&'a Value> {
    path.parent()?.resolve(object).ok()
}

fn count_from_end(object: &Value, path: &mut PointerBuf, added: usize) {
    let index = path.last().and_then(|last| {
        let back: usize = last.encoded().strip_prefix('-')?.parse().ok()?;
        (parent(object, path)?.as_array()?.len() + added).checked_sub(back)
    });
    if let Some(index) = index {
        path.pop_back();
        path.push_back(index);
    }
}

/// Checked before each operation, so that the object is never too deep or too large even on the way.
#[derive(Default)]
struct Limits {
    budget: Budget,
    copied_bytes: usize,
    /// What the copies take as trees.
    copied_memory: u64,
}

impl Limits {
    fn admit(&mut self, object: &Value, operation: &PatchOperation) -> Result<()> {
        let source = |from: &Pointer| from.resolve(object).map(Extent::of).map_err(|_| rejected());
        let placed = match operation {
            PatchOperation::Add(add) => Extent::of(&add.value),
            PatchOperation::Replace(replace) => Extent::of(&replace.value),
            PatchOperation::Copy(copy) => {
                let extent = source(&copy.from)?;
                self.copied_bytes += extent.bytes;
                if self.copied_bytes > MAX_COPIED_BYTES {
                    return Err(invalid(format!("the patch exceeds the copy limit of {MAX_COPIED_BYTES} bytes")));
                }
                self.copied_memory += copy.from.resolve(object).map_or(0, tree::bytes_of);
                if self.copied_memory > MemoryBudget::current().parsed_object() {
                    return Err(tree::too_large("what the patch copies"));
                }
                extent
            }
            PatchOperation::Move(moved) => {
                self.shift(object, &moved.from)?;
                source(&moved.from)?
            }
            PatchOperation::Remove(_) | PatchOperation::Test(_) => Extent::default(),
        };
        self.budget.spend(placed.values)?;
        self.shift(object, operation.path())?;
        check_depth(operation.path().count() + placed.depth)
    }

    fn shift(&mut self, object: &Value, path: &Pointer) -> Result<()> {
        let behind = parent(object, path).and_then(Value::as_array).and_then(|list| {
            let index: usize = path.last()?.encoded().parse().ok()?;
            list.len().checked_sub(index)
        });
        self.budget.spend(behind.unwrap_or(0) / SHIFTS_PER_STEP)
    }
}

pub fn check_depth(depth: usize) -> Result<()> {
    if depth > MAX_DEPTH {
        return Err(invalid(format!("the patched object exceeds the depth limit of {MAX_DEPTH} levels")));
    }
    Ok(())
}

fn invalid(message: String) -> Status {
    Status::new(422, "Invalid", message).naming("", "", "")
}

pub fn rejected() -> Status {
    invalid("the server rejected our request due to an error in our request".into())
}

pub fn undecodable(found: &Value, wanted: &str) -> Status {
    Status::bad_request(format_args!("error decoding patch: {}", cannot_unmarshal(found, wanted)))
}
