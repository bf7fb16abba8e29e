//! The clusters that are awake and may fall asleep, with the memory that they take.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::{Duration, Instant};

use warren_budget::{Account, Tenant};
use warren_meta::ClusterName;

use crate::pin::Presence;
use crate::sleep::Candidate;
use crate::snapshot::Entry;

/// The maps and accounts of a cluster that is awake take this much besides its records.
const CLUSTER_BYTES: u64 = 12 << 10;

struct Stay {
    presence: Arc<Presence>,
    tenant: Tenant,
    bytes: u64,
    /// When the sleeper last found it used.
    used_at: Instant,
}

pub(super) struct Awake {
    top: Account,
    clusters: HashMap<ClusterName, Stay>,
    /// The sum of their bytes. The account also has the clusters that only old snapshots still hold.
    pub bytes: u64,
}

impl Awake {
    pub fn new(top: Account) -> Self {
        Self { top, clusters: HashMap::new(), bytes: 0 }
    }

    pub fn len(&self) -> usize {
        self.clusters.len()
    }

    pub fn clusters(&self) -> impl Iterator<Item = &ClusterName> {
        self.clusters.keys()
    }

    /// Returns the memory that is really taken.
    pub fn held(&self) -> u64 {
        self.top.held()
    }

    pub fn set(&mut self, cluster: &ClusterName, entry: Option<&Entry>, tenant: Option<&Tenant>) {
        let Some(((presence, size), tenant)) =
            entry.and_then(|entry| Some((entry.presence()?, entry.size()))).zip(tenant)
        else {
            self.bytes -= self.clusters.remove(cluster).map_or(0, |stay| stay.bytes);
            return;
        };
        let bytes = CLUSTER_BYTES + size.memory as u64;
        let mut charge = presence.charge.lock();
        match self
            .clusters
            .get_mut(cluster)
            .filter(|stay| Arc::ptr_eq(&stay.presence, presence) && stay.tenant == *tenant)
        {
            Some(stay) => {
                self.bytes = self.bytes + bytes - std::mem::replace(&mut stay.bytes, bytes);
                charge.iter_mut().for_each(|charge| charge.set(bytes));
            }
            None => {
                *charge = Some(self.top.of(tenant).charge(bytes));
                let stay =
                    Stay { presence: Arc::clone(presence), tenant: tenant.clone(), bytes, used_at: Instant::now() };
                self.bytes =
                    self.bytes + bytes - self.clusters.insert(cluster.clone(), stay).map_or(0, |old| old.bytes);
            }
        }
    }

    /// Returns those that nothing pins, and that `is_wanted` picks by their bytes, the number of clusters that are awake,
    /// and the time since their last use.
    pub fn candidates(&mut self, is_wanted: impl Fn(u64, usize, Duration) -> bool) -> Vec<Candidate> {
        let (now, awake) = (Instant::now(), self.clusters.len());
        let mut found = Vec::new();
        for (cluster, stay) in &mut self.clusters {
            let is_pinned = stay.presence.is_pinned();
            if stay.presence.take_use() || is_pinned {
                stay.used_at = now;
            }
            if !is_pinned && is_wanted(stay.bytes, awake, now - stay.used_at) {
                let Stay { tenant, bytes, used_at, .. } = stay;
                found.push(Candidate {
                    cluster: cluster.clone(),
                    tenant: tenant.clone(),
                    bytes: *bytes,
                    used_at: *used_at,
                });
            }
        }
        if self.clusters.capacity() > 4 * awake + 64 {
            self.clusters.shrink_to_fit();
        }
        found
    }
}
