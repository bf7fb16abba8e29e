//! Pods and PodTemplates.

mod annotations;
mod containers;
mod defaults;
mod environment;
mod mounts;
mod probes;
mod scheduling;
mod security;
mod spec;
pub(super) mod subresources;
mod table;
mod update;
mod volumes;

use k8s_openapi::api::core::v1::{Pod, PodTemplate};
use serde_json::{Value, json};
use warren_meta::Object;

pub(super) use self::defaults::{qos_class, template as default_template};
pub(super) use self::scheduling::{node_selector, pod_terms};
pub(super) use self::spec::{PREEMPTION_POLICIES, template as validate_template};
use super::columns::{CONTAINERS, IMAGES, labels};
use crate::Subresource;
use crate::builtin::rules::Rules;
use crate::check::Change;
use crate::strategy::keep;
use crate::table::{NAME, column};
use crate::wire::definitions::describe;

const CONTAINER_LISTS: [&str; 3] = ["containers", "initContainers", "ephemeralContainers"];
const PROBES: [&str; 3] = ["livenessProbe", "readinessProbe", "startupProbe"];

pub(super) static POD: Rules = Rules {
    short_names: &["po"],
    categories: &["all"],
    namespaced: true,
    subresources: &[
        Subresource::Status,
        Subresource::Binding,
        Subresource::Log,
        Subresource::Exec,
        Subresource::Attach,
        Subresource::PortForward,
    ],
    returns_deleted: true,
    generation_of: Some(&[&["spec"]]),
    default: defaults::pod,
    reset_fields: |subresource| match subresource {
        Some(_) => &[&["spec"], &["metadata", "ownerReferences"]],
        None => &[&["status"]],
    },
    prepare,
    validate,
    columns: table::COLUMNS,
    selectable: &[
        ("spec.nodeName", &[]),
        ("spec.host", &["spec.nodeName"]),
        ("spec.restartPolicy", &[]),
        ("spec.schedulerName", &[]),
        ("spec.serviceAccountName", &[]),
        ("spec.hostNetwork", &["spec.hostNetwork", "=false"]),
        ("status.phase", &[]),
        ("status.podIP", &[]),
        ("status.nominatedNodeName", &[]),
    ],
    ..Rules::new("", "Pod", "pods", describe::<Pod>)
};

pub(super) static POD_TEMPLATE: Rules = Rules {
    namespaced: true,
    returns_deleted: true,
    generation_of: Some(&[&["template"]]),
    default: |object| default_template(&mut object["template"]),
    validate: |change| validate_template(&change.new.at("template")),
    columns: &[
        NAME,
        CONTAINERS.narrow(),
        IMAGES.narrow(),
        column("Pod Labels", "The labels of the template.", |object| labels(&object["template"]["metadata"]["labels"])),
    ],
    ..Rules::new("", "PodTemplate", "podtemplates", describe::<PodTemplate>)
};

fn prepare(pod: &mut Value, old: Option<&Value>, _: Option<Subresource>) {
    if let Some(old) = old {
        if pod["status"]["qosClass"].is_null() {
            keep(pod, old, &["status", "qosClass"]);
        }
        return;
    }
    pod["status"] = json!({"phase": "Pending", "qosClass": qos_class(&pod["spec"])});
    if !pod["spec"]["schedulingGates"].is_null() {
        pod["status"]["conditions"] = json!([{
            "type": "PodScheduled",
            "status": "False",
            "reason": "SchedulingGated",
            "message": "Scheduling is blocked due to non-empty scheduling gates",
            "lastProbeTime": null,
            "lastTransitionTime": pod["metadata"]["creationTimestamp"],
        }]);
    }
    let (labels, annotations) = (pod.labels().clone(), pod.annotations().clone());
    scheduling::resolve_label_keys(&mut pod["spec"], &labels);
    security::adopt_annotated_profiles(&mut pod["spec"], &annotations);
}

fn validate(Change { new, old, subresource }: &Change<'_>) {
    let (metadata, own) = (new.at("metadata"), new.at("spec"));
    let annotated = metadata.at("annotations");
    annotations::validate(&annotated, &own);
    if let Some(old) = old {
        annotations::validate_update(&annotated, old.annotations());
        if subresource.is_some() {
            return update::status(&new.at("status"), old);
        }
        update::spec(&own, &old["spec"]);
    } else {
        own.at("ephemeralContainers").forbid_if_set("cannot be set on create");
        if !own["schedulingGates"].is_null() {
            own.at("nodeName").forbid_if_set("cannot be set while there are schedulingGates");
        }
        security::profiles_match_annotations(&own, &annotated);
    }
    spec::spec(&own, Some(new.name()));
    for list in ["containers", "initContainers"] {
        for container in
            own.at(list).each().filter(|container| container["image"].text().trim() != container["image"].text())
        {
            container.at("image").invalid("must not have leading or trailing whitespace");
        }
    }
}
