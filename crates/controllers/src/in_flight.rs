//! The controllers' transactions that wait for the store: how much they weigh, and whose they are.

use std::collections::HashMap;

use warren_fairness::Tenant;
use warren_meta::SmolStr;

/// Enough to fill the store's batches, few enough not to crowd out requests.
const MAX_TRANSACTIONS: usize = 64;
/// No turn begins while they weigh a batch or more.
const MAX_WEIGHT: usize = 1536 << 10;
/// A tenant that has none may go on up to this many times those bounds, so that it does not wait for a busy one's.
const FACTOR_FOR_QUIET_TENANTS: usize = 4;

#[derive(Default)]
pub(crate) struct InFlight {
    transactions: usize,
    weight: usize,
    /// How many each tenant at the top of the tree has.
    by_tenant: HashMap<SmolStr, usize>,
}

/// One transaction's part, which goes back to [`InFlight::end`].
pub(crate) struct Flight {
    tenant: SmolStr,
    weight: usize,
    /// Whether its tenant had no other when it began.
    pub is_alone: bool,
}

impl InFlight {
    pub fn has_room(&self) -> bool {
        self.is_below(1)
    }

    /// `tenant` is a name at the top of the tree.
    pub fn has_room_for(&self, tenant: &str) -> bool {
        self.has_room() || (!self.by_tenant.contains_key(tenant) && self.is_below(FACTOR_FOR_QUIET_TENANTS))
    }

    fn is_below(&self, factor: usize) -> bool {
        self.transactions < factor * MAX_TRANSACTIONS && self.weight < factor * MAX_WEIGHT
    }

    pub fn begin(&mut self, tenant: &Tenant, weight: usize) -> Flight {
        let tenant = SmolStr::from(tenant.lineage().next().unwrap_or_default());
        let count = self.by_tenant.entry(tenant.clone()).or_default();
        *count += 1;
        self.transactions += 1;
        self.weight += weight;
        Flight { tenant, weight, is_alone: *count == 1 }
    }

    pub fn end(&mut self, Flight { tenant, weight, .. }: Flight) {
        self.transactions -= 1;
        self.weight -= weight;
        let others = self.by_tenant.remove(&tenant).unwrap_or(1) - 1;
        if others > 0 {
            self.by_tenant.insert(tenant, others);
        }
    }
}

#[cfg(test)]
mod tests {
    use warren_meta::WorkspacePath;

    use super::*;

    #[test]
    fn a_tenant_is_alone_once_however_many_workspaces_it_has() {
        let mut in_flight = InFlight::default();
        let tenant = |path: &str| Tenant::Workspace(WorkspacePath::parse(path).unwrap());
        let flights = ["root:a:x", "root:a:y", "root:b"].map(|path| in_flight.begin(&tenant(path), MAX_WEIGHT / 3));
        assert_eq!(flights.each_ref().map(|flight| flight.is_alone), [true, false, true]);
        assert_eq!(["a", "b", "c"].map(|tenant| in_flight.has_room_for(tenant)), [false, false, true]);
        let huge = in_flight.begin(&tenant("root:d"), FACTOR_FOR_QUIET_TENANTS * MAX_WEIGHT);
        assert!(!in_flight.has_room_for("c"));
        in_flight.end(huge);
        flights.into_iter().for_each(|flight| in_flight.end(flight));
        assert!(in_flight.has_room() && in_flight.by_tenant.is_empty());
    }
}
