//! Ingresses.

use k8s_openapi::api::networking::v1::Ingress;
use serde_json::Value;
use warren_meta::{Object, names};

use super::columns::{and_more, joined, load_balancer, or, or_none};
use super::fields::port_name;
use super::service::balancer_address;
use crate::Subresource;
use crate::builtin::rules::{Rules, status_beside_spec};
use crate::check::{At, Change};
use crate::table::{AGE, NAME, column};
use crate::wire::definitions::describe;

const CLASS_ANNOTATION: &str = "kubernetes.io/ingress.class";

pub(super) static INGRESS: Rules = Rules {
    short_names: &["ing"],
    namespaced: true,
    subresources: &[Subresource::Status],
    generation_of: Some(&[&["spec"]]),
    reset_fields: status_beside_spec,
    validate,
    columns: &[
        NAME,
        column("Class", "The name of its IngressClass.", |ingress| or_none(ingress["spec"]["ingressClassName"].text())),
        column("Hosts", "The hosts that it has rules for.", hosts),
        column("Address", "Where it is reached.", |ingress| joined(load_balancer(ingress)).into()),
        column("Ports", "The ports that it listens on.", |ingress| {
            if ingress["spec"]["tls"].is_null() { "80" } else { "80, 443" }.into()
        }),
        AGE,
    ],
    ..Rules::new("networking.k8s.io", "Ingress", "ingresses", describe::<Ingress>)
};

fn validate(Change { new, old, subresource }: &Change<'_>) {
    if subresource.is_some() {
        return new.at("status").at("loadBalancer").at("ingress").each().for_each(|entry| balancer_address(&entry));
    }
    let spec = new.at("spec");
    let class = spec.at("ingressClassName");
    class.valid_if_set(names::dns_subdomain);
    let annotated = new.named("annotations", new.annotations());
    if old.is_none() && class.is_set() && annotated.get(CLASS_ANNOTATION).is_some_and(|named| *named != *class) {
        annotated.at(CLASS_ANNOTATION).invalid("must match ingressClassName when both are set");
    }
    if spec.set_among(&["rules", "defaultBackend"]).is_empty() {
        spec.invalid("one of defaultBackend and rules is required");
    }
    if let Some(fallback) = spec.at("defaultBackend").if_set() {
        backend(&fallback);
    }
    for rule in spec.at("rules").each() {
        let name = rule.at("host");
        name.valid_if_set(host);
        if name.str().parse::<std::net::IpAddr>().is_ok() {
            name.invalid("must be a DNS name, not an IP address");
        }
        if let Some(http) = rule.at("http").if_set() {
            http.at("paths").require();
            http.at("paths").each().for_each(|one| route(&one));
        }
    }
    for tls in spec.at("tls").each() {
        tls.at("hosts").each().for_each(|name| name.satisfies(host));
        tls.at("secretName").valid_if_set(names::dns_subdomain);
    }
}

fn host(name: &str) -> Vec<String> {
    names::dns_subdomain(name.strip_prefix("*.").unwrap_or(name))
}

fn route(route: &At<'_>) {
    let (path_type, path) = (route.at("pathType"), route.at("path"));
    if path_type.is_null() {
        return path_type.required("");
    }
    if path_type.one_of(&["Exact", "ImplementationSpecific", "Prefix"]) {
        let (text, is_literal) = (path.str(), path_type.str() != "ImplementationSpecific");
        if (is_literal || path.is_set()) && !text.starts_with('/') {
            path.invalid("must be an absolute path");
        }
        let is_unclean = ["//", "/./", "/../", "%2f", "%2F"].iter().any(|part| text.contains(part));
        if is_literal && (is_unclean || text.ends_with("/..") || text.ends_with("/.")) {
            path.invalid("must not have an empty segment, '.', '..' or an encoded slash");
        }
    }
    backend(&route.at("backend"));
}

fn backend(backend: &At<'_>) {
    match backend.set_among(&["resource", "service"])[..] {
        ["resource"] => typed_reference(&backend.at("resource")),
        ["service"] => {
            let service = backend.at("service");
            let port = service.at("port");
            service.at("name").require_valid(names::dns1035_label);
            match port.set_among(&["name", "number"])[..] {
                [] => backend.required("the port needs a name or a number"),
                ["name"] => port.at("name").satisfies(port_name),
                ["number"] => port.at("number").port(),
                _ => backend.invalid_as("", "the port must have only one of name and number"),
            }
        }
        _ => backend.invalid_as("", "must have exactly one of resource and service"),
    }
}

pub(super) fn typed_reference(reference: &At<'_>) {
    reference.at("apiGroup").valid_if_set(names::dns_subdomain);
    for field in ["kind", "name"] {
        reference.at(field).require_valid(names::path_segment);
    }
}

fn hosts(ingress: &Value) -> Value {
    const SHOWN: usize = 3;
    let rules = ingress["spec"]["rules"].items();
    let named = || rules.iter().enumerate().filter_map(|(place, rule)| Some((place, rule["host"].as_str()?)));
    let shown = joined(named().take(SHOWN).map(|(_, host)| host));
    match named().nth(SHOWN - 1) {
        Some((last, _)) if last + 1 < rules.len() => and_more(shown, rules.len() - SHOWN).into(),
        _ => or(&shown, "*"),
    }
}
