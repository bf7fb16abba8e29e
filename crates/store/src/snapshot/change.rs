//! How the next snapshot is made from the last: by writes, and by clusters that fall asleep or wake.

use std::sync::Arc;

use warren_meta::{ClusterName, Key, WorkspacePath};

use super::content::Content;
use super::directory::hash_of_path;
use super::entry::Body;
use super::headings::Bucket;
use super::summary::{Heading, Shape};
use super::{Checkpoint, Entry, Listing, Snapshot};
use crate::source::Part;
use crate::{Loaded, NotLoaded, Record, Size};

impl Snapshot {
    pub(crate) fn finish_load(&mut self, version: u64) {
        (self.version, self.loaded_at) = (version, version);
    }

    pub(crate) fn set_version(&mut self, version: u64) {
        self.version = version;
    }

    /// Returns the record that it replaces. `changed` is the version at which the collection counts as changed.
    pub(crate) fn put(&mut self, record: &Arc<Record>, changed: u64) -> Loaded<Option<Arc<Record>>> {
        let cluster = &record.key().cluster;
        if !self.contains(cluster) {
            self.clusters.insert(cluster.clone(), Arc::new(Entry::new(Content::new(cluster, changed))));
        }
        let previous = self.content_mut(cluster)?.and_then(|content| content.put(record, changed));
        self.note_change(record.key(), previous.as_deref(), Some(record), changed);
        Ok(previous)
    }

    pub(crate) fn remove(&mut self, key: &Key, changed: u64) -> Loaded<Option<Arc<Record>>> {
        let previous = self.content_mut(&key.cluster)?.and_then(|content| content.remove(key, changed));
        if previous.is_some() {
            self.note_change(key, previous.as_deref(), None, changed);
        }
        Ok(previous)
    }

    /// Makes a change whose `previous` record is known. That works in a sleeping cluster too.
    pub(crate) fn replace(
        &mut self,
        key: &Key,
        previous: Option<&Record>,
        current: Option<&Arc<Record>>,
        changed: u64,
    ) {
        let outcome = match current {
            Some(record) => self.put(record, changed),
            None => self.remove(key, changed),
        };
        if outcome.is_err()
            && let Some(Body::Asleep(summary)) = self.entry_mut(&key.cluster).map(|entry| &mut entry.body)
        {
            let current = current.map(Arc::as_ref);
            *summary = summary.after(previous, current, changed);
            self.note_change(key, previous, current, changed);
        }
    }

    fn entry_mut(&mut self, cluster: &ClusterName) -> Option<&mut Entry> {
        self.clusters.get_mut(cluster).map(Arc::make_mut)
    }

    fn content_mut(&mut self, cluster: &ClusterName) -> Loaded<Option<&mut Content>> {
        match self.entry_mut(cluster).map(|entry| &mut entry.body) {
            Some(Body::Awake(content)) => Ok(Some(Arc::make_mut(content))),
            Some(Body::Asleep(_)) => Err(NotLoaded { cluster: cluster.clone() }),
            None => Ok(None),
        }
    }

    /// Brings the directory in line with a change that the cluster's own counts show already.
    fn note_change(&mut self, key: &Key, previous: Option<&Record>, current: Option<&Record>, changed: u64) {
        let cluster = &key.cluster;
        let Some(entry) = self.clusters.get_mut(cluster).map(Arc::make_mut) else { return };
        let path_before = Listing::is_told_by(key).then(|| entry.path().cloned());
        entry.changed_at = changed;
        for (record, step) in previous.map(|gone| (gone, -1)).into_iter().chain(current.map(|new| (new, 1))) {
            let size = if step > 0 { record.footprint() } else { -record.footprint() };
            let payer = record.payer();
            entry.count(record, step, *payer == *cluster);
            if *payer != *cluster {
                let paid = self.copies.remove(&*payer).unwrap_or_default() + size;
                self.copies.extend((paid != Size::default()).then(|| (payer.into_owned(), paid)));
            }
            self.objects = self.objects.saturating_add_signed(step as isize);
            self.size += size;
        }

        for (record, other, step) in [(previous, current, -1), (current, previous, 1)] {
            let Some(record) = record else { continue };
            for heading in Heading::all_of(record).filter(|heading| other.is_none_or(|other| !heading.covers(other))) {
                let is_first_or_last = entry.count_under(&heading) == usize::from(step > 0);
                self.headings.add(&heading, Bucket::of(cluster), step, if is_first_or_last { step } else { 0 });
            }
        }

        if let Some(before) = path_before.filter(|before| before.as_ref() != entry.path()) {
            let place = |path: &WorkspacePath| (hash_of_path(path.as_str()), cluster.clone());
            if let Some(before) = before {
                self.paths.remove(&place(&before));
            }
            self.paths.extend(entry.path().map(place));
        }
        if entry.totals.objects == 0 {
            self.clusters.remove(cluster);
        }
    }

    /// Drops a cluster's records.
    pub(crate) fn put_to_sleep(&mut self, cluster: &ClusterName) {
        if let Some(entry) = self.entry_mut(cluster) {
            entry.body = Body::Asleep(entry.summary().into_owned());
        }
    }

    /// Fails, and says why, unless `loaded` has just the records of the part that the directory has counted.
    pub(crate) fn verify(&self, part: &Part, loaded: &Self) -> Result<(), String> {
        let cluster = &part.cluster;
        let count =
            |state: &Self| part.resource.as_ref().map_or(state.objects_in(cluster), |only| state.count(cluster, only));
        let (expected, found) = (count(self), count(loaded));
        if found != expected {
            return Err(format!("{found} objects are stored where there should be {expected}"));
        }
        match self.entry(cluster).zip(loaded.entry(cluster)).filter(|_| part.resource.is_none()) {
            Some((own, other)) if own.fingerprint() != other.fingerprint() => {
                Err("an object is stored in another version than was last written".into())
            }
            Some((own, other)) if !own.summary().has_counts_of(&other.summary()) => {
                Err("its entry in the directory does not match its objects".into())
            }
            _ => Ok(()),
        }
    }

    /// Gives a sleeping cluster the records that it has in `loaded`, if they pass [`Snapshot::verify`].
    pub(crate) fn wake(&mut self, cluster: &ClusterName, loaded: &Self) -> Result<(), String> {
        self.verify(&Part::whole(cluster), loaded)?;
        let Some(Entry { totals, body: Body::Awake(content), .. }) = loaded.entry(cluster) else { return Ok(()) };
        let Some(entry) = self.clusters.get_mut(cluster).map(Arc::make_mut) else { return Ok(()) };
        let mut content = Content::clone(content);
        content.date_from(&entry.summary());
        // The estimate of memory may be that of another release.
        self.size += totals.size - entry.totals.size;
        (entry.totals, entry.body) = (*totals, Body::Awake(Arc::new(content)));
        Ok(())
    }

    /// Takes a cluster as it is in `other`, in a snapshot that is never published. What spans clusters stays as it is.
    pub(crate) fn borrow_from(&mut self, other: &Self, cluster: &ClusterName) {
        match other.clusters.get(cluster) {
            Some(entry) => self.clusters.insert(cluster.clone(), Arc::clone(entry)),
            None => self.clusters.remove(cluster),
        };
    }

    /// Takes a cluster out of the directory, and returns its entry.
    pub(crate) fn forget(&mut self, cluster: &ClusterName) -> Option<Entry> {
        let entry = Arc::unwrap_or_clone(self.clusters.remove(cluster)?);
        let summary = entry.summary();
        for (heading, count) in summary.shape.headings.iter().zip(&summary.counts) {
            self.headings.add(heading, Bucket::of(cluster), -(*count as isize), -1);
        }
        if let Some(path) = entry.path() {
            self.paths.remove(&(hash_of_path(path.as_str()), cluster.clone()));
        }
        self.objects -= entry.totals.objects as usize;
        self.size += -entry.totals.size;
        Some(entry)
    }

    /// Leaves a cluster asleep that could not be read whole, with its `earlier` entry if there is one. It must stay in
    /// the directory, or it would pass for deleted.
    pub(crate) fn keep_damaged(&mut self, cluster: &ClusterName, earlier: Option<Entry>) {
        let readable = self.forget(cluster);
        let mut entry = earlier.or(readable).unwrap_or_else(|| Entry::new(Content::new(cluster, 0)));
        entry.body = Body::Asleep(entry.summary().into_owned());
        entry.totals.objects = entry.totals.objects.max(1);
        let mut filling = Filling::of(self);
        filling.add(cluster.clone(), entry);
        filling.finish();
    }

    pub(crate) fn set_checkpoint(&mut self, cluster: &ClusterName, checkpoint: Option<Checkpoint>) {
        if let Some(entry) = self.entry_mut(cluster) {
            entry.checkpoint = checkpoint;
        }
    }

    pub(crate) fn set_changed_at(&mut self, cluster: &ClusterName, version: u64) {
        if let Some(entry) = self.entry_mut(cluster) {
            entry.changed_at = version;
        }
    }
}

/// Adds the stored entries of sleeping clusters to a snapshot. It is quickest if they come in the order of their names.
pub(crate) struct Filling<'a> {
    state: &'a mut Snapshot,
    bucket: Bucket,
    /// Each shape in the bucket so far, with its number of clusters and the sums of their counts.
    shapes: Vec<(Arc<Shape>, isize, Vec<isize>)>,
    paths: Vec<(u64, ClusterName)>,
}

impl<'a> Filling<'a> {
    /// A bucket with more shapes than this is added in several steps.
    const MAX_SHAPES: usize = 16;

    pub fn of(state: &'a mut Snapshot) -> Self {
        Self { state, bucket: Bucket::default(), shapes: Vec::new(), paths: Vec::new() }
    }

    /// The snapshot must not have the cluster yet.
    pub fn add(&mut self, cluster: ClusterName, entry: Entry) {
        if Bucket::of(&cluster) != self.bucket || self.shapes.len() > Self::MAX_SHAPES {
            self.add_headings();
            self.bucket = Bucket::of(&cluster);
        }
        let summary = entry.summary();
        let at = self.shapes.iter().position(|(shape, ..)| Arc::ptr_eq(shape, &summary.shape)).unwrap_or_else(|| {
            self.shapes.push((Arc::clone(&summary.shape), 0, vec![0; summary.counts.len()]));
            self.shapes.len() - 1
        });
        let (_, clusters, sums) = &mut self.shapes[at];
        *clusters += 1;
        sums.iter_mut().zip(&summary.counts).for_each(|(sum, count)| *sum += *count as isize);
        self.paths.extend(entry.path().map(|path| (hash_of_path(path.as_str()), cluster.clone())));
        self.state.objects += entry.totals.objects as usize;
        self.state.size += entry.totals.size;
        self.state.clusters.insert(cluster, Arc::new(entry));
    }

    fn add_headings(&mut self) {
        for (shape, clusters, sums) in self.shapes.drain(..) {
            for (heading, sum) in shape.headings.iter().zip(sums) {
                self.state.headings.add(heading, self.bucket, sum, clusters);
            }
        }
    }

    pub fn finish(mut self) {
        self.add_headings();
        self.paths.sort_unstable_by_key(|(hash, _)| *hash);
        self.state.paths.extend(self.paths);
    }
}
