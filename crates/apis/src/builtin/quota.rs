//! ResourceQuotas.

use std::collections::BTreeSet;

use k8s_openapi::api::core::v1::ResourceQuota;
use serde_json::Value;
use warren_meta::{Object, names};

use super::rules::{Rules, status_beside_spec};
use crate::check::{At, Change};
use crate::table::{AGE, NAME, column};
use crate::wire::definitions::describe;
use crate::{Quantity, Subresource};

pub(crate) const COUNTED: &[&str] = &[
    "pods",
    "resourcequotas",
    "services",
    "replicationcontrollers",
    "secrets",
    "configmaps",
    "persistentvolumeclaims",
    "services.nodeports",
    "services.loadbalancers",
];
const COMPUTE: &[&str] = &["cpu", "memory", "limits.cpu", "limits.memory", "requests.cpu", "requests.memory"];
const STORAGE: &[&str] =
    &["ephemeral-storage", "requests.ephemeral-storage", "limits.ephemeral-storage", "requests.storage"];
/// These take no values in a selector.
const POD_SCOPES: &[&str] =
    &["Terminating", "NotTerminating", "BestEffort", "NotBestEffort", "CrossNamespacePodAffinity"];

pub(super) static RESOURCE_QUOTA: Rules = Rules {
    short_names: &["quota"],
    namespaced: true,
    subresources: &[Subresource::Status],
    returns_deleted: true,
    reset_fields: status_beside_spec,
    validate,
    columns: &[
        NAME,
        column("Request", "What is used of each request and count.", |quota| usage(quota, false)),
        column("Limit", "What is used of each limit.", |quota| usage(quota, true)),
        AGE,
    ],
    ..Rules::new("", "ResourceQuota", "resourcequotas", describe::<ResourceQuota>)
};

fn usage(quota: &Value, limits: bool) -> Value {
    let status = &quota["status"];
    let hard = status["hard"].as_object().into_iter().flatten();
    let line = |(name, hard): (&String, &Value)| {
        format!("{name}: {}/{}", status["used"][name].as_str().unwrap_or("0"), hard.text())
    };
    hard.filter(|(name, _)| name.starts_with("limits.") == limits).map(line).collect::<Vec<_>>().join(", ").into()
}

pub(crate) fn is_standard(name: &str) -> bool {
    [COUNTED, COMPUTE, STORAGE].iter().any(|names| names.contains(&name))
        || name.trim_start_matches("requests.").starts_with("hugepages-")
}

fn validate(Change { new, old, subresource }: &Change<'_>) {
    if subresource.is_some() {
        let status = new.at("status");
        return ["hard", "used"].into_iter().for_each(|field| amounts(&status.at(field)));
    }
    let spec = new.at("spec");
    let (hard, scopes, selector) = (spec.at("hard"), spec.at("scopes"), spec.at("scopeSelector"));
    amounts(&hard);
    for scope in scopes.texts() {
        if !is_scope(scope) {
            scopes.invalid("unsupported scope");
        }
        if !covers(scope, &hard) {
            scopes.invalid("unsupported scope applied to resource");
        }
    }
    if conflict(&scopes.texts().collect()) {
        scopes.invalid("conflicting scopes");
    }
    let expressions = selector.at("matchExpressions");
    for expression in expressions.items() {
        requirement(&expressions.holding(expression));
        if !covers(expression["scopeName"].text(), &hard) {
            expressions.holding(&selector).invalid("unsupported scope applied to resource");
        }
    }
    if conflict(&expressions.items().iter().map(|expression| expression["scopeName"].text()).collect()) {
        expressions.invalid_as(scopes.value.clone(), "conflicting scopes");
    }
    if old.is_some_and(|old| old["spec"]["scopes"].texts().collect::<BTreeSet<_>>() != scopes.texts().collect()) {
        scopes.invalid_as(scopes.value.clone(), "field is immutable");
    }
}

fn amounts(amounts: &At<'_>) {
    for (name, _) in amounts.entries() {
        let amount = amounts.key(name);
        amount.text_satisfies(name, names::qualified_name);
        if !name.contains('/') && !is_standard(name) {
            if name != "storage" && names::qualified_name(name).is_empty() {
                amount.invalid_as(name, "must be a standard resource type or fully qualified");
            }
            amount.invalid_as(name, "must be a standard resource for quota");
        }
        let Ok(quantity) = Quantity::parse(amount.str()) else { continue };
        if quantity.is_negative() {
            amount.invalid("must be greater than or equal to 0");
        }
        let extended = name.contains('/') && !name.contains("kubernetes.io/") && !name.starts_with("requests.");
        if (extended || COUNTED.contains(&name)) && !quantity.is_whole() {
            amount.invalid("must be an integer");
        }
    }
}

fn is_scope(scope: &str) -> bool {
    POD_SCOPES.contains(&scope) || matches!(scope, "PriorityClass" | "VolumeAttributesClass")
}

/// Whether the scope applies to every standard resource that the quota limits.
fn covers(scope: &str, hard: &At<'_>) -> bool {
    let mut limited = [COUNTED, COMPUTE, STORAGE].concat().into_iter().filter(|name| hard.get(name).is_some());
    limited.all(|name| match scope {
        "BestEffort" => name == "pods",
        "VolumeAttributesClass" => matches!(name, "persistentvolumeclaims" | "requests.storage"),
        _ => !is_scope(scope) || name == "pods" || COMPUTE.contains(&name),
    })
}

fn conflict(scopes: &BTreeSet<&str>) -> bool {
    let pairs = [["BestEffort", "NotBestEffort"], ["Terminating", "NotTerminating"]];
    pairs.iter().any(|pair| pair.iter().all(|scope| scopes.contains(scope)))
}

fn requirement(requirement: &At<'_>) {
    let (scope, operator, values) = (requirement.at("scopeName"), requirement.at("operator"), requirement.at("values"));
    if !is_scope(scope.str()) {
        scope.invalid("unsupported scope");
    }
    if POD_SCOPES.contains(&scope.str()) && operator.str() != "Exists" {
        operator.invalid(
            "must be 'Exists' when scope is any of ResourceQuotaScopeTerminating, ResourceQuotaScopeNotTerminating, \
             ResourceQuotaScopeBestEffort, ResourceQuotaScopeNotBestEffort or \
             ResourceQuotaScopeCrossNamespacePodAffinity",
        );
    }
    match (operator.str(), values.is_blank()) {
        ("In" | "NotIn", true) => {
            values.required("must be at least one value when `operator` is 'In' or 'NotIn' for scope selector");
        }
        ("Exists" | "DoesNotExist", false) => {
            values.invalid("must be no value when `operator` is 'Exist' or 'DoesNotExist' for scope selector");
        }
        ("In" | "NotIn" | "Exists" | "DoesNotExist", _) => {}
        _ => operator.invalid("not a valid selector operator"),
    }
}
