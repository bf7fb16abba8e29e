//! HorizontalPodAutoscalers, in `autoscaling/v2`.

pub(super) mod v1;

use k8s_openapi::api::autoscaling::v2::HorizontalPodAutoscaler;
use serde_json::{Value, json};
use warren_meta::{Object, names};

use super::columns::{and_more, of_status, plain};
use super::resources;
use crate::Subresource;
use crate::builtin::rules::{Rules, status_beside_spec};
use crate::check::{At, Change};
use crate::strategy::{default, part_mut};
use crate::table::{AGE, BuiltinColumn, NAME, column};
use crate::wire::definitions::describe;

/// Each type of metric, with the field that describes it.
const SOURCES: [(&str, &str); 5] = [
    ("Object", "object"),
    ("External", "external"),
    ("Pods", "pods"),
    ("Resource", "resource"),
    ("ContainerResource", "containerResource"),
];

pub(super) static AUTOSCALER: Rules = Rules {
    version: "v2",
    short_names: &["hpa"],
    categories: &["all"],
    namespaced: true,
    subresources: &[Subresource::Status],
    default: defaults,
    reset_fields: status_beside_spec,
    validate,
    columns: &columns(targets),
    ..Rules::new(
        "autoscaling",
        "HorizontalPodAutoscaler",
        "horizontalpodautoscalers",
        describe::<HorizontalPodAutoscaler>,
    )
};

/// The versions differ only in where they have the metrics.
const fn columns(targets: fn(&Value) -> Value) -> [BuiltinColumn; 7] {
    [
        NAME,
        column("Reference", "What it scales.", |autoscaler| {
            let target = &autoscaler["spec"]["scaleTargetRef"];
            format!("{}/{}", target["kind"].text(), target["name"].text()).into()
        }),
        column("Targets", "Each metric's value and target.", targets),
        column("MinPods", "The fewest replicas.", |autoscaler| plain(&autoscaler["spec"]["minReplicas"]).into()),
        column("MaxPods", "The most replicas.", |autoscaler| autoscaler["spec"]["maxReplicas"].clone()),
        column("Replicas", "The replicas that it last saw.", |autoscaler| of_status(autoscaler, "currentReplicas")),
        AGE,
    ]
}

fn defaults(autoscaler: &mut Value) {
    // In this version they would contradict the fields that they stand for.
    v1::ANNOTATIONS.iter().for_each(|key| autoscaler.remove_annotation(key));
    let spec = &mut autoscaler["spec"];
    default(spec, "minReplicas", 1);
    let target = json!({"type": "Utilization", "averageUtilization": 80});
    default(spec, "metrics", json!([{"type": "Resource", "resource": {"name": "cpu", "target": target}}]));
    let Some(behavior) = part_mut(spec, "behavior") else { return };
    let policy = |unit: &str, value: i32| json!({"type": unit, "value": value, "periodSeconds": 15});
    default(&mut behavior["scaleUp"], "stabilizationWindowSeconds", 0);
    for (direction, policies) in [
        ("scaleUp", json!([policy("Pods", 4), policy("Percent", 100)])),
        ("scaleDown", json!([policy("Percent", 100)])),
    ] {
        default(&mut behavior[direction], "selectPolicy", "Max");
        default(&mut behavior[direction], "policies", policies);
    }
}

fn validate(Change { new, subresource, .. }: &Change<'_>) {
    if subresource.is_some() {
        return new.at("status").none_negative(&["currentReplicas", "desiredReplicas"]);
    }
    let spec = new.at("spec");
    let (least, most, metrics) = (spec.at("minReplicas"), spec.at("maxReplicas"), spec.at("metrics"));
    least.positive();
    most.positive();
    if most.int() < least.int() {
        most.invalid("must be greater than or equal to `minReplicas`");
    }
    let target = spec.at("scaleTargetRef");
    reference(&target);
    if warren_meta::group_of(target["apiVersion"].text()).is_empty() && target["kind"] != "ReplicationController" {
        target.at("apiVersion").invalid("must have an API group");
    }
    metrics.each().for_each(|one| metric(&one));
    if least.int() == 0 && !metrics.items().iter().any(|metric| matches!(metric["type"].text(), "Object" | "External"))
    {
        metrics.forbidden("scaling to zero needs a metric of the type Object or External");
    }
    for direction in ["scaleUp", "scaleDown"] {
        let behavior = spec.at("behavior");
        scaling_rules(&behavior.at(direction));
    }
}

fn reference(reference: &At<'_>) {
    for field in ["kind", "name"] {
        reference.at(field).require_valid(names::path_segment);
    }
    if reference["apiVersion"].text().matches('/').count() > 1 {
        reference.at("apiVersion").invalid("must be a version, or a group and a version");
    }
}

fn metric(metric: &At<'_>) {
    let stated = metric.at("type");
    stated.require();
    stated.one_of(&SOURCES.map(|(name, _)| name));
    let given = metric.set_among(&SOURCES.map(|(_, field)| field));
    if let Some(first) = given.first() {
        source(&metric.at(first), first);
    }
    let expected = SOURCES.iter().find(|(name, _)| *name == stated.str()).map(|(_, field)| *field);
    if let Some(field) = expected.filter(|field| !given.contains(field)) {
        metric.at(field).required("the metric's type needs it");
    }
    for other in given.iter().filter(|field| given.len() > 1 && Some(**field) != expected) {
        metric.at(other).forbidden("only the field of the metric's type may be set");
    }
}

fn source(source: &At<'_>, field: &str) {
    let target = source.at("target");
    let (value, average, utilization) =
        (target.at("value"), target.at("averageValue"), target.at("averageUtilization"));
    target.at("type").require();
    if !matches!(target["type"].text(), "Utilization" | "Value" | "AverageValue") {
        target.at("type").invalid("must be Utilization, Value or AverageValue");
    }
    [value, average].iter().filter(|amount| amount.is_set()).for_each(resources::positive_quantity);
    if utilization.is_set() {
        utilization.positive();
    }
    let is_of_resource = matches!(field, "resource" | "containerResource");
    if is_of_resource {
        source.at("name").require();
    } else {
        source.at("metric").at("name").require_valid(names::path_segment);
    }
    match field {
        "object" => reference(&source.at("describedObject")),
        "containerResource" => {
            source.at("container").require_valid(names::dns_label);
            if let Some(name) = source.at("name").if_given() {
                resources::container_name(&name, name.str());
            }
        }
        _ => {}
    }
    // Each type takes an average value, and most take one other sort of target in its place.
    let other = if is_of_resource { utilization } else { value };
    let has_other = other.is_set() && field != "pods";
    match (average.is_set(), has_other) {
        (false, false) => if is_of_resource { utilization } else { average }.required("the metric needs a target"),
        (true, true) if field != "object" => {
            if is_of_resource { average } else { value }.forbidden("the metric may have only one target")
        }
        _ => {}
    }
}

fn scaling_rules(rules: &At<'_>) {
    rules.at("stabilizationWindowSeconds").within(0..=3600);
    rules.at("selectPolicy").optional_choice(&["Disabled", "Max", "Min"]);
    resources::quantity(&rules.at("tolerance"), "tolerance");
    for policy in rules.at("policies").each() {
        policy.at("type").one_of(&["Percent", "Pods"]);
        policy.at("value").positive();
        policy.at("periodSeconds").within(1..=1800);
    }
}

fn targets(autoscaler: &Value) -> Value {
    const SHOWN: usize = 2;
    let metrics = autoscaler["spec"]["metrics"].items();
    let current = &autoscaler["status"]["currentMetrics"];
    let shown =
        Vec::from_iter(metrics.iter().take(SHOWN).enumerate().map(|(place, metric)| target(metric, &current[place])));
    and_more(shown.join(", "), metrics.len().saturating_sub(SHOWN)).into()
}

fn target(metric: &Value, status: &Value) -> String {
    let Some((_, field)) = SOURCES.iter().find(|(name, _)| metric["type"] == *name) else {
        return "<unknown type>".into();
    };
    let (target, current) = (&metric[field]["target"], &status[field]["current"]);
    let name = metric[field]["name"].as_str().map(|name| format!("{name}: ")).unwrap_or_default();
    let (sort, unit, note) = match (target["averageValue"].is_null(), *field) {
        (false, "object" | "external") => ("averageValue", "", " (avg)"),
        (false, _) => ("averageValue", "", ""),
        (true, "object" | "external") => ("value", "", ""),
        (true, _) => ("averageUtilization", "%", ""),
    };
    let shown = |value: &Value| value.get(sort).map_or_else(|| "<unknown>".into(), |value| plain(value) + unit);
    format!("{name}{}/{}{note}", shown(current), shown(target))
}
