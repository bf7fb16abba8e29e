//! What of an original goes into its copy.

use serde_json::{Value, json};
use warren_meta::Object;

use crate::fields::visit;
use crate::marks::is_reserved;

/// Each side keeps these annotations for itself.
const LOCAL_ANNOTATIONS: [&str; 3] = [
    "kubectl.kubernetes.io/last-applied-configuration",
    "deployment.kubernetes.io/revision",
    "deprecated.daemonset.template.generation",
];

/// The templates from which a cluster makes objects, below an object of any kind.
const TEMPLATES: [&str; 7] = [
    "spec.template",
    "spec.jobTemplate",
    "spec.jobTemplate.spec.template",
    "spec.volumeClaimTemplates.*",
    "spec.volumes.*.ephemeral.volumeClaimTemplate",
    "spec.template.spec.volumes.*.ephemeral.volumeClaimTemplate",
    "spec.jobTemplate.spec.template.spec.volumes.*.ephemeral.volumeClaimTemplate",
];

/// Returns an object without its status, and without the metadata that belongs to the server which stores it.
pub fn bare_copy(original: &Value) -> Value {
    let mut copy = original.clone();
    copy.unset(&["status"]);
    clean_metadata(&mut copy);
    visit_templates(&mut copy, &mut |template| {
        clean_metadata(template);
        template.unset(&["status"]);
    });
    for key in LOCAL_ANNOTATIONS {
        copy.remove_annotation(key);
    }
    copy
}

/// Leaves the name, and the labels and annotations that are not reserved. A finalizer in a template would keep the
/// target's Pods from ever going.
pub fn clean_metadata(object: &mut Value) {
    let mut old = object.unset(&["metadata"]).unwrap_or_default();
    let mut metadata = json!({});
    if let Some(name) = old.unset(&["name"]) {
        metadata["name"] = name;
    }
    for field in ["labels", "annotations"] {
        let Some(Value::Object(mut entries)) = old.unset(&[field]) else { continue };
        entries.retain(|key, _| !is_reserved(key));
        if !entries.is_empty() {
            metadata[field] = entries.into();
        }
    }
    object.set_metadata(metadata);
}

pub(crate) fn visit_templates(object: &mut Value, found: &mut dyn FnMut(&mut Value)) {
    for pattern in TEMPLATES {
        visit(object, pattern, found);
    }
}

/// Returns the path of the part that has a Pod's `metadata` and `spec`, if objects of this kind have one.
pub(crate) fn pod_template_path(kind: &str) -> Option<&'static [&'static str]> {
    Some(match kind {
        "Pod" => &[],
        "ReplicationController" | "ReplicaSet" | "Deployment" | "StatefulSet" | "DaemonSet" | "Job" => {
            &["spec", "template"]
        }
        "CronJob" => &["spec", "jobTemplate", "spec", "template"],
        "ControllerRevision" => &["data", "spec", "template"],
        _ => return None,
    })
}

/// Returns that part. For a Pod it is the object itself.
pub fn pod_template(object: &mut Value) -> Option<&mut Value> {
    pod_template_path(object.kind())?.iter().try_fold(object, |part, step| part.get_mut(step))
}
