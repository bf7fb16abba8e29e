//! Why a plan was not committed.

use warren_meta::{Key, Status};
use warren_store::CommitError;

use super::epoch::Epoch;

#[derive(Debug, PartialEq, Eq)]
pub enum PlanError {
    /// This object has changed since the plan was decided. The store's snapshot shows that, so plan again.
    Conflict(Box<Key>),
    /// Another replica has taken over, so no plan of this epoch will ever be committed.
    EpochEnded,
    /// The store refused or failed for a reason other than a guard.
    Store(CommitError),
}

impl PlanError {
    /// Whether there is no room for the plan: in its workspace, its tenant's share, the store or one transaction.
    pub fn is_refusal(&self) -> bool {
        matches!(self, Self::Store(error) if error.is_refusal())
    }

    pub(super) fn new(error: CommitError, epoch: &Epoch) -> Self {
        match error {
            CommitError::Guard(key) if epoch.takeover().is_some_and(|takeover| *takeover.key() == *key) => {
                Self::EpochEnded
            }
            CommitError::Guard(key) => Self::Conflict(key),
            other => Self::Store(other),
        }
    }
}

impl From<PlanError> for Status {
    fn from(error: PlanError) -> Self {
        match error {
            PlanError::Conflict(key) => CommitError::Guard(key).into(),
            PlanError::EpochEnded => Status::new(409, "Conflict", "another replica has become the leader"),
            PlanError::Store(error) => error.into(),
        }
    }
}
