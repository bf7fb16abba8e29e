//! Keeps large writes from taking all of etcd's time while quiet tenants write too.
//!
//! etcd has no fair queue. It goes on working on a large batch after its answer, when it syncs its file and collects
//! garbage, and every request waits for that. So a large batch is followed by a rest, in which only small writes pass.

use std::time::Duration;

use tokio::time::Instant;

use crate::batch::{LONG_STEP, Pending};

/// This is more than a full batch of usual objects has.
const LARGE_BYTES: usize = 256 << 10;
/// A rest takes this many times as long as the batch before it.
const REST_FACTOR: u32 = 3;
const LONGEST_REST: Duration = Duration::from_millis(100);
/// Once no quiet tenant has written for so long, large writes have etcd to themselves.
const MEMORY: Duration = Duration::from_secs(1);

#[derive(Default)]
pub(super) struct Pace {
    last_quiet_write: Option<Instant>,
    rest_ends: Option<Instant>,
}

impl Pace {
    /// Notes that etcd has just applied a batch, which took so long.
    pub fn note(&mut self, batch: &[Pending], took: Duration, now: Instant) {
        if batch.iter().any(Pending::is_small_and_quiet) {
            self.last_quiet_write = Some(now);
        }
        let is_shared = self.last_quiet_write.is_some_and(|last| now - last < MEMORY);
        let is_large = batch.iter().map(|pending| pending.txn.bytes).sum::<usize>() > LARGE_BYTES;
        if is_shared && is_large {
            self.rest_ends = Some(now + (took * REST_FACTOR).min(LONGEST_REST));
        } else if took > LONG_STEP && !batch.iter().all(Pending::is_small_and_quiet) {
            // A quiet tenant waits for one long commit at most, and not also for the next.
            self.rest_ends = Some(now);
        }
    }

    /// Returns the end of the rest, if the next batch is for small writes alone. Each rest has at least one such batch.
    pub fn next_rest(&mut self, now: Instant) -> Option<Instant> {
        let ends = self.rest_ends;
        self.rest_ends = ends.filter(|ends| *ends > now);
        ends
    }
}

#[cfg(test)]
mod tests {
    use tokio::sync::oneshot;

    use super::*;
    use crate::Txn;

    fn write(bytes: usize, overtakes: bool) -> [Pending; 1] {
        [Pending { txn: Txn { bytes, overtakes, ..Txn::default() }, reply: oneshot::channel().0 }]
    }

    #[test]
    fn large_writes_rest_only_beside_quiet_ones() {
        let (mut pace, now, took) = (Pace::default(), Instant::now(), Duration::from_millis(10));
        pace.note(&write(1 << 20, true), took, now);
        assert_eq!([pace.next_rest(now), pace.next_rest(now)], [Some(now), None]);

        pace.note(&write(100, true), took, now);
        assert_eq!(pace.next_rest(now), None);
        pace.note(&write(1 << 20, false), took, now);
        let ends = now + 3 * took;
        assert_eq!([now, ends, ends].map(|at| pace.next_rest(at)), [Some(ends), Some(ends), None]);

        let later = now + MEMORY;
        pace.note(&write(1 << 20, false), took, later);
        assert_eq!([pace.next_rest(later), pace.next_rest(later)], [Some(later), None]);
    }
}
