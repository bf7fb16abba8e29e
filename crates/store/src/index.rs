//! Secondary indexes. They are part of the snapshot, so they reflect a write before it is answered or watched.

use std::hash::Hash;
use std::sync::LazyLock;

use sha2::{Digest, Sha256};
use siphasher::sip128::{Hasher128, SipHasher13};

/// The bit that tells a [`SharedTerm`] among a record's terms.
const SHARED: u64 = 1;

/// A 128-bit hash of some words: small, quick to compare, and beyond a tenant's power to collide. Each cluster has an
/// index of its own, which is in memory while the cluster is awake.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Term(u64, u64);

impl Term {
    pub fn new(words: &[&str]) -> Self {
        static KEY: LazyLock<[u8; 16]> = LazyLock::new(rand::random);
        let mut hasher = SipHasher13::new_with_key(&KEY);
        words.hash(&mut hasher);
        let hash = hasher.finish128();
        Self(hash.h1, hash.h2 & !SHARED)
    }

    pub(crate) fn shared(self) -> Option<SharedTerm> {
        (self.1 & SHARED != 0).then_some(SharedTerm(self))
    }
}

/// A term that the directory counts for each cluster, so that it can be looked up across clusters, asleep or not.
///
/// It is stored, so a release that files records under other shared terms must raise
/// [`Options::index_version`](crate::Options::index_version).
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct SharedTerm(Term);

impl SharedTerm {
    pub fn new(words: &[&str]) -> Self {
        let mut hasher = Sha256::new();
        for word in words {
            hasher.update(word);
            // No text has this byte.
            hasher.update([0xff]);
        }
        Self::from_bytes(*hasher.finalize().first_chunk().expect("the digest has 32 bytes"))
    }

    pub(crate) fn from_bytes(bytes: [u8; 16]) -> Self {
        let number = u128::from_be_bytes(bytes);
        Self(Term((number >> 64) as u64, number as u64 | SHARED))
    }

    pub(crate) fn to_bytes(self) -> [u8; 16] {
        (u128::from(self.0.0) << 64 | u128::from(self.0.1)).to_be_bytes()
    }
}

impl From<SharedTerm> for Term {
    fn from(shared: SharedTerm) -> Self {
        shared.0
    }
}
