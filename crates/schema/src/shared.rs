//! One compiled copy of each text, for as long as anyone holds it.

use std::collections::HashMap;
use std::sync::{Arc, LazyLock, Weak};

use parking_lot::Mutex;

pub(crate) struct Shared<T>(LazyLock<Mutex<Table<T>>>);

struct Table<T> {
    entries: HashMap<Box<str>, Weak<T>>,
    bytes: usize,
    sweep_at: usize,
}

impl<T> Shared<T> {
    pub const fn new() -> Self {
        Self(LazyLock::new(|| Mutex::new(Table { entries: HashMap::new(), bytes: 0, sweep_at: 0 })))
    }

    /// `make` runs outside the lock, so that one tenant's slow compilation holds up nobody.
    pub fn get<E>(&self, text: &str, make: impl FnOnce() -> Result<T, E>) -> Result<Arc<T>, E> {
        if let Some(found) = self.0.lock().entries.get(text).and_then(Weak::upgrade) {
            return Ok(found);
        }
        let made = Arc::new(make()?);
        let weight = |text: &str| text.len() + size_of::<T>();
        let mut table = self.0.lock();
        if table.bytes >= table.sweep_at {
            table.entries.retain(|_, entry| entry.strong_count() > 0);
            table.bytes = table.entries.keys().map(|text| weight(text)).sum();
            table.sweep_at = 2 * table.bytes + (64 << 10);
        }
        table.bytes += weight(text);
        table.entries.insert(text.into(), Arc::downgrade(&made));
        Ok(made)
    }
}
