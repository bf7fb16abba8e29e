//! What an update may change in a Pod, whose containers are running already, and what its status may hold.

use std::collections::HashSet;

use serde_json::Value;
use warren_meta::{Object, names};

use crate::check::At;
use crate::strategy::{items_mut, keep};
use crate::workloads::fields::number;

pub(super) fn spec(spec: &At<'_>, old: &Value) {
    for list in ["containers", "initContainers"] {
        if spec[list].items().len() != old[list].items().len() {
            return spec.at(list).forbidden("pod updates may not add or remove containers");
        }
    }
    let deadline = spec.at("activeDeadlineSeconds");
    let before = &old["activeDeadlineSeconds"];
    if deadline.int() < 0 || (!before.is_null() && (deadline.is_null() || deadline.int() > number(before))) {
        deadline.invalid("may only be lowered");
        if deadline.is_set() {
            return;
        }
    }
    let tolerations = spec.at("tolerations");
    let kept: HashSet<_> = tolerations.items().iter().map(without_seconds).collect();
    if !old["tolerations"].items().iter().all(|toleration| kept.contains(&without_seconds(toleration))) {
        tolerations.forbidden("an existing toleration may change only in its tolerationSeconds");
    }
    let old_gates: HashSet<_> = old["schedulingGates"].items().iter().map(|gate| gate["name"].text()).collect();
    for gate in spec.at("schedulingGates").each().filter(|gate| !old_gates.contains(gate["name"].text())) {
        gate.at("name").forbidden("a gate may be removed, but not added");
    }

    let mut fixed = spec.value.clone();
    for list in ["containers", "initContainers"] {
        for (container, before) in items_mut(&mut fixed, list).iter_mut().zip(old[list].items()) {
            keep(container, before, &["image"]);
        }
    }
    for field in ["activeDeadlineSeconds", "tolerations", "schedulingGates"] {
        keep(&mut fixed, old, &[field]);
    }
    if !old_gates.is_empty() {
        narrowed_nodes(spec, old);
        keep(&mut fixed, old, &["nodeSelector"]);
        keep(&mut fixed, old, &["affinity", "nodeAffinity"]);
        if old["affinity"].is_null() && fixed["affinity"].as_object().is_some_and(|affinity| affinity.is_empty()) {
            fixed.unset(&["affinity"]);
        }
    }
    if fixed != *old {
        spec.forbidden(
            "pod updates may not change fields other than the containers' images, activeDeadlineSeconds, tolerations \
             (which may be added) and schedulingGates (which may be removed)",
        );
    }
}

fn without_seconds(toleration: &Value) -> [&str; 4] {
    ["key", "operator", "value", "effect"].map(|field| toleration[field].text())
}

/// While a gate holds a Pod back, its choice of nodes may be narrowed.
fn narrowed_nodes(spec: &At<'_>, old: &Value) {
    let selector = spec.at("nodeSelector");
    if old["nodeSelector"].as_object().into_iter().flatten().any(|(key, value)| selector[key] != *value) {
        selector.invalid("may only get further entries");
    }
    let affinity = spec.at("affinity");
    let of_nodes = affinity.at("nodeAffinity");
    let required = of_nodes.at("requiredDuringSchedulingIgnoredDuringExecution");
    let terms = required.at("nodeSelectorTerms");
    let before =
        old["affinity"]["nodeAffinity"]["requiredDuringSchedulingIgnoredDuringExecution"]["nodeSelectorTerms"].items();
    if !before.is_empty() && before.len() != terms.items().len() {
        return terms.invalid("terms may be neither added nor removed");
    }
    for (term, before) in terms.each().zip(before) {
        if !["matchExpressions", "matchFields"].iter().all(|list| term[list].items().starts_with(before[list].items()))
        {
            term.invalid("may only get further requirements");
        }
    }
}

pub(super) fn status(status: &At<'_>, old: &Value) {
    status.at("observedGeneration").not_negative();
    // A Pod has none if it was stored before its schema was marked.
    if let Some(class) = old["status"].get("qosClass") {
        status.at("qosClass").unchanged(class);
    }
    status.at("nominatedNodeName").valid_if_set(names::dns_subdomain);
    for condition in status.at("conditions").each() {
        condition.at("observedGeneration").not_negative();
        condition.named("Type", &condition["type"]).satisfies(names::qualified_name);
    }
    let declared: HashSet<_> = old["spec"]["resourceClaims"].items().iter().map(|claim| claim["name"].text()).collect();
    let (claims, mut seen) = (status.at("resourceClaimStatuses"), HashSet::new());
    for claim in claims.each() {
        let name = claim.at("name");
        if !declared.contains(name.str()) {
            name.invalid("must be one of the names in spec.resourceClaims");
        }
        name.unique(&mut seen, claim.value["name"].text());
        name.holding(&claim["resourceClaimName"]).valid_if_set(names::dns_subdomain);
    }
    for list in ["podIPs", "hostIPs"] {
        let addresses = status.at(list);
        let parsed = Vec::from_iter(addresses.each().filter_map(|entry| entry.holding(&entry["ip"]).ip()));
        let is_dual_stack = matches!(parsed[..], [one, other] if one.is_ipv4() != other.is_ipv4());
        if addresses.items().len() > if is_dual_stack { 2 } else { 1 } {
            addresses.invalid("may have only one address of each IP family");
        }
    }
    if let Some(first) =
        status.at("hostIPs").each().next().filter(|first| first["ip"].text() != status["hostIP"].text())
    {
        first.at("ip").invalid("must be equal to hostIP");
    }
}
