//! What the store needs of encryption at rest.

use warren_meta::{Key, SmolStr};

/// The most that sealing may add to a value, its key's id included.
pub const MAX_SEALING_BYTES: usize = 8 * 1024;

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
