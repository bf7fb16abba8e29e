//! The clusters that are awake and may fall asleep, with the memory that they take.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::{Duration, Instant};

use warren_budget::{Account, Tenant};
use warren_meta::ClusterName;

use super::payers::Payers;
use crate::pin::Presence;
use crate::sleep::Candidate;
use crate::snapshot::{Entry, Sharers};

/// The maps and accounts of a cluster that is awake take this much besides its records.
const CLUSTER_BYTES: u64 = 12 << 10;

struct Stay {
    presence: Arc<Presence>,
    tenant: Tenant,
    sharers: Sharers,
    /// What it would take if no other cluster were awake.
    bytes_alone: u64,
    /// How much of that others pay for.
    saving: u64,
    /// What it is charged.
    bytes: u64,
    /// When the sleeper last found it used.
    used_at: Instant,
}

impl Stay {
    fn begin(presence: &Arc<Presence>, tenant: &Tenant, top: &Account) -> Self {
        *presence.charge.lock() = Some(top.of(tenant).charge(0));
        Self {
            presence: Arc::clone(presence),
            tenant: tenant.clone(),
            sharers: Sharers::default(),
            bytes_alone: 0,
            saving: 0,
            bytes: 0,
            used_at: Instant::now(),
        }
    }

    /// Brings its charge up to date, and the sum of all.
    fn charge(&mut self, sum: &mut u64) {
        let bytes = self.bytes_alone.saturating_sub(self.saving);
        *sum = *sum + bytes - std::mem::replace(&mut self.bytes, bytes);
        self.presence.charge.lock().iter_mut().for_each(|charge| charge.set(bytes));
    }
}

pub(super) struct Awake {
    top: Account,
    clusters: HashMap<ClusterName, Stay>,
    payers: Payers,
    /// The sum of their bytes. The account also has the clusters that only old snapshots still hold.
    pub bytes: u64,
}

impl Awake {
    pub fn new(top: Account) -> Self {
        Self { top, clusters: HashMap::new(), payers: Payers::default(), bytes: 0 }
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
        let awake = entry.and_then(|entry| Some((entry.presence()?, entry.sharers()?, entry.size(), tenant?)));
        let Some((presence, sharers, size, tenant)) = awake else { return self.remove(cluster) };
        let is_current = |stay: &&mut Stay| Arc::ptr_eq(&stay.presence, presence) && stay.tenant == *tenant;
        let stay = match self.clusters.get_mut(cluster).filter(is_current) {
            Some(stay) => stay,
            None => {
                self.remove(cluster);
                self.clusters.entry(cluster.clone()).or_insert(Stay::begin(presence, tenant, &self.top))
            }
        };
        let mut heirs = Vec::new();
        if !stay.sharers.is(sharers) {
            heirs = self.payers.update(cluster, &stay.sharers, sharers);
            (stay.sharers, stay.saving) = (sharers.clone(), self.payers.saving(cluster, sharers));
        }
        stay.bytes_alone = CLUSTER_BYTES + size.memory as u64;
        stay.charge(&mut self.bytes);
        self.charge_heirs(&heirs);
    }

    fn remove(&mut self, cluster: &ClusterName) {
        let Some(stay) = self.clusters.remove(cluster) else { return };
        self.bytes -= stay.bytes;
        let heirs = self.payers.update(cluster, &stay.sharers, &Sharers::default());
        self.charge_heirs(&heirs);
    }

    /// Charges the clusters that have become the payers of a common part.
    fn charge_heirs(&mut self, heirs: &[ClusterName]) {
        for heir in heirs {
            if let Some(stay) = self.clusters.get_mut(heir) {
                stay.saving = self.payers.saving(heir, &stay.sharers);
                stay.charge(&mut self.bytes);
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
