//! Which addresses may be dialled.

use std::net::{IpAddr, Ipv4Addr, Ipv6Addr};

use ipnet::{IpNet, Ipv4Net};

/// Link-local addresses, and the one cloud metadata service that has another kind.
const DENIED_BY_DEFAULT: [&str; 3] = ["169.254.0.0/16", "fe80::/10", "fd00:ec2::254/128"];
const NAT64_PREFIX: [u16; 6] = [0x64, 0xff9b, 0, 0, 0, 0];

/// Between equal ranges, the later one here wins.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Verdict {
    DeniedByDefault,
    Allowed,
    Denied,
}

/// The narrowest range that holds an address decides. An address in none is allowed unless there is an allow list.
#[derive(Debug, Clone)]
pub struct AddressRules {
    ranges: Vec<(IpNet, Verdict)>,
    allows_others: bool,
}

impl AddressRules {
    pub fn new(allow: &[IpNet], deny: &[IpNet]) -> Self {
        let defaults = DENIED_BY_DEFAULT.map(|range| (range.parse().expect("a range"), Verdict::DeniedByDefault));
        let allowed = allow.iter().map(|range| (unmapped(range), Verdict::Allowed));
        let denied = deny.iter().map(|range| (unmapped(range), Verdict::Denied));
        Self { ranges: allowed.chain(denied).chain(defaults).collect(), allows_others: allow.is_empty() }
    }

    pub fn permits(&self, address: IpAddr) -> bool {
        let address = destination(address);
        let holding = self.ranges.iter().filter(|(range, _)| range.contains(&address));
        let narrowest = holding.map(|(range, verdict)| (range.prefix_len(), *verdict)).max();
        narrowest.map_or(self.allows_others, |(_, verdict)| verdict == Verdict::Allowed)
    }
}

/// Where a connection to the address really goes.
fn destination(address: IpAddr) -> IpAddr {
    match address.to_canonical() {
        IpAddr::V4(Ipv4Addr::UNSPECIFIED) => Ipv4Addr::LOCALHOST.into(),
        IpAddr::V6(Ipv6Addr::UNSPECIFIED) => Ipv6Addr::LOCALHOST.into(),
        IpAddr::V6(v6) if v6.segments().starts_with(&NAT64_PREFIX) => Ipv4Addr::from(v6.to_bits() as u32).into(),
        address => address,
    }
}

fn unmapped(range: &IpNet) -> IpNet {
    match (range, range.network().to_canonical()) {
        (IpNet::V6(_), IpAddr::V4(v4)) => Ipv4Net::new_assert(v4, range.prefix_len() - 96).into(),
        _ => *range,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn check(allow: &str, deny: &str, permitted: &str, refused: &str) {
        let ranges = |list: &str| list.split_whitespace().map(|range| range.parse().unwrap()).collect::<Vec<_>>();
        let rules = AddressRules::new(&ranges(allow), &ranges(deny));
        for (addresses, expected) in [(permitted, true), (refused, false)] {
            for address in addresses.split_whitespace() {
                assert_eq!(rules.permits(address.parse().unwrap()), expected, "{address} under {rules:?}");
            }
        }
    }

    #[test]
    fn link_local_is_denied_in_every_spelling() {
        let refused = "169.254.1.1 ::ffff:169.254.1.1 64:ff9b::169.254.1.1 fe80::1 febf::1 fd00:ec2::254";
        check("", "", "127.0.0.1 10.0.0.1 192.0.2.1 2001:db8::1", refused);
        check("0.0.0.0/0 ::/0", "", "192.0.2.1 2001:db8::1", refused);
        check("169.254.0.0/16", "", "169.254.1.1", "fe80::1");
    }

    #[test]
    fn an_allow_list_denies_the_rest() {
        check("10.0.0.0/8", "", "10.1.2.3 ::ffff:10.1.2.3", "192.0.2.1 127.0.0.1 2001:db8::1");
    }

    #[test]
    fn the_narrowest_range_decides_and_deny_wins_a_tie() {
        check("0.0.0.0/0 10.1.0.0/16", "10.0.0.0/8 10.1.1.0/24", "10.1.2.3 192.0.2.1", "10.2.0.1 10.1.1.1");
        check("10.0.0.0/8", "10.0.0.0/8", "", "10.0.0.1");
    }

    #[test]
    fn other_names_for_loopback_count_as_loopback() {
        check("", "127.0.0.0/8 ::1/128", "10.0.0.1", "0.0.0.0 :: ::ffff:127.0.0.2 ::ffff:0.0.0.0");
        check("", "::ffff:127.0.0.0/104", "10.0.0.1", "127.0.0.1 ::ffff:127.0.0.1");
    }
}
