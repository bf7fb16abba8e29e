//! Brings the status of the cluster's object to the workspace's.

use anyhow::Result;
use serde_json::Value;
use warren_apply::visit;
use warren_meta::Object;

use super::Kind;
use super::marks::GENERATION;
use super::tenant::Tenant;
use crate::built_in;

/// `kubectl rollout` reads it. A Deployment's controller writes it with the status, which keeps the generation.
const REVISION: &str = "deployment.kubernetes.io/revision";

impl Tenant<'_> {
    /// Returns the workspace's object as it is afterwards.
    pub(super) async fn copy_status(&self, kind: Kind, own: &Value, real: &Value) -> Result<Value> {
        let mut next = own.clone();
        if kind.has_status() {
            next["status"] = self.status_for(kind, own, real);
        }
        if let Some(revision) = real.annotation(REVISION).filter(|_| kind == Kind::Deployment) {
            next.set_annotation(REVISION, revision);
        }
        if next == *own {
            return Ok(next);
        }
        self.workspace.replace(&format!("{}/status", self.path(kind, own.name())?), &next).await
    }

    fn status_for(&self, kind: Kind, own: &Value, real: &Value) -> Value {
        let mut status = real["status"].clone();
        let generation = own["metadata"]["generation"].as_i64().unwrap_or(0);
        let is_applied =
            kind == Kind::Pod || real.label(GENERATION).is_none_or(|applied| applied == generation.to_string());
        // The two sides count their generations apart. Until the cluster has seen this one, an older one is named.
        let older = own["status"]["observedGeneration"].as_i64().unwrap_or(0).min(generation - 1).max(0);
        let mut translate = |observed: &mut Value| {
            let is_seen = is_applied && observed.as_i64() >= real["metadata"]["generation"].as_i64();
            *observed = if is_seen { generation } else { older }.into();
        };
        visit(&mut status, "observedGeneration", &mut translate);
        visit(&mut status, "conditions.*.observedGeneration", &mut translate);
        visit(&mut status, "conditions.*.message", &mut |message| *message = self.in_own_words(message.text()).into());
        match kind {
            Kind::CronJob => visit(&mut status, "active.*", &mut |job| {
                job["namespace"] = self.home.namespace.as_str().into();
                job.map_at(&[]).retain(|field, _| field != "uid" && field != "resourceVersion");
            }),
            Kind::Pod => drop(status.unset(&["nominatedNodeName"])),
            _ => {}
        }
        built_in::continue_status(kind.resource(), &mut status, own);
        status
    }
}
