//! Whether a change is acceptable. It knows no routes.
//!
//! A write passes [`Admission::mutate`], then its kind's own validation, then [`Admission::validate`]. What must still
//! be true at the commit is not trusted to those: [`guard`] puts it into the transaction.

mod change;
mod containers;
mod logical_cluster;
pub mod quota;
mod reserved;
mod sharing;
mod unsupported;
mod workspace;

pub use change::{Change, Operation};
use serde_json::Value;
use warren_meta::Result;
use warren_store::{Snapshot, Txn};

#[derive(Default)]
pub struct Admission {}

impl Admission {
    /// `new` is `None` for a delete. Returns whether the object needs to be normalized again.
    pub async fn mutate(
        &self,
        change: &Change<'_>,
        new: Option<&mut Value>,
        _warnings: &mut Vec<String>,
    ) -> Result<bool> {
        containers::check(change, change.state, |_| ())?;
        if let Some(new) = new.filter(|_| change.is_of_stored_kind()) {
            reserved::mutate(change, new)?;
            workspace::mutate(change, new)?;
        }
        Ok(false)
    }

    pub async fn validate(&self, change: &Change<'_>, new: Option<&Value>, _warnings: &mut Vec<String>) -> Result<()> {
        logical_cluster::validate(change, new)?;
        match new.filter(|_| change.is_of_stored_kind()) {
            Some(new) => {
                reserved::validate(change, new)?;
                unsupported::validate(change, new)?;
                workspace::validate(change, new)?;
                sharing::validate(change, new)?;
                warren_authz::escalation::check(change.state, change.user, change.key, new, change.old)
            }
            None => Ok(()),
        }
    }
}

/// Makes a create depend on what will hold the object, and charges its quota. Call it again after a failed guard.
pub fn guard(change: &Change<'_>, state: &Snapshot, txn: &mut Txn) -> Result<quota::Charges> {
    containers::check(change, state, |container| txn.guard(container))?;
    Ok(quota::charge(change, state, txn))
}
