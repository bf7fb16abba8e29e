//! Which addresses may be dialled.

use std::net::{IpAddr, Ipv4Addr, Ipv6Addr};

use ipnet::{IpNet, Ipv4Net};

/// Link-local addresses, and the metadata services of clouds that have another kind.
const METADATA: &[&str] =
    &["169.254.0.0/16", "fe80::/10", "fd00:ec2::254/128", "100.100.100.200/32", "168.63.129.16/32"];
/// What else is no host on the internet, by IANA's registries of special addresses.
const NOT_PUBLIC: &[&str] = &[
    // This host.
    "0.0.0.0/8",
    "127.0.0.0/8",
    "::1/128",
    // Private networks.
    "10.0.0.0/8",
    "100.64.0.0/10",
    "172.16.0.0/12",
    "192.168.0.0/16",
    "fc00::/7",
    // Protocols, tunnels, documentation and benchmarks. Private networks borrow these too.
    "192.0.0.0/24",
    "192.0.2.0/24",
    "192.88.99.0/24",
    "198.18.0.0/15",
    "198.51.100.0/24",
    "203.0.113.0/24",
    "2001::/23",
    "2001:db8::/32",
    "2002::/16",
    "3fff::/20",
    // Multicast and what is reserved, which in IPv6 is all but 2000::/3.
    "224.0.0.0/4",
    "240.0.0.0/4",
    "::/3",
    "4000::/2",
    "8000::/1",
];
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
    opens_loopback: bool,
}

impl AddressRules {
    /// For the URLs of tenants, which reach only public addresses unless the operator allows more.
    pub fn for_tenants(allow: &[IpNet], deny: &[IpNet]) -> Self {
        let defaults = denied_by_default(METADATA).chain(denied_by_default(NOT_PUBLIC));
        let allowed = allow.iter().map(|range| (unmapped(range), Verdict::Allowed));
        let denied = deny.iter().map(|range| (unmapped(range), Verdict::Denied));
        let ranges = allowed.chain(denied).chain(defaults).collect();
        Self { ranges, allows_others: allow.is_empty(), opens_loopback: false }
    }

    /// For the operator's own URLs, which may be in a private network.
    pub fn for_operator() -> Self {
        Self { ranges: denied_by_default(METADATA).collect(), allows_others: true, opens_loopback: false }
    }

    /// Lets loopback count as public.
    pub fn with_loopback(self, opens_loopback: bool) -> Self {
        Self { opens_loopback, ..self }
    }

    pub fn permits(&self, address: IpAddr) -> bool {
        let address = destination(address);
        let counts_as_public = self.opens_loopback && address.is_loopback();
        let holding = self.ranges.iter().filter(|(range, _)| range.contains(&address));
        let binding = holding.filter(|(_, verdict)| !counts_as_public || *verdict != Verdict::DeniedByDefault);
        let narrowest = binding.map(|(range, verdict)| (range.prefix_len(), *verdict)).max();
        narrowest.map_or(self.allows_others, |(_, verdict)| verdict == Verdict::Allowed)
    }
}

fn denied_by_default(ranges: &[&str]) -> impl Iterator<Item = (IpNet, Verdict)> {
    ranges.iter().map(|range| (range.parse().expect("a range"), Verdict::DeniedByDefault))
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

    const PUBLIC: &str = "11.0.0.1 172.32.0.1 ::ffff:11.0.0.1 64:ff9b::11.0.0.1 2400::1";
    const LOOPBACK: &str = "127.0.0.1 127.9.9.9 ::1 0.0.0.0 :: ::ffff:127.0.0.2 ::ffff:0.0.0.0";
    const PRIVATE: &str = "10.0.0.1 172.31.0.1 192.168.0.1 100.64.0.1 fd12::1 ::ffff:10.0.0.1 64:ff9b::10.0.0.1";
    const LINK_LOCAL: &str = "169.254.1.1 ::ffff:169.254.1.1 64:ff9b::169.254.1.1 fe80::1 febf::1 fd00:ec2::254";

    fn rules(allow: &str, deny: &str) -> AddressRules {
        let ranges = |list: &str| list.split_whitespace().map(|range| range.parse().unwrap()).collect::<Vec<_>>();
        AddressRules::for_tenants(&ranges(allow), &ranges(deny))
    }

    fn check(rules: &AddressRules, permitted: &[&str], refused: &[&str]) {
        for (lists, expected) in [(permitted, true), (refused, false)] {
            for address in lists.iter().flat_map(|list| list.split_whitespace()) {
                assert_eq!(rules.permits(address.parse().unwrap()), expected, "{address} under {rules:?}");
            }
        }
    }

    #[test]
    fn only_public_addresses_are_permitted_by_default() {
        let special = "0.1.2.3 192.0.2.1 198.18.0.1 224.0.0.1 255.255.255.255 168.63.129.16 \
                       ::10.0.0.1 64:ff9b:1::1 2001::1 2001:db8::1 2002:a00:1:: fec0::1 ff02::1";
        for allow in ["", "0.0.0.0/0 ::/0"] {
            check(&rules(allow, ""), &[PUBLIC], &[LOOPBACK, PRIVATE, LINK_LOCAL, special]);
        }
    }

    #[test]
    fn opening_a_private_network_leaves_metadata_services_closed() {
        let rules = rules("100.64.0.0/10 fc00::/7 169.254.0.0/16", "");
        check(&rules, &["100.64.0.1 fd12::1 169.254.1.1"], &["100.100.100.200 fd00:ec2::254 fe80::1"]);
    }

    #[test]
    fn an_allow_list_denies_the_rest() {
        check(&rules("10.0.0.0/8", "").with_loopback(true), &["10.1.2.3 ::ffff:10.1.2.3"], &[PUBLIC, LOOPBACK]);
    }

    #[test]
    fn the_narrowest_range_decides_and_deny_wins_a_tie() {
        let nested = rules("0.0.0.0/0 11.1.0.0/16", "11.0.0.0/8 11.1.1.0/24");
        check(&nested, &["11.1.2.3 12.0.0.1"], &["11.2.0.1 11.1.1.1"]);
        check(&rules("10.0.0.0/8", "10.0.0.0/8"), &[], &["10.0.0.1"]);
    }

    #[test]
    fn loopback_is_opened_and_denied_in_every_spelling() {
        check(&rules("", "").with_loopback(true), &[PUBLIC, LOOPBACK], &[PRIVATE, LINK_LOCAL]);
        check(&rules("", "127.0.0.0/8 ::1/128").with_loopback(true), &[PUBLIC], &[LOOPBACK]);
        check(&rules("", "::ffff:127.0.0.0/104").with_loopback(true), &[PUBLIC], &["127.0.0.1 ::ffff:127.0.0.1"]);
    }

    #[test]
    fn the_operators_urls_reach_all_but_metadata_services() {
        check(&AddressRules::for_operator(), &[PUBLIC, LOOPBACK, PRIVATE], &[LINK_LOCAL]);
    }
}
