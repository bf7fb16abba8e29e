//! Which Ingresses would answer for the same host.

use std::collections::BTreeSet;

use serde_json::Value;
use warren_meta::Object;

use crate::Id;

const HOST: &str = "host";
/// An Ingress is also filed under the wildcard that would cover each of its hosts.
const COVERED: &str = "covered by";

pub(crate) fn hosts_of(ingress: &Value) -> BTreeSet<&str> {
    let routed = ingress["spec"]["rules"].items().iter().filter_map(|rule| rule["host"].as_str());
    routed.chain(ingress["spec"]["tls"].items().iter().flat_map(|tls| tls["hosts"].texts())).collect()
}

fn wildcard_over(host: &str) -> Option<String> {
    host.split_once('.').map(|(_, parent)| format!("*.{parent}"))
}

/// Returns the keys under which an Ingress is filed.
pub(crate) fn keys_of(ingress: &Value) -> Vec<Id> {
    let mut keys = Vec::new();
    for host in hosts_of(ingress) {
        keys.push(Id::new(HOST, "", host));
        keys.extend(wildcard_over(host).map(|wildcard| Id::new(COVERED, "", &wildcard)));
    }
    keys
}

/// Returns the keys of the Ingresses that overlap with this host.
pub(crate) fn rival_keys(host: &str) -> Vec<Id> {
    if host.starts_with('*') {
        return vec![Id::new(COVERED, "", host)];
    }
    [host.to_owned()].into_iter().chain(wildcard_over(host)).map(|host| Id::new(HOST, "", &host)).collect()
}

#[test]
fn a_wildcard_overlaps_with_the_hosts_one_level_below_it() {
    let overlap = |one: &str, other: &str| {
        let keys = keys_of(&serde_json::json!({"spec": {"tls": [{"hosts": [one]}]}}));
        rival_keys(other).iter().any(|key| keys.contains(key))
    };
    for (one, other, expected) in [
        ("a.example.com", "a.example.com", true),
        ("a.example.com", "b.example.com", false),
        ("a.example.com", "*.example.com", true),
        ("*.example.com", "*.example.com", true),
        ("*.example.com", "example.com", false),
        ("*.example.com", "a.b.example.com", false),
    ] {
        assert_eq!((overlap(one, other), overlap(other, one)), (expected, expected), "{one} {other}");
    }
}
