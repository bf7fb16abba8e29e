//! The hashes in api-syncagent's names and labels. Existing objects are found by them, so they cannot change.

use aws_lc_rs::digest::{SHA1_FOR_LEGACY_USE_ONLY, SHA3_256, digest};

/// The digits of a hash that go into a name.
pub(crate) const SHORT: usize = 20;

pub(crate) fn sha1(text: &str) -> String {
    hex::encode(digest(&SHA1_FOR_LEGACY_USE_ONLY, text.as_bytes()))
}

pub(crate) fn short_sha1(text: &str) -> String {
    sha1(text)[..SHORT].into()
}

pub(crate) fn sha3(text: &str) -> String {
    hex::encode(digest(&SHA3_256, text.as_bytes()))
}
