//! What both backends store. Released data must keep opening, so a change here needs a new format version.

use std::borrow::Cow;
use std::time::{SystemTime, UNIX_EPOCH};

use serde::{Deserialize, Serialize};
use warren_meta::Key;

use crate::compression::decompress;
use crate::record::MAX_ESCAPED_BYTES;
use crate::{Draft, OpenError, Options};

pub(crate) const FORMAT_VERSION: u8 = 2;
/// A value of this format is never compressed. It stays as it is until its object is next written.
const FIRST_FORMAT: u8 = 1;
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

/// Returns a revision that no earlier history can have reached, however far it went before it was lost.
pub(crate) fn revision_by_clock() -> u64 {
    /// More than a store makes, on average, over the time that it runs.
    const REVISIONS_PER_MILLISECOND: u64 = 10;
    SystemTime::now().duration_since(UNIX_EPOCH).unwrap_or_default().as_millis() as u64 * REVISIONS_PER_MILLISECOND
}

pub(crate) fn encode_value(draft: &Draft, position: u8) -> Vec<u8> {
    let (key_id, body) = draft.stored();
    [&[FORMAT_VERSION, position, key_id.len() as u8], key_id.as_bytes(), body].concat()
}

pub(crate) fn encode_plain(json: &[u8], position: u8) -> Vec<u8> {
    [&[FORMAT_VERSION, position, 0], json].concat()
}

/// The object, indexed, and its position in the batch that wrote it.
pub(crate) fn decode_value(name: &str, value: &[u8], options: &Options) -> Result<(Draft, u8), OpenError> {
    let damaged = || OpenError::Damaged(name.into());
    let (&[version, position, id_bytes], rest) = value.split_first_chunk::<HEADER_BYTES>().ok_or_else(damaged)?;
    if !(FIRST_FORMAT..=FORMAT_VERSION).contains(&version) {
        return Err(if version > FORMAT_VERSION { OpenError::NewerFormat(version.into()) } else { damaged() });
    }
    let key = Key::decode(name).ok_or_else(damaged)?;
    let (key_id, body) = rest.split_at_checked(id_bytes.into()).ok_or_else(damaged)?;
    let key_id = str::from_utf8(key_id).map_err(|_| damaged())?;
    let body = match (&options.cipher, key_id) {
        (Some(cipher), "") if !cipher.accepts_plain(&key) => {
            Err("it is plain text, and the identity provider is not listed for its resource".into())
        }
        (_, "") => Ok(Cow::Borrowed(body)),
        (Some(cipher), _) => cipher.open(&key, key_id, body).map(Cow::Owned),
        (None, _) => Err(format!("it needs the key {key_id:?}, and no encryption is configured")),
    };
    let body = body.map_err(|why| OpenError::Undecryptable(name.into(), why))?;
    // No compressed value starts as JSON does.
    let json =
        if body.starts_with(b"{") { body } else { decompress(&body, MAX_ESCAPED_BYTES).ok_or_else(damaged)?.into() };
    let mut draft = Draft::from_stored(key, &json, key_id).ok_or_else(damaged)?;
    draft.index(&options.indexers);
    Ok((draft, position))
}
