//! Kinds of kcp's that Warren never stores are refused by name.

use warren_meta::Result;

use crate::change::Change;

const UNSUPPORTED: [&str; 2] = ["cachedobjects.cache.kcp.io", "logicalclusterdumps.migration.kcp.io"];

pub(crate) fn validate(change: &Change<'_>) -> Result<()> {
    let kind = &change.api.kind;
    if UNSUPPORTED.contains(&kind.resource.as_str()) {
        return Err(change.forbidden(format_args!("Warren does not support the kind {}", kind.kind)));
    }
    Ok(())
}
