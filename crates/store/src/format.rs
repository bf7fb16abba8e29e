//! What both backends store. Released data must keep opening, so a change here needs a new format version.

use serde::{Deserialize, Serialize};
use warren_meta::Key;

use crate::{Draft, OpenError};

pub(crate) const FORMAT_VERSION: u8 = 1;
/// Versions in one revision. The last is kept for lists and bookmarks.
pub(crate) const POSITIONS: u64 = 128;
/// Format version, position in the batch, and the length of the encryption key's id, which is 0 for plain text.
const HEADER_BYTES: usize = 3;

#[derive(Debug, Clone, Copy, Serialize, Deserialize)]
pub(crate) struct Format {
    pub version: u32,
    /// Added to every resourceVersion, so that a restore can keep them from going backwards.
    pub base: u64,
}

impl Format {
    pub const NEW: Self = Self { version: FORMAT_VERSION as u32, base: 0 };

    pub fn checked(self) -> Result<Self, OpenError> {
        if self.version > Self::NEW.version { Err(OpenError::NewerFormat(self.version)) } else { Ok(self) }
    }

    pub fn version_at(self, revision: u64, position: u8) -> u64 {
        self.base + revision * POSITIONS + u64::from(position)
    }

    pub fn version_after(self, revision: u64) -> u64 {
        self.base + revision * POSITIONS + (POSITIONS - 1)
    }

    pub fn revision_of(self, version: u64) -> u64 {
        version.saturating_sub(self.base) / POSITIONS
    }
}

pub(crate) fn encode_value(draft: &Draft, position: u8) -> Vec<u8> {
    [&[FORMAT_VERSION, position, 0], draft.stored()].concat()
}

/// The object, and its position in the batch that wrote it.
pub(crate) fn decode_value(key: &str, value: &[u8]) -> Result<(Draft, u8), OpenError> {
    let damaged = || OpenError::Damaged(key.into());
    match value.split_first_chunk::<HEADER_BYTES>() {
        Some((&[FORMAT_VERSION, position, 0], json)) => {
            let key = Key::decode(key).ok_or_else(damaged)?;
            Ok((Draft::from_stored(key, json).ok_or_else(damaged)?, position))
        }
        Some((&[version, ..], _)) if version > FORMAT_VERSION => Err(OpenError::NewerFormat(version.into())),
        _ => Err(damaged()),
    }
}
