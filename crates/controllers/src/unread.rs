//! The store's writes, on their way to the controllers. A write may find its cluster asleep, as when another replica
//! made it.

use std::collections::HashMap;
use std::sync::Arc;

use warren_meta::ClusterName;
use warren_store::{Event, Loaded, Snapshot};

use crate::cluster::Cluster;
use crate::controller::{Changed, Controller};
use crate::spread::wake_all;
use crate::wakes::Item;

/// The writes that wait for their clusters to be loaded.
#[derive(Default)]
pub(crate) struct Unread(HashMap<ClusterName, Vec<Arc<Event>>>);

impl Unread {
    /// Shows a write to the controllers, or keeps it and queues an item that does so later.
    pub fn show(
        &mut self,
        controllers: &[Box<dyn Controller>],
        state: &Snapshot,
        event: &Arc<Event>,
        queue: &mut dyn FnMut(Item),
    ) {
        let name = &event.key().cluster;
        match Cluster::open(state, name) {
            Ok(cluster) => wake_all(controllers, cluster, Changed::of(event), queue),
            Err(_) => {
                self.0.entry(name.clone()).or_default().push(Arc::clone(event));
                queue(Item::Unread(name.clone()));
            }
        }
    }

    /// Shows the writes that were kept. Their order does not matter, since a wake only names keys.
    pub fn catch_up(
        &mut self,
        controllers: &[Box<dyn Controller>],
        state: &Snapshot,
        name: &ClusterName,
        queue: &mut dyn FnMut(Item),
    ) -> Loaded<()> {
        let cluster = Cluster::open(state, name)?;
        for event in self.0.remove(name).unwrap_or_default() {
            wake_all(controllers, cluster, Changed::of(&event), queue);
        }
        Ok(())
    }

    /// Drops the writes of a cluster that will be looked over instead.
    pub fn forget(&mut self, cluster: &ClusterName) {
        self.0.remove(cluster);
    }
}
