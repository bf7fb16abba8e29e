//! Secondary indexes. They are part of the snapshot, so they reflect a write before it is answered or watched.

use std::hash::Hash;
use std::sync::LazyLock;

use siphasher::sip128::{Hasher128, SipHasher13};

/// A keyed 128-bit hash of some words: small, quick to compare, and beyond a tenant's power to collide.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Term(u64, u64);

impl Term {
    pub fn new(words: &[&str]) -> Self {
        static KEY: LazyLock<[u8; 16]> = LazyLock::new(rand::random);
        let mut hasher = SipHasher13::new_with_key(&KEY);
        words.hash(&mut hasher);
        let hash = hasher.finish128();
        Self(hash.h1, hash.h2)
    }
}
