//! The working memory of searches. The engine's own pools would keep some for each pattern and thread, for good.

use std::sync::LazyLock;

use parking_lot::Mutex;
use regex_automata::meta::{Cache, Regex};
use warren_budget::MemoryBudget;

/// One that has grown past this is dropped after its search.
const KEPT_BYTES: usize = 64 << 10;

/// Each place has the id of the pattern that used it last, and what that left.
type Place = Mutex<Option<(usize, Box<Cache>)>>;

static PLACES: LazyLock<Box<[Place]>> = LazyLock::new(|| {
    let count = (MemoryBudget::current().side_cache() as usize / KEPT_BYTES).clamp(16, 1024);
    (0..count).map(|_| Place::default()).collect()
});

/// No other regex may ever have this id. The search runs outside the lock.
pub(super) fn with_cache<T>(id: usize, regex: &Regex, search: impl FnOnce(&mut Cache) -> T) -> T {
    let place = &PLACES[id % PLACES.len()];
    let kept = place.lock().take_if(|(owner, _)| *owner == id);
    let mut cache = kept.map_or_else(|| Box::new(regex.create_cache()), |(_, cache)| cache);
    let found = search(&mut cache);
    if cache.memory_usage() <= KEPT_BYTES {
        *place.lock() = Some((id, cache));
    }
    found
}
