//! Which clusters must be looked over, and when.
//!
//! A start reads only the directory. A cluster whose checkpoint is current has nothing to do before the time that this
//! names, so it sleeps on and costs the loop nothing.

mod deletions;

use std::collections::{BTreeMap, HashSet};
use std::time::Duration;

use jiff::Timestamp;
use tokio::time::Instant;
use warren_fairness::Alarms;
use warren_meta::ClusterName;
use warren_store::{Checkpoint, Snapshot};

use self::deletions::Parents;
pub(crate) use self::deletions::offers;
use crate::cluster::Cluster;
use crate::wakes::{Item, Look};

/// The `due` of a cluster that had work waiting or failing. None of its objects can be taken for settled.
pub(crate) const UNFINISHED: Option<u64> = Some(0);

/// So many entries of the directory take about a millisecond.
const ENTRIES_PER_SLICE: usize = 2048;
/// When the rules have changed, this many clusters are looked over without a pause, and then one in each period. Each
/// stays awake for a while, so the pace bounds the memory as well as the load on the store.
const OUTDATED_AT_ONCE: usize = 4096;
const OUTDATED_PERIOD: Duration = Duration::from_millis(5);

/// Returns a cluster's checkpoint, unless the cluster has changed since.
pub(crate) fn current_checkpoint(state: &Snapshot, cluster: &ClusterName) -> Option<Checkpoint> {
    state.checkpoint(cluster).filter(|checkpoint| state.changed_at(cluster) <= checkpoint.version)
}

pub(crate) fn unix_seconds() -> u64 {
    Timestamp::now().as_second().max(1).unsigned_abs()
}

/// A pass over the directory.
struct Walk {
    after: Option<ClusterName>,
    /// With these, it seeks children that have lost their Workspace. Without, it seeks all that is not settled.
    parents: Option<Parents>,
}

pub(crate) struct Survey {
    /// The fingerprint of the release and the settings.
    pub rules: u64,
    walk: Option<Walk>,
    /// The clusters that wait for a look. New work goes first.
    unseen: BTreeMap<ClusterName, Look>,
    /// Those that were settled under other rules. They come last.
    outdated: Vec<ClusterName>,
    outdated_taken: usize,
    next_outdated: Instant,
    /// Those whose look is in the queue, or has failed.
    looking: HashSet<ClusterName>,
    /// Those of them that could not be loaded.
    damaged: HashSet<ClusterName>,
    /// When the next thing is due in each sleeping cluster that has any.
    alarms: Alarms<ClusterName>,
    /// The parents whose children the next walk checks.
    parents: Parents,
    /// The clusters for whose sake others are in `unseen` or `parents`. Without a checkpoint, they ask again after a crash.
    askers: HashSet<ClusterName>,
}

impl Survey {
    pub fn new(rules: u64) -> Self {
        Self {
            rules,
            walk: Some(Walk { after: None, parents: None }),
            unseen: BTreeMap::new(),
            outdated: Vec::new(),
            outdated_taken: 0,
            next_outdated: Instant::now(),
            looking: HashSet::new(),
            damaged: HashSet::new(),
            alarms: Alarms::default(),
            parents: Parents::default(),
            askers: HashSet::new(),
        }
    }

    /// Seeks anew what is not settled, since some writes have been missed.
    pub fn start_over(&mut self) {
        let interrupted = self.walk.replace(Walk { after: None, parents: None });
        if let Some(parents) = interrupted.and_then(|walk| walk.parents) {
            self.parents.extend(parents);
        }
        self.outdated.clear();
    }

    /// Returns how many clusters wait for a look that is due.
    pub fn backlog(&self) -> usize {
        let walks = usize::from(self.walk.is_some()) + usize::from(!self.parents.is_empty());
        walks + self.unseen.len() + self.outdated.len()
    }

    /// Whether [`Survey::walk_on`] has something to do.
    pub fn is_walking(&self) -> bool {
        self.walk.is_some() || (self.unseen.is_empty() && !self.parents.is_empty())
    }

    fn is_seeking(&self) -> bool {
        self.walk.as_ref().is_some_and(|walk| walk.parents.is_none())
    }

    /// Whether a look over the cluster has yet to begin.
    pub fn is_unseen(&self, cluster: &ClusterName) -> bool {
        self.unseen.contains_key(cluster)
    }

    pub fn is_damaged(&self, cluster: &ClusterName) -> bool {
        self.damaged.contains(cluster)
    }

    /// Whether the survey has nothing left to do in a cluster, or because of it.
    pub fn is_done_with(&self, cluster: &ClusterName) -> bool {
        !(self.is_seeking()
            || self.is_unseen(cluster)
            || self.looking.contains(cluster)
            || self.askers.contains(cluster))
    }

    /// Asks for a look, behind new work.
    pub fn add(&mut self, cluster: &ClusterName, look: Look) {
        let wanted = self.unseen.entry(cluster.clone()).or_default();
        wanted.is_thorough |= look.is_thorough;
        wanted.follows_gap |= look.follows_gap;
    }

    /// Returns the look by which a cluster that cannot be loaded makes up for all that passes it by meanwhile. It is
    /// `None` if there is one already.
    pub fn note_damage(&mut self, cluster: &ClusterName) -> Option<Item> {
        let look = Look { is_thorough: true, follows_gap: true };
        self.damaged.insert(cluster.clone()).then(|| self.begin(cluster.clone(), look))
    }

    /// Asks for a look at this time, unless one is set for earlier.
    pub fn set_alarm(&mut self, cluster: &ClusterName, time: Instant) {
        if self.alarm_of(cluster).is_none_or(|set| time < set) {
            self.alarms.set(cluster.clone(), time);
        }
    }

    pub fn alarm_of(&self, cluster: &ClusterName) -> Option<Instant> {
        self.alarms.time_of(cluster)
    }

    /// Hands over the looks whose alarms ring. Returns when the survey next has something to do.
    pub fn ring_alarms(&mut self, queue: &mut dyn FnMut(Item)) -> Option<Instant> {
        let now = Instant::now();
        while let Some(cluster) = self.alarms.pop_due(now) {
            queue(self.begin(cluster, Look::default()));
        }
        let pause = Some(self.next_outdated).filter(|end| !self.outdated.is_empty() && *end > now);
        self.alarms.next().into_iter().chain(pause).min()
    }

    /// Takes a walk over the directory one slice further, and begins the next when its time has come.
    pub fn walk_on(&mut self, state: &Snapshot) {
        let Some(mut walk) = self.walk.take().or_else(|| self.next_walk()) else { return };
        let (now, seconds) = (Instant::now(), unix_seconds());
        let mut last = None;
        for cluster in state.clusters_after(walk.after.as_ref()).take(ENTRIES_PER_SLICE) {
            match &walk.parents {
                Some(parents) if parents.may_have_disowned(state, cluster) => self.add(cluster, Look::THOROUGH),
                Some(_) => {}
                None => self.judge(state, cluster, now, seconds),
            }
            last = Some(cluster);
        }
        walk.after = last.cloned();
        self.walk = walk.after.is_some().then_some(walk);
    }

    fn next_walk(&mut self) -> Option<Walk> {
        if !self.unseen.is_empty() {
            return None;
        }
        if !self.parents.is_empty() {
            return Some(Walk { after: None, parents: Some(std::mem::take(&mut self.parents)) });
        }
        if !self.askers.is_empty() {
            self.askers = HashSet::new();
        }
        None
    }

    fn judge(&mut self, state: &Snapshot, cluster: &ClusterName, now: Instant, seconds: u64) {
        let Some(checkpoint) = current_checkpoint(state, cluster) else {
            return self.add(cluster, Look { is_thorough: false, follows_gap: true });
        };
        let is_outdated = checkpoint.rules != self.rules;
        if checkpoint.due.is_some_and(|due| due <= seconds) || (is_outdated && state.is_awake(cluster)) {
            return self.add(cluster, Look::default());
        }
        if let Some(due) = checkpoint.due {
            self.set_alarm(cluster, now + Duration::from_secs(due - seconds));
        }
        if is_outdated {
            self.outdated.push(cluster.clone());
        }
    }

    /// Whether [`Survey::next_look`] may have one.
    pub fn has_look(&self) -> bool {
        let is_outdated_due = || !self.outdated.is_empty() && self.next_outdated <= Instant::now();
        !self.is_seeking() && (!self.unseen.is_empty() || is_outdated_due())
    }

    pub fn next_look(&mut self, state: &Snapshot) -> Option<Item> {
        if !self.has_look() {
            return None;
        }
        // Root comes first, while its fan-outs can still leave all the others to their own looks.
        if let Some((cluster, look)) = self.unseen.remove_entry(&ClusterName::ROOT).or_else(|| self.unseen.pop_first())
        {
            return Some(self.begin(cluster, look));
        }
        let cluster = self.outdated.pop()?;
        self.outdated.shrink_to(self.outdated.len() * 2);
        if state.checkpoint(&cluster).is_none_or(|checkpoint| checkpoint.rules == self.rules) {
            return None;
        }
        self.outdated_taken += 1;
        if self.outdated_taken >= OUTDATED_AT_ONCE {
            self.next_outdated = Instant::now() + OUTDATED_PERIOD;
        }
        Some(self.begin(cluster, Look::default()))
    }

    fn begin(&mut self, cluster: ClusterName, look: Look) -> Item {
        self.looking.insert(cluster.clone());
        Item::LookOver(cluster, look)
    }

    /// Notes that a look has its cluster open, and has yet to see the first object.
    pub fn look_begins(&mut self, cluster: Cluster<'_>, look: Look) {
        let name = cluster.name();
        self.damaged.remove(name);
        // The reconciles that it wakes set their alarms again.
        self.alarms.cancel(name);
        if !look.follows_gap || current_checkpoint(cluster.across_clusters(), name).is_some() {
            return;
        }
        let mut asks = self.parents.add(cluster);
        for other in deletions::concerned(cluster).into_iter().chain(deletions::bereft_parents(cluster)) {
            self.add(&other, Look::default());
            asks = true;
        }
        for provider in deletions::vanished_providers(cluster) {
            self.add(&provider, look);
        }
        if asks {
            self.askers.insert(name.clone());
        }
    }

    pub fn look_ends(&mut self, cluster: &ClusterName) {
        // The look that makes up for damage is still to come.
        if !self.is_damaged(cluster) {
            self.looking.remove(cluster);
        }
    }
}
