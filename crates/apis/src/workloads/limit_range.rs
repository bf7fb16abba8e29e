//! LimitRanges.

use std::collections::{BTreeSet, HashSet};

use k8s_openapi::api::core::v1::LimitRange;
use serde_json::Value;
use warren_meta::{Object, names};

use super::fields::amount;
use super::resources;
use crate::builtin::rules::Rules;
use crate::check::{At, Change};
use crate::strategy::items_mut;
use crate::wire::definitions::describe;

const LISTS: [&str; 5] = ["max", "min", "default", "defaultRequest", "maxLimitRequestRatio"];
/// Of each pair, the first may not be above the second. The third is where Kubernetes reports that it is.
const ORDER: [[&str; 3]; 6] = [
    ["min", "max", "min"],
    ["min", "defaultRequest", "defaultRequest"],
    ["defaultRequest", "max", "defaultRequest"],
    ["defaultRequest", "default", "defaultRequest"],
    ["min", "default", "default"],
    ["default", "max", "default"],
];

pub(super) static LIMIT_RANGE: Rules = Rules {
    short_names: &["limits"],
    namespaced: true,
    create_on_update: true,
    default: |range| items_mut(&mut range["spec"], "limits").iter_mut().for_each(defaults),
    validate,
    ..Rules::new("", "LimitRange", "limitranges", describe::<LimitRange>)
};

fn defaults(limit: &mut Value) {
    if limit["type"] != "Container" {
        return;
    }
    for (from, to) in [("max", "default"), ("default", "defaultRequest"), ("min", "defaultRequest")] {
        for (name, value) in limit[from].as_object().cloned().unwrap_or_default() {
            limit.map_at(&[to]).entry(name).or_insert(value);
        }
    }
}

fn validate(change: &Change<'_>) {
    let spec = change.new.at("spec");
    let (limits, mut types) = (spec.at("limits"), HashSet::new());
    for limit in limits.each() {
        let (limited, name) = (limit.at("type"), limit.value["type"].text());
        limited.satisfies(names::qualified_name);
        if !name.contains('/') && !matches!(name, "Pod" | "Container" | "PersistentVolumeClaim") {
            limited.invalid("must be Pod, Container, PersistentVolumeClaim or a fully qualified name");
        }
        limited.unique(&mut types, name);
        if name == "PersistentVolumeClaim" && limit["min"]["storage"].is_null() && limit["max"]["storage"].is_null() {
            limit.at("limits").required("a minimum or a maximum of storage is required");
        }
        let mut limited_resources = BTreeSet::new();
        for field in LISTS {
            let list = limit.at(field);
            if name == "Pod" && field.starts_with("default") {
                list.forbid_if_set("may not be specified when `type` is 'Pod'");
                continue;
            }
            for (resource, _) in list.entries() {
                let check =
                    if matches!(name, "Pod" | "Container") { resources::container_name } else { resources::any_name };
                check(&list.key(resource), resource);
                limited_resources.insert(resource.to_owned());
            }
        }
        limited_resources.iter().for_each(|resource| bounds(&limit, resource));
    }
}

fn bounds(limit: &At<'_>, resource: &str) {
    let is_ignored = |field: &str| limit["type"] == "Pod" && field.starts_with("default");
    let of = |field: &str| limit[field].get(resource).filter(|_| !is_ignored(field)).map(amount);
    for [lower, upper, reported] in ORDER {
        if of(lower).zip(of(upper)).is_some_and(|(lower, upper)| lower.exceeds(upper)) {
            limit.at(reported).key(resource).invalid(format_args!("{lower} must not be greater than {upper}"));
        }
    }
    if let Some(ratio) = of("maxLimitRequestRatio").map(|ratio| ratio.thousandths() as f64 / 1000.0) {
        let widest = of("max").zip(of("min")).map(|(max, min)| max.thousandths() as f64 / min.thousandths() as f64);
        if ratio < 1.0 || widest.is_some_and(|widest| ratio > widest) {
            limit.at("maxLimitRequestRatio").key(resource).invalid("must be between 1 and max divided by min");
        }
    }
    let differ =
        of("default").zip(of("defaultRequest")).is_some_and(|(one, other)| one.thousandths() != other.thousandths());
    if differ && !resources::may_overcommit(resource) {
        limit.at("defaultRequest").key(resource).invalid("must equal the default, since it cannot be overcommitted");
    }
}
