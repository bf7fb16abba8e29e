//! How the process's memory limit is divided between its uses.

use std::sync::OnceLock;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

const MIB: u64 = 1 << 20;
/// The program itself, its threads, and the built-in kinds take this much.
const FIXED: u64 = 48 * MIB;
/// With less than this to divide, even an empty server could do nothing.
const LEAST_DIVIDED: u64 = 16 * MIB;
/// A process that has set no limit, such as a command or a unit test, goes by this one.
const DEFAULT_LIMIT: u64 = 16 << 30;

static INSTALLED: OnceLock<MemoryBudget> = OnceLock::new();
static SHORTAGE: AtomicU64 = AtomicU64::new(0);

/// Each part is a ceiling in bytes. Together they leave room for the allocator, and for work that ends within its turn.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct MemoryBudget {
    pub limit: u64,
    /// The stored objects, with their keys and indexes. Writes that must not fail may take an eighth more.
    pub stored: u64,
    /// Objects that were replaced or deleted, and that the history or a slow reader still holds.
    pub replaced: u64,
    /// The cache of what is compiled or derived from objects.
    pub derived: u64,
    /// The bodies, parsed objects and unread answers of requests, and open watches.
    pub requests: u64,
    /// The buffers of connections, and what their streams hold before any tenant pays for it.
    pub connections: u64,
}

impl MemoryBudget {
    pub fn of(limit: u64) -> Self {
        let divided = limit.saturating_sub(FIXED).max(LEAST_DIVIDED);
        let replaced = (divided / 8).min(512 * MIB);
        let derived = (divided / 12).min(1024 * MIB);
        let requests = (divided / 5).min(4096 * MIB);
        let connections = divided / 12;
        let slack = divided / 7;
        let stored = (divided - replaced - derived - requests - connections - slack) / 9 * 8;
        Self { limit, stored, replaced, derived, requests, connections }
    }

    /// Makes this the budget of the process. Call it once, before anything asks for it.
    pub fn install(self) {
        assert_eq!(*INSTALLED.get_or_init(|| self), self, "a process has one memory budget");
    }

    pub fn current() -> &'static Self {
        INSTALLED.get_or_init(|| Self::of(DEFAULT_LIMIT))
    }

    /// Returns by how much the process has come too close to its limit, which is 0 as a rule. The parts are estimates,
    /// and the allocator wastes more at some times than at others, so requests must make up for this.
    pub fn shortage() -> u64 {
        SHORTAGE.load(Relaxed)
    }

    pub fn set_shortage(bytes: u64) {
        SHORTAGE.store(bytes, Relaxed);
    }

    /// The most that one request may hold.
    pub fn one_request(&self) -> u64 {
        self.requests / 2
    }

    /// The most that one object may take once it is parsed. A write holds about four such trees.
    pub fn parsed_object(&self) -> u64 {
        self.one_request() / 4
    }

    /// The most that a definition with all its versions, a policy or a configuration may take once it is compiled.
    pub fn compiled_object(&self) -> u64 {
        self.derived / 2
    }

    /// The size of each of the few caches that have their own rules, such as that of verified tokens. They come out of
    /// the room that the parts leave.
    pub fn side_cache(&self) -> u64 {
        self.derived / 10
    }

    /// The most that the values of one evaluation of CEL may take at a time.
    pub fn cel_values(&self) -> u64 {
        self.limit / 40
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_parts_stay_below_the_limit_and_grow_with_it() {
        let mut stored_before = 0;
        for limit in (7..=20).map(|power| MIB << power) {
            let MemoryBudget { stored, replaced, derived, requests, connections, .. } = MemoryBudget::of(limit);
            assert!(FIXED + stored + stored / 8 + replaced + derived + requests + connections < limit);
            assert!(stored > stored_before);
            stored_before = stored;
        }
    }
}
