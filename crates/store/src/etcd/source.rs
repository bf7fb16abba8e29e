//! What the loader's threads do with etcd: load clusters, and store checkpoints.
//!
//! A checkpoint must not miss a write that another replica has under way, and a write should not pay for that. So a
//! checkpoint begins with a *sweep*, which puts one key. Every batch is guarded by that key, and puts the mark of each
//! cluster that its replica has not marked since the last sweep. A mark that is older than the sweep thus shows that
//! its cluster is as the sweep found it.

use etcd_client::{Compare, CompareOp, Txn, TxnOp};
use tokio::time::timeout;
use warren_meta::ClusterName;

use super::options::TIMEOUT;
use super::pages::Pages;
use super::replica::{Replica, SWEPT};
use crate::hub::Hub;
use crate::limits::MAX_KEYS;
use crate::opening::Found;
use crate::source::Part;
use crate::{Checkpoint, OpenError};

/// One request stores so many entries, or about so many bytes of them. A cluster whose entry is larger stays unsettled.
const ENTRIES_PER_REQUEST: usize = 60;
const ENTRY_BYTES_PER_REQUEST: usize = 512 << 10;

impl Replica {
    pub(crate) async fn read(
        &self,
        hub: &Hub,
        parts: &[Part],
        is_small: bool,
        mut each: impl FnMut(Found),
    ) -> Result<(), OpenError> {
        const VALUES_PER_TURN: usize = 128;
        let mut pages =
            Pages::under(self, parts.iter().map(|part| self.layout.objects.clone() + &part.prefix()), is_small);
        let mut newest = 0;
        let mut first = if is_small { pages.first_not_before(hub.snapshot().version()).await } else { None };
        while let Some(page) = if first.is_some() { first.take() } else { pages.next().await? } {
            newest = page.heads.newest.max(newest);
            for (number, stored) in page.values.iter().enumerate() {
                if let Some(key) = self.layout.object_in(stored) {
                    each(self.decode(&key, stored));
                }
                if number % VALUES_PER_TURN == VALUES_PER_TURN - 1 {
                    // Other loads go first, and then the threads that serve requests.
                    tokio::task::yield_now().await;
                    std::thread::yield_now();
                }
            }
        }
        if newest > 0 { self.reach(hub, newest).await } else { Ok(()) }
    }

    async fn reach(&self, hub: &Hub, revision: i64) -> Result<(), OpenError> {
        let reached = timeout(TIMEOUT, hub.reach(self.format.version_after(revision as u64))).await;
        reached.map_err(|_| OpenError::Unreachable("this replica is behind etcd".into()))
    }

    pub(crate) async fn checkpoint(&self, hub: &Hub, entries: &[(ClusterName, Checkpoint)]) -> Result<(), OpenError> {
        let sweep = self.sweep(hub).await?;
        let (mut entries, mut newest) = (entries.iter().peekable(), sweep);
        while entries.peek().is_some() {
            let (mut operations, mut named, mut shapes, mut bytes) = (Vec::new(), Vec::new(), Vec::new(), 0);
            let state = hub.snapshot();
            // etcd refuses a request that puts a key twice.
            while operations.len() < ENTRIES_PER_REQUEST
                && bytes < ENTRY_BYTES_PER_REQUEST
                && let Some((cluster, checkpoint)) = entries.next_if(|(cluster, _)| !named.contains(&cluster))
            {
                if !state.is_as_at(cluster, checkpoint) {
                    continue;
                }
                let row = self.layout.directory.clone() + cluster.as_str();
                let store = match state
                    .entry(cluster)
                    .map(|entry| self.directory.lock().write(entry, *checkpoint, &mut shapes))
                {
                    Some(value) if value.len() > ENTRY_BYTES_PER_REQUEST => continue,
                    Some(value) => {
                        bytes += value.len();
                        TxnOp::put(row, value, None)
                    }
                    None => TxnOp::delete(row, None),
                };
                let is_unwritten = Compare::mod_revision(self.layout.mark(cluster), CompareOp::Less, sweep);
                let unmark = TxnOp::delete(self.layout.mark(cluster), None);
                operations.push(TxnOp::txn(Txn::new().when([is_unwritten]).and_then([store, unmark])));
                named.push(cluster);
            }
            drop(state);
            let shapes = shapes
                .into_iter()
                .map(|shape| TxnOp::put(self.layout.directory.clone() + &shape.name, shape.value, None));
            operations.push(TxnOp::txn(Txn::new().and_then(Vec::from_iter(shapes))));
            operations.push(TxnOp::put(&*self.layout.head, "", None));
            newest = self.write_after(sweep, operations).await?;
        }
        self.reach(hub, newest).await
    }

    /// Returns the sweep's revision, once the snapshot has every write from before it.
    async fn sweep(&self, hub: &Hub) -> Result<i64, OpenError> {
        let seen = self.sweep.lock().clone();
        for clusters in Vec::from_iter(&seen.unmarked).chunks(MAX_KEYS) {
            let marks = clusters.iter().map(|cluster| TxnOp::put(self.layout.mark(cluster), "", None));
            self.write_after(seen.revision, marks.collect()).await?;
        }
        let revision = self.write_after(seen.revision, vec![TxnOp::put(&*self.layout.sweep, SWEPT, None)]).await?;
        self.reach(hub, revision).await?;
        Ok(revision)
    }

    /// Writes unless there has been another sweep since this one. Returns the revision.
    async fn write_after(&self, sweep: i64, operations: Vec<TxnOp>) -> Result<i64, OpenError> {
        let is_last = Compare::mod_revision(&*self.layout.sweep, CompareOp::Equal, sweep);
        let answer = timeout(TIMEOUT, self.members.kv().txn(Txn::new().when([is_last]).and_then(operations))).await;
        let answer = answer.map_err(|_| OpenError::Unreachable("etcd did not answer in time".into()))??;
        let revision = answer.header().filter(|_| answer.succeeded()).map(|header| header.revision());
        revision.ok_or_else(|| OpenError::Unreachable("another replica came between".into()))
    }
}
