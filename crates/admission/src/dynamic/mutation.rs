//! What mutating webhooks and policies share: patching the object, and who gets a second turn.

use std::collections::HashSet;

use serde::Deserialize;
use serde_json::Value;
use warren_apis::Kind;
use warren_apis::typed::decode;
use warren_budget::tree;
use warren_meta::Object;
use warren_store::unescaped_bytes;

use crate::endpoint::or_default;

/// A mutated object may be as large as a request, with an escape counted as one byte, as the store does. Each mutation
/// is bounded, but there may be many.
const MAX_OBJECT_BYTES: usize = 3 << 20;

pub(super) enum PatchError {
    TestFailed(String),
    Other(String),
}

/// What a message says of the operation of a JSON patch that failed.
#[derive(Default, Deserialize)]
#[serde(default)]
struct FailedOperation {
    #[serde(deserialize_with = "or_default")]
    op: String,
    #[serde(deserialize_with = "or_default")]
    path: String,
}

pub(super) fn json_patch(object: &Value, patch: &Value) -> Result<Value, PatchError> {
    let apply = |patch: &Value| {
        let mut patched = object.clone();
        warren_patch::json_patch(&mut patched, patch).map(|()| patched)
    };
    let error = match apply(patch) {
        Ok(patched) => return Ok(patched),
        Err(error) if error.message.starts_with("the server rejected") => error,
        Err(limit) => return Err(PatchError::Other(limit.message)),
    };
    // A client is never told which operation failed, so it has to be searched for.
    let operations = patch.items();
    let lengths = Vec::from_iter(1..=operations.len());
    let passed = lengths.partition_point(|length| apply(&operations[..*length].into()).is_ok());
    let (Some(failed), Ok(before)) = (operations.get(passed), apply(&operations[..passed].into())) else {
        return Err(PatchError::Other(error.message));
    };
    let FailedOperation { op: operation, path } = decode(failed).unwrap_or_default();
    let has_parent = path.rsplit_once('/').is_none_or(|(parent, _)| before.pointer(parent).is_some());
    Err(match (operation.as_str(), has_parent) {
        ("test", true) => PatchError::TestFailed(format!("testing value {path} failed: test failed")),
        (_, true) => PatchError::Other(format!("{operation} operation does not apply: path {path:?}")),
        (_, false) => PatchError::Other(format!(
            "{operation} operation does not apply: doc is missing path: {path:?}: missing value"
        )),
    })
}

/// Makes a mutated object fit for the next webhook or policy.
pub(super) fn settle(kind: &Kind, object: &mut Value) -> Result<(), String> {
    if object.api_version() != kind.api_version || object.kind() != kind.kind {
        return Err("a mutation may not change the object's apiVersion or kind".into());
    }
    kind.normalize(object)?;
    if !tree::fits(object) {
        return Err(tree::excess("the mutated object"));
    }
    let json = object.to_string();
    if json.len() > MAX_OBJECT_BYTES && unescaped_bytes(json.as_bytes()) > MAX_OBJECT_BYTES {
        return Err(format!("the mutated object exceeds the limit of {MAX_OBJECT_BYTES} bytes"));
    }
    Ok(())
}

/// With `reinvocationPolicy: IfNeeded`, a webhook or policy runs a second time if the object changed after its turn.
#[derive(Default)]
pub(super) struct Reinvocation {
    is_second_round: bool,
    /// The ids of those that have seen the object as it is now.
    up_to_date: Vec<String>,
    due: HashSet<String>,
}

impl Reinvocation {
    pub fn is_first_round(&self) -> bool {
        !self.is_second_round
    }

    pub fn is_turn_of(&self, id: &str) -> bool {
        !self.is_second_round || self.due.contains(id)
    }

    pub fn note_change(&mut self) {
        self.due.extend(self.up_to_date.drain(..));
    }

    pub fn offer_again(&mut self, id: String) {
        self.up_to_date.push(id);
    }

    pub fn start_second_round(&mut self) -> bool {
        !std::mem::replace(&mut self.is_second_round, true) && !self.due.is_empty()
    }
}
