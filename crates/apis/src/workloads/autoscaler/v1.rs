//! HorizontalPodAutoscalers in `autoscaling/v1`, which are stored and judged as `v2`.
//!
//! This version has fields only for the use of CPU. The other metrics, the behavior and the conditions are JSON in
//! annotations, so that a client which writes an object back loses nothing.

use k8s_openapi::api::autoscaling::v1::HorizontalPodAutoscaler;
use serde_json::{Value, json};
use warren_meta::{Object, annotations_fit};

use super::{SOURCES, columns};
use crate::Subresource;
use crate::builtin::rules::{Converted, Rules};
use crate::check::Change;
use crate::strategy::{default, items_mut};
use crate::wire::canonical;
use crate::wire::definitions::describe;
use crate::wire::layout::Message;

const METRICS: &str = "autoscaling.alpha.kubernetes.io/metrics";
const BEHAVIOR: &str = "autoscaling.alpha.kubernetes.io/behavior";
const CURRENT_METRICS: &str = "autoscaling.alpha.kubernetes.io/current-metrics";
const CONDITIONS: &str = "autoscaling.alpha.kubernetes.io/conditions";
pub(super) const ANNOTATIONS: [&str; 4] = [METRICS, BEHAVIOR, CURRENT_METRICS, CONDITIONS];

const TARGET_CPU: &str = "targetCPUUtilizationPercentage";
const CURRENT_CPU: &str = "currentCPUUtilizationPercentage";

pub(in crate::workloads) static AUTOSCALER: Rules = Rules {
    version: "v1",
    converted: Some(Converted { stored_version: "v2", upgrade, downgrade }),
    message: "autoscalingv1.HorizontalPodAutoscaler",
    describe: describe::<HorizontalPodAutoscaler>,
    default: defaults,
    prepare,
    validate: |Change { new, subresource, .. }| {
        super::validate(&Change { new: new.holding(&upgraded(new)), old: None, subresource: *subresource });
    },
    columns: &columns(targets),
    ..super::AUTOSCALER
};

fn defaults(autoscaler: &mut Value) {
    // Validation refuses annotations that are too large, and must still find them.
    if annotations_fit(autoscaler.annotations()) {
        upgrade(autoscaler);
        downgrade(autoscaler);
    }
}

fn prepare(autoscaler: &mut Value, old: Option<&Value>, _: Option<Subresource>) {
    if old.is_none() {
        autoscaler.remove_annotation(CURRENT_METRICS);
        autoscaler.remove_annotation(CONDITIONS);
    }
}

/// The cell pairs metrics and their values by position. The one on CPU has lost its place, which the status still tells.
fn targets(autoscaler: &Value) -> Value {
    let mut shown = upgraded(autoscaler);
    let current = shown["status"]["currentMetrics"].items();
    let place = current.iter().position(|metric| cpu_percent(metric, "current").is_some());
    if let Some(place) = place.filter(|_| !autoscaler["spec"][TARGET_CPU].is_null())
        && let Some(rest @ [_, ..]) = items_mut(&mut shown["spec"], "metrics").get_mut(place..)
    {
        rest.rotate_right(1);
    }
    super::targets(&shown)
}

fn upgraded(autoscaler: &Value) -> Value {
    let mut autoscaler = autoscaler.clone();
    upgrade(&mut autoscaler);
    autoscaler
}

fn upgrade(autoscaler: &mut Value) {
    let metrics = annotated(autoscaler, METRICS, ["spec", "metrics"], |list| upgrade_metrics(&list, "target"));
    let mut metrics = metrics.items().to_vec();
    if let Some(percent) = autoscaler.unset(&["spec", TARGET_CPU]) {
        metrics.push(of_cpu("target", json!({"type": "Utilization", "averageUtilization": percent})));
    }
    let mut current =
        annotated(autoscaler, CURRENT_METRICS, ["status", "currentMetrics"], |list| upgrade_metrics(&list, "current"));
    if let Some(percent) = autoscaler.unset(&["status", CURRENT_CPU]).filter(|_| current.is_null()) {
        current = json!([of_cpu("current", json!({"averageUtilization": percent}))]);
    }
    let behavior = annotated(autoscaler, BEHAVIOR, ["spec", "behavior"], |all| respelled(all, str::to_lowercase));
    let conditions = annotated(autoscaler, CONDITIONS, ["status", "conditions"], |list| list);
    for (path, value) in [
        (["spec", "metrics"], metrics.into()),
        (["spec", "behavior"], behavior),
        (["status", "currentMetrics"], current),
        (["status", "conditions"], conditions),
    ] {
        if !is_empty(&value) {
            autoscaler.set(&path, value);
        }
    }
    super::defaults(autoscaler);
}

/// Returns what an annotation holds for the field of `v2` at `path`. As in Kubernetes, one that cannot be read is null.
fn annotated(autoscaler: &Value, key: &str, path: [&str; 2], convert: fn(Value) -> Value) -> Value {
    let text = autoscaler.annotation(key).filter(|_| annotations_fit(autoscaler.annotations()));
    let Some(value) = text.and_then(|text| serde_json::from_str(text).ok()) else { return Value::Null };
    let mut whole = json!({});
    whole.set(&path, convert(value));
    match canonical::object(&mut whole, Message::named("HorizontalPodAutoscaler")) {
        Ok(_) => whole.unset(&path).unwrap_or_default(),
        Err(_) => Value::Null,
    }
}

fn downgrade(autoscaler: &mut Value) {
    let mut take = |path: [&str; 2]| autoscaler.unset(&path).unwrap_or_default();
    let (metrics, behavior) = (take(["spec", "metrics"]), take(["spec", "behavior"]));
    let (current, conditions) = (take(["status", "currentMetrics"]), take(["status", "conditions"]));
    if let Some(percent) = metrics.items().iter().find_map(|metric| cpu_percent(metric, "target")) {
        autoscaler.set(&["spec", TARGET_CPU], percent.clone());
    }
    if let Some(percent) = current.items().iter().rev().find_map(|metric| cpu_percent(metric, "current")) {
        autoscaler.set(&["status", CURRENT_CPU], percent.clone());
    }
    default(&mut autoscaler["status"], "currentReplicas", 0);
    let others = metrics.items().iter().filter(|metric| cpu_percent(metric, "target").is_none());
    for (key, value) in [
        (METRICS, others.map(|metric| downgrade_metric(metric, "target")).collect()),
        (BEHAVIOR, downgrade_behavior(behavior)),
        (CURRENT_METRICS, current.items().iter().map(|metric| downgrade_metric(metric, "current")).collect()),
        (CONDITIONS, conditions),
    ] {
        if !is_empty(&value) {
            autoscaler.set_annotation(key, &value.to_string());
        }
    }
}

fn is_empty(value: &Value) -> bool {
    value.items().is_empty() && value.as_object().is_none_or(|fields| fields.is_empty())
}

/// Here and below, `side` is `target` for a metric of the spec, and `current` for one of the status.
fn of_cpu(side: &str, amounts: Value) -> Value {
    json!({"type": "Resource", "resource": {"name": "cpu", side: amounts}})
}

fn cpu_percent<'a>(metric: &'a Value, side: &str) -> Option<&'a Value> {
    let is_of_cpu = metric["type"] == "Resource" && metric["resource"]["name"] == "cpu";
    metric["resource"][side].get("averageUtilization").filter(|_| is_of_cpu)
}

/// Each field that a source of metrics has in an annotation, with its path in `v2`.
fn fields_of(source: &str, side: &'static str) -> Vec<(String, Vec<&'static str>)> {
    let field = |name: &str, path: &[&'static str]| (name.to_owned(), path.to_vec());
    let name = field("metricName", &["metric", "name"]);
    let selector = field(if source == "external" { "metricSelector" } else { "selector" }, &["metric", "selector"]);
    let value = field(&format!("{side}Value"), &[side, "value"]);
    let average = field(&format!("{side}AverageValue"), &[side, "averageValue"]);
    let utilization = field(&format!("{side}AverageUtilization"), &[side, "averageUtilization"]);
    match source {
        "object" => {
            let average = field("averageValue", &[side, "averageValue"]);
            vec![field("target", &["describedObject"]), name, selector, value, average]
        }
        "external" => vec![name, selector, value, average],
        "pods" => vec![name, selector, average],
        _ => vec![field("name", &["name"]), field("container", &["container"]), utilization, average],
    }
}

/// The amount that an annotation states even if it is not set, as zero.
fn always_stated(source: &str, side: &str) -> Option<String> {
    match (source, side) {
        ("object", _) | ("external", "current") => Some(format!("{side}Value")),
        ("pods", _) | (_, "current") => Some(format!("{side}AverageValue")),
        _ => None,
    }
}

fn downgrade_metric(metric: &Value, side: &'static str) -> Value {
    let mut old = json!({"type": metric["type"]});
    for (_, source) in SOURCES.iter().filter(|(_, source)| metric[source].is_object()) {
        for (name, path) in fields_of(source, side) {
            if let Some(value) = path.iter().try_fold(&metric[source], |value, step| value.get(step)) {
                old.set(&[source, &name], value.clone());
            }
        }
        if let Some(name) = always_stated(source, side) {
            default(&mut old[source], &name, "0");
        }
    }
    old
}

fn upgrade_metrics(list: &Value, side: &'static str) -> Value {
    list.items().iter().map(|old| upgrade_metric(old, side)).collect()
}

fn upgrade_metric(old: &Value, side: &'static str) -> Value {
    let mut metric = json!({"type": old["type"]});
    for (_, source) in SOURCES.iter().filter(|(_, source)| old[source].is_object()) {
        let mut own = json!({side: {}});
        for (name, path) in fields_of(source, side) {
            if !old[source][&name].is_null() {
                own.set(&path, old[source][&name].clone());
            } else if always_stated(source, side) == Some(name) {
                own.set(&path, "0");
            }
        }
        if side == "target" {
            name_target(&mut own[side], source);
        }
        metric[source] = own;
    }
    metric
}

/// An annotation has no type for a target, so that follows from the amounts.
fn name_target(target: &mut Value, source: &str) {
    let has = |field: &str| !target[field].is_null();
    let name = match source {
        "object" if !has("averageValue") => "Value",
        "external" if has("value") => "Value",
        _ if has("averageUtilization") => "Utilization",
        _ => "AverageValue",
    };
    // This zero only stands for an absent value. kube-apiserver refuses it, though it wrote it.
    if name == "AverageValue" && target["value"] == "0" {
        target.unset(&["value"]);
    }
    target["type"] = name.into();
}

/// The annotation has the names of Go's fields, and a null for each that is not set.
fn downgrade_behavior(mut behavior: Value) -> Value {
    for rules in behavior.as_object_mut().into_iter().flat_map(|directions| directions.values_mut()) {
        for field in ["stabilizationWindowSeconds", "tolerance"] {
            default(rules, field, Value::Null);
        }
    }
    respelled(behavior, str::to_uppercase)
}

/// Changes the first letter of every field's name.
fn respelled(value: Value, change: fn(&str) -> String) -> Value {
    match value {
        Value::Array(items) => items.into_iter().map(|item| respelled(item, change)).collect(),
        Value::Object(fields) => {
            let respell = |name: &str| name.split_at_checked(1).map(|(first, rest)| change(first) + rest);
            fields.into_iter().filter_map(|(name, field)| Some((respell(&name)?, respelled(field, change)))).collect()
        }
        other => other,
    }
}
