//! DaemonSets.

use k8s_openapi::api::apps::v1::DaemonSet;
use serde_json::{Value, json};
use warren_meta::{LabelSelector, Object};

use super::columns::{CONTAINERS, IMAGES, SELECTOR, integer, labels, of_status};
use super::deployment::default_rolling_update;
use super::fields::is_empty_selector;
use super::pod::{default_template, validate_template};
use super::replicas::{self, controller};
use crate::Subresource;
use crate::builtin::rules::Rules;
use crate::check::{At, Change};
use crate::selector::label_selector;
use crate::strategy::default;
use crate::table::{AGE, NAME, column};
use crate::wire::definitions::describe;

/// It counts the changes of the template alone. `kubectl rollout` and the controller's Pods go by it.
const TEMPLATE_GENERATION: &str = "deprecated.daemonset.template.generation";

const COUNTS: &[&str] = &[
    "currentNumberScheduled",
    "numberMisscheduled",
    "desiredNumberScheduled",
    "numberReady",
    "observedGeneration",
    "updatedNumberScheduled",
    "numberAvailable",
    "numberUnavailable",
];

pub(super) static DAEMON_SET: Rules = Rules {
    short_names: &["ds"],
    default: |set| {
        let spec = &mut set["spec"];
        default(spec, "revisionHistoryLimit", 10);
        default_rolling_update(&mut spec["updateStrategy"], json!(1), json!(0));
        default_template(&mut spec["template"]);
    },
    prepare,
    validate,
    columns: &[
        NAME,
        integer("Desired", "The nodes that should have a Pod.", |set| of_status(set, "desiredNumberScheduled")),
        integer("Current", "The nodes that have one.", |set| of_status(set, "currentNumberScheduled")),
        integer("Ready", "The Pods that are ready.", |set| of_status(set, "numberReady")),
        integer("Up-to-date", "The Pods of the newest template.", |set| of_status(set, "updatedNumberScheduled")),
        integer("Available", "The Pods that have been ready long enough.", |set| of_status(set, "numberAvailable")),
        column("Node Selector", "The labels of its nodes.", |set| {
            labels(&set["spec"]["template"]["spec"]["nodeSelector"])
        }),
        AGE,
        CONTAINERS,
        IMAGES,
        SELECTOR,
    ],
    ..controller("apps", "DaemonSet", "daemonsets", describe::<DaemonSet>)
};

fn prepare(set: &mut Value, old: Option<&Value>, _: Option<Subresource>) {
    let stated = |set: &Value| set.annotation(TEMPLATE_GENERATION)?.parse::<i64>().ok();
    let generation = match old {
        Some(old) => {
            stated(old).unwrap_or(0).saturating_add((set["spec"]["template"] != old["spec"]["template"]).into())
        }
        None => stated(set).unwrap_or(1).max(1),
    };
    set.set_annotation(TEMPLATE_GENERATION, &generation.to_string());
}

fn validate(Change { new, old, subresource }: &Change<'_>) {
    if subresource.is_some() {
        let status = new.at("status");
        status.none_negative(COUNTS);
        return replicas::collision_count(&status, *old);
    }
    let spec = new.at("spec");
    let (selector, template) = (spec.at("selector"), spec.at("template"));
    spec.none_negative(&["minReadySeconds", "revisionHistoryLimit"]);
    if let Some(old) = old {
        selector.unchanged(&old["spec"]["selector"]);
    }
    label_selector(&selector);
    if selector.is_set() && is_empty_selector(&selector) {
        selector.invalid("must not be empty, which would select all Pods");
    } else if LabelSelector::from_json(&selector).is_ok() {
        replicas::matches_template(&spec);
    }
    validate_template(&template);
    replicas::runs_forever(&template);
    strategy(&spec.at("updateStrategy"));
}

fn strategy(strategy: &At<'_>) {
    if !strategy.holding(&strategy["type"]).one_of(&["RollingUpdate", "OnDelete"]) || strategy["type"] == "OnDelete" {
        return;
    }
    let rolling = strategy.at("rollingUpdate");
    let (unavailable, surge) = (rolling.at("maxUnavailable"), rolling.at("maxSurge"));
    for bound in [&unavailable, &surge] {
        bound.count_or_percent();
        bound.at_most_all();
    }
    match (unavailable.is_zero_count(), surge.is_zero_count()) {
        (false, false) => surge.invalid("must be 0 unless maxUnavailable is"),
        (true, true) => unavailable.required("cannot be 0 when maxSurge is 0"),
        _ => {}
    }
}
