//! StatefulSets, and the ControllerRevisions in which their controller and that of DaemonSets keep old templates.

use std::collections::BTreeSet;

use k8s_openapi::api::apps::v1::{ControllerRevision, StatefulSet};
use serde_json::{Value, json};
use warren_meta::{Object, names};

use super::claim;
use super::columns::{CONTAINERS, IMAGES, ready_of_desired};
use super::fields::{number, percent};
use super::pod::{default_template, validate_template};
use super::replicas::{self, SCALABLE, controller};
use crate::builtin::rules::Rules;
use crate::check::{At, Change};
use crate::metadata::NameRule;
use crate::strategy::{default, items_mut, part_mut};
use crate::table::{AGE, NAME, column};
use crate::wire::definitions::describe;

const MUTABLE: &[&str] = &[
    "replicas",
    "ordinals",
    "template",
    "updateStrategy",
    "revisionHistoryLimit",
    "persistentVolumeClaimRetentionPolicy",
    "minReadySeconds",
];

pub(super) static STATEFUL_SET: Rules = Rules {
    short_names: &["sts"],
    subresources: SCALABLE,
    // Its name becomes part of its Pods' host names.
    name: NameRule::Label,
    default: defaults,
    validate,
    columns: &[
        NAME,
        column("Ready", "The Pods that are ready, of those asked for.", ready_of_desired),
        AGE,
        CONTAINERS,
        IMAGES,
    ],
    ..controller("apps", "StatefulSet", "statefulsets", describe::<StatefulSet>)
};

pub(super) static CONTROLLER_REVISION: Rules = Rules {
    namespaced: true,
    validate: validate_revision,
    columns: &[
        NAME,
        column("Controller", "Whose template it holds.", controller_of),
        column("Revision", "Its place in the history.", |revision| number(&revision["revision"]).into()),
        AGE,
    ],
    ..Rules::new("apps", "ControllerRevision", "controllerrevisions", describe::<ControllerRevision>)
};

fn defaults(set: &mut Value) {
    let spec = &mut set["spec"];
    default(spec, "replicas", 1);
    default(spec, "revisionHistoryLimit", 10);
    default(spec, "podManagementPolicy", "OrderedReady");
    for field in ["whenDeleted", "whenScaled"] {
        default(&mut spec["persistentVolumeClaimRetentionPolicy"], field, "Retain");
    }
    let strategy = &mut spec["updateStrategy"];
    if strategy["type"].is_null() {
        strategy["type"] = "RollingUpdate".into();
        default(strategy, "rollingUpdate", json!({}));
    }
    if strategy["type"] == "RollingUpdate"
        && let Some(rolling) = part_mut(strategy, "rollingUpdate")
    {
        default(rolling, "partition", 0);
    }
    default_template(&mut spec["template"]);
    for template in items_mut(spec, "volumeClaimTemplates") {
        claim::defaults(template);
        template["apiVersion"] = "v1".into();
        template["kind"] = "PersistentVolumeClaim".into();
    }
}

fn validate(Change { new, old, subresource }: &Change<'_>) {
    if subresource.is_some() {
        let status = new.at("status");
        replicas::status(&status, &["readyReplicas", "currentReplicas", "updatedReplicas", "availableReplicas"]);
        return replicas::collision_count(&status, *old);
    }
    let spec = new.at("spec");
    spec.none_negative(&["replicas", "minReadySeconds"]);
    spec.at("ordinals").named("start", &spec["ordinals"]["start"]).not_negative();
    if !matches!(spec["podManagementPolicy"].text(), "OrderedReady" | "Parallel") {
        spec.at("podManagementPolicy").invalid("must be OrderedReady or Parallel");
    }
    for field in ["whenDeleted", "whenScaled"] {
        spec.at("persistentVolumeClaimRetentionPolicy").at(field).one_of(&["Retain", "Delete"]);
    }
    strategy(&spec.at("updateStrategy"));
    let template = spec.at("template");
    if replicas::selector(&spec) {
        replicas::matches_template(&spec);
        validate_template(&template.holding(&with_claims(&spec)));
    } else {
        spec.at("selector").invalid("is not a valid label selector");
    }
    replicas::runs_forever(&template);
    let Some(old) = old else {
        if let Some(service) = spec.at("serviceName").if_given() {
            service.satisfies(names::dns_label);
        }
        return spec.at("volumeClaimTemplates").each().for_each(|template| claim::spec(&template.at("spec")));
    };
    let fields = spec.entries().chain(spec.holding(&old["spec"]).entries()).map(|(field, _)| field);
    if fields.filter(|field| !MUTABLE.contains(field)).any(|field| spec[field] != old["spec"][field]) {
        let mutable = MUTABLE.join("', '");
        spec.forbidden(format_args!("updates to statefulset spec for fields other than '{mutable}' are forbidden"));
    }
}

/// Returns the template as its Pods will have it: each claim's template gives a volume, in place of a namesake.
fn with_claims(spec: &Value) -> Value {
    let mut template = spec["template"].clone();
    let claims: BTreeSet<_> = spec["volumeClaimTemplates"].items().iter().map(Object::name).collect();
    if !claims.is_empty() {
        let own =
            spec["template"]["spec"]["volumes"].items().iter().filter(|volume| !claims.contains(volume["name"].text()));
        let made = claims.iter().map(|name| json!({"name": name, "persistentVolumeClaim": {"claimName": name}}));
        template["spec"]["volumes"] = made.chain(own.cloned()).collect();
    }
    // The controller sets these for each Pod.
    template.unset(&["spec", "hostname"]);
    template.unset(&["spec", "subdomain"]);
    template
}

fn strategy(strategy: &At<'_>) {
    let rolling = strategy.at("rollingUpdate");
    match strategy["type"].text() {
        "OnDelete" if rolling.is_set() => rolling.invalid("may be set only for the type RollingUpdate"),
        "OnDelete" => {}
        "RollingUpdate" => {
            rolling.at("partition").not_negative();
            if let Some(unavailable) = rolling.at("maxUnavailable").if_set() {
                unavailable.count_or_percent();
                unavailable.at_most_all();
                if unavailable.as_i64().or(percent(&unavailable)) == Some(0) {
                    unavailable.invalid("cannot be 0");
                }
            }
        }
        _ => strategy.invalid("the type must be RollingUpdate or OnDelete"),
    }
}

fn validate_revision(Change { new, old, .. }: &Change<'_>) {
    let data = new.at("data");
    new.at("revision").not_negative();
    match old {
        Some(old) => data.unchanged(&old["data"]),
        None if data.is_null() => data.required(""),
        None if !data.is_object() => data.required("must be a JSON object"),
        None => {}
    }
}

fn controller_of(revision: &Value) -> Value {
    let Some(owner) = revision.owner_references().items().iter().find(|owner| owner["controller"] == true) else {
        return "<none>".into();
    };
    let kind = owner["kind"].text().to_lowercase();
    match warren_meta::group_of(owner["apiVersion"].text()) {
        "" => format!("{kind}/{}", owner["name"].text()).into(),
        group => format!("{kind}.{group}/{}", owner["name"].text()).into(),
    }
}
