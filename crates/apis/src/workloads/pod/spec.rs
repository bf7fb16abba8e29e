//! The rules for a Pod's spec as a whole. Its containers, volumes, scheduling and security have modules of their own.

use std::collections::HashSet;

use serde_json::{Value, json};
use warren_meta::{Object, names};

use super::{containers, scheduling, security, volumes};
use crate::check::At;
use crate::metadata;
use crate::workloads::fields::{MAX_INT32, amount};
use crate::workloads::{resources, usage};

pub(in crate::workloads) const PREEMPTION_POLICIES: &[&str] = &["PreemptLowerPriority", "Never"];

/// What the parts of a spec may refer to.
pub(super) struct Surroundings<'a> {
    pub spec: &'a Value,
    pub volumes: volumes::Declared<'a>,
    pub resource_claims: HashSet<&'a str>,
}

pub(in crate::workloads) fn template(template: &At<'_>) {
    // Kubernetes reports these without `metadata` in the path.
    let annotations = template.named("annotations", &template["metadata"]["annotations"]);
    metadata::labels(&template.named("labels", &template["metadata"]["labels"]));
    metadata::annotations(&annotations);
    super::annotations::validate(&annotations, &template["spec"]);
    let own = template.at("spec");
    spec(&own, None);
    own.at("ephemeralContainers").forbid_if_set("a template cannot have ephemeral containers");
    security::profiles_match_annotations(&own, &annotations);
}

/// `pod_name` is `None` for a template.
pub(super) fn spec(spec: &At<'_>, pod_name: Option<&str>) {
    let (all_volumes, claims) = (spec.at("volumes"), spec.at("resourceClaims"));
    let surroundings = Surroundings {
        spec,
        volumes: volumes::validate(&all_volumes, pod_name),
        resource_claims: resource_claims(&claims),
    };
    containers::validate(spec, &surroundings);
    whole_pod_resources(spec, &surroundings);
    host_ports(spec, pod_name.is_some());
    scheduling::validate(spec);
    security::pod(spec);
    dns(spec);
    spec.at("restartPolicy").choice(&["Always", "OnFailure", "Never"]);
    spec.at("activeDeadlineSeconds").within_if_set(1..=MAX_INT32);
    for field in ["serviceAccountName", "nodeName", "priorityClassName", "runtimeClassName"] {
        spec.at(field).valid_if_set(names::dns_subdomain);
    }
    if let Some(policy) = spec.at("preemptionPolicy").if_set() {
        policy.choice(PREEMPTION_POLICIES);
    }
    for gate in spec.at("readinessGates").each() {
        gate.at("conditionType").satisfies(names::qualified_name);
    }
    if let Some(overhead) = spec.at("overhead").if_set() {
        let as_limits = json!({"limits": overhead.value});
        resources::requirements(&overhead.holding(&as_limits), resources::container_name, &HashSet::new());
    }
    if let Some(group) = spec.at("schedulingGroup").if_set() {
        group.at("podGroupName").require_valid(names::dns_subdomain);
    }
}

fn resource_claims<'a>(claims: &'a At<'a>) -> HashSet<&'a str> {
    const SOURCES: &[&str] = &["resourceClaimName", "resourceClaimTemplateName"];
    let mut seen = HashSet::new();
    for claim in claims.each() {
        let name = claim.at("name");
        if name.require() {
            name.unique(&mut seen, claim.value["name"].text());
            name.satisfies(names::dns_label);
        }
        if claim.set_among(SOURCES).len() != 1 {
            claim.invalid("must have exactly one of resourceClaimName and resourceClaimTemplateName");
        }
        SOURCES.iter().for_each(|field| claim.at(field).valid_if_set(names::dns_subdomain));
    }
    seen
}

fn whole_pod_resources(spec: &At<'_>, surroundings: &Surroundings<'_>) {
    let Some(whole) = spec.at("resources").if_set() else { return };
    if spec["os"]["name"] == "windows" {
        return whole.forbidden("may not be set for a Windows Pod");
    }
    whole.at("claims").forbid_if_set("may be set only for a container");
    resources::requirements(&whole, resources::whole_pod_name, &surroundings.resource_claims);
    for (list, is_bounded) in [("requests", (|_| true) as fn(&str) -> bool), ("limits", resources::is_huge_pages)] {
        let stated = whole.at(list);
        for (name, sum) in usage::of_containers(spec, list) {
            if is_bounded(&name) && stated.get(&name).is_some_and(|own| sum.exceeds(amount(own))) {
                stated.key(&name).invalid(format_args!("must be at least the containers' sum of {sum}"));
            }
        }
    }
    let containers = whole.named("containers", &spec["containers"]);
    for container in containers.each() {
        for (name, limit) in container["resources"]["limits"].as_object().into_iter().flatten() {
            if whole["limits"].get(name).is_some_and(|own| amount(limit).exceeds(amount(own))) {
                container.key(name).named("limits", limit).invalid("must not be more than the Pod's limit");
            }
        }
    }
}

fn host_ports(spec: &At<'_>, is_pod: bool) {
    if spec["hostNetwork"] != true {
        return;
    }
    for container in spec.at("containers").each() {
        for port in container.at("ports").each() {
            let on_host = port.at("hostPort");
            if (is_pod || on_host.is_set()) && on_host.int() != port.at("containerPort").int() {
                on_host.invalid("must match containerPort when hostNetwork is true");
            }
        }
    }
}

fn dns(spec: &At<'_>) {
    spec.at("dnsPolicy").choice(&["ClusterFirstWithHostNet", "ClusterFirst", "Default", "None"]);
    spec.at("hostname").valid_if_set(names::dns_label);
    spec.at("subdomain").valid_if_set(names::dns_label);
    if let Some(name) = spec.at("hostnameOverride").if_set() {
        if spec["setHostnameAsFQDN"] == true || spec["hostNetwork"] == true {
            name.forbidden("may not be set with setHostnameAsFQDN or hostNetwork");
        }
        name.no_longer_than(64);
        name.satisfies(names::dns_subdomain);
    }
    for alias in spec.at("hostAliases").each() {
        alias.at("ip").ip();
        alias.at("hostnames").each().for_each(|name| name.satisfies(names::dns_subdomain));
    }

    let config = spec.at("dnsConfig");
    let (servers, searches) = (config.at("nameservers"), config.at("searches"));
    if spec["dnsPolicy"] == "None" && servers.is_null() {
        return if config.is_null() { config } else { servers }.required("dnsPolicy None needs a name server");
    }
    if servers.items().len() > 3 {
        servers.invalid("must not have more than 3 name servers");
    }
    for server in servers.each() {
        server.ip();
    }
    if searches.items().len() > 32 || searches.texts().map(|domain| domain.len() + 1).sum::<usize>() > 2049 {
        searches.invalid("must not have more than 32 domains, or 2048 characters with the spaces between them");
    }
    searches.each().filter(|domain| domain.str() != ".").for_each(|domain| domain.satisfies(search_domain));
    for option in config.at("options").each().filter(|option| option["name"].is_null()) {
        option.required("an option needs a name");
    }
}

/// Unlike a host's name, it may have underscores and a final dot.
fn search_domain(domain: &str) -> Vec<String> {
    let as_host = |label: &str| label.strip_prefix('_').unwrap_or(label).replace('_', "-");
    let labels = Vec::from_iter(domain.strip_suffix('.').unwrap_or(domain).split('.').map(as_host));
    names::dns_subdomain(&labels.join("."))
}
