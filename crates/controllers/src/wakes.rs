//! What a change makes due. Waking does no work: whatever concerns many objects is a [`FanOut`], which waits in the
//! queue like a key.

use std::hash::{Hash, Hasher};
use std::rc::Rc;

use warren_fairness::Work;
use warren_meta::{ClusterName, Key};
use warren_store::{Loaded, Record};

use crate::audience::Audience;
use crate::cluster::Cluster;

/// An audience of this size costs less to wake at once than to queue.
const FEW: usize = 4;

/// What waits in the queue. A controller is known by its place in the list.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(crate) enum Item {
    Reconcile(usize, Key),
    FanOut(Rc<FanOut>),
    /// Shows every controller each object of a cluster, as if it had just been created.
    LookOver(ClusterName, Look),
    /// Shows every controller the writes that found the cluster asleep.
    Unread(ClusterName),
}

/// What a look over a cluster must allow for.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Hash)]
pub(crate) struct Look {
    /// Whether an object may be out of date though the cluster's checkpoint covers it.
    pub is_thorough: bool,
    /// Whether the cluster has had writes that no controller saw, which may have been deletions.
    pub follows_gap: bool,
}

impl Look {
    pub const THOROUGH: Self = Self { is_thorough: true, follows_gap: false };
}

impl Work for Item {
    fn cluster(&self) -> ClusterName {
        match self {
            Self::Reconcile(_, key) => key.cluster.clone(),
            Self::FanOut(fan_out) => fan_out.cause.cluster.clone(),
            Self::LookOver(cluster, _) | Self::Unread(cluster) => cluster.clone(),
        }
    }
}

/// The change that wakes.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(crate) struct Cause {
    /// A fan-out takes this cluster's turns.
    pub cluster: ClusterName,
    /// Whether other clusters have already been brought in line with it. Waking them again would only load them.
    pub is_known_elsewhere: bool,
}

impl Cause {
    /// `None` stands for many clusters.
    fn reaches(&self, cluster: Option<&ClusterName>) -> bool {
        !self.is_known_elsewhere || cluster.is_some_and(|cluster| *cluster == self.cluster || cluster.is_system())
    }
}

/// Shows each record of an audience to a function. Equal ones are queued once.
#[derive(PartialEq, Eq, Hash)]
pub(crate) struct FanOut {
    controller: usize,
    cause: Cause,
    pub audience: Audience,
    subject: Option<Key>,
    visitor: Visitor,
}

impl FanOut {
    pub fn visit(&self, cluster: Cluster<'_>, record: &Record, queue: &mut dyn FnMut(Item)) -> Loaded<()> {
        let member = Member { cluster, record, subject: self.subject.as_ref() };
        self.visitor.0(member, &mut Wakes::new(cluster, self.controller, &self.cause, queue))
    }
}

/// One record of an audience.
#[derive(Clone, Copy)]
pub(crate) struct Member<'a> {
    pub cluster: Cluster<'a>,
    pub record: &'a Record,
    /// What was given to [`Wakes::each_about`].
    pub subject: Option<&'a Key>,
}

/// It is called again for the same record once the cluster that it missed is awake.
pub(crate) type Visit = fn(Member<'_>, &mut Wakes<'_>) -> Loaded<()>;

/// Compares by address. Should one function have two, its fan-out only runs twice.
struct Visitor(Visit);

impl PartialEq for Visitor {
    fn eq(&self, other: &Self) -> bool {
        std::ptr::fn_addr_eq(self.0, other.0)
    }
}

impl Eq for Visitor {}

impl Hash for Visitor {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.0.hash(state);
    }
}

/// Collects one controller's wakes.
pub(crate) struct Wakes<'a> {
    /// The cluster of the record that is being shown.
    cluster: Cluster<'a>,
    controller: usize,
    cause: &'a Cause,
    queue: &'a mut dyn FnMut(Item),
}

impl<'a> Wakes<'a> {
    pub fn new(cluster: Cluster<'a>, controller: usize, cause: &'a Cause, queue: &'a mut dyn FnMut(Item)) -> Self {
        Self { cluster, controller, cause, queue }
    }

    pub fn key(&mut self, key: &Key) {
        if self.cause.reaches(Some(&key.cluster)) {
            (self.queue)(Item::Reconcile(self.controller, key.clone()));
        }
    }

    /// Wakes the key of each record.
    pub fn all(&mut self, audience: Audience) {
        if audience.only_cluster() == Some(self.cluster.name()) {
            let first = Vec::from_iter(audience.records(self.cluster.records(), None).take(FEW + 1));
            if first.len() <= FEW {
                return first.into_iter().for_each(|record| self.key(record.key()));
            }
        }
        self.each(audience, |member, wakes| {
            wakes.key(member.record.key());
            Ok(())
        });
    }

    /// Has `visit` decide, later, what to wake for each record.
    pub fn each(&mut self, audience: Audience, visit: Visit) {
        self.fan_out(audience, None, visit);
    }

    /// Does the same for a `visit` that must know which object the change was about.
    pub fn each_about(&mut self, subject: &Key, audience: Audience, visit: Visit) {
        self.fan_out(audience, Some(subject), visit);
    }

    fn fan_out(&mut self, audience: Audience, subject: Option<&Key>, visit: Visit) {
        if self.cause.reaches(audience.only_cluster()) && !self.is_surely_empty(&audience) {
            let (cause, subject) = (self.cause.clone(), subject.cloned());
            let fan_out = FanOut { controller: self.controller, cause, audience, subject, visitor: Visitor(visit) };
            (self.queue)(Item::FanOut(Rc::new(fan_out)));
        }
    }

    fn is_surely_empty(&self, audience: &Audience) -> bool {
        match audience {
            Audience::Shared(term) => self.cluster.across_clusters().count_under(*term) == 0,
            _ if audience.only_cluster() != Some(self.cluster.name()) => false,
            _ => audience.records(self.cluster.records(), None).next().is_none(),
        }
    }
}
