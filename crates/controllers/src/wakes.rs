//! What a change makes due. Waking does no work: whatever concerns many objects is a [`FanOut`], which waits in the
//! queue like a key.

use std::hash::{Hash, Hasher};
use std::rc::Rc;

use warren_fairness::Work;
use warren_meta::{ClusterName, Key};
use warren_store::{Record, Snapshot};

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
    LookOver(ClusterName),
}

impl Work for Item {
    fn cluster(&self) -> ClusterName {
        match self {
            Self::Reconcile(_, key) => key.cluster.clone(),
            Self::FanOut(fan_out) => fan_out.payer.clone(),
            Self::LookOver(cluster) => cluster.clone(),
        }
    }
}

/// Shows each record of an audience to a function. Equal ones are queued once.
#[derive(PartialEq, Eq, Hash)]
pub(crate) struct FanOut {
    controller: usize,
    /// The cluster whose change began it, and whose turns it takes.
    payer: ClusterName,
    pub audience: Audience,
    subject: Option<Key>,
    visitor: Visitor,
}

impl FanOut {
    pub fn visit(&self, state: &Snapshot, record: &Record, queue: &mut dyn FnMut(Item)) {
        let member =
            Member { cluster: Cluster::new(state, &record.key().cluster), record, subject: self.subject.as_ref() };
        self.visitor.0(member, &mut Wakes::new(state, self.controller, &self.payer, queue));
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

pub(crate) type Visit = fn(Member<'_>, &mut Wakes<'_>);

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
    state: &'a Snapshot,
    controller: usize,
    payer: &'a ClusterName,
    queue: &'a mut dyn FnMut(Item),
}

impl<'a> Wakes<'a> {
    pub fn new(state: &'a Snapshot, controller: usize, payer: &'a ClusterName, queue: &'a mut dyn FnMut(Item)) -> Self {
        Self { state, controller, payer, queue }
    }

    pub fn key(&mut self, key: &Key) {
        (self.queue)(Item::Reconcile(self.controller, key.clone()));
    }

    /// Wakes the key of each record.
    pub fn all(&mut self, audience: Audience) {
        let first = Vec::from_iter(audience.records(self.state, None).take(FEW + 1));
        if first.len() <= FEW {
            first.into_iter().for_each(|record| self.key(record.key()));
        } else {
            self.each(audience, |member, wakes| wakes.key(member.record.key()));
        }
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
        if audience.records(self.state, None).next().is_some() {
            let (payer, subject) = (self.payer.clone(), subject.cloned());
            let fan_out = FanOut { controller: self.controller, payer, audience, subject, visitor: Visitor(visit) };
            (self.queue)(Item::FanOut(Rc::new(fan_out)));
        }
    }
}
