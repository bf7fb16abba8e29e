//! ReplicaSets and ReplicationControllers, and the rules that all kinds share which keep a number of Pods running.

use k8s_openapi::api::apps::v1::ReplicaSet;
use k8s_openapi::api::core::v1::ReplicationController;
use serde_json::{Value, json};
use warren_meta::{LabelSelector, Object};

use super::columns::{CONTAINERS, IMAGES, SELECTOR, integer, labels, of_status};
use super::fields::{is_empty_selector, number, selects};
use super::pod::{default_template, validate_template};
use crate::Subresource;
use crate::builtin::rules::{Rules, status_beside_spec};
use crate::check::{At, Change};
use crate::selector::label_selector;
use crate::strategy::{default, part_mut};
use crate::table::{AGE, BuiltinColumn, NAME, column};
use crate::wire::definitions::{Describe, describe};

const DESIRED: BuiltinColumn = integer("Desired", "The Pods asked for.", |set| number(&set["spec"]["replicas"]).into());
const CURRENT: BuiltinColumn = integer("Current", "The Pods that exist.", |set| of_status(set, "replicas"));
const READY: BuiltinColumn = integer("Ready", "The Pods that are ready.", |set| of_status(set, "readyReplicas"));

/// What every kind has that makes Pods from a template.
pub(super) const fn controller(
    group: &'static str,
    kind: &'static str,
    plural: &'static str,
    describe: Describe,
) -> Rules {
    Rules {
        categories: &["all"],
        namespaced: true,
        subresources: &[Subresource::Status],
        generation_of: Some(&[&["spec"]]),
        reset_fields: status_beside_spec,
        ..Rules::new(group, kind, plural, describe)
    }
}

pub(super) const SCALABLE: &[Subresource] = &[Subresource::Scale, Subresource::Status];

pub(super) static REPLICA_SET: Rules = Rules {
    short_names: &["rs"],
    subresources: SCALABLE,
    default: |set| {
        default(&mut set["spec"], "replicas", 1);
        default_template(&mut set["spec"]["template"]);
    },
    validate: validate_replica_set,
    columns: &[NAME, DESIRED, CURRENT, READY, AGE, CONTAINERS, IMAGES, SELECTOR],
    selectable: &[("status.replicas", &[])],
    ..controller("apps", "ReplicaSet", "replicasets", describe::<ReplicaSet>)
};

pub(super) static REPLICATION_CONTROLLER: Rules = Rules {
    short_names: &["rc"],
    subresources: SCALABLE,
    orphans_by_default: true,
    default: default_replication_controller,
    validate: validate_replication_controller,
    columns: &[
        NAME,
        DESIRED,
        CURRENT,
        READY,
        AGE,
        CONTAINERS,
        IMAGES,
        column("Selector", "The labels of its Pods.", |controller| labels(&controller["spec"]["selector"])).wide(),
    ],
    selectable: &[("status.replicas", &[])],
    ..controller("", "ReplicationController", "replicationcontrollers", describe::<ReplicationController>)
};

fn default_replication_controller(controller: &mut Value) {
    default(&mut controller["spec"], "replicas", 1);
    let Some(template) = part_mut(&mut controller["spec"], "template") else { return };
    default_template(template);
    if let Some(labels) = template["metadata"].get("labels").cloned() {
        default(&mut controller["spec"], "selector", labels.clone());
        default(&mut controller["metadata"], "labels", labels);
    }
}

fn validate_replication_controller(Change { new, subresource, .. }: &Change<'_>) {
    if subresource.is_some() {
        return status(&new.at("status"), &["fullyLabeledReplicas", "readyReplicas", "availableReplicas"]);
    }
    let spec = new.at("spec");
    let template = spec.at("template");
    spec.none_negative(&["replicas", "minReadySeconds"]);
    let has_selector = spec.at("selector").require();
    if template.is_null() {
        return template.required("");
    }
    if has_selector && spec.at("selector").entries().any(|(key, value)| template.labels()[key] != *value) {
        mismatch(&template);
    }
    validate_template(&template);
    runs_forever(&template);
}

fn validate_replica_set(Change { new, old, subresource }: &Change<'_>) {
    if subresource.is_some() {
        return status(&new.at("status"), &["fullyLabeledReplicas", "readyReplicas", "availableReplicas"]);
    }
    let spec = new.at("spec");
    spec.none_negative(&["replicas", "minReadySeconds"]);
    selected_template(&spec, *old);
}

/// Checks the selector, and says whether it can be used.
pub(super) fn selector(spec: &At<'_>) -> bool {
    let selector = spec.at("selector");
    if selector.is_null() {
        selector.required("");
        return true;
    }
    label_selector(&selector);
    if is_empty_selector(&selector) {
        selector.invalid("must not be empty, which would select all Pods");
    }
    LabelSelector::from_json(&selector).is_ok()
}

/// For a spec whose selector never changes, and must select the Pods of its template.
pub(super) fn selected_template(spec: &At<'_>, old: Option<&Value>) {
    if let Some(old) = old {
        spec.at("selector").unchanged(&old["spec"]["selector"]);
    }
    if !selector(spec) {
        return spec.at("selector").invalid("is not a valid label selector");
    }
    let template = spec.at("template");
    matches_template(spec);
    validate_template(&template);
    runs_forever(&template);
}

pub(super) fn matches_template(spec: &At<'_>) {
    let template = spec.at("template");
    if !selects(&spec["selector"], template.labels()) {
        mismatch(&template);
    }
}

fn mismatch(template: &At<'_>) {
    let labels = template.labels().as_object().map_or_else(|| json!(null), |labels| labels.clone().into());
    template.at("metadata").at("labels").invalid_as(labels, "`selector` does not match template `labels`");
}

pub(super) fn runs_forever(template: &At<'_>) {
    let spec = template.at("spec");
    spec.at("restartPolicy").one_of(&["Always"]);
    spec.at("activeDeadlineSeconds").forbid_if_set("only a Job's Pods can have a deadline");
}

/// `parts` are the counts that are among `replicas`.
pub(super) fn status(status: &At<'_>, parts: &[&str]) {
    status.none_negative(&["replicas", "observedGeneration", "unavailableReplicas", "terminatingReplicas"]);
    status.none_negative(parts);
    parts.iter().for_each(|part| status.at(part).not_above(&status.at("replicas")));
    status.at("availableReplicas").not_above(&status.at("readyReplicas"));
}

pub(super) fn collision_count(status: &At<'_>, old: Option<&Value>) {
    let count = status.at("collisionCount");
    count.not_negative();
    let before = old.and_then(|old| old["status"]["collisionCount"].as_i64());
    if before.is_some_and(|before| count.is_null() || count.int() < before) {
        count.invalid_as(count.int(), "cannot be decremented");
    }
}
