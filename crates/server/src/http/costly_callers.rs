//! Callers whose authorization is costly. Others are authorized before the fair queue, but these wait for a turn.

use std::collections::HashMap;
use std::time::{Duration, Instant};

use parking_lot::RwLock;
use warren_meta::{SmolStr, User};

/// A caller counts as costly for this long after its last costly check.
const MEMORY: Duration = Duration::from_secs(60);
/// At this number, those that have not been costly for a while are forgotten.
const FORGET_FROM: usize = 256;

#[derive(Default)]
pub(super) struct CostlyCallers(RwLock<HashMap<SmolStr, Instant>>);

impl CostlyCallers {
    pub fn contains(&self, caller: &User) -> bool {
        let all = self.0.read();
        !all.is_empty() && all.get(name_of(caller)).is_some_and(|noted| noted.elapsed() < MEMORY)
    }

    pub fn note(&self, caller: &User) {
        let mut all = self.0.write();
        if all.len() >= FORGET_FROM && all.len() == all.capacity() {
            all.retain(|_, noted| noted.elapsed() < MEMORY);
        }
        all.insert(name_of(caller).into(), Instant::now());
    }
}

/// A workspace can make any number of users of its own, so they all go by its name.
fn name_of(caller: &User) -> &str {
    caller.origin().unwrap_or(&caller.name)
}
