//! `NO_PROXY`, as Go reads it. hyper's matcher follows curl, which knows no ports and gives a leading dot no meaning.

use std::net::IpAddr;

use ipnet::IpNet;

/// Whether a server is reached without the environment's proxy. Loopback always is.
pub(super) fn is_exempt(list: &str, host: &str, port: u16) -> bool {
    let host = host.to_ascii_lowercase();
    let address = host.parse().ok().map(|address: IpAddr| address.to_canonical());
    if host == "localhost" || address.is_some_and(|address| address.is_loopback()) {
        return true;
    }
    list.to_ascii_lowercase().split(',').map(str::trim).any(|entry| {
        if entry == "*" {
            return true;
        }
        if let Ok(range) = entry.parse::<IpNet>() {
            return address.is_some_and(|address| range.contains(&address));
        }
        let (name, only_port) = split_port(entry);
        let is_named = match address {
            Some(address) => name.parse().is_ok_and(|named: IpAddr| named.to_canonical() == address),
            None => covers(name, &host),
        };
        is_named && only_port.is_none_or(|only| only == port.to_string())
    })
}

fn split_port(entry: &str) -> (&str, Option<&str>) {
    match entry.rsplit_once(':') {
        Some((name, port)) if entry.parse::<IpAddr>().is_err() => (name.trim_matches(['[', ']']), Some(port)),
        _ => (entry, None),
    }
}

/// A domain covers itself and the names below it. With `.` or `*.` before it, it covers only those below.
fn covers(domain: &str, host: &str) -> bool {
    let is_below = |parent: &str| host.strip_suffix(parent).is_some_and(|rest| rest.ends_with('.'));
    match domain.strip_prefix("*.").or_else(|| domain.strip_prefix('.')) {
        Some(parent) => is_below(parent),
        None => !domain.is_empty() && (host == domain || is_below(domain)),
    }
}

#[test]
fn entries_cover_what_they_do_in_go() {
    for (list, exempt, proxied) in [
        ("", "localhost 127.0.0.9 ::1", "a.test 10.0.0.1 a.test."),
        ("*", "a.test 10.0.0.1", ""),
        ("b.test, A.test", "a.test x.a.test A.TEST", "xa.test test"),
        (".a.test,*.b.test", "x.a.test x.b.test", "a.test b.test"),
        ("a.test:443,b.test:80", "a.test", "b.test"),
        ("10.0.0.0/8,fd00::/8", "10.1.2.3 fd00::1", "11.0.0.1 a.test"),
        ("10.0.0.1:443,10.0.0.2:80,fd00::1,[fd00::2]:443,0.3", "10.0.0.1 fd00::1 fd00::2", "10.0.0.2 10.0.0.3"),
    ] {
        assert!(exempt.split_whitespace().all(|host| is_exempt(list, host, 443)), "{list}");
        assert!(!proxied.split_whitespace().any(|host| is_exempt(list, host, 443)), "{list}");
    }
}
