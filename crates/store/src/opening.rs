//! Makes the first snapshot, whatever the backend: from the stored directory, and from the records of the clusters for
//! which that is not to be trusted.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use warren_meta::{ClusterName, Key};

use crate::snapshot::{Entry, Filling};
use crate::{Loaded, OpenError, Options, Record, Snapshot};

/// What a backend reads: a record, or why it cannot be read.
pub(crate) type Found = Result<Arc<Record>, Unreadable>;

pub(crate) struct Unreadable {
    pub cluster: ClusterName,
    pub error: OpenError,
}

/// What a start has found.
pub(crate) struct Opened {
    pub state: Snapshot,
    /// Each of these clusters has a value that cannot be read, for this reason.
    pub damaged: HashMap<ClusterName, String>,
    /// These have no records, but still a row or a mark, which the next checkpoint removes.
    pub gone: Vec<ClusterName>,
}

pub(crate) struct Opening<'a> {
    options: &'a Options,
    state: Snapshot,
    /// The clusters that were written after their last checkpoint.
    unsettled: HashSet<ClusterName>,
    /// The stored entries of the clusters whose records are read.
    earlier: HashMap<ClusterName, Entry>,
    /// The clusters whose records are read.
    read: HashSet<ClusterName>,
    damaged: HashMap<ClusterName, String>,
    awake_bytes: u64,
}

impl<'a> Opening<'a> {
    pub fn new(options: &'a Options, unsettled: HashSet<ClusterName>) -> Self {
        let (earlier, read, damaged) = Default::default();
        Self { options, state: Snapshot::default(), unsettled, earlier, read, damaged, awake_bytes: 0 }
    }

    /// Takes the directory's rows. Returns the clusters whose records must be read, in order.
    pub fn take_directory(&mut self, rows: impl Iterator<Item = (ClusterName, Option<Entry>)>) -> Vec<ClusterName> {
        let mut wanted = std::mem::take(&mut self.unsettled);
        let mut filling = Filling::of(&mut self.state);
        for (cluster, entry) in rows {
            match entry {
                Some(entry) if self.options.may_sleep(&cluster) && !wanted.contains(&cluster) => {
                    filling.add(cluster, entry)
                }
                entry => {
                    self.earlier.extend(entry.map(|entry| (cluster.clone(), entry)));
                    wanted.insert(cluster);
                }
            }
        }
        filling.finish();
        let mut wanted = Vec::from_iter(wanted);
        wanted.sort_unstable();
        wanted
    }

    /// Call it before a cluster's records are read. What was known of the cluster until then is dropped.
    pub fn begin(&mut self, cluster: &ClusterName) {
        if let Some(stored) = self.state.forget(cluster).filter(|entry| entry.checkpoint().is_some()) {
            self.earlier.insert(cluster.clone(), stored);
        }
        self.damaged.remove(cluster);
        self.read.insert(cluster.clone());
    }

    pub fn has_begun(&self, cluster: &ClusterName) -> bool {
        self.read.contains(cluster)
    }

    /// Fails if the server could not run without the value. The inner result fails for a cluster that sleeps.
    pub fn put(&mut self, found: Found) -> Result<Loaded<()>, OpenError> {
        match found {
            Ok(record) => Ok(self.state.put(&record, 0).map(drop)),
            Err(Unreadable { cluster, error: error @ (OpenError::Damaged(_) | OpenError::DamagedFile(_)) })
                if self.options.may_sleep(&cluster) =>
            {
                self.damaged.insert(cluster, error.to_string());
                Ok(Ok(()))
            }
            Err(Unreadable { error, .. }) => Err(error),
        }
    }

    pub fn remove(&mut self, key: &Key) -> Loaded<()> {
        self.state.remove(key, 0).map(drop)
    }

    /// Call it once a cluster is read whole. It stays awake only while there is room.
    pub fn end(&mut self, cluster: &ClusterName) {
        const MOST_AWAKE_BYTES: u64 = 64 << 20;
        self.awake_bytes += self.state.memory_in(cluster);
        if self.options.may_sleep(cluster) && self.awake_bytes > MOST_AWAKE_BYTES.min(self.options.max_memory / 4) {
            self.state.put_to_sleep(cluster);
        }
    }

    /// `is_settled` says whether a cluster's stored entry still held, although its records were read.
    pub fn finish(mut self, version: u64, is_settled: impl Fn(&ClusterName) -> bool) -> Opened {
        let mut gone = Vec::new();
        for cluster in self.read {
            let earlier = self.earlier.remove(&cluster);
            let checkpoint = earlier.as_ref().and_then(Entry::checkpoint);
            if self.damaged.contains_key(&cluster) {
                self.state.keep_damaged(&cluster, earlier);
            } else if !self.state.contains(&cluster) {
                gone.push(cluster);
                continue;
            }
            let unchanged_since = checkpoint.filter(|_| is_settled(&cluster)).map(|checkpoint| checkpoint.version);
            self.state.set_checkpoint(&cluster, checkpoint);
            self.state.set_changed_at(&cluster, unchanged_since.unwrap_or(version));
        }
        self.state.finish_load(version);
        Opened { state: self.state, damaged: self.damaged, gone }
    }
}
