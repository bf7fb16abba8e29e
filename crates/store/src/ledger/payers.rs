//! Who pays for what the records of several awake clusters have in common.
//!
//! One of them pays in full, as if it were alone, and the others only for what is their own. When the payer lets go,
//! another takes over. So no part is ever in memory for free, and nobody pays more than without sharing.

use std::collections::{BTreeSet, HashMap};
use std::sync::Arc;

use warren_meta::ClusterName;

use crate::snapshot::{Sharer, Sharers};

/// The address of a common part. Each holder's stay keeps the part alive, so no other can get that address.
type Address = usize;

struct Holders {
    /// It stays the payer for as long as it can, since an old snapshot keeps only the charges of its own clusters.
    payer: ClusterName,
    others: BTreeSet<ClusterName>,
}

#[derive(Default)]
pub(super) struct Payers(HashMap<Address, Holders>);

impl Payers {
    /// Takes note of a change in what a cluster holds. Returns the clusters that now pay in its place.
    pub fn update(&mut self, cluster: &ClusterName, before: &Sharers, after: &Sharers) -> Vec<ClusterName> {
        let [before, after] = [before, after].map(|sharers| BTreeSet::from_iter(sharers.iter().map(address)));
        after.difference(&before).for_each(|part| self.join(*part, cluster));
        before.difference(&after).filter_map(|part| self.leave(*part, cluster)).collect()
    }

    /// Returns how much of its records' memory others pay for.
    pub fn saving(&self, cluster: &ClusterName, sharers: &Sharers) -> u64 {
        let is_paid = |sharer: &&Sharer| self.0.get(&address(sharer)).is_some_and(|holders| holders.payer != *cluster);
        sharers.iter().filter(is_paid).map(|sharer| sharer.record.common_memory()).sum()
    }

    fn join(&mut self, part: Address, cluster: &ClusterName) {
        match self.0.get_mut(&part) {
            Some(holders) => drop(holders.others.insert(cluster.clone())),
            None => drop(self.0.insert(part, Holders { payer: cluster.clone(), others: BTreeSet::new() })),
        }
    }

    fn leave(&mut self, part: Address, cluster: &ClusterName) -> Option<ClusterName> {
        let holders = self.0.get_mut(&part)?;
        if holders.payer != *cluster {
            holders.others.remove(cluster);
            return None;
        }
        let heir = holders.others.pop_first();
        match &heir {
            Some(heir) => holders.payer = heir.clone(),
            None => drop(self.0.remove(&part)),
        }
        heir
    }
}

fn address(sharer: &Sharer) -> Address {
    Arc::as_ptr(&sharer.common).addr()
}
