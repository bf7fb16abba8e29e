//! Services.

mod assigned;

use std::collections::HashSet;

use k8s_openapi::api::core::v1::Service;
use serde_json::{Value, json};
use warren_meta::{Object, names};

use super::columns::{joined, labels, load_balancer, or, or_none};
use super::fields::{PROTOCOLS, number};
use crate::Subresource;
use crate::builtin::rules::{Rules, status_beside_spec};
use crate::check::{At, Change};
use crate::metadata::{self, NameRule};
use crate::strategy::{default, items_mut};
use crate::table::{AGE, NAME, column};
use crate::wire::definitions::describe;

const SOURCE_RANGES: &str = "service.beta.kubernetes.io/load-balancer-source-ranges";

pub(super) static SERVICE: Rules = Rules {
    short_names: &["svc"],
    categories: &["all"],
    namespaced: true,
    subresources: &[Subresource::Status],
    create_on_update: true,
    returns_deleted: true,
    name: NameRule::Dns1035Label,
    default: defaults,
    reset_fields: status_beside_spec,
    prepare: assigned::prepare,
    validate,
    columns: &[
        NAME,
        column("Type", "How it is exposed.", |service| service["spec"]["type"].clone()),
        column("Cluster-IP", "Its address in the cluster.", |service| or_none(service["spec"]["clusterIP"].text())),
        column("External-IP", "Its addresses outside the cluster.", external_addresses),
        column("Port(s)", "Its ports.", port_list),
        AGE,
        column("Selector", "The labels of its Pods.", |service| labels(&service["spec"]["selector"])).wide(),
    ],
    selectable: &[("spec.clusterIP", &[]), ("spec.type", &[])],
    ..Rules::new("", "Service", "services", describe::<Service>)
};

fn has_node_ports(spec: &Value) -> bool {
    matches!(spec["type"].text(), "NodePort" | "LoadBalancer")
}

fn is_reached_from_outside(spec: &Value) -> bool {
    has_node_ports(spec) || (spec["type"] == "ClusterIP" && !spec["externalIPs"].is_null())
}

fn has_health_check(spec: &Value) -> bool {
    spec["type"] == "LoadBalancer" && spec["externalTrafficPolicy"] == "Local"
}

fn defaults(service: &mut Value) {
    let spec = &mut service["spec"];
    default(spec, "type", "ClusterIP");
    default(spec, "sessionAffinity", "None");
    if spec["sessionAffinity"] == "None" {
        spec.unset(&["sessionAffinityConfig"]);
    } else if spec["sessionAffinity"] == "ClientIP" {
        spec.map_at(&["sessionAffinityConfig", "clientIP"]).entry("timeoutSeconds").or_insert(json!(3 * 3600));
    }
    for port in items_mut(spec, "ports") {
        default(port, "protocol", "TCP");
        if port["targetPort"] == 0 || port["targetPort"] == "" {
            port["targetPort"] = port["port"].clone();
        }
    }
    if is_reached_from_outside(spec) {
        default(spec, "externalTrafficPolicy", "Cluster");
    }
    if spec["type"] == "ClusterIP" || has_node_ports(spec) {
        default(spec, "internalTrafficPolicy", "Cluster");
    }
    if spec["type"] == "LoadBalancer" {
        default(spec, "allocateLoadBalancerNodePorts", true);
        for entry in items_mut(&mut service["status"]["loadBalancer"], "ingress")
            .iter_mut()
            .filter(|entry| !entry["ip"].is_null())
        {
            default(entry, "ipMode", "VIP");
        }
    }
}

fn validate(Change { new, old, subresource }: &Change<'_>) {
    if subresource.is_some() {
        return status(&new.at("status"), &new["spec"]);
    }
    let spec = new.at("spec");
    spec.at("type").choice(&["ClusterIP", "ExternalName", "LoadBalancer", "NodePort"]);
    if spec["type"] == "ExternalName" {
        let name = spec.at("externalName");
        match name.str().strip_suffix('.').unwrap_or(name.str()) {
            "" => name.required(""),
            host => name.text_satisfies(host, names::dns_subdomain),
        }
    }
    ports(&spec);
    metadata::labels(&spec.at("selector"));
    spec.at("sessionAffinity").choice(&["ClientIP", "None"]);
    if spec["sessionAffinity"] == "ClientIP" {
        spec.at("sessionAffinityConfig").at("clientIP").at("timeoutSeconds").within(1..=24 * 3600);
    }
    for address in spec.at("externalIPs").each() {
        address.routable_ip();
    }
    balancing(new);
    traffic(&spec);
    assigned::validate(&spec, old.map(|old| &old["spec"]));
}

fn ports(spec: &At<'_>) {
    let ports = spec.at("ports");
    if spec["clusterIP"] != "None" && spec["type"] != "ExternalName" {
        ports.require();
    }
    let (mut named, mut served, mut on_nodes) = (HashSet::new(), HashSet::new(), HashSet::new());
    for port in ports.each() {
        let (name, on_node, protocol) = (port.at("name"), port.at("nodePort"), port.value["protocol"].text());
        if name.is_set() {
            name.satisfies(names::dns_label);
            name.unique(&mut named, port.value["name"].text());
        } else if ports.items().len() > 1 {
            name.required("each of several ports needs a name");
        }
        port.at("port").port();
        port.at("protocol").choice(PROTOCOLS);
        port.at("targetPort").port_or_name();
        port.at("appProtocol").valid_if_set(names::qualified_name);
        port.unique(&mut served, (protocol, number(&port["port"])));
        if on_node.is_set() {
            on_node.unique(&mut on_nodes, (protocol, on_node.int()));
            if has_node_ports(spec) {
                on_node.port();
            } else if spec["type"] == "ClusterIP" {
                on_node.forbidden("may not be used when `type` is 'ClusterIP'");
            }
        }
    }
}

fn balancing(service: &At<'_>) {
    const WHY: &str = "may only be used when `type` is 'LoadBalancer'";
    let (spec, metadata) = (service.at("spec"), service.at("metadata"));
    let annotations = metadata.at("annotations");
    let listed = spec.named("LoadBalancerSourceRanges", &spec["loadBalancerSourceRanges"]);
    let ranges = if listed.is_set() { listed } else { annotations.key(SOURCE_RANGES) };
    if spec["type"] == "LoadBalancer" {
        spec.at("loadBalancerClass").valid_if_set(names::qualified_name);
    } else {
        for field in [ranges, spec.at("allocateLoadBalancerNodePorts"), spec.at("loadBalancerClass")] {
            field.forbid_if_set(WHY);
        }
    }
    for range in ranges.each() {
        range.cidr(range.str().trim());
    }
    for range in ranges.str().split(',').filter(|_| !ranges.str().trim().is_empty()) {
        ranges.cidr(range.trim());
    }
}

fn traffic(spec: &At<'_>) {
    let (external, health_port) = (spec.at("externalTrafficPolicy"), spec.at("healthCheckNodePort"));
    if is_reached_from_outside(spec) {
        external.choice(&["Cluster", "Local"]);
    } else if external.is_set() {
        external.invalid("may only be set for a Service that is reached from outside");
    }
    if has_health_check(spec) {
        health_port.within_if_set(1..=65535);
    } else if health_port.is_set() {
        health_port.invalid("may only be set when `type` is 'LoadBalancer' and `externalTrafficPolicy` is 'Local'");
    }
    spec.at("internalTrafficPolicy").optional_choice(&["Cluster", "Local"]);
    spec.at("trafficDistribution").optional_choice(&["PreferClose", "PreferSameZone", "PreferSameNode"]);
}

fn status(status: &At<'_>, spec: &Value) {
    let balancer = status.at("loadBalancer");
    let entries = balancer.at("ingress");
    if spec["type"] != "LoadBalancer" {
        return entries.forbid_if_set("may only be used when `spec.type` is 'LoadBalancer'");
    }
    for entry in entries.each() {
        let mode = entry.at("ipMode");
        if entry["ip"].is_null() {
            mode.forbid_if_set("may only be set with an ip");
        } else {
            mode.optional_choice(&["Proxy", "VIP"]);
        }
        balancer_address(&entry);
    }
}

pub(super) fn balancer_address(entry: &At<'_>) {
    if let Some(address) = entry.at("ip").if_set() {
        address.ip();
    }
    if let Some(name) = entry.at("hostname").if_set() {
        name.satisfies(names::dns_subdomain);
        if name.str().parse::<std::net::IpAddr>().is_ok() {
            name.invalid("must be a DNS name, not an IP address");
        }
    }
}

fn external_addresses(service: &Value) -> Value {
    let spec = &service["spec"];
    match spec["type"].text() {
        "ExternalName" => spec["externalName"].clone(),
        "LoadBalancer" => {
            or(&joined(load_balancer(service).into_iter().chain(spec["externalIPs"].texts())), "<pending>")
        }
        _ => or_none(&joined(spec["externalIPs"].texts())),
    }
}

fn port_list(service: &Value) -> Value {
    let shown = |port: &Value| match port.get("nodePort") {
        Some(on_node) => format!("{}:{on_node}/{}", port["port"], port["protocol"].text()),
        None => format!("{}/{}", port["port"], port["protocol"].text()),
    };
    or_none(&joined(service["spec"]["ports"].items().iter().map(shown)))
}
