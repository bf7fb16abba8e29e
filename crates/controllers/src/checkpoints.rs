//! Tells the store which clusters are settled, so that a start need not look them over.
//!
//! A checkpoint at some version says that all work which the cluster's writes up to then called for is done, in other
//! clusters too, or shows in their checkpoints. Its `due` says when the cluster next needs a look.

use std::collections::{HashMap, HashSet};
use std::time::Duration;

use futures_util::FutureExt;
use futures_util::future::{LocalBoxFuture, OptionFuture};
use tokio::time::Instant;
use warren_catalog::Residence;
use warren_fairness::Queue;
use warren_meta::{ClusterName, Status};
use warren_store::{Checkpoint, Snapshot, Store};

use crate::metrics;
use crate::survey::{Survey, UNFINISHED, current_checkpoint, offers, unix_seconds};
use crate::wakes::{Item, Look};

/// On etcd each round costs every busy cluster one more key.
const PERIOD: Duration = Duration::from_secs(2);
/// A cluster that was written less than this long ago will probably be written again.
pub(crate) const QUIET: Duration = Duration::from_secs(1);
/// A stored `due` that is too early is left as it is if the real one is less than this many seconds away. A retry that
/// repeats then stores nothing.
const SOON: u64 = 60;

/// A cluster whose stored checkpoint may be out of date.
#[derive(Default)]
struct Touched {
    written: Option<Instant>,
    /// The reconciles in other clusters that its writes have woken by name.
    awaits: HashSet<Item>,
    is_looked_over: bool,
    /// Whether a system cluster has woken one of its keys. Only a newer checkpoint shows a start that this was dealt with.
    needs_newer_version: bool,
}

pub(crate) struct Checkpoints {
    store: Store,
    touched: HashMap<ClusterName, Touched>,
    next_round: Option<Instant>,
    storing: Option<LocalBoxFuture<'static, Result<(), Status>>>,
    /// The clusters that are being stored as settled.
    settled: Vec<(ClusterName, Touched)>,
}

/// What a round of checkpoints is decided from.
pub(crate) struct Round<'a> {
    pub state: &'a Snapshot,
    /// Every write up to this version has been shown to the controllers, or keeps its cluster busy.
    pub version: u64,
    pub quiet: Duration,
    pub queue: &'a mut Queue<Item>,
    pub survey: &'a mut Survey,
}

impl Checkpoints {
    pub fn new(store: Store) -> Self {
        Self { store, touched: HashMap::new(), next_round: None, storing: None, settled: Vec::new() }
    }

    fn touch(&mut self, cluster: &ClusterName) -> Option<&mut Touched> {
        if cluster.is_system() {
            return None;
        }
        self.next_round.get_or_insert_with(|| Instant::now() + PERIOD);
        Some(self.touched.entry(cluster.clone()).or_default())
    }

    pub fn note_write(&mut self, cluster: &ClusterName, now: Instant) {
        if let Some(touched) = self.touch(cluster) {
            touched.written = Some(now);
        }
    }

    /// Notes that an item of the cluster has had a turn, which may have changed what is due.
    pub fn note_turn(&mut self, cluster: &ClusterName) {
        self.touch(cluster);
    }

    pub fn note_look(&mut self, cluster: &ClusterName) {
        if let Some(touched) = self.touch(cluster) {
            touched.is_looked_over = true;
        }
    }

    /// Notes that an object of `cause` has woken an item, other than through a fan-out.
    pub fn note_wake(&mut self, cause: &ClusterName, item: &Item) {
        let Item::Reconcile(_, key) = item else { return };
        if key.cluster == *cause || key.cluster.is_system() {
            return;
        }
        if let Some(touched) = self.touch(cause) {
            touched.awaits.insert(item.clone());
        } else if let Some(touched) = self.touch(&key.cluster) {
            touched.needs_newer_version = true;
        }
    }

    /// Returns when the next round is, unless there is nothing to do or the last has yet to be stored.
    pub fn next_round(&self) -> Option<Instant> {
        self.next_round.filter(|_| self.storing.is_none())
    }

    /// Begins to store the checkpoints that can be given now.
    pub fn take_round(&mut self, mut round: Round<'_>) {
        let failing = round.queue.failing_clusters();
        let has_alarms = round.hand_over_alarms(&failing);
        let busy = round.queue.busy_clusters();
        let mut settled = Vec::new();
        for (cluster, mut touched) in std::mem::take(&mut self.touched) {
            if Residence::of(round.state, &cluster) == Residence::Moving {
                // Nothing in it has been reconciled. The write that opens it brings a look.
                continue;
            }
            if busy.contains(&cluster) || !round.is_settled(&cluster, &mut touched) {
                self.touched.insert(cluster, touched);
                continue;
            }
            let checkpoint = round.checkpoint_of(&cluster, failing.contains(&cluster));
            if round.is_news(&cluster, &touched, checkpoint) {
                settled.push((cluster.clone(), checkpoint));
                self.settled.push((cluster, touched));
            }
        }
        if !settled.is_empty() {
            // Work is marked before the cluster that caused it stops answering for it.
            let unfinished = HashSet::<&ClusterName>::from_iter(busy.iter().chain(self.touched.keys()));
            let mut entries = Vec::from_iter(unfinished.into_iter().filter_map(|cluster| round.mark(cluster)));
            settled.sort_by_key(|(_, checkpoint)| checkpoint.due.is_none());
            entries.append(&mut settled);
            self.storing = Some(self.store.checkpoint(entries).boxed_local());
        }
        self.next_round = (has_alarms || !self.touched.is_empty()).then(|| Instant::now() + PERIOD);
    }

    /// Resolves once the last round has been stored or has failed, and to `None` at once if it had nothing to store.
    pub async fn stored(&mut self) -> Option<()> {
        let outcome = OptionFuture::from(self.storing.as_mut()).await?;
        self.storing = None;
        let settled = std::mem::take(&mut self.settled);
        if let Err(error) = outcome {
            tracing::warn!(error = error.message, "cannot store the controllers' checkpoints");
            for (cluster, before) in settled {
                let Some(touched) = self.touch(&cluster) else { continue };
                touched.written = touched.written.or(before.written);
                touched.is_looked_over |= before.is_looked_over;
                touched.needs_newer_version |= before.needs_newer_version;
            }
        }
        Some(())
    }

    /// Sets the gauge of the clusters that a start would have to look over for want of a checkpoint.
    pub fn publish(&self, unseen: usize) {
        metrics::UNSETTLED.set((self.touched.len() + self.settled.len() + unseen) as i64);
    }
}

impl Drop for Checkpoints {
    fn drop(&mut self) {
        metrics::UNSETTLED.set(0);
    }
}

impl Round<'_> {
    /// Replaces the alarms of each sleeping cluster by one for a look. Returns whether the queue has any left.
    fn hand_over_alarms(&mut self, failing: &HashSet<ClusterName>) -> bool {
        // A look would not know how long a failing key has been backing off.
        let sleeps = |cluster: &&ClusterName| !self.state.is_awake(cluster) && !failing.contains(cluster);
        for cluster in Vec::from_iter(self.queue.clusters_with_alarms().filter(sleeps).cloned()) {
            if let Some(first) = self.queue.first_alarm(&cluster) {
                self.survey.set_alarm(&cluster, first);
            }
            self.queue.drop_alarms(&cluster);
        }
        self.queue.clusters_with_alarms().next().is_some()
    }

    fn is_settled(&mut self, cluster: &ClusterName, touched: &mut Touched) -> bool {
        touched.awaits.retain(|item| self.queue.is_unfinished(item));
        if touched.written.is_some_and(|written| written.elapsed() < self.quiet)
            || (self.state.contains(cluster) && self.state.changed_at(cluster) > self.version)
            || !touched.awaits.is_empty()
            || !self.survey.is_done_with(cluster)
        {
            return false;
        }
        let is_outdated = self.state.checkpoint(cluster).is_some_and(|stored| stored.rules != self.survey.rules);
        if is_outdated && !touched.is_looked_over {
            self.survey.add(cluster, Look::default());
            return false;
        }
        true
    }

    fn checkpoint_of(&self, cluster: &ClusterName, is_failing: bool) -> Checkpoint {
        let alarm = self.queue.first_alarm(cluster).into_iter().chain(self.survey.alarm_of(cluster)).min();
        let due = alarm.map(|alarm| unix_seconds() + alarm.duration_since(Instant::now()).as_secs());
        Checkpoint {
            version: self.version,
            due: if is_failing { UNFINISHED } else { due },
            rules: self.survey.rules,
            offers: offers(self.state, cluster),
        }
    }

    fn is_news(&self, cluster: &ClusterName, touched: &Touched, new: Checkpoint) -> bool {
        if !self.state.contains(cluster) {
            return touched.written.is_some() || touched.is_looked_over;
        }
        let Some(stored) = current_checkpoint(self.state, cluster) else { return true };
        let is_due_near_enough = match (stored.due, new.due) {
            (Some(stored @ 1..), Some(due)) => stored == due || (stored < due && due < unix_seconds() + SOON),
            (stored, due) => stored == due,
        };
        touched.needs_newer_version || stored.rules != new.rules || !is_due_near_enough
    }

    /// Returns the checkpoint that shows a start that a cluster has work, unless the stored one does.
    fn mark(&self, cluster: &ClusterName) -> Option<(ClusterName, Checkpoint)> {
        let stored = current_checkpoint(self.state, cluster).filter(|stored| stored.due != UNFINISHED)?;
        Some((cluster.clone(), Checkpoint { due: UNFINISHED, ..stored }))
    }
}

#[cfg(test)]
mod tests;
