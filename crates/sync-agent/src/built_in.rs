//! Kubernetes' own kinds, which both sides complete and judge. What one side has derived must not make the other refuse.

use std::collections::{HashMap, HashSet};

use serde_json::Value;
use warren_meta::Object;

use crate::client::Resource;

const JOB_UID: &str = "batch.kubernetes.io/controller-uid";
const CONTAINER_LISTS: [&str; 2] = ["containers", "initContainers"];
/// The parts of a Pod's spec that have terms with `matchLabelKeys`.
const WITH_TERMS: [&str; 2] = ["affinity", "topologySpreadConstraints"];
/// Each condition that ends a Job, after the one that must announce it. None of them can be taken back.
const JOB_ENDINGS: [[&str; 2]; 2] = [["SuccessCriteriaMet", "Complete"], ["FailureTarget", "Failed"]];

/// Returns an object's content in a form that another server accepts.
pub(crate) fn portable(copies: &Resource, mut content: Value) -> Value {
    match copies.name().as_str() {
        // A generated selector has the original's UID, where the copy's server would insist on the copy's.
        "jobs.batch" if content["spec"]["selector"]["matchLabels"][JOB_UID].is_string() => {
            content.set(&["spec", "manualSelector"], true);
        }
        "pods" => {
            let labels = content.labels().clone();
            for field in WITH_TERMS {
                if let Some(part) = content.get_mut("spec").and_then(|spec| spec.get_mut(field)) {
                    unresolve_label_keys(part, &labels);
                }
            }
        }
        _ => {}
    }
    content
}

/// A server turns a new Pod's `matchLabelKeys` into requirements of the selector, and refuses one that has them already.
fn unresolve_label_keys(part: &mut Value, labels: &Value) {
    let present = part["matchLabelKeys"].texts().filter(|key| labels[key].is_string());
    let keys: HashSet<String> = present.map(String::from).collect();
    match part {
        _ if !keys.is_empty() => {
            if let Some(Value::Array(requirements)) = part.pointer_mut("/labelSelector/matchExpressions") {
                requirements.retain(|requirement| !keys.contains(requirement["key"].text()));
            }
        }
        Value::Array(items) => items.iter_mut().for_each(|item| unresolve_label_keys(item, labels)),
        Value::Object(fields) => fields.values_mut().for_each(|field| unresolve_label_keys(field, labels)),
        _ => {}
    }
}

/// An update replaces whole lists, but a Pod may not lose what admission added to them, such as a token's volume. So
/// the copy keeps each list that has all that is wanted of it, and takes only the images.
pub(crate) fn keep_admitted(copies: &Resource, changed: &mut Value, copy: &Value) {
    if copies.name() != "pods" {
        return;
    }
    for field in CONTAINER_LISTS.into_iter().chain(WITH_TERMS).chain(["volumes"]) {
        let (wanted, mut kept) = (&changed["spec"][field], copy["spec"][field].clone());
        if CONTAINER_LISTS.contains(&field) {
            take_images(&mut kept, wanted);
        }
        if !wanted.is_null() && includes(&kept, wanted) {
            changed.set(&["spec", field], kept);
        }
    }
}

fn take_images(containers: &mut Value, wanted: &Value) {
    let images: HashMap<_, _> = wanted.items().iter().map(|one| (one["name"].text(), &one["image"])).collect();
    for container in containers.as_array_mut().into_iter().flatten() {
        if let Some(image) = images.get(container["name"].text()) {
            container.set(&["image"], (*image).clone());
        }
    }
}

/// Whether `whole` is `part` with further fields and items. The pull policy does not count: it is a default that follows
/// from the image, which a mutation may have changed.
fn includes(whole: &Value, part: &Value) -> bool {
    match part {
        Value::Object(fields) => {
            fields.iter().all(|(name, field)| name == "imagePullPolicy" || includes(&whole[name], field))
        }
        Value::Array(items) => {
            let mut rest = whole.items().iter();
            items.iter().all(|item| rest.any(|own| includes(own, item)))
        }
        _ => whole == part,
    }
}

/// Makes a copy's status one that may follow the original's. The workspace may have missed steps, and a copy that is
/// made again starts from nothing.
pub(crate) fn continue_status(originals: &Resource, status: &mut Value, original: &Value) {
    let before = &original["status"];
    match originals.name().as_str() {
        _ if !status.is_object() => {}
        // A LimitRange or a mutation can put the copy into another class.
        "pods" => keep(status, before, "qosClass"),
        "jobs.batch" => continue_job(status, original),
        "deployments.apps" | "statefulsets.apps" | "daemonsets.apps" => never_lower(status, before, "collisionCount"),
        _ => {}
    }
}

fn continue_job(status: &mut Value, original: &Value) {
    let (spec, before) = (&original["spec"], &original["status"]);
    // Before Kubernetes 1.31, a Job could end unannounced.
    for [announcement, ending] in JOB_ENDINGS {
        if let Some(mut added) = holding(status, ending).filter(|_| holding(status, announcement).is_none()).cloned() {
            added["type"] = announcement.into();
            status["conditions"] = [&[added], status["conditions"].items()].concat().into();
        }
    }
    if JOB_ENDINGS.as_flattened().iter().any(|name| holding(before, name).is_some() && holding(status, name).is_none())
    {
        return status.clone_from(before);
    }
    if spec["suspend"] != true {
        keep(status, before, "startTime");
    }
    keep(status, before, "completionTime");
    never_lower(status, before, "failed");
    // An indexed Job can be scaled down, and so lose successes.
    if spec["completionMode"] != "Indexed" || spec["completions"] != spec["parallelism"] {
        never_lower(status, before, "succeeded");
    }
}

fn holding<'a>(status: &'a Value, name: &str) -> Option<&'a Value> {
    status["conditions"].items().iter().find(|condition| condition["type"] == name && condition["status"] == "True")
}

fn keep(status: &mut Value, before: &Value, field: &str) {
    if !before[field].is_null() {
        status[field] = before[field].clone();
    }
}

fn never_lower(status: &mut Value, before: &Value, field: &str) {
    if status[field].as_i64() < before[field].as_i64() {
        keep(status, before, field);
    }
}
