//! The fields of a Service that a cluster assigns: its addresses, their families, and its node ports.
//!
//! A workspace has no network, so they stay empty until someone sets them. From then on they behave as in Kubernetes:
//! an update that leaves them out keeps them, and a change of type drops those that no longer apply.

use std::collections::{HashMap, HashSet};

use serde_json::{Value, json};
use warren_meta::Object;

use super::{has_health_check, has_node_ports, is_reached_from_outside};
use crate::Subresource;
use crate::check::At;
use crate::strategy::{default, items_mut, keep};

fn has_addresses(spec: &Value) -> bool {
    spec["type"] != "ExternalName"
}

pub(super) fn prepare(service: &mut Value, old: Option<&Value>, subresource: Option<Subresource>) {
    if subresource.is_some() {
        return;
    }
    let spec = &mut service["spec"];
    let before = old.map_or(&Value::Null, |old| &old["spec"]);
    if old.is_some() {
        keep_assigned(spec, before);
    }
    // A client that knows only `clusterIP` changes or clears the list with it.
    if spec["clusterIP"] != before["clusterIP"] && spec["clusterIPs"] == before["clusterIPs"] {
        spec.unset(&["clusterIPs"]);
    }
    if let Some(address) = spec.get("clusterIP").cloned() {
        default(spec, "clusterIPs", json!([address]));
    }
    if old.is_some() {
        drop_unused(spec, before);
    }
    if has_addresses(spec) {
        let is_only_a_name = spec["clusterIP"] == "None" && spec["selector"].is_null();
        let usual = if is_only_a_name { "RequireDualStack" } else { "SingleStack" };
        default(spec, "ipFamilyPolicy", before["ipFamilyPolicy"].as_str().unwrap_or(usual));
    }
    // Kubernetes takes a valid policy here, and never shows it.
    if !has_addresses(spec) && matches!(spec["internalTrafficPolicy"].text(), "Cluster" | "Local") {
        spec.unset(&["internalTrafficPolicy"]);
    }
    if spec["type"] != "LoadBalancer" {
        service["status"]["loadBalancer"] = json!({});
    }
}

fn keep_assigned(spec: &mut Value, old: &Value) {
    if has_addresses(spec) && has_addresses(old) {
        for field in ["clusterIP", "clusterIPs", "ipFamilies"] {
            if spec[field].is_null() {
                keep(spec, old, &[field]);
            }
        }
    }
    if has_health_check(spec) && has_health_check(old) && spec["healthCheckNodePort"].is_null() {
        keep(spec, old, &["healthCheckNodePort"]);
    }
    if has_node_ports(spec) && has_node_ports(old) && spec["allocateLoadBalancerNodePorts"] != false {
        let taken: HashSet<_> = node_ports(spec).collect();
        let by_name: HashMap<_, _> = old["ports"].items().iter().map(|port| (port["name"].text(), port)).collect();
        for port in items_mut(spec, "ports") {
            let before = by_name.get(port["name"].text()).and_then(|before| before["nodePort"].as_i64());
            if let Some(before) = before.filter(|before| !taken.contains(before)) {
                default(port, "nodePort", before);
            }
        }
    }
}

fn node_ports(spec: &Value) -> impl Iterator<Item = i64> {
    spec["ports"].items().iter().filter_map(|port| port["nodePort"].as_i64())
}

/// Drops what only the old type had use for, unless the update sets it anew.
fn drop_unused(spec: &mut Value, old: &Value) {
    let mut drop_with = |applies: fn(&Value) -> bool, fields: &[&str]| {
        for field in fields {
            if applies(old) && !applies(spec) && spec[field] == old[field] {
                spec.unset(&[field]);
            }
        }
    };
    drop_with(has_addresses, &["clusterIP", "clusterIPs", "ipFamilies", "ipFamilyPolicy"]);
    drop_with(has_health_check, &["healthCheckNodePort"]);
    drop_with(is_reached_from_outside, &["externalTrafficPolicy"]);
    drop_with(|spec| spec["type"] == "LoadBalancer", &["allocateLoadBalancerNodePorts", "loadBalancerClass"]);
    let before: HashSet<_> = node_ports(old).collect();
    if has_node_ports(old) && !has_node_ports(spec) && node_ports(spec).all(|port| before.contains(&port)) {
        items_mut(spec, "ports").iter_mut().for_each(|port| _ = port.unset(&["nodePort"]));
    }
}

pub(super) fn validate(spec: &At<'_>, old: Option<&Value>) {
    let (addresses, families) = (spec.at("clusterIPs"), spec.at("ipFamilies"));
    if !has_addresses(spec) {
        for field in [addresses, families, spec.at("ipFamilyPolicy")] {
            field.forbid_if_set("may not be set for the type ExternalName");
        }
        return;
    }
    if addresses[0] != spec["clusterIP"] {
        addresses.invalid("must start with clusterIP");
    }
    spec.at("ipFamilyPolicy").optional_choice(&["PreferDualStack", "RequireDualStack", "SingleStack"]);
    if spec["ipFamilyPolicy"] == "SingleStack" && (addresses.items().len() > 1 || families.items().len() > 1) {
        spec.at("ipFamilyPolicy").invalid("must be PreferDualStack or RequireDualStack for two addresses or families");
    }
    let mut seen = HashSet::new();
    for family in families.each() {
        family.one_of(&["IPv4", "IPv6"]);
        family.unique(&mut seen, family.str());
    }
    let mut seen = HashSet::new();
    for (place, address) in addresses.each().enumerate() {
        if place == 0 && address.str() == "None" {
            if addresses.items().len() > 1 {
                addresses.invalid("None must be the only value");
            } else if has_node_ports(spec) {
                address.invalid("may not be None for the types NodePort and LoadBalancer");
            }
        } else if let Some(family) = address.ip().map(|parsed| if parsed.is_ipv4() { "IPv4" } else { "IPv6" }) {
            if !seen.insert(family) {
                addresses.invalid("may have only one address of each IP family");
            } else if families[place].as_str().is_some_and(|stated| stated != family) {
                address.invalid("must be of the family that ipFamilies has in this place");
            }
        }
    }
    if let Some(old) = old.filter(|old| has_addresses(old)) {
        update(spec, old);
    }
}

fn update(spec: &At<'_>, old: &Value) {
    let addresses = spec.at("clusterIPs");
    for (address, _) in addresses.each().zip(old["clusterIPs"].items()).filter(|(new, old)| new.value != *old) {
        address.invalid("may not change once set");
    }
    let is_only_a_name = spec["clusterIP"] == "None";
    if let Some(first) = spec.at("ipFamilies").each().next().filter(|_| !is_only_a_name && !old["ipFamilies"].is_null())
        && *first != old["ipFamilies"][0]
    {
        first.invalid("may not change once set");
    }
    let health_port = spec.at("healthCheckNodePort");
    if has_health_check(spec) && old.get("healthCheckNodePort").is_some_and(|before| *before != *health_port) {
        health_port.forbidden("field is immutable");
    }
    if spec["type"] == "LoadBalancer" && old["type"] == "LoadBalancer" {
        spec.at("loadBalancerClass").unchanged(&old["loadBalancerClass"]);
    }
}
