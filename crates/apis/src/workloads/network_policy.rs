//! NetworkPolicies.

use k8s_openapi::api::networking::v1::NetworkPolicy;
use serde_json::{Value, json};
use warren_meta::Object;

use super::columns::selector;
use super::fields::PROTOCOLS;
use crate::builtin::rules::Rules;
use crate::check::{At, Change};
use crate::selector::label_selector;
use crate::strategy::{default, items_mut};
use crate::table::{AGE, NAME, column};
use crate::wire::definitions::describe;

/// Each list of rules, with the field of a rule that has its peers.
const DIRECTIONS: [(&str, &str); 2] = [("ingress", "from"), ("egress", "to")];

pub(super) static NETWORK_POLICY: Rules = Rules {
    short_names: &["netpol"],
    namespaced: true,
    generation_of: Some(&[&["spec"]]),
    default: defaults,
    validate,
    columns: &[
        NAME,
        column("Pod-Selector", "The Pods that it guards.", |policy| selector(&policy["spec"]["podSelector"])),
        AGE,
    ],
    ..Rules::new("networking.k8s.io", "NetworkPolicy", "networkpolicies", describe::<NetworkPolicy>)
};

fn defaults(policy: &mut Value) {
    let spec = &mut policy["spec"];
    default(
        spec,
        "policyTypes",
        if spec["egress"].is_null() { json!(["Ingress"]) } else { json!(["Ingress", "Egress"]) },
    );
    for (direction, _) in DIRECTIONS {
        for rule in items_mut(spec, direction) {
            items_mut(rule, "ports").iter_mut().for_each(|port| default(port, "protocol", "TCP"));
        }
    }
}

fn validate(change: &Change<'_>) {
    let spec = change.new.at("spec");
    label_selector(&spec.at("podSelector"));
    for (direction, peers) in DIRECTIONS {
        for rule in spec.at(direction).each() {
            rule.at("ports").each().for_each(|one| port(&one));
            rule.at(peers).each().for_each(|one| peer(&one));
        }
    }
    let types = spec.at("policyTypes");
    if types.items().len() > 2 {
        types.invalid("may not have more than two types");
    } else {
        types.each().for_each(|one| _ = one.one_of(&["Ingress", "Egress"]));
    }
}

fn port(port: &At<'_>) {
    let (first, last) = (port.at("port"), port.at("endPort"));
    port.at("protocol").one_of(PROTOCOLS);
    if first.is_set() {
        first.port_or_name();
    }
    if last.is_set() {
        match first.as_i64() {
            Some(first) => last.within(first.max(1)..=65535),
            None => last.invalid("may be set only if port is a number"),
        }
    }
}

fn peer(peer: &At<'_>) {
    label_selector(&peer.at("podSelector"));
    label_selector(&peer.at("namespaceSelector"));
    let block = peer.at("ipBlock");
    match peer.entries().count() {
        0 => peer.required("must specify a peer"),
        2.. if block.is_set() => peer.forbidden("may not have both an ipBlock and a selector"),
        _ => {}
    }
    let cidr = block.at("cidr");
    if block.is_null() || !cidr.require() {
        return;
    }
    let Some(network) = cidr.cidr(cidr.str()) else { return };
    for exception in block.at("except").each() {
        let Some(part) = exception.cidr(exception.str()) else { continue };
        if !network.contains(&part) || part.prefix_len() == network.prefix_len() {
            exception.invalid("must be a strict subset of cidr");
        }
    }
}
