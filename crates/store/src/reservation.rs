//! Room below the ceiling that is set aside for a restore, so that no other write can take it.
//!
//! The amount is a field of the restore's own record. It thus holds on every replica, and across a restart.

use serde::Deserialize;
use warren_meta::{ClusterName, Key, Resource};

use crate::{Record, Snapshot};

/// The part of a restore's record that the store reads.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Reservation {
    pub reserved_bytes: u64,
}

impl Reservation {
    /// The key of the record.
    pub fn key() -> Key {
        Key::new(&ClusterName::STAGING, &Resource::from_static("_journal"), "", "restore")
    }

    /// The stored bytes, together with what is reserved and not yet staged.
    pub(crate) fn bytes_taken(state: &Snapshot) -> u64 {
        let staged = state.bytes_in(&ClusterName::STAGING);
        let record = if staged > 0 { state.get(&Self::key()) } else { None };
        let read = |record: &Record| record.parse::<Self>().map_or(0, |reservation| reservation.reserved_bytes);
        let reserved = record.map_or(0, |record| *record.memo(read));
        state.bytes() + reserved.saturating_sub(staged)
    }
}
