//! Which connections go when there is no room: those of whoever holds the most, at each level of the tree of tenants.

use std::cmp::Reverse;
use std::collections::HashMap;
use std::net::{IpAddr, Ipv6Addr};

use warren_meta::SmolStr;

use super::connection::{Connection, IDLE_BYTES, Owner};

/// All clients that have not logged in count as one tenant, within which each address has its share.
const NEWCOMERS: &str = "/newcomers";

pub(super) struct Candidate<T> {
    connection: T,
    lineage: Box<[SmolStr]>,
    weight: u64,
    /// An older connection has a lower id.
    id: u64,
}

impl<'a> Candidate<&'a Connection> {
    /// Returns `None` for a connection that is never shed.
    pub fn of(connection: &'a Connection, weight: u64) -> Option<Self> {
        let lineage = match connection.owner.get() {
            Some(Owner::Operator) => return None,
            Some(Owner::Tenant(lineage)) => lineage.clone(),
            None => [NEWCOMERS.into(), network_of(connection.address).to_string().into()].into(),
        };
        Some(Self { connection, lineage, weight, id: connection.id })
    }
}

/// One IPv6 host usually has a whole /64.
fn network_of(address: IpAddr) -> IpAddr {
    match address.to_canonical() {
        IpAddr::V6(address) => Ipv6Addr::from_bits(address.to_bits() & (u128::MAX << 64)).into(),
        address => address,
    }
}

/// Returns connections that together weigh `amount`, if there are enough.
pub(super) fn choose<T>(candidates: Vec<Candidate<T>>, amount: u64, kept_for_newcomers: u64) -> Vec<T> {
    let mut chosen = Vec::new();
    let mut freed = 0;
    for (held_by_tenant, candidate) in ranked(candidates, 0) {
        let is_kept = candidate.lineage[0] == NEWCOMERS && held_by_tenant <= kept_for_newcomers;
        if freed < amount && !is_kept {
            freed += candidate.weight;
            chosen.push(candidate.connection);
        }
    }
    chosen
}

/// Returns the candidates in the order in which they go, each with what its owner at this level holds by then.
fn ranked<T>(candidates: Vec<Candidate<T>>, level: usize) -> Vec<(u64, Candidate<T>)> {
    let mut by_name: HashMap<Option<SmolStr>, Vec<Candidate<T>>> = HashMap::new();
    for candidate in candidates {
        by_name.entry(candidate.lineage.get(level).cloned()).or_default().push(candidate);
    }
    let mut all = Vec::new();
    for (name, mut own) in by_name {
        let mut held: u64 = own.iter().map(|candidate| candidate.weight).sum();
        if name.is_some() {
            own = ranked(own, level + 1).into_iter().map(|(_, candidate)| candidate).collect();
        } else {
            // Of about equal ones the oldest goes, so that a client which is just logging in has time to.
            own.sort_unstable_by_key(|candidate| (Reverse(candidate.weight / IDLE_BYTES), candidate.id));
        }
        for candidate in own {
            let weight = candidate.weight;
            all.push((held, candidate));
            held -= weight;
        }
    }
    all.sort_unstable_by_key(|(held, candidate)| (Reverse(*held), candidate.id));
    all
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Each group is a lineage, and how many connections have it. A connection is named by its last name and its id.
    fn chosen(groups: &[(&[&str], u64)], amount: u64) -> Vec<String> {
        let lineages = groups.iter().flat_map(|(lineage, count)| (0..*count).map(move |_| lineage));
        let candidates = lineages.zip(0..).map(|(lineage, id)| Candidate {
            connection: format!("{}{id}", lineage[lineage.len() - 1]),
            lineage: lineage.iter().map(SmolStr::new).collect(),
            weight: 1,
            id,
        });
        choose(candidates.collect(), amount, 2)
    }

    #[test]
    fn the_heaviest_tenant_loses_its_oldest_until_another_holds_as_much() {
        assert_eq!(chosen(&[(&["quiet"], 2), (&["loud"], 5)], 4), ["loud2", "loud3", "loud4", "quiet0"]);
    }

    #[test]
    fn many_children_hide_nothing_and_a_quiet_child_is_spared() {
        let groups: [(&[&str], u64); 4] = [(&["q"], 4), (&["org", "a"], 3), (&["org", "b"], 3), (&["org", "c"], 1)];
        assert_eq!(chosen(&groups, 3), ["a4", "b7", "a5"]);
    }

    #[test]
    fn a_few_newcomers_always_stay() {
        assert_eq!(chosen(&[(&[NEWCOMERS, "a"], 2), (&[NEWCOMERS, "b"], 1), (&["t"], 1)], 9), ["a0", "t3"]);
    }

    #[test]
    fn an_ipv6_host_is_its_network() {
        let network = |address: &str| network_of(address.parse().unwrap()).to_string();
        assert_eq!([network("2001:db8::1:2"), network("::ffff:192.0.2.1")], ["2001:db8::", "192.0.2.1"]);
    }
}
