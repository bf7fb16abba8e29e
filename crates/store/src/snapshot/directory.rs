//! What a snapshot knows of every cluster, asleep or not. None of this counts as a use of a cluster.

use std::cmp::Ordering;
use std::collections::BTreeMap;
use std::hash::{BuildHasher, RandomState};
use std::ops::Bound;
use std::sync::{Arc, LazyLock};

use equivalent::{Comparable, Equivalent};
use warren_meta::{ClusterName, Resource};

use super::entry::Body;
use super::headings::Bucket;
use super::summary::Heading;
use super::{Checkpoint, Entry, Listing, Snapshot};
use crate::source::Part;
use crate::{Pin, Scope, SharedTerm, Size};

/// How the stored objects of one resource are encrypted.
#[derive(Debug, Clone, Copy)]
pub struct Sealing<'a> {
    pub resource: &'a Resource,
    /// It is `None` for plain text.
    pub key_id: Option<&'a str>,
}

impl Snapshot {
    /// The resourceVersion of a list of this snapshot.
    pub fn version(&self) -> u64 {
        self.version
    }

    pub fn objects(&self) -> usize {
        self.objects
    }

    /// The size of all objects' JSON.
    pub fn bytes(&self) -> u64 {
        self.size.bytes as u64
    }

    /// Returns an estimate of the memory that all objects would take if all clusters were awake.
    pub fn memory(&self) -> u64 {
        self.size.memory as u64
    }

    /// Whether the cluster has any record.
    pub fn contains(&self, cluster: &ClusterName) -> bool {
        self.clusters.contains_key(cluster)
    }

    /// Whether [`Snapshot::open`] succeeds.
    pub fn is_awake(&self, cluster: &ClusterName) -> bool {
        self.clusters.get(cluster).is_none_or(|entry| matches!(entry.body, Body::Awake(_)))
    }

    pub fn has_mirrors(&self, cluster: &ClusterName) -> bool {
        self.clusters.get(cluster).is_some_and(|entry| entry.totals.mirrors > 0)
    }

    pub fn listing(&self, cluster: &ClusterName) -> Option<&Listing> {
        self.clusters.get(cluster)?.listing.as_ref()
    }

    /// Nothing in the cluster has changed after this version.
    pub fn changed_at(&self, cluster: &ClusterName) -> u64 {
        self.clusters.get(cluster).map_or(self.version, |entry| entry.changed_at)
    }

    /// Returns the last checkpoint that was stored. The cluster may have changed since.
    pub fn checkpoint(&self, cluster: &ClusterName) -> Option<Checkpoint> {
        self.clusters.get(cluster)?.checkpoint
    }

    /// Returns the number of a cluster's objects of a resource, in all namespaces.
    pub fn count(&self, cluster: &ClusterName, resource: &Resource) -> usize {
        self.clusters.get(cluster).map_or(0, |entry| entry.count_under(&Heading::Resource(resource.clone())))
    }

    pub fn has_term(&self, cluster: &ClusterName, term: SharedTerm) -> bool {
        self.clusters.get(cluster).is_some_and(|entry| entry.count_under(&Heading::Term(term)) > 0)
    }

    pub fn objects_in(&self, cluster: &ClusterName) -> usize {
        self.clusters.get(cluster).map_or(0, |entry| entry.totals.objects as usize)
    }

    /// Returns the size of the JSON that counts for a cluster: its objects, and the shard's copies of its schemas.
    pub fn bytes_in(&self, cluster: &ClusterName) -> u64 {
        self.size_of(cluster).bytes as u64
    }

    /// Returns an estimate of the memory that the same objects take while the cluster is awake.
    pub fn memory_in(&self, cluster: &ClusterName) -> u64 {
        self.size_of(cluster).memory as u64
    }

    /// The resources of which a cluster has objects.
    pub fn resources<'a>(&'a self, cluster: &ClusterName) -> impl Iterator<Item = &'a Resource> + use<'a> {
        self.clusters.get(cluster).into_iter().flat_map(|entry| entry.resources())
    }

    pub fn clusters(&self) -> impl Iterator<Item = &ClusterName> {
        self.clusters.keys()
    }

    pub fn clusters_after<'a>(
        &'a self,
        after: Option<&ClusterName>,
    ) -> impl Iterator<Item = &'a ClusterName> + use<'a> {
        let start = after.cloned().map_or(Bound::Unbounded, Bound::Excluded);
        self.clusters.range::<_, ClusterName>((start, Bound::Unbounded)).map(|(name, _)| name)
    }

    /// Returns the clusters that have this canonical path. An orphan has none.
    pub fn clusters_at<'a, 'p>(&'a self, path: &'p str) -> impl Iterator<Item = &'a ClusterName> + use<'a, 'p> {
        let hash = hash_of_path(path);
        let alike = self.paths.range(Before(hash)..).take_while(move |(own, _)| *own == hash);
        alike
            .map(|(_, cluster)| cluster)
            .filter(move |cluster| self.listing(cluster).is_some_and(|own| own.path.as_str() == path))
    }

    /// Returns the clusters that have objects of a resource, by name.
    pub fn holders_of<'a>(&'a self, resource: &Resource) -> impl Iterator<Item = &'a ClusterName> + use<'a> {
        self.holders(Heading::Resource(resource.clone()), None)
    }

    /// Returns the clusters that have records under a term, by name.
    pub fn clusters_under<'a>(
        &'a self,
        term: SharedTerm,
        after: Option<&ClusterName>,
    ) -> impl Iterator<Item = &'a ClusterName> + use<'a> {
        let (holders, after) = (self.holders(Heading::Term(term), after), after.cloned());
        holders.filter(move |cluster| after.as_ref() != Some(cluster))
    }

    /// Returns the number of records under a term, in all clusters.
    pub fn count_under(&self, term: SharedTerm) -> usize {
        self.headings.records(&Heading::Term(term))
    }

    /// Returns each resource that has objects, with their number in all clusters.
    pub fn totals(&self) -> impl Iterator<Item = (&Resource, usize)> {
        self.headings
            .from(Heading::Resource(Resource::default()))
            .map_while(|(heading, count)| Some((heading.resource()?, count)))
    }

    /// Returns each way in which some object is stored.
    pub fn sealings(&self) -> Vec<Sealing<'_>> {
        let mut plain = BTreeMap::from_iter(self.totals());
        let mut all = Vec::new();
        for (heading, count) in self.headings.from(Heading::Resource(Resource::default())) {
            match heading {
                Heading::Resource(_) => {}
                Heading::Sealed(sealed) => {
                    plain.entry(&sealed.0).and_modify(|left| *left = left.saturating_sub(count));
                    all.push(Sealing { resource: &sealed.0, key_id: Some(&sealed.1) });
                }
                Heading::Term(_) => break,
            }
        }
        all.extend(
            plain.into_iter().filter(|(_, left)| *left > 0).map(|(resource, _)| Sealing { resource, key_id: None }),
        );
        all
    }

    /// Returns the clusters that have an object which is stored in this way.
    pub fn holders_of_sealing<'a>(&'a self, sealing: Sealing<'a>) -> impl Iterator<Item = &'a ClusterName> {
        let Sealing { resource, key_id } = sealing;
        let sealed = |key_id: &str| Heading::Sealed(Arc::new((resource.clone(), key_id.into())));
        let is_of_resource = |heading: &&Heading| matches!(heading, Heading::Sealed(own) if own.0 == *resource);
        let all_sealed =
            self.headings.from(Heading::Sealed(Arc::new((resource.clone(), "".into())))).map(|(heading, _)| heading);
        let all_sealed = Vec::from_iter(all_sealed.take_while(is_of_resource));
        let has_plain = move |cluster: &ClusterName| {
            let sealed: usize = all_sealed.iter().map(|heading| self.clusters[cluster].count_under(heading)).sum();
            sealed < self.count(cluster, resource)
        };
        let holders = self.holders(key_id.map_or_else(|| Heading::Resource(resource.clone()), sealed), None);
        holders.filter(move |cluster| key_id.is_some() || has_plain(cluster))
    }

    /// Returns each way in which the resource is stored.
    pub(super) fn identities<'a>(&'a self, resource: &'a Resource) -> impl Iterator<Item = &'a Resource> {
        let from = self
            .headings
            .from(Heading::Resource(Resource::from_text(resource.qualified())))
            .map_while(|(heading, _)| heading.resource());
        from.take_while(|stored| stored.as_str().starts_with(resource.qualified()))
            .filter(|stored| resource.covers(stored))
    }

    /// Returns the clusters, from `first` on, that have records under the heading.
    pub(super) fn holders<'a>(
        &'a self,
        heading: Heading,
        first: Option<&ClusterName>,
    ) -> impl Iterator<Item = &'a ClusterName> + use<'a> {
        let buckets = self.headings.buckets(&heading, first.map(Bucket::of).unwrap_or_default());
        let first = first.cloned();
        let members = buckets.flat_map(move |bucket| {
            let members = match first.clone().filter(|first| Bucket::of(first) == bucket) {
                Some(first) => self.clusters.range(first..),
                None => self.clusters.range(bucket..),
            };
            members.take_while(move |(name, _)| Bucket::of(name) == bucket)
        });
        members.filter(move |(_, entry)| entry.count_under(&heading) > 0).map(|(name, _)| name)
    }

    /// Nothing in `scope` has changed after this version.
    pub(crate) fn last_change(&self, scope: &Scope) -> u64 {
        let known = match scope.cluster.as_ref().and_then(|cluster| self.clusters.get(cluster)).map(|entry| &entry.body)
        {
            Some(Body::Awake(content)) => content.last_change(&scope.resource),
            Some(Body::Asleep(summary)) => summary.last_change(&scope.resource),
            None => self.version,
        };
        known.max(self.loaded_at)
    }

    /// Whether a checkpoint speaks of the cluster as it is now, and is not older than the stored one. A cluster that is
    /// gone has nothing left to settle.
    pub(crate) fn is_as_at(&self, cluster: &ClusterName, checkpoint: &Checkpoint) -> bool {
        self.entry(cluster).is_none_or(|entry| {
            entry.changed_at.max(entry.checkpoint.map_or(0, |stored| stored.version)) <= checkpoint.version
        })
    }

    /// Whether anything in the part may have changed after a version.
    pub(crate) fn has_changed(&self, part: &Part, version: u64) -> bool {
        let scope = |resource| Scope { cluster: Some(part.cluster.clone()), ..Scope::everywhere(resource) };
        self.changed_at(&part.cluster) > version
            && part.resource.as_ref().is_none_or(|resource| self.last_change(&scope(resource)) > version)
    }

    /// The cluster must be awake, and the caller must hold the hub's writer lock.
    pub(crate) fn pin(&self, cluster: &ClusterName) -> Pin {
        Pin::on(self.entry(cluster).and_then(Entry::presence))
    }

    pub(crate) fn is_pinned(&self, cluster: &ClusterName) -> bool {
        self.entry(cluster).and_then(Entry::presence).is_some_and(|presence| presence.is_pinned())
    }

    pub(crate) fn size_of(&self, cluster: &ClusterName) -> Size {
        self.own_size_of(cluster) + self.copies_of(cluster)
    }

    pub(crate) fn own_size_of(&self, cluster: &ClusterName) -> Size {
        self.clusters.get(cluster).map(|entry| entry.totals.size).unwrap_or_default()
    }

    /// Returns the size of the shard's copies of schemas for which the cluster pays.
    pub(crate) fn copies_of(&self, cluster: &ClusterName) -> Size {
        self.copies.get(cluster).copied().unwrap_or_default()
    }

    /// Returns what is known of each cluster for which something counts.
    pub(crate) fn payers(&self) -> impl Iterator<Item = (&ClusterName, Option<&Entry>)> {
        let gone = self.copies.keys().filter(|cluster| !self.contains(cluster)).map(|cluster| (cluster, None));
        self.clusters.iter().map(|(cluster, entry)| (cluster, Some(&**entry))).chain(gone)
    }

    pub(crate) fn entry(&self, cluster: &ClusterName) -> Option<&Entry> {
        self.clusters.get(cluster).map(|entry| &**entry)
    }
}

pub(super) fn hash_of_path(path: &str) -> u64 {
    static KEY: LazyLock<RandomState> = LazyLock::new(RandomState::new);
    KEY.hash_one(path)
}

/// The place in [`Snapshot::paths`] just before all that have this hash.
#[derive(PartialEq, Eq)]
struct Before(u64);

impl Equivalent<(u64, ClusterName)> for Before {
    fn equivalent(&self, _: &(u64, ClusterName)) -> bool {
        false
    }
}

impl Comparable<(u64, ClusterName)> for Before {
    fn compare(&self, (hash, _): &(u64, ClusterName)) -> Ordering {
        self.0.cmp(hash).then(Ordering::Less)
    }
}

/// Among names, a bucket stands just before its first.
impl Equivalent<ClusterName> for Bucket {
    fn equivalent(&self, _: &ClusterName) -> bool {
        false
    }
}

impl Comparable<ClusterName> for Bucket {
    fn compare(&self, name: &ClusterName) -> Ordering {
        self.cmp(&Self::of(name)).then(Ordering::Less)
    }
}
