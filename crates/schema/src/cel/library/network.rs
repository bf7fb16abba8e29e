//! IP addresses and CIDR ranges.

use std::net::IpAddr::{self, V4, V6};

use ipnet::IpNet;
use warren_meta::go::quote;

use super::{Definition, def};
use crate::cel::value::Val::{self, Bool, Cidr, Int, Ip, String as Str};
use crate::cel::value::{Fault, fault};
use crate::text::is_digits;

pub(super) const ALL: &[Definition] = &[
    def!("isIP", "(string)bool", |cx| [Str(text)] => Bool(address(cx.read(text)?).is_some())),
    def!("isCIDR", "(string)bool", |cx| [Str(text)] => Bool(range(cx.read(text)?).is_some())),
    def!("ip", "(string)ip cidr.()ip", |cx| [Str(text)] => Ip(ip(cx.read(text)?)?), [Cidr(range)] => Ip(range.addr())),
    def!("cidr", "(string)cidr", |cx| [Str(text)] => Cidr(cidr(cx.read(text)?)?)),
    def!("ip.isCanonical", "(string)bool", |cx| [Str(text)] => Bool(ip(cx.read(text)?)?.to_string() == **text)),
    def!("family", "ip.()int", |_| [Ip(ip)] => Int(if ip.is_ipv4() { 4 } else { 6 })),
    def!("isUnspecified", "ip.()bool", |_| [Ip(ip)] => Bool(ip.is_unspecified())),
    def!("isLoopback", "ip.()bool", |_| [Ip(ip)] => Bool(ip.is_loopback())),
    def!("isLinkLocalUnicast", "ip.()bool", |_| [Ip(ip)] => Bool(is_link_local(ip))),
    def!("isLinkLocalMulticast", "ip.()bool", |_|
        [Ip(V4(ip))] => Bool(matches!(ip.octets(), [224, 0, 0, _])),
        [Ip(V6(ip))] => Bool(ip.segments()[0] & 0xff0f == 0xff02),
    ),
    def!("isGlobalUnicast", "ip.()bool", |_| [Ip(ip)] => {
        let is_broadcast = matches!(ip, V4(ip) if ip.is_broadcast());
        Bool(!(ip.is_unspecified() || ip.is_loopback() || ip.is_multicast() || is_link_local(ip) || is_broadcast))
    }),
    def!("containsIP", "cidr.(ip)bool cidr.(string)bool", |cx|
        [Cidr(range), Ip(ip)] => Bool(range.contains(ip)),
        [Cidr(range), Str(text)] => Bool(range.contains(&ip(cx.read(text)?)?)),
    ),
    def!("containsCIDR", "cidr.(cidr)bool cidr.(string)bool", |cx|
        [Cidr(range), Cidr(other)] => Bool(range.contains(other)),
        [Cidr(range), Str(text)] => Bool(range.contains(&cidr(cx.read(text)?)?)),
    ),
    def!("masked", "cidr.()cidr", |_| [Cidr(range)] => Cidr(range.trunc())),
    def!("prefixLength", "cidr.()int", |_| [Cidr(range)] => Val::count(range.prefix_len().into())),
];

/// Zones, leading zeros and IPv4-mapped addresses are ambiguous, and refused.
fn address(text: &str) -> Option<IpAddr> {
    text.parse().ok().filter(|ip| !matches!(ip, V6(ip) if ip.to_ipv4_mapped().is_some()))
}

fn range(text: &str) -> Option<IpNet> {
    let (ip, length) = text.split_once('/').filter(|(_, n)| is_digits(n) && (*n == "0" || !n.starts_with('0')))?;
    IpNet::new(address(ip)?, length.parse().ok()?).ok()
}

fn ip(text: &str) -> Result<IpAddr, Fault> {
    address(text).ok_or_else(|| {
        fault(format_args!(
            "IP Address {0} parse error during conversion from string: ParseAddr({0}): unable to parse IP",
            quote(text)
        ))
    })
}

fn cidr(text: &str) -> Result<IpNet, Fault> {
    range(text).ok_or_else(|| {
        fault(format_args!("network address parse error during conversion from string: {}", quote(text)))
    })
}

fn is_link_local(ip: &IpAddr) -> bool {
    match ip {
        V4(ip) => ip.is_link_local(),
        V6(ip) => ip.is_unicast_link_local(),
    }
}
