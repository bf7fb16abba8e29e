//! Holds equal values once, for as long as anybody uses them.

use std::collections::HashMap;
use std::hash::{BuildHasher, Hash, RandomState};
use std::sync::{Arc, Weak};

use parking_lot::Mutex;

const FIRST_SWEEP_AT: usize = 64;

pub struct Interner<T> {
    hasher: RandomState,
    known: Mutex<Known<T>>,
}

struct Known<T> {
    by_hash: HashMap<u64, Weak<T>>,
    /// At this length, the entries of values that are gone are dropped.
    sweep_at: usize,
}

impl<T> Default for Interner<T> {
    fn default() -> Self {
        let known = Known { by_hash: HashMap::new(), sweep_at: FIRST_SWEEP_AT };
        Self { hasher: RandomState::new(), known: Mutex::new(known) }
    }
}

impl<T: Hash + PartialEq> Interner<T> {
    /// Returns an equal value that is in use already, or else this one.
    pub fn intern(&self, value: T) -> Arc<T> {
        let (hash, value) = (self.hasher.hash_one(&value), Arc::new(value));
        // A large value is hashed and compared outside the lock, so that nobody waits for another tenant's.
        let found = self.known.lock().find_or_add(hash, &value);
        found.filter(|found| *found == value).unwrap_or(value)
    }
}

impl<T> Known<T> {
    fn find_or_add(&mut self, hash: u64, value: &Arc<T>) -> Option<Arc<T>> {
        if let Some(found) = self.by_hash.get(&hash).and_then(Weak::upgrade) {
            return Some(found);
        }
        if self.by_hash.len() >= self.sweep_at {
            self.by_hash.retain(|_, value| value.strong_count() > 0);
            self.sweep_at = FIRST_SWEEP_AT.max(2 * self.by_hash.len());
            self.by_hash.shrink_to(self.sweep_at);
        }
        self.by_hash.insert(hash, Arc::downgrade(value));
        None
    }
}

#[cfg(test)]
mod tests {
    use std::hash::Hasher;

    use super::*;

    #[test]
    fn a_value_is_held_once_while_it_is_used_and_then_forgotten() {
        let interner = Interner::default();
        let kept = interner.intern(0);
        (1..10_000).for_each(|number| drop(interner.intern(number)));
        assert!(Arc::ptr_eq(&kept, &interner.intern(0)));
        assert!(interner.known.lock().by_hash.len() <= FIRST_SWEEP_AT);
    }

    #[test]
    fn values_with_the_same_hash_are_not_mistaken_for_each_other() {
        #[derive(PartialEq)]
        struct Colliding(u8);
        impl Hash for Colliding {
            fn hash<H: Hasher>(&self, _: &mut H) {}
        }
        let interner = Interner::default();
        let both = [1, 2].map(|number| interner.intern(Colliding(number)));
        assert_eq!(both.map(|value| value.0), [1, 2]);
    }
}
