//! Looks for damage: a start tries each encryption key, and [`check`] reads everything.

use std::collections::{BTreeMap, HashMap, HashSet};

use warren_meta::{ClusterName, Key};

use crate::hub::Hub;
use crate::opening::{Found, Unreadable};
use crate::snapshot::Entry;
use crate::source::{Part, Source};
use crate::{Backend, OpenError, Options, Sealing, etcd, sqlite};

/// One value that cannot be decrypted may be damaged. A key is wrong if it opens none in so many clusters.
const CLUSTERS_TO_TRY: usize = 3;

/// Fails if some stored objects need a key that is missing or wrong, or are plain text where that is not accepted. It
/// would otherwise show only when their clusters wake, perhaps after the old key is destroyed.
pub(crate) async fn check_keys(hub: &Hub, source: &Source, options: &Options) -> Result<(), OpenError> {
    let state = hub.snapshot();
    let mut tried = HashSet::new();
    for sealing @ Sealing { resource, key_id } in state.sealings() {
        let accepts_plain = || {
            let any = Key::new(&ClusterName::ROOT, resource, "", "");
            options.cipher.as_ref().is_none_or(|cipher| cipher.accepts_plain(&any))
        };
        if key_id.map_or_else(accepts_plain, |key_id| !tried.insert(key_id)) {
            continue;
        }
        let (mut has_opened, mut refusal) = (false, None);
        for cluster in state.holders_of_sealing(sealing).take(CLUSTERS_TO_TRY) {
            if has_opened || state.is_awake(cluster) {
                has_opened = true;
                break;
            }
            let part = Part { cluster: cluster.clone(), resource: Some(resource.clone()) };
            let note = |found: Found| match found {
                Ok(record) => has_opened |= record.is_sealed_with(key_id.unwrap_or_default()),
                Err(Unreadable { error: error @ OpenError::Undecryptable(..), .. }) => refusal = Some(error),
                Err(_) => {}
            };
            source.read(hub, &[part], false, note).await.map_err(|error| OpenError::Unreachable(error.message))?;
        }
        if let Some(refusal) = refusal.filter(|_| !has_opened) {
            return Err(refusal);
        }
    }
    Ok(())
}

/// What a check has found.
#[derive(Debug, Default)]
pub struct Report {
    pub clusters: usize,
    pub objects: u64,
    /// What is wrong with each cluster that is not whole.
    pub faults: BTreeMap<ClusterName, Vec<String>>,
}

/// Reads every stored value, and compares the directory with what it finds. Nothing is served, migrated or changed.
///
/// With `discards`, damaged values are then removed, and the next start counts their clusters anew, so that those can be
/// used and deleted again. A value that only lacks its encryption key is never removed.
pub async fn check(backend: &Backend, options: &Options, discards: bool) -> Result<Report, OpenError> {
    let inspection = match backend {
        Backend::Embedded(path) => sqlite::inspect(path, options, discards)?,
        Backend::Etcd(etcd) => etcd::inspect(etcd, options, discards).await?,
    };
    let objects = inspection.found.values().map(|(objects, _)| u64::from(*objects)).sum();
    Ok(Report { clusters: inspection.found.len(), objects, faults: inspection.faults })
}

#[derive(Default)]
pub(crate) struct Inspection {
    /// The number of each cluster's readable records, and the sum of their versions.
    found: HashMap<ClusterName, (u32, u64)>,
    faults: BTreeMap<ClusterName, Vec<String>>,
}

impl Inspection {
    /// Returns false for a value that is damaged.
    pub fn take(&mut self, found: Found) -> bool {
        match found {
            Ok(record) => {
                let (objects, versions) = self.found.entry(record.key().cluster.clone()).or_default();
                (*objects, *versions) = (*objects + 1, versions.wrapping_add(record.version()));
                true
            }
            Err(Unreadable { cluster, error }) => {
                self.report(&cluster, error.to_string());
                !matches!(error, OpenError::Damaged(_))
            }
        }
    }

    pub fn report(&mut self, cluster: &ClusterName, fault: String) {
        self.faults.entry(cluster.clone()).or_default().push(fault);
    }

    /// Call it after all values. The entry of an unsettled cluster says nothing, and a start replaces one that it cannot
    /// read.
    pub fn compare(&mut self, directory: HashMap<ClusterName, Option<Entry>>, unsettled: &HashSet<ClusterName>) {
        let unlisted =
            self.found.keys().filter(|cluster| !directory.contains_key(*cluster) && !unsettled.contains(*cluster));
        for cluster in Vec::from_iter(unlisted.cloned()) {
            self.report(&cluster, "it has objects, but is missing from the directory".into());
        }
        for (cluster, entry) in directory {
            let Some(entry) = entry.filter(|_| !unsettled.contains(&cluster) && !self.faults.contains_key(&cluster))
            else {
                continue;
            };
            let (expected, found) = (entry.fingerprint(), self.found.get(&cluster).copied().unwrap_or_default());
            if expected.0 != found.0 {
                self.report(&cluster, format!("{} objects are stored where there should be {}", found.0, expected.0));
            } else if expected != found {
                self.report(&cluster, "an object is stored in another version than was last written".into());
            }
        }
    }

    pub fn faulty_clusters(&self) -> impl Iterator<Item = &ClusterName> {
        self.faults.keys()
    }
}
