//! Cells that the tables of several workload kinds have.

use serde_json::Value;
use warren_meta::{LabelSelector, Object};

use super::fields::{is_empty_selector, number};
use crate::table::{BuiltinColumn, column};

pub(super) const CONTAINERS: BuiltinColumn =
    column("Containers", "The names of the template's containers.", |object| of_containers(object, "name")).wide();
pub(super) const IMAGES: BuiltinColumn =
    column("Images", "The images of the template's containers.", |object| of_containers(object, "image")).wide();
pub(super) const SELECTOR: BuiltinColumn =
    column("Selector", "The labels of its Pods.", |object| selector(&object["spec"]["selector"])).wide();

pub(super) const fn integer(name: &'static str, description: &'static str, cell: fn(&Value) -> Value) -> BuiltinColumn {
    column(name, description, cell).of_type("integer")
}

fn of_containers(object: &Value, field: &str) -> Value {
    let templates =
        [&object["spec"]["template"], &object["template"], &object["spec"]["jobTemplate"]["spec"]["template"]];
    let containers = templates.into_iter().flat_map(|template| template["spec"]["containers"].items());
    joined(containers.map(|container| container[field].text())).into()
}

pub(super) fn joined<T: ToString>(parts: impl IntoIterator<Item = T>) -> String {
    Vec::from_iter(parts.into_iter().map(|part| part.to_string())).join(",")
}

pub(super) fn or(text: &str, otherwise: &str) -> Value {
    if text.is_empty() { otherwise.into() } else { text.into() }
}

pub(super) fn or_none(text: &str) -> Value {
    or(text, "<none>")
}

/// A number or a string, without quotes.
pub(super) fn plain(value: &Value) -> String {
    value.as_str().map_or_else(|| value.to_string(), String::from)
}

pub(super) fn selector(selector: &Value) -> Value {
    if is_empty_selector(selector) { "<none>".into() } else { LabelSelector::text_of(selector).into() }
}

pub(super) fn labels(labels: &Value) -> Value {
    let entries = labels.as_object().into_iter().flatten();
    or_none(&joined(entries.map(|(key, value)| format!("{key}={}", value.text()))))
}

pub(super) fn of_status(object: &Value, field: &str) -> Value {
    number(&object["status"][field]).into()
}

pub(super) fn ready_of_desired(object: &Value) -> Value {
    format!("{}/{}", number(&object["status"]["readyReplicas"]), number(&object["spec"]["replicas"])).into()
}

/// Shows the first three, and how many more there are.
pub(super) fn first_few(all: &[String]) -> String {
    const SHOWN: usize = 3;
    and_more(joined(all.iter().take(SHOWN)), all.len().saturating_sub(SHOWN))
}

/// Says how many items a cell leaves out, if any.
pub(super) fn and_more(shown: String, more: usize) -> String {
    if more == 0 { shown } else { format!("{shown} + {more} more...") }
}

/// The addresses and host names of a load balancer, in order.
pub(super) fn load_balancer(object: &Value) -> Vec<&str> {
    let entries = object["status"]["loadBalancer"]["ingress"].items().iter();
    let mut all = Vec::from_iter(entries.filter_map(|entry| entry["ip"].as_str().or(entry["hostname"].as_str())));
    all.sort_unstable();
    all.dedup();
    all
}

pub(super) fn access_modes(modes: &Value) -> Value {
    let short =
        [("ReadWriteOnce", "RWO"), ("ReadOnlyMany", "ROX"), ("ReadWriteMany", "RWX"), ("ReadWriteOncePod", "RWOP")];
    let given = short.into_iter().filter(|(long, _)| modes.texts().any(|mode| mode == *long));
    joined(given.map(|(_, short)| short)).into()
}

pub(super) fn has_condition(object: &Value, name: &str) -> bool {
    object["status"]["conditions"].items().iter().any(|found| found["type"] == name && found["status"] == "True")
}
