//! How many replicas a template has, and how a manifest gets its share.

use serde_json::Value;
use warren_meta::Object;

use super::kind::Kind;
use super::requirements::{count, pod_requirements};
use super::{flink, volcano};
use crate::workload::{Component, Replicas};

pub(crate) fn replicas(template: &Value) -> Result<Option<Replicas>, String> {
    let kind = Kind::of(template);
    let spec = &template["spec"];
    let count = match kind {
        Kind::Deployment | Kind::ReplicaSet | Kind::StatefulSet => count(&spec["replicas"])?.unwrap_or(1),
        Kind::Job => {
            let parallelism = count(&spec["parallelism"])?.unwrap_or(1);
            parallelism.min(count(&spec["completions"])?.unwrap_or(parallelism))
        }
        Kind::Pod => 1,
        Kind::FlinkDeployment => return flink::replicas(template).map(Some),
        _ => return Ok(None),
    };
    let requirements = pod_requirements(kind.pod_spec(template).unwrap_or(&Value::Null))?;
    Ok(Some(Replicas { count, requirements }))
}

pub(crate) fn components(template: &Value) -> Result<Vec<Component>, String> {
    match Kind::of(template) {
        Kind::FlinkDeployment => flink::components(template),
        Kind::VolcanoJob => volcano::components(template),
        _ => Ok(Vec::new()),
    }
}

pub(crate) fn revise_replicas(manifest: &mut Value, replicas: i32) -> bool {
    let field = match Kind::of(manifest) {
        Kind::Deployment | Kind::ReplicaSet | Kind::StatefulSet => "replicas",
        Kind::Job => "parallelism",
        _ => return false,
    };
    manifest.set(&["spec", field], replicas);
    true
}

/// Returns a Job's completions. Where its replicas are divided, the scheduler divides these in the same proportion.
pub fn job_completions(template: &Value) -> Option<i32> {
    if Kind::of(template) != Kind::Job {
        return None;
    }
    count(&template["spec"]["completions"]).ok()?
}

pub(crate) fn revise_completions(manifest: &mut Value, completions: i32) {
    if job_completions(manifest).is_some() {
        manifest.set(&["spec", "completions"], completions);
    }
}
