//! Waking in slices. The loop and the table tests both wake through here.

use std::cell::Cell;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::rc::Rc;
use std::time::Duration;

use tokio::time::Instant;
use warren_meta::ClusterName;
use warren_store::{Loaded, Record, Snapshot};

use crate::audience::{Audience, Cursor};
use crate::cluster::Cluster;
use crate::context::Progress;
use crate::controller::{Changed, Controller};
use crate::survey::{Survey, UNFINISHED, current_checkpoint};
use crate::wakes::{Cause, FanOut, Item, Look, Wakes};

/// A turn ends after this time, or once it has woken this many items.
const SLICE_TIME: Duration = Duration::from_millis(1);
const SLICE_WAKES: u32 = 128;
/// What a woken item will cost, roughly. It counts towards the rest of the fan-out that woke it.
const COST_OF_WAKE: Duration = Duration::from_micros(50);
/// A fan-out that meets a sleeping cluster has this many loaded together, unless they take more memory than this.
const CLUSTERS_AHEAD: usize = 8;
const MEMORY_AHEAD: u64 = 4 << 20;

/// Shows a write to every controller.
pub(crate) fn wake_all(
    controllers: &[Box<dyn Controller>],
    cluster: Cluster<'_>,
    change: Changed<'_>,
    queue: &mut dyn FnMut(Item),
) {
    let cause = Cause { cluster: cluster.name().clone(), is_known_elsewhere: false };
    wake_for(controllers, cluster, change, &cause, queue);
}

fn wake_for(
    controllers: &[Box<dyn Controller>],
    cluster: Cluster<'_>,
    change: Changed<'_>,
    cause: &Cause,
    queue: &mut dyn FnMut(Item),
) {
    for (place, controller) in controllers.iter().enumerate() {
        survive(|| controller.wake(cluster, change, &mut Wakes::new(cluster, place, cause, queue)));
    }
}

/// What a turn of the loop has used.
pub(crate) struct Slice {
    pub started: Instant,
    woken: Cell<u32>,
}

impl Slice {
    pub fn begin() -> Self {
        Self { started: Instant::now(), woken: Cell::new(0) }
    }

    pub fn count_wake(&self) {
        self.woken.set(self.woken.get() + 1);
    }

    pub fn has_time(&self) -> bool {
        self.woken.get() < SLICE_WAKES && self.started.elapsed() < SLICE_TIME
    }

    pub fn cost(&self) -> Duration {
        self.started.elapsed() + COST_OF_WAKE * self.woken.get()
    }
}

/// One turn of a fan-out or a look. It takes one step, and then more as long as `has_time` says so.
pub(crate) struct Turn<'a> {
    pub state: &'a Snapshot,
    pub survey: &'a Survey,
    /// Where the last turn stopped.
    pub progress: Option<&'a Progress>,
    pub has_time: &'a dyn Fn() -> bool,
}

pub(crate) enum Stop {
    Ended,
    Paused(Progress),
    /// These clusters must be woken first. `progress` is `None` if the turn came no further.
    Missed {
        progress: Option<Progress>,
        clusters: Vec<ClusterName>,
    },
}

/// How far a walk over an audience has come.
#[derive(Clone, Default)]
struct Place {
    /// The last cluster that it has left.
    behind: Option<ClusterName>,
    /// The cluster that it is in, and the last record there.
    within: Option<(ClusterName, Cursor)>,
}

impl Turn<'_> {
    pub fn fan_out(&self, fan_out: &FanOut, queue: &mut dyn FnMut(Item)) -> Stop {
        // A look redoes all that a fan-out could ask of a cluster, so the cluster need not be loaded for both.
        let spans_clusters = fan_out.audience.only_cluster().is_none();
        let passes_over = |name: &_| self.survey.is_damaged(name) || (spans_clusters && self.survey.is_unseen(name));
        self.walk(&fan_out.audience, &passes_over, &mut |cluster, record| {
            match survive(|| fan_out.visit(cluster, record, queue)) {
                // One damaged cluster must not keep the change from all the others.
                Some(Err(missed)) if !self.survey.is_damaged(&missed.cluster) => Err(missed),
                _ => Ok(()),
            }
        })
    }

    pub fn look_over(
        &self,
        controllers: &[Box<dyn Controller>],
        name: &ClusterName,
        look: Look,
        queue: &mut dyn FnMut(Item),
    ) -> Stop {
        let checkpoint = self.state.checkpoint(name);
        let known_at = checkpoint.map_or(0, |checkpoint| checkpoint.version);
        let is_trusted = checkpoint
            .is_some_and(|stored| !look.is_thorough && stored.rules == self.survey.rules && stored.due != UNFINISHED);
        let settled_at = if is_trusted { known_at } else { 0 };
        self.walk(&Audience::Content(name.clone()), &|_| false, &mut |cluster, record| {
            let cause = Cause { cluster: name.clone(), is_known_elsewhere: record.version() <= known_at };
            wake_for(controllers, cluster, Changed::in_look(record, settled_at), &cause, &mut |item| {
                if !(name.is_system() && self.has_been_done(&item, record)) {
                    queue(item);
                }
            });
            Ok(())
        })
    }

    /// A system cluster has no checkpoint, so that of the woken key's cluster tells whether a record is news.
    fn has_been_done(&self, item: &Item, cause: &Record) -> bool {
        let Item::Reconcile(_, key) = item else { return false };
        current_checkpoint(self.state, &key.cluster)
            .is_some_and(|stored| stored.version >= cause.version() && stored.due != UNFINISHED)
    }

    fn walk(
        &self,
        audience: &Audience,
        passes_over: &dyn Fn(&ClusterName) -> bool,
        visit: &mut dyn FnMut(Cluster<'_>, &Record) -> Loaded<()>,
    ) -> Stop {
        let start = self.progress.and_then(|progress| progress.downcast_ref::<Place>()).cloned().unwrap_or_default();
        // This is `None` until the turn has taken a step.
        let mut place: Option<Place> = None;
        let missed = |place: Option<Place>, clusters| Stop::Missed { progress: place.map(Place::kept), clusters };
        let mut names = audience.clusters(self.state, start.behind.as_ref());
        while let Some(name) = names.next() {
            if let Some(place) = place.take_if(|_| !(self.has_time)()) {
                return Stop::Paused(place.kept());
            }
            if !passes_over(name) {
                let Ok(cluster) = Cluster::open(self.state, name) else {
                    return missed(place, self.asleep_from(name, names, passes_over));
                };
                let behind = place.as_ref().unwrap_or(&start).behind.clone();
                let after = start.within.as_ref().filter(|(within, _)| within == name).map(|(_, after)| after);
                let at = |last: &Record| Place { behind, within: Some((name.clone(), Cursor::at(last))) };
                let mut last: Option<&Record> = None;
                for record in audience.records(cluster.records(), after) {
                    if let Some(last) = last.filter(|_| !(self.has_time)()) {
                        return Stop::Paused(at(last).kept());
                    }
                    if let Err(other) = visit(cluster, record) {
                        return missed(last.map(at).or(place), vec![other.cluster]);
                    }
                    last = Some(record);
                }
            }
            place = Some(Place { behind: Some(name.clone()), within: None });
        }
        Stop::Ended
    }

    /// Returns a sleeping cluster, and a few of those that will be needed after it.
    fn asleep_from<'a>(
        &self,
        first: &ClusterName,
        rest: impl Iterator<Item = &'a ClusterName>,
        passes_over: &dyn Fn(&ClusterName) -> bool,
    ) -> Vec<ClusterName> {
        let mut clusters = vec![first.clone()];
        let mut memory = self.state.memory_in(first);
        for name in rest.take(CLUSTERS_AHEAD - 1).filter(|name| !self.state.is_awake(name) && !passes_over(name)) {
            memory += self.state.memory_in(name);
            if memory > MEMORY_AHEAD {
                break;
            }
            clusters.push(name.clone());
        }
        clusters
    }
}

impl Place {
    fn kept(self) -> Progress {
        Rc::new(self)
    }
}

/// A panic is logged. One object must not stop the controllers of all tenants.
fn survive<T>(work: impl FnOnce() -> T) -> Option<T> {
    catch_unwind(AssertUnwindSafe(work)).ok()
}
