//! What the store needs of encryption at rest.

use std::sync::atomic::{AtomicUsize, Ordering};

use warren_meta::{Key, SmolStr};

/// The most that sealing adds to a value, its key's id included. A transaction is filled before it meets its store, so
/// this is one number for the process.
static SEALING_BYTES: AtomicUsize = AtomicUsize::new(8 * 1024);

/// A cipher calls this before it first adds so many bytes to a value.
pub fn leave_room_for_sealing(bytes: usize) {
    SEALING_BYTES.fetch_max(bytes, Ordering::Relaxed);
}

pub(crate) fn sealing_bytes() -> usize {
    SEALING_BYTES.load(Ordering::Relaxed)
}

pub trait Cipher: Send + Sync + std::fmt::Debug {
    /// The id of the key that an object is sealed with now, or `None` if it is stored as plain text.
    fn current_key(&self, key: &Key) -> Option<SmolStr>;

    /// The key's id, of 1 to 255 bytes, and the ciphertext, which opens only at `key`. `None` keeps it plain.
    fn seal(&self, key: &Key, plain: &[u8]) -> Option<(SmolStr, Vec<u8>)>;

    /// The error says which key is missing or wrong.
    fn open(&self, key: &Key, key_id: &str, sealed: &[u8]) -> Result<Vec<u8>, String>;

    /// Whether plain text may be trusted at this key.
    fn accepts_plain(&self, key: &Key) -> bool;
}
