//! What an admission webhook is sent, and what it answers.

use std::collections::BTreeMap;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use warren_budget::tree;
use warren_meta::{Cause, Status};

use crate::endpoint::or_default;

const MAX_CAUSES: usize = 200;
const MAX_MESSAGE_BYTES: usize = 64 << 10;

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct ReviewedObjects<'a> {
    #[serde(flatten)]
    pub attributes: &'a Value,
    pub object: &'a Value,
    pub old_object: &'a Value,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct AdmissionResponse {
    pub allowed: Option<bool>,
    #[serde(default, deserialize_with = "or_default")]
    status: RefusalStatus,
    patch: Option<String>,
    patch_type: Option<String>,
    pub warnings: Option<Vec<String>>,
    pub audit_annotations: Option<BTreeMap<String, String>>,
}

/// A webhook's refusal stands whatever shape its explanation has.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct RefusalStatus {
    #[serde(deserialize_with = "or_default")]
    code: u64,
    #[serde(deserialize_with = "or_default")]
    reason: String,
    #[serde(deserialize_with = "or_default")]
    message: String,
    #[serde(deserialize_with = "or_default")]
    details: Option<RefusalDetails>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct RefusalDetails {
    #[serde(deserialize_with = "or_default")]
    group: String,
    #[serde(deserialize_with = "or_default")]
    kind: String,
    #[serde(deserialize_with = "or_default")]
    name: String,
    #[serde(deserialize_with = "or_default")]
    causes: Vec<RefusalCause>,
    #[serde(deserialize_with = "or_default")]
    retry_after_seconds: u32,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct RefusalCause {
    #[serde(deserialize_with = "or_default")]
    reason: String,
    #[serde(deserialize_with = "or_default")]
    message: String,
    #[serde(deserialize_with = "or_default")]
    field: String,
}

impl AdmissionResponse {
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

    /// Returns `None` if the patch changes nothing.
    pub fn patch(&self, is_v1: bool) -> Result<Option<Value>, String> {
        let Some(encoded) = self.patch.as_ref().filter(|_| self.has_patch()) else { return Ok(None) };
        let undecodable =
            |why: &dyn std::fmt::Display| format!("received undecodable patch in webhook response: {why}");
        // Some encoders break their lines.
        let bytes = BASE64_STANDARD.decode(encoded.replace(['\r', '\n'], "")).map_err(|why| undecodable(&why))?;
        if !tree::json_fits(&bytes) {
            return Err(tree::excess("the patch"));
        }
        let operations: Option<Vec<Value>> = serde_json::from_slice(&bytes).map_err(|why| undecodable(&why))?;
        match (operations.filter(|operations| !operations.is_empty()), self.patch_type.as_deref()) {
            (Some(_), Some(other)) if is_v1 && other != "JSONPatch" => Err(format!("unsupported patch type {other:?}")),
            (operations, _) => Ok(operations.map(Value::from)),
        }
    }

    pub fn refusal(&self, webhook: &str) -> Status {
        let status = &self.status;
        let message = match [&status.message, &status.reason].into_iter().find(|why| !why.is_empty()) {
            Some(why) => format!("admission webhook {webhook:?} denied the request: {}", clipped(why)),
            None => format!("admission webhook {webhook:?} denied the request without explanation"),
        };
        let refusal = Status::relayed(status.code.clamp(400, 599) as u16, clipped(&status.reason), message);
        let Some(details) = &status.details else { return refusal };
        let causes = details.causes.iter().take(MAX_CAUSES).map(|cause| Cause {
            reason: clipped(&cause.reason).into(),
            message: clipped(&cause.message).into(),
            field: clipped(&cause.field).into(),
        });
        let refusal =
            refusal.naming(clipped(&details.group), clipped(&details.kind), clipped(&details.name)).with_causes(causes);
        match details.retry_after_seconds {
            0 => refusal,
            seconds => refusal.retry_after(seconds),
        }
    }
}

fn clipped(text: &str) -> &str {
    &text[..text.floor_char_boundary(MAX_MESSAGE_BYTES)]
}
