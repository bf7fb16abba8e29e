//! What a controller is.

use std::time::Duration;

use warren_catalog::{LogicalCluster, Residence};
use warren_meta::well_known::resources::{LOGICAL_CLUSTERS, SHARDS};
use warren_meta::{ClusterName, Key, Result};
use warren_registry::Plan;
use warren_store::{Record, Snapshot};

pub(crate) trait Controller {
    fn name(&self) -> &'static str;

    /// Names the keys to reconcile after a change. It runs for every write, so it starts with a cheap test.
    /// `state` may already be past the change.
    fn wake(&self, state: &Snapshot, change: Changed<'_>, wake: &mut dyn FnMut(&Key));

    fn reconcile(&self, plan: &mut Plan<'_>, key: &Key) -> Result<Next>;

    /// True if its transactions in one cluster conflict with each other, so that running them together is waste.
    fn takes_turns(&self) -> bool {
        false
    }

    /// True if it also runs for keys in clusters that are on another shard, or are moving. It never writes there.
    fn looks_at_other_shards(&self) -> bool {
        false
    }

    fn is_concerned_with(&self, state: &Snapshot, key: &Key) -> bool {
        self.looks_at_other_shards() || Residence::of(state, &key.cluster) == Residence::Here
    }
}

pub(crate) enum Next {
    /// Until something wakes the key.
    Done,
    /// There is more to do than one transaction holds.
    Again,
    After(Duration),
}

/// At a start, every object counts as just created.
#[derive(Clone, Copy)]
pub(crate) struct Changed<'a> {
    /// After the change, or before it if that was a delete.
    pub record: &'a Record,
    pub previous: Option<&'a Record>,
    pub is_gone: bool,
}

impl<'a> Changed<'a> {
    pub fn key(self) -> &'a Key {
        self.record.key()
    }

    pub fn is_of_shard(self) -> bool {
        self.key().cluster == ClusterName::ROOT && self.key().resource.is(&SHARDS)
    }

    /// The cluster that this change opens after a migration. Nothing in it was reconciled while it was closed.
    pub fn opened_cluster(self) -> Option<&'a ClusterName> {
        let previous = self.previous.filter(|previous| previous.key().resource == LOGICAL_CLUSTERS)?;
        let residences = [previous, self.record].map(Residence::told_by);
        (residences == [Residence::Moving, Residence::Here]).then_some(&self.key().cluster)
    }
}

/// Whether objects may be created in a cluster. If so, the plan depends on it.
pub(crate) fn may_create_in(plan: &mut Plan<'_>, cluster: &ClusterName) -> bool {
    let live = LogicalCluster::record(plan.state, cluster).filter(|record| !record.is_deleting());
    live.inspect(|record| plan.guard(record)).is_some() || cluster.is_system()
}
