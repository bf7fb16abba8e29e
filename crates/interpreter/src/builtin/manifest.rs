//! What a manifest loses of its template, and what it keeps of a copy.

use serde_json::Value;
use warren_meta::Object;
use warren_meta::well_known::annotations::CLUSTER;

use super::kind::Kind;

const RETAIN_REPLICAS: &str = "resourcetemplate.karmada.io/retain-replicas";

/// A member makes these anew for its own Job.
const JOB_UID_LABELS: [&str; 2] = ["controller-uid", "batch.kubernetes.io/controller-uid"];
const JOB_NAME_LABELS: [&str; 2] = ["job-name", "batch.kubernetes.io/job-name"];

/// Returns a template without its status, and without what belongs to the server that stores it.
pub fn manifest_of(template: &Value) -> Value {
    let mut manifest = template.clone();
    manifest.unset(&["status"]);
    let metadata = manifest.map_at(&["metadata"]);
    metadata.retain(|field, _| matches!(field.as_str(), "name" | "namespace" | "labels" | "annotations"));
    manifest.remove_annotation(CLUSTER);
    match Kind::of(template) {
        Kind::Deployment => {
            manifest.remove_annotation("deployment.kubernetes.io/revision");
            manifest.remove_annotation("deployment.kubernetes.io/revision-history");
        }
        Kind::Job => clean_job(&mut manifest),
        Kind::Service if template["spec"]["clusterIP"] != "None" => {
            manifest.unset(&["spec", "clusterIP"]);
            manifest.unset(&["spec", "clusterIPs"]);
        }
        Kind::PersistentVolumeClaim => manifest.remove_annotation("volume.kubernetes.io/selected-node"),
        Kind::Secret if template["type"] == "kubernetes.io/service-account-token" => {
            manifest.unset(&["data"]);
            manifest.remove_annotation("kubernetes.io/service-account.uid");
        }
        Kind::ServiceAccount => {
            let token_prefix = format!("{}-token-", template.name());
            if let Some(Value::Array(secrets)) = manifest.get_mut("secrets") {
                secrets.retain(|secret| !secret["name"].text().starts_with(&token_prefix));
            }
        }
        _ => {}
    }
    manifest
}

fn clean_job(job: &mut Value) {
    // A member would delete its finished Job, which would then be delivered and run again.
    job.unset(&["spec", "ttlSecondsAfterFinished"]);
    if job["spec"]["manualSelector"] == true {
        return;
    }
    job.unset(&["spec", "selector"]);
    for label in JOB_UID_LABELS.into_iter().chain(JOB_NAME_LABELS) {
        job.unset(&["spec", "template", "metadata", "labels", label]);
    }
}

/// A server-side apply leaves alone what a manifest does not mention, such as a Service's address or a claim's volume.
/// So only a field that both sides set needs a rule.
pub(crate) fn retain(manifest: &mut Value, copy: &Value) {
    if Kind::of(manifest) == Kind::Deployment
        && manifest.label(RETAIN_REPLICAS) == Some("true")
        && let Some(replicas) = copy["spec"]["replicas"].as_i64()
    {
        manifest.set(&["spec", "replicas"], replicas);
    }
}
