//! Holds new Pods and claims to the LimitRanges of their namespace, and gives containers the defaults.

use std::sync::Arc;

use serde_json::Value;
use warren_apis::workloads::limits;
use warren_apis::workloads::usage::Measured;
use warren_catalog::bound_built_in;
use warren_meta::{Resource, Result};
use warren_store::Record;

use crate::change::{Change, Operation};

static LIMIT_RANGES: Resource = Resource::from_static("limitranges");
/// Each write of a Pod or a claim reads all that its namespace has.
const MAX_RANGES: usize = 16;
const MAX_RANGE_BYTES: usize = 256 << 10;

/// Returns the kind of the write's object, if a range can limit it.
fn limited_kind(change: &Change<'_>) -> Option<Measured> {
    let kind = Measured::of(&change.api.kind.resource).filter(|kind| *kind != Measured::Service)?;
    (change.api.kind.is_builtin() && change.subresource.is_none()).then_some(kind)
}

fn ranges<'a>(change: &Change<'a>) -> Result<Vec<&'a Arc<Record>>> {
    let cluster = change.state.open(&change.key.cluster)?;
    let Some(stored_as) = bound_built_in(change.state, cluster, &LIMIT_RANGES) else { return Ok(Vec::new()) };
    let mut found = Vec::new();
    let mut bytes = 0;
    for range in cluster.list(&stored_as, Some(&change.key.namespace)) {
        bytes += range.size();
        if bytes > MAX_RANGE_BYTES || found.len() == MAX_RANGES {
            let why = format_args!("a namespace may have {MAX_RANGES} LimitRanges, of {MAX_RANGE_BYTES} bytes in all");
            return Err(change.forbidden(why));
        }
        found.push(range);
    }
    Ok(found)
}

pub(crate) fn mutate(change: &Change<'_>, new: &mut Value) -> Result<()> {
    if change.operation == Operation::Create && limited_kind(change) == Some(Measured::Pod) {
        for range in ranges(change)? {
            limits::apply_defaults(&range.value(), new).map_err(|why| change.forbidden(why))?;
        }
    }
    Ok(())
}

pub(crate) fn validate(change: &Change<'_>, new: &Value) -> Result<()> {
    let Some(kind) = limited_kind(change) else { return Ok(()) };
    // A Pod's amounts never change, and a claim must be able to lose its finalizers whatever its size.
    if change.operation == Operation::Update && (kind == Measured::Pod || !change.changes_spec(new)?) {
        return Ok(());
    }
    for range in ranges(change)? {
        match &limits::violations(&range.value(), kind, new)[..] {
            [] => {}
            [only] => return Err(change.forbidden(only)),
            several => return Err(change.forbidden(format_args!("[{}]", several.join(", ")))),
        }
    }
    Ok(())
}
