//! The process's one cache of what is compiled or derived from objects. It can drop anything at any time.
//!
//! Nothing else keeps such a value beyond a request. Whoever would has a [`Slot`], and makes the value again if it is gone.

use std::any::{Any, TypeId};
use std::marker::PhantomData;
use std::ops::Deref;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, LazyLock};

use quick_cache::sync::Cache;
use quick_cache::{DefaultHashBuilder, Lifecycle, OptionsBuilder, Weighter};
use warren_meta::ClusterName;

use crate::{Account, Charge, MemoryBudget, off_io_threads};

/// What an entry takes beside its value, with the trace that the cache keeps of a dropped one.
const ENTRY_BYTES: u64 = 512;

static CURRENT: LazyLock<Derived> = LazyLock::new(|| Derived::new(MemoryBudget::current().derived));

pub struct Derived {
    entries: Cache<Key, Entry, ByWeight, DefaultHashBuilder, DropUnlocked>,
    /// It has a child for each cluster that holds something.
    held: Account,
}

/// Names a value among those of its type.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum Id {
    /// A number that the process gives out once.
    Unique(u64),
    /// A hash of all that the value is made from, which no tenant can make collide.
    Digest([u8; 32]),
}

/// A value, and about how many bytes it keeps alive.
#[derive(Clone)]
pub struct Weighed<T> {
    pub value: T,
    pub bytes: u64,
}

/// A value that counts for its cluster for as long as the cache or anybody else holds it.
pub struct Kept<T> {
    charge: Charge,
    value: T,
}

impl<T> Kept<T> {
    pub fn bytes(&self) -> u64 {
        self.charge.amount()
    }

    /// Whether much is still in use that the cache has dropped, and this value's cluster holds more than a little. One
    /// who would keep the value while it waits should give up instead.
    pub fn is_overdrawn(&self) -> bool {
        let capacity = MemoryBudget::current().derived;
        self.charge.account().held() > capacity / 16 && CURRENT.held() > capacity + capacity / 2
    }
}

impl<T> Deref for Kept<T> {
    type Target = T;

    fn deref(&self) -> &T {
        &self.value
    }
}

type Key = (TypeId, Id);

#[derive(Clone)]
struct Entry {
    /// It is a [`Kept`].
    value: Arc<dyn Any + Send + Sync>,
    weight: u64,
    /// It tells the value's account from all others.
    owner: usize,
}

impl Derived {
    pub fn current() -> &'static Self {
        &CURRENT
    }

    fn new(capacity: u64) -> Self {
        // With more shards, the heaviest value would fit in none.
        let options = OptionsBuilder::new().shards(1).weight_capacity(capacity).estimated_items_capacity(1024).build();
        let options = options.expect("both capacities are given");
        let entries = Cache::with_options(options, ByWeight, DefaultHashBuilder::default(), DropUnlocked);
        Self { entries, held: Account::default() }
    }

    pub fn get<T: Any + Send + Sync>(&self, id: Id) -> Option<Arc<Kept<T>>> {
        self.entries.get(&(TypeId::of::<T>(), id))?.value.downcast().ok()
    }

    /// Keeps the value for now, unless it is heavier than the whole cache.
    pub fn insert<T: Any + Send + Sync>(&self, id: Id, owner: &ClusterName, made: Weighed<T>) -> Arc<Kept<T>> {
        let (account, capacity) = (self.held.child(owner.as_str()), self.entries.capacity());
        let weight = made.bytes + ENTRY_BYTES;
        let value = Arc::new(Kept { charge: account.charge(weight), value: made.value });
        if weight > capacity {
            return value;
        }
        if self.entries.weight() + weight > capacity && account.held() > capacity / 2 {
            self.drop_own(&account, weight.max(capacity / 8));
        }
        let entry = Entry { value: value.clone(), weight, owner: account.id() };
        self.entries.insert((TypeId::of::<T>(), id), entry);
        value
    }

    /// A cluster that holds the larger part of a full cache makes room at its own cost. This looks at every entry, so
    /// it should free enough to be rare.
    fn drop_own(&self, account: &Account, bytes: u64) {
        let goal = account.held().saturating_sub(bytes);
        let own = self.entries.iter().filter(|(_, entry)| entry.owner == account.id());
        for key in Vec::from_iter(own.map(|(key, _)| key)) {
            if account.held() <= goal {
                break;
            }
            self.entries.remove(&key);
        }
    }

    pub fn remove<T: Any>(&self, id: Id) {
        self.entries.remove(&(TypeId::of::<T>(), id));
    }

    pub fn held(&self) -> u64 {
        self.held.held()
    }

    /// A value that clusters share counts for the one that needed it first.
    pub fn held_by(&self, cluster: &ClusterName) -> u64 {
        self.held.child(cluster.as_str()).held()
    }
}

/// The place of one value in the cache. The value goes when its slot does, if not before.
pub struct Slot<T: Any> {
    id: Id,
    value: PhantomData<fn() -> T>,
}

impl<T: Any> Default for Slot<T> {
    fn default() -> Self {
        static NEXT: AtomicU64 = AtomicU64::new(0);
        Self { id: Id::Unique(NEXT.fetch_add(1, Ordering::Relaxed)), value: PhantomData }
    }
}

impl<T: Any + Send + Sync> Slot<T> {
    /// Threads that miss at the same time each make the value, so that none waits for another's tenant.
    pub fn get_or_make(&self, owner: &ClusterName, make: impl FnOnce() -> Weighed<T>) -> Arc<Kept<T>> {
        CURRENT.get(self.id).unwrap_or_else(|| off_io_threads(|| CURRENT.insert(self.id, owner, make())))
    }
}

impl<T: Any> Drop for Slot<T> {
    fn drop(&mut self) {
        CURRENT.remove::<T>(self.id);
    }
}

#[derive(Clone)]
struct ByWeight;

impl Weighter<Key, Entry> for ByWeight {
    fn weight(&self, _: &Key, entry: &Entry) -> u64 {
        entry.weight
    }
}

/// Drops values only once the cache's lock is free. Dropping can take long, and a value may hold slots of its own.
#[derive(Clone)]
struct DropUnlocked;

impl Lifecycle<Key, Entry> for DropUnlocked {
    type RequestState = Vec<Entry>;

    fn begin_request(&self) -> Vec<Entry> {
        Vec::new()
    }

    fn on_evict(&self, evicted: &mut Vec<Entry>, _: Key, entry: Entry) {
        evicted.push(entry);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const CAPACITY: u64 = 1 << 20;

    fn cluster(name: &str) -> ClusterName {
        ClusterName::parse(name).unwrap()
    }

    fn put(cache: &Derived, number: u64, owner: &str, weight: u64) -> Arc<Kept<u64>> {
        cache.insert(Id::Unique(number), &cluster(owner), Weighed { value: number, bytes: weight - ENTRY_BYTES })
    }

    #[test]
    fn a_cluster_that_floods_the_cache_drops_its_own_values() {
        let cache = Derived::new(CAPACITY);
        (0..40).for_each(|number| drop(put(&cache, number, "quiet", 10_000)));
        for number in 1000..2000 {
            put(&cache, number, "loud", 50_000);
            cache.get::<u64>(Id::Unique(number));
            assert!(cache.held() <= CAPACITY);
        }
        assert_eq!(cache.held_by(&cluster("quiet")), 400_000);
        assert_eq!(cache.held_by(&cluster("loud")), cache.held() - 400_000);
    }

    #[test]
    fn a_value_that_is_too_heavy_is_used_and_dropped() {
        let cache = Derived::new(CAPACITY);
        put(&cache, 1, "a", 1000);
        let heavy = put(&cache, 2, "a", 2 * CAPACITY);
        assert_eq!((**heavy, cache.held()), (2, 2 * CAPACITY + 1000));
        drop(heavy);
        assert_eq!(cache.held(), 1000);
    }

    #[test]
    fn a_value_is_made_once_and_goes_with_its_slot_even_from_inside_another() {
        let (owner, outer) = (cluster("slots"), Slot::<Slot<u8>>::default());
        let inner = outer.get_or_make(&owner, || Weighed { value: Slot::default(), bytes: 0 });
        assert_eq!(**inner.get_or_make(&owner, || Weighed { value: 1, bytes: 0 }), 1);
        assert_eq!(**inner.get_or_make(&owner, || Weighed { value: 2, bytes: 0 }), 1);
        drop(inner);
        CURRENT.insert(outer.id, &owner, Weighed { value: Slot::<u8>::default(), bytes: 0 });
        assert_eq!(CURRENT.held_by(&owner), ENTRY_BYTES);
        drop(outer);
        assert_eq!(CURRENT.held_by(&owner), 0);
    }
}
