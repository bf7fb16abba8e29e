//! Room below the ceiling that is set aside for a restore, so that no other write can take it.
//!
//! The amount is a field of the restore's own record. It thus holds on every replica, and across a restart.

use serde::Deserialize;
use warren_meta::{ClusterName, Key, Resource};

use crate::{Record, Size, Snapshot};

/// The part of a restore's record that the store reads.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Reservation {
    pub reserved_bytes: i64,
    pub reserved_memory: i64,
}

impl Reservation {
    /// The key of the record.
    pub fn key() -> Key {
        Key::new(&ClusterName::STAGING, &Resource::from_static("_journal"), "", "restore")
    }

    pub fn size(&self) -> Size {
        Size { bytes: self.reserved_bytes, memory: self.reserved_memory }
    }

    /// Returns what is reserved and not yet staged.
    pub(crate) fn outstanding(state: &Snapshot) -> Size {
        let Some(record) = state.system(&ClusterName::STAGING).get(&Self::key()) else { return Size::default() };
        let read = |record: &Record| record.parse::<Self>().unwrap_or_default().size();
        (*record.memo(read) - state.size_of(&ClusterName::STAGING)).positive()
    }
}
