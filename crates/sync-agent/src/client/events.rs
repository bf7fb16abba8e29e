//! Events about an object. They are a courtesy: a tenant need not accept the claim on them.

use serde_json::{Value, json};
use warren_client::{Api, refusal};
use warren_meta::{Object, digest, now};

pub(crate) struct Event<'a> {
    ty: &'a str,
    reason: &'a str,
    message: &'a str,
}

impl<'a> Event<'a> {
    pub fn normal(reason: &'a str, message: &'a str) -> Self {
        Self { ty: "Normal", reason, message }
    }

    pub fn warning(reason: &'a str, message: &'a str) -> Self {
        Self { ty: "Warning", reason, message }
    }

    /// An object has one event for each reason, so a failure that repeats cannot fill a workspace.
    pub async fn record(&self, api: &Api, agent: &str, object: &Value) {
        let namespace = Some(object.namespace()).filter(|name| !name.is_empty()).unwrap_or("default");
        let name = format!("{}.{}", self.reason.to_lowercase(), &digest::sha256_hex(object.uid())[..16]);
        let event = json!({
            "apiVersion": "v1", "kind": "Event", "metadata": {"name": name},
            "involvedObject": {
                "apiVersion": object["apiVersion"], "kind": object["kind"],
                "namespace": object.namespace(), "name": object.name(), "uid": object.uid(),
            },
            "type": self.ty, "reason": self.reason, "message": self.message,
            "source": {"component": agent}, "firstTimestamp": now(), "lastTimestamp": now(), "count": 1,
        });
        let events = format!("/api/v1/namespaces/{namespace}/events");
        let mut outcome = api.create(&events, &event).await;
        if outcome.as_ref().is_err_and(|error| refusal(error) == Some(409)) {
            let again = json!({"message": self.message, "lastTimestamp": now()});
            outcome = api.patch(&format!("{events}/{name}"), &again).await;
        }
        if let Err(error) = outcome {
            tracing::debug!("cannot record the event {}: {error:#}", self.reason);
        }
    }
}
