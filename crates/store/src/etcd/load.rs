//! Makes the first snapshot from etcd, while other replicas go on writing.
//!
//! A busy replica may compact etcd before the last page is read, so no long read asks for a past revision. Pages give
//! what has not changed since a read began, and a watch gives the rest. The watch also tells which settled clusters
//! are written meanwhile, and those are read in another round.

use std::collections::{BTreeSet, HashSet};
use std::sync::Arc;
use std::sync::atomic::Ordering;

use etcd_client::{EventType, GetOptions, KeyValue, WatchStream};
use futures_util::TryStreamExt;
use warren_meta::{ClusterName, Key};

use super::pages::Pages;
use super::replica::{Heads, Replica, SWEPT, Sweep, name_under};
use crate::error::is_compacted;
use crate::opening::{Opened, Opening};
use crate::snapshot::Entry;
use crate::source::Part;
use crate::{OpenError, Snapshot};

/// So many clusters are read together, and can fall asleep before the next are.
const CLUSTERS_PER_GROUP: usize = 256;

struct Load<'a> {
    replica: &'a Replica,
    /// The records that are in memory already, and are not made a second time.
    known: &'a Snapshot,
    opening: Opening<'a>,
    changes: WatchStream,
    /// What has been read has every change up to this revision.
    revision: i64,
    heads: Heads,
    /// The clusters whose stored entry does not hold.
    unsettled: HashSet<ClusterName>,
    /// Those of them whose changes the watch could not apply, since their records were not in memory.
    missed: BTreeSet<ClusterName>,
    /// Whether all objects are being read, so that the watch applies the changes of any cluster.
    reads_everything: bool,
}

/// Returns the store as it is at one revision, and that revision.
pub(super) async fn load(replica: &Replica, known: &Snapshot) -> Result<(Opened, u64), OpenError> {
    let (heads, revision) = read_heads(replica).await?;
    let changes = replica.watch(replica.members.current().1, revision as u64).await?;
    // The marks come first: a cluster that has none then has its last entry.
    let unsettled = read_marks(replica, 0).await?;
    let rows = read_directory(replica, 0).await?;
    let listed = (!heads.has_all_marks).then(|| Vec::from_iter(rows.iter().map(|(cluster, _)| cluster.clone())));
    let unsettled = HashSet::from_iter(unsettled.into_iter().chain(listed.into_iter().flatten()));
    let mut opening = Opening::new(&replica.options, unsettled.clone());
    let wanted = opening.take_directory(rows.into_iter());
    let reads_everything = !heads.has_all_marks;
    let mut load = Load {
        replica,
        known,
        opening,
        changes,
        revision,
        heads,
        unsettled,
        missed: BTreeSet::new(),
        reads_everything,
    };

    // An entry may be newer than the watch.
    load.follow_to(read_heads(replica).await?.0.newest).await?;
    if load.reads_everything {
        wanted.iter().for_each(|cluster| load.meet(cluster));
        load.read_everything().await?;
    } else {
        for group in wanted.chunks(CLUSTERS_PER_GROUP) {
            load.read(group).await?;
        }
    }
    while !load.missed.is_empty() {
        let missed = Vec::from_iter(load.missed.iter().take(CLUSTERS_PER_GROUP).cloned());
        // A few more are read as at this revision, or else new ones might never stop coming.
        match load.read_as_it_was(&missed).await {
            Err(OpenError::Etcd(error)) if is_compacted(&error) => load.read(&missed).await?,
            read => read?,
        }
    }

    let Load { opening, heads, unsettled, revision, .. } = load;
    let opened =
        opening.finish(replica.format.version_after(heads.newest as u64), |cluster| !unsettled.contains(cluster));
    let unmarked = if heads.has_all_marks { HashSet::new() } else { unsettled };
    *replica.sweep.lock() = Sweep { revision: heads.sweep, unmarked };
    replica.head.fetch_max(heads.newest as u64, Ordering::AcqRel);
    Ok((opened, revision as u64))
}

/// Also returns etcd's own revision.
async fn read_heads(replica: &Replica) -> Result<(Heads, i64), OpenError> {
    let found = replica.members.kv().get(&*replica.layout.sweep, Some(GetOptions::new().with_prefix())).await?;
    let heads = replica.layout.heads_in(found.kvs());
    if heads.sweep == 0 {
        return Err(OpenError::Damaged(replica.layout.sweep.clone()));
    }
    Ok((heads, found.header().map_or(heads.newest, |header| header.revision())))
}

/// A revision of 0 is the present.
pub(super) async fn read_marks(replica: &Replica, revision: i64) -> Result<HashSet<ClusterName>, OpenError> {
    let prefix = &replica.layout.unsettled;
    let (mut pages, mut marked) = (Pages::under(replica, [prefix.clone()], true).at(revision), HashSet::new());
    while let Some(page) = pages.next().await? {
        marked.extend(page.values.iter().filter_map(|mark| ClusterName::parse(name_under(prefix, mark)?)));
    }
    Ok(marked)
}

pub(super) async fn read_directory(
    replica: &Replica,
    revision: i64,
) -> Result<Vec<(ClusterName, Option<Entry>)>, OpenError> {
    let prefix = &replica.layout.directory;
    let (mut pages, mut rows) = (Pages::under(replica, [prefix.clone()], true).at(revision), Vec::new());
    while let Some(page) = pages.next().await? {
        let mut directory = replica.directory.lock();
        rows.extend(page.values.iter().filter_map(|row| directory.read(name_under(prefix, row)?, row.value())));
    }
    Ok(rows)
}

impl<'a> Load<'a> {
    /// Without all marks, as after a replica of format 1 has written, only the objects tell which clusters there are.
    async fn read_everything(&mut self) -> Result<(), OpenError> {
        let (layout, since) = (&self.replica.layout, self.revision);
        let mut pages = Pages::under(self.replica, [layout.objects.clone()], false);
        let mut current: Option<ClusterName> = None;
        while let Some(page) = pages.next().await? {
            for stored in page.values.iter().filter(|stored| !layout.is_marker(stored.key())) {
                let key = layout.object_in(stored).ok_or(OpenError::Foreign)?;
                if current.as_ref() != Some(&key.cluster) {
                    current.replace(key.cluster.clone()).inspect(|done| self.opening.end(done));
                    self.meet(&key.cluster);
                }
                if stored.mod_revision() <= since {
                    self.put(&key, stored)?;
                }
            }
            self.follow_to(page.heads.newest).await?;
        }
        current.inspect(|done| self.opening.end(done));
        Ok(())
    }

    fn meet(&mut self, cluster: &ClusterName) {
        self.unsettled.insert(cluster.clone());
        if self.reads_everything && !self.opening.has_begun(cluster) {
            self.opening.begin(cluster);
        }
    }

    fn begin(&mut self, clusters: &[ClusterName]) -> Pages<'a> {
        for cluster in clusters {
            self.opening.begin(cluster);
        }
        let prefixes =
            clusters.iter().map(|cluster| self.replica.layout.objects.clone() + &Part::whole(cluster).prefix());
        Pages::under(self.replica, prefixes, false)
    }

    async fn read(&mut self, clusters: &[ClusterName]) -> Result<(), OpenError> {
        let (mut pages, since) = (self.begin(clusters), self.revision);
        while let Some(page) = pages.next().await? {
            self.put_all(page.values.iter().filter(|stored| stored.mod_revision() <= since))?;
            self.follow_to(page.heads.newest).await?;
        }
        self.end(clusters);
        Ok(())
    }

    async fn read_as_it_was(&mut self, clusters: &[ClusterName]) -> Result<(), OpenError> {
        let mut pages = self.begin(clusters).at(self.revision);
        while let Some(page) = pages.next().await? {
            self.put_all(page.values.iter())?;
        }
        self.end(clusters);
        Ok(())
    }

    fn end(&mut self, clusters: &[ClusterName]) {
        for cluster in clusters {
            self.missed.remove(cluster);
            self.opening.end(cluster);
        }
    }

    /// Applies changes until the batch at `head` is among them.
    async fn follow_to(&mut self, head: i64) -> Result<(), OpenError> {
        let layout = &self.replica.layout;
        while self.revision < head {
            let response = self.changes.try_next().await?.filter(|response| !response.canceled());
            let response = response.ok_or_else(|| etcd_client::Error::WatchError("etcd ended the watch".into()))?;
            let seen = self.revision;
            for (kind, stored) in response.events().iter().filter_map(|event| Some((event.event_type(), event.kv()?))) {
                let at = stored.mod_revision();
                if at <= seen {
                    continue;
                }
                self.revision = at;
                if stored.key() == layout.format.as_bytes() {
                    self.replica.check_format(stored)?;
                } else if stored.key() == layout.head.as_bytes() {
                    self.heads.newest = at;
                } else if stored.key() == layout.sweep.as_bytes() {
                    self.heads = Heads { newest: at, sweep: at, has_all_marks: stored.value() == SWEPT.as_bytes() };
                } else if let Some(key) = layout.object_in(stored) {
                    self.meet(&key.cluster);
                    if !self.opening.has_begun(&key.cluster) {
                        self.missed.insert(key.cluster);
                    } else if kind == EventType::Put {
                        self.put(&key, stored)?;
                    } else if let Err(asleep) = self.opening.remove(&key) {
                        self.missed.insert(asleep.cluster);
                    }
                }
            }
        }
        Ok(())
    }

    fn put_all<'v>(&mut self, values: impl Iterator<Item = &'v KeyValue>) -> Result<(), OpenError> {
        let layout = &self.replica.layout;
        values
            .filter_map(|stored| Some((layout.object_in(stored)?, stored)))
            .try_for_each(|(key, stored)| self.put(&key, stored))
    }

    fn put(&mut self, key: &Key, stored: &KeyValue) -> Result<(), OpenError> {
        let found = self.replica.decode(key, stored).map(|record| {
            let known = self.known.entry(&key.cluster).and_then(|entry| entry.record(key));
            known.filter(|known| known.version() == record.version()).map_or(record, Arc::clone)
        });
        if let Err(asleep) = self.opening.put(found)? {
            self.missed.insert(asleep.cluster);
        }
        Ok(())
    }
}
