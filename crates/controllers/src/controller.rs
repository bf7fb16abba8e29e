//! What a controller is.

use std::time::Duration;

use warren_catalog::Residence;
use warren_meta::well_known::resources::{LOGICAL_CLUSTERS, SHARDS};
use warren_meta::{ClusterName, Key, Result};
use warren_store::{Event, Record, Snapshot};

use crate::cluster::Cluster;
use crate::context::Context;
use crate::wakes::Wakes;

pub(crate) trait Controller {
    fn name(&self) -> &'static str;

    /// Names the keys to reconcile after a change. It runs for every write, so it starts with a cheap test.
    /// It never loops over objects, but hands them to `wakes` as an audience.
    /// `cluster` is that of the changed object, and may already be past the change. Of other clusters, it reads only
    /// the directory.
    fn wake(&self, cluster: Cluster<'_>, change: Changed<'_>, wakes: &mut Wakes<'_>);

    /// Decides what to write for one key. After an error, nothing is written. If the error is that a cluster
    /// sleeps, the loop wakes that and calls again.
    fn reconcile(&self, context: &mut Context<'_>, key: &Key) -> Result<Next>;

    /// Whether its transactions in one cluster conflict with each other, so that running them together is waste.
    fn takes_turns(&self) -> bool {
        false
    }

    /// Whether it also runs for keys in clusters that are on another shard, or are moving. It never writes there.
    fn looks_at_other_shards(&self) -> bool {
        false
    }

    fn is_concerned_with(&self, state: &Snapshot, cluster: &ClusterName) -> bool {
        self.looks_at_other_shards() || Residence::of(state, cluster) == Residence::Here
    }
}

pub(crate) enum Next {
    /// There is nothing to do until something wakes the key.
    Done,
    /// There is more to do than one turn or one transaction holds. See [`Context::pause`].
    Again,
    After(Duration),
}

/// One write to the store. In a look over a cluster, every object counts as just created.
#[derive(Clone, Copy)]
pub(crate) struct Changed<'a> {
    /// The object after the change, or before it if that was a delete.
    pub record: &'a Record,
    pub previous: Option<&'a Record>,
    pub is_gone: bool,
    /// Whether this is no write, but a look. A key that only other clusters wake must be woken by a look too.
    pub is_look: bool,
    /// In a look: the version at which the cluster had nothing left to do, or 0.
    settled_at: u64,
}

impl<'a> Changed<'a> {
    pub fn of(event: &'a Event) -> Self {
        let (previous, is_gone) = (event.previous.as_deref(), event.current.is_none());
        Self { record: event.record(), previous, is_gone, is_look: false, settled_at: 0 }
    }

    pub fn in_look(record: &'a Record, settled_at: u64) -> Self {
        Self { record, previous: None, is_gone: false, is_look: true, settled_at }
    }

    /// Whether this is a look, and an object of the cluster is as it was when the cluster had nothing left to do.
    pub fn finds_settled(self, record: &Record) -> bool {
        record.version() <= self.settled_at
    }

    pub fn key(self) -> &'a Key {
        self.record.key()
    }

    pub fn is_of_shard(self) -> bool {
        self.key().cluster == ClusterName::ROOT && self.key().resource.is(&SHARDS)
    }

    /// Returns the cluster that this change opens after a migration. Nothing in it was reconciled while it was closed.
    pub fn opened_cluster(self) -> Option<&'a ClusterName> {
        let previous = self.previous.filter(|previous| previous.key().resource == LOGICAL_CLUSTERS)?;
        let residences = [previous, self.record].map(Residence::told_by);
        (residences == [Residence::Moving, Residence::Here]).then_some(&self.key().cluster)
    }
}
