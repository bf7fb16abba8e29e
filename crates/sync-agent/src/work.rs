//! A queue in which workspaces take turns, and the loop that works through it.

use std::time::Duration;

use anyhow::{Error, Result};
use futures_util::StreamExt;
use futures_util::stream::FuturesUnordered;
use parking_lot::Mutex;
use tokio::sync::Notify;
use tokio::time::{Instant, sleep_until};
use warren_fairness::{Queue, Work};

use crate::metrics::Metrics;

const AT_ONCE: usize = 32;
/// With this cost, an item backs off for about two minutes at most.
const MAX_COST: Duration = Duration::from_millis(6);

pub(crate) struct WorkQueue<Item> {
    queue: Mutex<Queue<Item>>,
    woken: Notify,
}

impl<Item: Work> WorkQueue<Item> {
    pub fn new(at_once_for_a_workspace: usize) -> Self {
        Self { queue: Mutex::new(Queue::new(at_once_for_a_workspace, |cluster| cluster.into())), woken: Notify::new() }
    }

    pub fn wake(&self, item: Item) {
        self.queue.lock().push(item);
        self.woken.notify_one();
    }

    /// Runs for ever. `attempt` returns the time after which the item wants to run again. One that fails backs off,
    /// and if its error `lasts`, the more the longer it took. A tenant can make any number of those.
    pub async fn run<Attempt>(&self, metrics: &Metrics, lasts: fn(&Error) -> bool, attempt: impl Fn(Item) -> Attempt)
    where
        Attempt: Future<Output = Result<Option<Duration>>>,
    {
        let run = |item: Item| {
            let attempt = Box::pin(attempt(item.clone()));
            async move {
                let start = Instant::now();
                let outcome = attempt.await;
                let result = if outcome.is_ok() { "success" } else { "error" };
                metrics.durations.with_label_values(&[result]).observe(start.elapsed().as_secs_f64());
                let mut queue = self.queue.lock();
                let cost =
                    if outcome.as_ref().is_err_and(lasts) { start.elapsed().min(MAX_COST) } else { Duration::ZERO };
                queue.charge(&item, start.elapsed(), cost);
                match outcome {
                    Ok(again) => queue.finish(item, again),
                    Err(_) => drop(queue.fail(item)),
                }
            }
        };
        let mut running = FuturesUnordered::new();
        let mut backlog = metrics.backlog();
        loop {
            let alarm = {
                let mut queue = self.queue.lock();
                let alarm = queue.ring_alarms();
                let room = AT_ONCE - running.len();
                running.extend(std::iter::from_fn(|| queue.pop()).take(room).map(run));
                backlog.set(queue.unfinished());
                alarm
            };
            tokio::select! {
                Some(()) = running.next() => {}
                () = self.woken.notified() => {}
                () = sleep_until(alarm.unwrap_or_else(Instant::now)), if alarm.is_some() => {}
            }
        }
    }
}
