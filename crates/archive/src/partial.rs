//! Work that leaves something out is done only for a user who has asked for the part.

use warren_meta::{Key, Result, Status};

/// How many things a refusal names.
const MAX_NAMED: usize = 20;

/// The first of many, for a message.
pub(crate) fn some_of(all: &[String]) -> String {
    let named = all[..all.len().min(MAX_NAMED)].join("; ");
    if all.len() > MAX_NAMED { format!("{named}; and {} more", all.len() - MAX_NAMED) } else { named }
}

/// Fails if anything would be `left_out` of the `work`, such as "backup".
pub(crate) fn refuse_partial(work: &str, left_out: &[String]) -> Result<()> {
    if left_out.is_empty() {
        return Ok(());
    }
    let advice = "Nothing was written; --allow-partial does the rest";
    Err(Status::new(409, "Conflict", format_args!("the {work} would lack {}. {advice}", some_of(left_out))))
}

/// Returns the name of an object as its users know it, for a message.
pub(crate) fn name_of(workspace: &str, key: &Key) -> String {
    let name = [key.namespace.as_str(), &key.name].join("/");
    format!("{} {} in {workspace}", key.resource.qualified(), name.trim_start_matches('/'))
}
