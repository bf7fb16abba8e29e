//! What each cluster counts for in the trees of accounts.
//!
//! A million accounts would take more memory than the directory. So a small cluster that sleeps has none, and counts for
//! its parent together with its siblings.

use std::collections::HashMap;

use warren_budget::{Account, Charge, Tenant};
use warren_meta::{ClusterName, SmolStr};

use crate::snapshot::Entry;
use crate::{Listing, Options, Size, Snapshot};

/// From this size on, a sleeping cluster still matters to the shares of the workspaces below it.
const OWN_ACCOUNT_FROM: i64 = 256 << 10;

/// Returns whose share a cluster takes. One without a LogicalCluster is the system's, or else stands among the trees
/// that have no parent.
pub(crate) fn tenant_of(options: &Options, cluster: &ClusterName, listing: Option<&Listing>) -> Tenant {
    match listing {
        _ if options.idle_time.is_none() => Tenant::Operator,
        Some(listing) => Tenant::Workspace(listing.path.clone()),
        None if cluster.is_system() => Tenant::Operator,
        None => Tenant::Workspace(cluster.into()),
    }
}

/// One value for each ceiling.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(super) struct Measures<T> {
    /// The JSON.
    pub bytes: T,
    /// The room in the backend.
    pub stored: T,
    /// The memory that cannot be freed by sleep.
    pub resident: T,
}

impl<T> Measures<T> {
    pub fn map<U>(&self, each: impl Fn(&T) -> U) -> Measures<U> {
        Measures { bytes: each(&self.bytes), stored: each(&self.stored), resident: each(&self.resident) }
    }
}

impl Measures<Charge> {
    fn change(&mut self, amounts: Measures<u64>, change: impl Fn(u64, u64) -> u64) {
        self.bytes.set(change(self.bytes.amount(), amounts.bytes));
        self.stored.set(change(self.stored.amount(), amounts.stored));
        self.resident.set(change(self.resident.amount(), amounts.resident));
    }
}

pub(super) struct Charges {
    options: Options,
    pub tops: Measures<Account>,
    own: HashMap<ClusterName, (Tenant, Measures<Charge>)>,
    /// The small clusters that sleep, by their parent's path.
    pooled: HashMap<SmolStr, Measures<Charge>>,
}

impl Charges {
    pub fn new(options: &Options) -> Self {
        let accounts = &options.accounts;
        let tops = Measures {
            bytes: Account::default(),
            stored: accounts.stored.clone(),
            resident: accounts.resident.clone(),
        };
        Self { options: options.clone(), tops, own: HashMap::new(), pooled: HashMap::new() }
    }

    pub fn clear(&mut self) {
        self.own.clear();
        self.pooled.clear();
    }

    /// Returns the tenant of a cluster that has accounts of its own, as each has that is awake.
    pub fn tenant(&self, cluster: &ClusterName) -> Option<&Tenant> {
        self.own.get(cluster).map(|(tenant, _)| tenant)
    }

    /// Returns the accounts of a cluster's tenant, unless that is the operator.
    pub fn accounts(&self, state: &Snapshot, cluster: &ClusterName) -> Option<Measures<Account>> {
        match self.own.get(cluster) {
            Some((Tenant::Operator, _)) => None,
            Some((_, charges)) => Some(charges.map(|charge| charge.account().clone())),
            None => {
                let tenant = tenant_of(&self.options, cluster, Some(state.listing(cluster)?));
                Some(self.tops.map(|top| top.of(&tenant)))
            }
        }
    }

    /// Takes back what a cluster counted for in `before`, if that is in a pool. [`Charges::set`] follows.
    pub fn leave_pool(&mut self, before: &Snapshot, cluster: &ClusterName) {
        let Some(entry) = before.entry(cluster).filter(|_| !self.own.contains_key(cluster)) else { return };
        let (amounts, parent) = (self.amounts(cluster, Some(entry), Size::default()), parent_of(entry));
        let Some(pool) = self.pooled.get_mut(parent) else { return };
        pool.change(amounts, u64::saturating_sub);
        if pool.resident.amount() == 0 {
            self.pooled.remove(parent);
        }
    }

    /// Sets a cluster's charges. With its own accounts, it keeps its tenant even once its LogicalCluster is deleted.
    pub fn set(&mut self, cluster: &ClusterName, entry: Option<&Entry>, copies: Size) {
        let amounts = self.amounts(cluster, entry, copies);
        let listing = entry.and_then(Entry::listing);
        let tenant = || tenant_of(&self.options, cluster, listing);
        let is_small_and_asleep = |entry: &Entry| entry.presence().is_none() && entry.size().memory < OWN_ACCOUNT_FROM;
        if copies == Size::default() && entry.is_none_or(is_small_and_asleep) {
            self.own.remove(cluster);
            let Some(parent) = entry.map(parent_of) else { return };
            if let Some(pool) = self.pooled.get_mut(parent) {
                return pool.change(amounts, u64::saturating_add);
            }
            let tenant = tenant();
            let above = || tenant.lineage().take(tenant.lineage().count() - 1);
            let mut pool =
                self.tops.map(|top| above().fold(top.clone(), |account, name| account.child(name)).charge(0));
            pool.change(amounts, u64::saturating_add);
            self.pooled.insert(parent.into(), pool);
            return;
        }
        let has_moved =
            |known: &Tenant| matches!((known, listing), (Tenant::Workspace(path), Some(now)) if *path != now.path);
        match self.own.get_mut(cluster).filter(|(known, _)| !has_moved(known)) {
            Some((_, charges)) => charges.change(amounts, |_, new| new),
            None => {
                let tenant = tenant();
                let mut charges = self.tops.map(|top| top.of(&tenant).charge(0));
                charges.change(amounts, |_, new| new);
                self.own.insert(cluster.clone(), (tenant, charges));
            }
        }
    }

    fn amounts(&self, cluster: &ClusterName, entry: Option<&Entry>, copies: Size) -> Measures<u64> {
        let size = entry.map(Entry::size).unwrap_or_default() + copies;
        let never_sleeping = if self.options.may_sleep(cluster) { copies } else { size };
        Measures {
            bytes: size.bytes as u64,
            stored: size.memory as u64,
            resident: never_sleeping.memory as u64 + entry.map_or(0, Entry::memory),
        }
    }
}

fn parent_of(entry: &Entry) -> &str {
    entry.listing().and_then(|listing| listing.path.as_str().rsplit_once(':')).map_or("", |(parent, _)| parent)
}
