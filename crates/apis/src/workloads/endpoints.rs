//! Endpoints and EndpointSlices.

use std::collections::HashSet;

use k8s_openapi::api::core::v1::Endpoints;
use k8s_openapi::api::discovery::v1::EndpointSlice;
use serde_json::Value;
use warren_meta::{Object, names};

use super::columns::{and_more, first_few, or, or_none};
use super::fields::PROTOCOLS;
use crate::builtin::rules::Rules;
use crate::check::{At, Change};
use crate::strategy::{default, items_mut};
use crate::table::{AGE, NAME, column};
use crate::wire::definitions::describe;

pub(super) static ENDPOINTS: Rules = Rules {
    short_names: &["ep"],
    namespaced: true,
    create_on_update: true,
    default: |endpoints| {
        for subset in items_mut(endpoints, "subsets") {
            items_mut(subset, "ports").iter_mut().for_each(|port| default(port, "protocol", "TCP"));
        }
    },
    validate: |change| change.new.at("subsets").each().for_each(|one| subset(&one)),
    columns: &[NAME, column("Endpoints", "The ready addresses with their ports.", endpoint_list), AGE],
    ..Rules::new("", "Endpoints", "endpoints", describe::<Endpoints>)
};

pub(super) static ENDPOINT_SLICE: Rules = Rules {
    namespaced: true,
    generation_of: Some(&[&["addressType"], &["endpoints"], &["ports"], &["metadata", "labels"]]),
    default: |slice| {
        for port in items_mut(slice, "ports") {
            default(port, "name", "");
            default(port, "protocol", "TCP");
        }
    },
    // This version of the API takes no writes to that field.
    prepare: |slice, _, _| {
        items_mut(slice, "endpoints").iter_mut().for_each(|one| _ = one.unset(&["deprecatedTopology"]))
    },
    validate: validate_slice,
    columns: &[
        NAME,
        column("AddressType", "The type of its addresses.", |slice| slice["addressType"].clone()),
        column("Ports", "Its ports.", slice_ports),
        column("Endpoints", "Its addresses.", |slice| {
            let addresses = slice["endpoints"].items().iter().flat_map(|endpoint| endpoint["addresses"].texts());
            or(&first_few(&Vec::from_iter(addresses.map(String::from))), "<unset>")
        }),
        AGE,
    ],
    ..Rules::new("discovery.k8s.io", "EndpointSlice", "endpointslices", describe::<EndpointSlice>)
};

fn subset(subset: &At<'_>) {
    const LISTS: &[&str] = &["addresses", "notReadyAddresses"];
    if subset.set_among(LISTS).is_empty() {
        subset.required("one of addresses and notReadyAddresses is required");
    }
    for list in LISTS {
        for address in subset.at(list).each() {
            address.at("ip").routable_ip();
            address.at("hostname").valid_if_set(names::dns_label);
            address.at("nodeName").valid_if_set(names::dns_subdomain);
        }
    }
    let ports = subset.at("ports");
    for port in ports.each() {
        port.at("name").valid_if_set(names::dns_label);
        if ports.items().len() > 1 {
            port.at("name").require();
        }
        port.at("port").port();
        port.at("protocol").choice(PROTOCOLS);
        port.at("appProtocol").valid_if_set(names::qualified_name);
    }
}

fn validate_slice(Change { new, old, .. }: &Change<'_>) {
    let (address_type, endpoints, ports) = (new.at("addressType"), new.at("endpoints"), new.at("ports"));
    address_type.choice(&["FQDN", "IPv4", "IPv6"]);
    if let Some(old) = old {
        address_type.unchanged(&old["addressType"]);
    }
    if old.is_none_or(|old| old["endpoints"] != *endpoints) && endpoints.at_most(1000) {
        endpoints.each().for_each(|one| endpoint(&one, address_type.str()));
    }
    let mut seen = HashSet::new();
    for port in ports.each().take(if ports.at_most(20_000) { usize::MAX } else { 0 }) {
        let name = port.at("name");
        if !name.is_blank() {
            name.satisfies(names::dns_label);
        }
        name.unique(&mut seen, port.value["name"].text());
        port.at("protocol").one_of(PROTOCOLS);
        port.at("appProtocol").valid_if_set(names::qualified_name);
    }
}

fn endpoint(endpoint: &At<'_>, address_type: &str) {
    let addresses = endpoint.at("addresses");
    addresses.require();
    addresses.at_most(100);
    for address in addresses.each() {
        match address_type {
            "FQDN" if address.require() => address.satisfies(fully_qualified),
            "IPv4" | "IPv6" => {
                let parsed = address.str().parse::<std::net::IpAddr>();
                if parsed.is_ok_and(|parsed| parsed.to_canonical().is_ipv4() != (address_type == "IPv4")) {
                    addresses.holding(&address).invalid(format_args!("must be an {address_type} address"));
                }
                address.routable_ip();
            }
            _ => {}
        }
    }
    endpoint.at("nodeName").valid_if_set(names::dns_subdomain);
    endpoint.at("hostname").valid_if_set(names::dns_label);
    let hints = endpoint.at("hints");
    for (list, rule) in
        [("forZones", names::label_value as fn(&str) -> Vec<String>), ("forNodes", names::dns_subdomain)]
    {
        let (places, mut seen) = (hints.at(list), HashSet::new());
        if !places.at_most(8) {
            return;
        }
        for place in places.each() {
            place.at("name").unique(&mut seen, place.value["name"].text());
            place.at("name").satisfies(rule);
        }
    }
}

fn fully_qualified(name: &str) -> Vec<String> {
    let name = name.strip_suffix('.').unwrap_or(name);
    let is_valid = name.len() <= 253 && name.contains('.') && name.split('.').all(names::is_dns_label);
    Vec::from_iter((!is_valid).then(|| "must be a domain name of at least two labels".into()))
}

fn endpoint_list(endpoints: &Value) -> Value {
    const SHOWN: usize = 3;
    let (mut shown, mut count) = (Vec::new(), 0);
    for subset in endpoints["subsets"].items() {
        let (addresses, ports) = (subset["addresses"].items(), subset["ports"].items());
        count += addresses.len() * ports.len().max(1);
        let ports = if ports.is_empty() { &[Value::Null] } else { ports };
        let pairs =
            ports.iter().flat_map(|port| addresses.iter().map(move |address| (address["ip"].text(), &port["port"])));
        shown.extend(pairs.take(SHOWN - shown.len()).map(|(address, port)| match port {
            Value::Null => address.to_owned(),
            _ if address.contains(':') => format!("[{address}]:{port}"),
            _ => format!("{address}:{port}"),
        }));
    }
    if endpoints["subsets"].is_null() {
        or_none("")
    } else {
        and_more(shown.join(","), count.saturating_sub(SHOWN)).into()
    }
}

fn slice_ports(slice: &Value) -> Value {
    let shown = |port: &Value| port.get("port").map_or_else(|| port["name"].text().to_owned(), Value::to_string);
    or(&first_few(&Vec::from_iter(slice["ports"].items().iter().map(shown))), "<unset>")
}
