//! What an admission webhook answers.

use std::collections::BTreeMap;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use serde::Deserialize;
use serde_json::Value;
use warren_meta::{Cause, Object, Status};

const MAX_CAUSES: usize = 200;
const MAX_MESSAGE_BYTES: usize = 64 << 10;

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Answer {
    pub allowed: Option<bool>,
    #[serde(default)]
    status: Value,
    patch: Option<String>,
    patch_type: Option<String>,
    pub warnings: Option<Vec<String>>,
    pub audit_annotations: Option<BTreeMap<String, String>>,
}

impl Answer {
    pub fn has_patch(&self) -> bool {
        self.patch.as_ref().is_some_and(|patch| !patch.is_empty())
    }

    pub fn check_v1(&self, is_mutating: bool) -> Result<(), &'static str> {
        match (is_mutating, self.has_patch(), self.patch_type.is_some()) {
            (true, true, false) => Err("webhook returned response.patch but not response.patchType"),
            (true, false, true) => Err("webhook returned response.patchType but not response.patch"),
            (false, true, _) => Err("validating webhook may not return response.patch"),
            (false, _, true) => Err("validating webhook may not return response.patchType"),
            _ => Ok(()),
        }
    }

    /// `None` if it changes nothing.
    pub fn patch(&self, is_v1: bool) -> Result<Option<Value>, String> {
        let Some(encoded) = self.patch.as_ref().filter(|_| self.has_patch()) else { return Ok(None) };
        let undecodable =
            |why: &dyn std::fmt::Display| format!("received undecodable patch in webhook response: {why}");
        // Some encoders break their lines.
        let bytes = BASE64_STANDARD.decode(encoded.replace(['\r', '\n'], "")).map_err(|why| undecodable(&why))?;
        let operations: Option<Vec<Value>> = serde_json::from_slice(&bytes).map_err(|why| undecodable(&why))?;
        match (operations.filter(|operations| !operations.is_empty()), self.patch_type.as_deref()) {
            (Some(_), Some(other)) if is_v1 && other != "JSONPatch" => Err(format!("unsupported patch type {other:?}")),
            (operations, _) => Ok(operations.map(Value::from)),
        }
    }

    pub fn refusal(&self, webhook: &str) -> Status {
        let (status, details) = (&self.status, &self.status["details"]);
        let text = |value: &Value| value.text()[..value.text().floor_char_boundary(MAX_MESSAGE_BYTES)].to_owned();
        let reason = text(&status["reason"]);
        let message = match [&text(&status["message"]), &reason].into_iter().find(|why| !why.is_empty()) {
            Some(why) => format!("admission webhook {webhook:?} denied the request: {why}"),
            None => format!("admission webhook {webhook:?} denied the request without explanation"),
        };
        let code = status["code"].as_u64().unwrap_or(0).clamp(400, 599) as u16;
        let refusal = Status::relayed(code, &reason, message);
        if !details.is_object() {
            return refusal;
        }
        let causes = details["causes"].items().iter().take(MAX_CAUSES).map(|cause| Cause {
            reason: text(&cause["reason"]),
            message: text(&cause["message"]),
            field: text(&cause["field"]),
        });
        let [group, kind, name] = ["group", "kind", "name"].map(|field| text(&details[field]));
        let refusal = refusal.naming(&group, &kind, &name).with_causes(causes);
        match details["retryAfterSeconds"].as_u64().and_then(|seconds| seconds.try_into().ok()) {
            Some(seconds @ 1..) => refusal.retry_after(seconds),
            _ => refusal,
        }
    }
}
