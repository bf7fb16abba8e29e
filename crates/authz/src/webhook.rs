//! The operator's authorization webhook.

use std::time::{Duration, Instant};

use quick_cache::sync::Cache;
use serde_json::{Value, json};
use sha2::{Digest, Sha256};
use tokio::runtime::Handle;
use tokio::sync::Semaphore;
use warren_catalog::off_io_threads;
use warren_client::Webhook;
use warren_meta::{ClusterName, FieldSelector, LabelSelector, Result, User};

use crate::{Action, Selector};

const CLUSTER_EXTRA: &str = "authorization.kcp.io/cluster-name";
const CACHED_VERDICTS: usize = 8192;
/// Each call holds a thread. With more in flight, the webhook counts as having no opinion.
const MAX_CALLS: usize = 128;

pub struct AccessWebhook {
    webhook: Webhook,
    /// The version of authorization.k8s.io that the webhook speaks.
    version: String,
    allowed_for: Duration,
    refused_for: Duration,
    verdicts: Cache<[u8; 32], (Option<bool>, Instant)>,
    calls: Semaphore,
}

impl AccessWebhook {
    pub fn new(webhook: Webhook, version: String, allowed_for: Duration, refused_for: Duration) -> Self {
        let verdicts = Cache::new(CACHED_VERDICTS);
        let calls = Semaphore::new(MAX_CALLS);
        Self { webhook, version, allowed_for, refused_for, verdicts, calls }
    }

    /// `None` is no opinion, which a failure is too.
    pub(crate) fn ask(&self, cluster: &ClusterName, user: &User, action: &Action<'_>) -> Option<bool> {
        let review = self.review(cluster, user, action).to_string().into_bytes();
        let key = Sha256::digest(&review).into();
        if let Some((verdict, _)) = self.verdicts.get(&key).filter(|(_, until)| Instant::now() < *until) {
            return verdict;
        }
        let call = || {
            let _turn = self.calls.try_acquire().map_err(|_| format!("{MAX_CALLS} calls are in flight"))?;
            let answer = off_io_threads(|| Handle::current().block_on(self.webhook.review(review)))?;
            serde_json::from_slice::<Value>(&answer).map_err(|error| error.to_string())
        };
        let answer = call().inspect_err(|error| tracing::warn!(error, "cannot ask the authorization webhook")).ok()?;
        let verdict = match &answer["status"] {
            status if status["denied"] == true => Some(false),
            status => (status["allowed"] == true).then_some(true),
        };
        let lifetime = if verdict == Some(true) { self.allowed_for } else { self.refused_for };
        self.verdicts.insert(key, (verdict, Instant::now() + lifetime));
        verdict
    }

    fn review(&self, cluster: &ClusterName, user: &User, action: &Action<'_>) -> Value {
        let mut spec = json!({"user": user.name, "uid": user.uid, "extra": user.extra});
        spec[if self.version == "v1" { "groups" } else { "group" }] = json!(user.groups);
        spec["extra"][CLUSTER_EXTRA] = json!([cluster.as_str()]);
        let Action { verb, group, version, resource, subresource, namespace, name, path, .. } = action;
        match path {
            Some(path) => spec["nonResourceAttributes"] = json!({"verb": verb, "path": path}),
            None => {
                spec["resourceAttributes"] = json!({
                    "verb": verb, "group": group, "version": version, "resource": resource,
                    "subresource": subresource, "namespace": namespace, "name": name,
                });
                let fields = requirements(action.field_selector, |text| Ok(FieldSelector::parse(text)?.requirements()));
                let labels = requirements(action.label_selector, |text| Ok(LabelSelector::parse(text)?.requirements()));
                for (field, requirements) in [("fieldSelector", fields), ("labelSelector", labels)] {
                    if !requirements.is_empty() {
                        spec["resourceAttributes"][field] = json!({"requirements": requirements});
                    }
                }
            }
        }
        let api_version = format!("authorization.k8s.io/{}", self.version);
        json!({"apiVersion": api_version, "kind": "SubjectAccessReview", "metadata": {}, "spec": spec})
    }
}

/// A selector that cannot be read is left out, so the webhook is asked about the whole collection.
fn requirements(selector: Selector<'_>, parse: fn(&str) -> Result<Vec<Value>>) -> Vec<Value> {
    match selector {
        Selector::Requirements(given) => given.to_vec(),
        Selector::Text(text) => {
            let mut requirements = parse(text).unwrap_or_default();
            requirements.sort_by(|one, other| one["key"].as_str().cmp(&other["key"].as_str()));
            requirements
        }
    }
}
