//! Deployments.

use k8s_openapi::api::apps::v1::Deployment;
use serde_json::{Value, json};

use super::columns::{CONTAINERS, IMAGES, SELECTOR, of_status, ready_of_desired};
use super::pod::default_template;
use super::replicas::{self, SCALABLE, controller};
use crate::builtin::rules::Rules;
use crate::check::{At, Change};
use crate::strategy::default;
use crate::table::{AGE, NAME, column};
use crate::wire::definitions::describe;

pub(super) static DEPLOYMENT: Rules = Rules {
    short_names: &["deploy"],
    subresources: SCALABLE,
    // Its controller copies the annotations to its ReplicaSets.
    generation_of: Some(&[&["spec"], &["metadata", "annotations"]]),
    default: defaults,
    reset_fields: |subresource| {
        if subresource.is_some() { &[&["spec"], &["metadata", "labels"]] } else { &[&["status"]] }
    },
    validate,
    columns: &[
        NAME,
        column("Ready", "The Pods that are ready, of those asked for.", ready_of_desired),
        column("Up-to-date", "The Pods of the newest template.", |deployment| of_status(deployment, "updatedReplicas")),
        column("Available", "The Pods that have been ready long enough.", |deployment| {
            of_status(deployment, "availableReplicas")
        }),
        AGE,
        CONTAINERS,
        IMAGES,
        SELECTOR,
    ],
    ..controller("apps", "Deployment", "deployments", describe::<Deployment>)
};

fn defaults(deployment: &mut Value) {
    let spec = &mut deployment["spec"];
    default(spec, "replicas", 1);
    default(spec, "revisionHistoryLimit", 10);
    default(spec, "progressDeadlineSeconds", 600);
    default_rolling_update(&mut spec["strategy"], json!("25%"), json!("25%"));
    default_template(&mut spec["template"]);
}

pub(super) fn default_rolling_update(strategy: &mut Value, max_unavailable: Value, max_surge: Value) {
    default(strategy, "type", "RollingUpdate");
    if strategy["type"] == "RollingUpdate" {
        default(&mut strategy["rollingUpdate"], "maxUnavailable", max_unavailable);
        default(&mut strategy["rollingUpdate"], "maxSurge", max_surge);
    }
}

fn validate(Change { new, old, subresource }: &Change<'_>) {
    if subresource.is_some() {
        let status = new.at("status");
        replicas::status(&status, &["updatedReplicas", "readyReplicas", "availableReplicas"]);
        return replicas::collision_count(&status, *old);
    }
    let spec = new.at("spec");
    spec.none_negative(&["replicas", "minReadySeconds", "revisionHistoryLimit", "progressDeadlineSeconds"]);
    replicas::selected_template(&spec, *old);
    strategy(&spec.at("strategy"));
    let deadline = spec.at("progressDeadlineSeconds");
    if deadline.int() <= spec.at("minReadySeconds").int() {
        deadline.invalid("must be greater than minReadySeconds");
    }
}

fn strategy(strategy: &At<'_>) {
    let rolling = strategy.at("rollingUpdate");
    let (unavailable, surge) = (rolling.at("maxUnavailable"), rolling.at("maxSurge"));
    match strategy.at("type").str() {
        "Recreate" => rolling.forbid_if_set("may not be specified when strategy `type` is 'Recreate'"),
        "RollingUpdate" => {
            unavailable.count_or_percent();
            unavailable.at_most_all();
            surge.count_or_percent();
            if unavailable.is_zero_count() && surge.is_zero_count() {
                unavailable.invalid("may not be 0 when `maxSurge` is 0");
            }
        }
        _ => _ = strategy.holding(&strategy["type"]).one_of(&["Recreate", "RollingUpdate"]),
    }
}
