//! The rules for where a Pod may run: selectors, affinities, tolerations, spread and gates.

use std::collections::{HashMap, HashSet};

use serde_json::{Value, json};
use warren_meta::{Object, names};

use crate::check::At;
use crate::metadata;
use crate::selector::{label_selector, operator_and_values};
use crate::strategy::{items_mut, part_mut};

const REQUIRED: &str = "requiredDuringSchedulingIgnoredDuringExecution";
const PREFERRED: &str = "preferredDuringSchedulingIgnoredDuringExecution";
const BETWEEN_PODS: [&str; 2] = ["podAffinity", "podAntiAffinity"];
const LABEL_KEYS: [(&str, &str); 2] = [("matchLabelKeys", "In"), ("mismatchLabelKeys", "NotIn")];
/// Each becomes an expression of a selector, which is many times its size.
const MAX_LABEL_KEYS: usize = 1024;

pub(super) fn validate(spec: &At<'_>) {
    if count_label_keys(spec) > MAX_LABEL_KEYS {
        spec.forbidden(format_args!("may have {MAX_LABEL_KEYS} matchLabelKeys and mismatchLabelKeys in all"));
    }
    metadata::labels(&spec.at("nodeSelector"));
    affinity(&spec.at("affinity"));
    spec.at("tolerations").each().for_each(|one| toleration(&one));
    spread(&spec.at("topologySpreadConstraints"));
    let (gates, mut seen) = (spec.at("schedulingGates"), HashSet::new());
    for gate in gates.each() {
        let name = gate.holding(&gate.value["name"]);
        name.satisfies(names::qualified_name);
        name.unique(&mut seen, name.str());
    }
}

fn affinity(affinity: &At<'_>) {
    let of_nodes = affinity.at("nodeAffinity");
    if let Some(required) = of_nodes.at(REQUIRED).if_set() {
        node_selector(&required);
    }
    for preferred in of_nodes.at(PREFERRED).each() {
        preferred.at("weight").within(1..=100);
        node_term(&preferred.at("preference"), false);
    }
    for name in BETWEEN_PODS {
        let of_pods = affinity.at(name);
        of_pods.at(REQUIRED).each().for_each(|term| pod_term(&term));
        for preferred in of_pods.at(PREFERRED).each() {
            preferred.at("weight").within(1..=100);
            pod_term(&preferred.at("podAffinityTerm"));
        }
    }
}

pub(in crate::workloads) fn node_selector(selector: &At<'_>) {
    let terms = selector.at("nodeSelectorTerms");
    terms.require();
    terms.each().for_each(|term| node_term(&term, true));
}

fn node_term(term: &At<'_>, is_required: bool) {
    for requirement in term.at("matchExpressions").each() {
        let values = requirement.at("values");
        match requirement["operator"].text() {
            "Gt" | "Lt" if values.items().len() != 1 => values.required("Gt and Lt need exactly one value"),
            "Gt" | "Lt" => {}
            _ => operator_and_values(&requirement, false),
        }
        requirement.at("key").satisfies(names::qualified_name);
        values.each().filter(|_| is_required).for_each(|value| value.satisfies(names::label_value));
    }
    for requirement in term.at("matchFields").each() {
        let values = requirement.at("values");
        if !matches!(requirement["operator"].text(), "In" | "NotIn") {
            requirement.at("operator").invalid("must be In or NotIn");
        } else if values.items().len() != 1 {
            values.required("a field needs exactly one value");
        }
        if requirement["key"] == "metadata.name" {
            values.each().for_each(|value| value.satisfies(names::dns_subdomain));
        } else {
            requirement.at("key").invalid("must be metadata.name");
        }
    }
}

fn pod_term(term: &At<'_>) {
    label_selector(&term.at("labelSelector"));
    label_selector(&term.at("namespaceSelector"));
    for namespace in term["namespaces"].items() {
        term.named("namespace", namespace).satisfies(names::dns_label);
    }
    label_keys(term);
    term.at("topologyKey").require();
    term.at("topologyKey").satisfies(names::qualified_name);
}

/// These keys take their values from the Pod's own labels.
fn label_keys(term: &At<'_>) {
    let selector = &term["labelSelector"];
    for (field, _) in LABEL_KEYS {
        let keys = term.at(field);
        if selector.is_null() {
            keys.forbid_if_set("may be set only with a labelSelector");
        } else {
            keys.each().for_each(|key| key.satisfies(names::qualified_name));
        }
    }
    let matching = term.at("matchLabelKeys");
    let mismatching: HashSet<_> = term["mismatchLabelKeys"].texts().collect();
    for key in matching.each().filter(|key| mismatching.contains(key.str())) {
        key.invalid("must not be in both matchLabelKeys and mismatchLabelKeys");
    }
    // A Pod has each key in its selector once, since it was put there.
    let mut seen: HashSet<_> =
        selector["matchLabels"].as_object().into_iter().flatten().map(|(key, _)| &**key).collect();
    let expressions = selector["matchExpressions"].items().iter().map(|expression| expression["key"].text());
    let repeated: HashSet<_> = expressions.filter(|key| !seen.insert(key)).collect();
    let at_term = term.holding(&term.value["matchLabelKeys"]);
    // Kubernetes reports a key that is listed twice where it last stands.
    let last_places: HashMap<_, _> = term["matchLabelKeys"].texts().zip(0..).collect();
    for (key, place) in at_term.each().zip(0..) {
        if repeated.contains(key.str()) && last_places.get(key.str()) == Some(&place) {
            key.invalid("must not be in both matchLabelKeys and labelSelector");
        }
    }
}

fn toleration(toleration: &At<'_>) {
    let (key, operator, effect) = (toleration.at("key"), toleration.at("operator"), toleration.at("effect"));
    let value = operator.holding(&toleration["value"]);
    key.valid_if_set(names::qualified_name);
    if key.is_null() && operator.str() != "Exists" {
        operator.invalid("must be Exists when `key` is empty");
    }
    match operator.str() {
        "" | "Equal" => value.satisfies(names::label_value),
        "Exists" if value.is_set() => value.invalid("value must be empty when `operator` is 'Exists'"),
        _ => _ = operator.one_of(&["Equal", "Exists"]),
    }
    if !toleration["tolerationSeconds"].is_null() && effect.str() != "NoExecute" {
        effect.invalid("must be NoExecute when `tolerationSeconds` is set");
    }
    effect.optional_choice(&["NoSchedule", "PreferNoSchedule", "NoExecute"]);
}

fn spread(constraints: &At<'_>) {
    let pair =
        |constraint: &'_ Value| (constraint["topologyKey"].to_string(), constraint["whenUnsatisfiable"].to_string());
    // Kubernetes reports a repeated pair where it first stands.
    let mut seen = HashSet::new();
    let mut is_repeated = Vec::from_iter(constraints.items().iter().rev().map(|one| !seen.insert(pair(one))));
    for constraint in constraints.each() {
        constraint.at("maxSkew").positive();
        constraint.at("topologyKey").require();
        constraint.at("whenUnsatisfiable").one_of(&["DoNotSchedule", "ScheduleAnyway"]);
        if is_repeated.pop() == Some(true) {
            constraint.named("{topologyKey, whenUnsatisfiable}", &constraint["topologyKey"]).duplicate();
        }
        if let Some(domains) = constraint.at("minDomains").if_set() {
            domains.positive();
            if constraint["whenUnsatisfiable"] != "DoNotSchedule" {
                domains.invalid("may be set only if whenUnsatisfiable is DoNotSchedule");
            }
        }
        for field in ["nodeAffinityPolicy", "nodeTaintsPolicy"] {
            constraint.at(field).optional_choice(&["Honor", "Ignore"]);
        }
        label_keys(&constraint);
        label_selector(&constraint.at("labelSelector"));
    }
}

/// Returns the terms of a Pod's affinities to other Pods.
pub(in crate::workloads) fn pod_terms(spec: &Value) -> impl Iterator<Item = &Value> {
    BETWEEN_PODS.into_iter().map(|name| &spec["affinity"][name]).flat_map(|of_pods| {
        let preferred = of_pods[PREFERRED].items().iter().map(|weighted| &weighted["podAffinityTerm"]);
        of_pods[REQUIRED].items().iter().chain(preferred)
    })
}

fn count_label_keys(spec: &Value) -> usize {
    let terms = pod_terms(spec).chain(spec["topologySpreadConstraints"].items());
    terms.flat_map(|term| LABEL_KEYS.map(|(field, _)| term[field].items().len())).sum()
}

/// Adds a new Pod's own values of `matchLabelKeys` and `mismatchLabelKeys` to the selectors beside them.
pub(super) fn resolve_label_keys(spec: &mut Value, labels: &Value) {
    // Validation comes later, and refuses what is left out here.
    if count_label_keys(spec) > MAX_LABEL_KEYS {
        return;
    }
    let is_label = |key: &&str| labels[key].as_str().is_some_and(|value| value.len() <= 63);
    let resolve = |term: &mut Value| {
        if term["labelSelector"].is_null() {
            return;
        }
        let mut expressions = term["labelSelector"]["matchExpressions"].items().to_vec();
        for (field, operator) in LABEL_KEYS {
            let present = term[field].texts().filter(is_label);
            expressions.extend(present.map(|key| json!({"key": key, "operator": operator, "values": [labels[key]]})));
        }
        if !expressions.is_empty() {
            term["labelSelector"]["matchExpressions"] = expressions.into();
        }
    };
    items_mut(spec, "topologySpreadConstraints").iter_mut().for_each(resolve);
    for name in BETWEEN_PODS {
        let Some(of_pods) = part_mut(spec, "affinity").and_then(|affinity| part_mut(affinity, name)) else { continue };
        items_mut(of_pods, REQUIRED).iter_mut().for_each(resolve);
        items_mut(of_pods, PREFERRED).iter_mut().for_each(|preferred| resolve(&mut preferred["podAffinityTerm"]));
    }
}
