//! `status.conditions`.

use std::fmt::Display;

use serde_json::{Value, json};
use warren_meta::Object;

/// Why a condition of one of kcp's kinds is false.
#[derive(Clone)]
pub(crate) struct Problem {
    pub reason: &'static str,
    pub message: String,
}

pub(crate) fn problem(reason: &'static str, message: impl Display) -> Problem {
    Problem { reason, message: message.to_string() }
}

/// Sets a condition as kcp writes it: true without words, or false with a severity. `Ready` is listed first.
pub(crate) fn report(object: &mut Value, name: &str, problem: Option<&Problem>, time: &str) {
    let condition = match problem {
        None => json!({"type": name, "status": "True"}),
        Some(Problem { reason, message }) => {
            json!({"type": name, "status": "False", "severity": "Error", "reason": reason, "message": message})
        }
    };
    if set(object, condition, time)
        && let Some(all) = object["status"]["conditions"].as_array_mut()
    {
        all.sort_by_cached_key(|condition| (condition["type"] != "Ready", condition["type"].text().to_owned()));
    }
}

pub(crate) fn remove(object: &mut Value, name: &str) {
    if let Some(Value::Array(all)) = object.pointer_mut("/status/conditions") {
        all.retain(|condition| condition["type"] != name);
    }
}

/// The time moves only with the status. Returns whether the condition is new.
pub(crate) fn set(object: &mut Value, mut condition: Value, time: &str) -> bool {
    let all = object.map_at(&["status"]).entry("conditions").or_insert(Value::Null);
    let mut conditions = if let Value::Array(conditions) = all.take() { conditions } else { Vec::new() };
    let known = conditions.iter().position(|old| old["type"] == condition["type"]);
    let kept = known.map(|at| &mut conditions[at]).filter(|old| old["status"] == condition["status"]);
    condition["lastTransitionTime"] = kept.map_or_else(|| time.into(), |old| old["lastTransitionTime"].take());
    match known {
        Some(at) => conditions[at] = condition,
        None => conditions.push(condition),
    }
    *all = conditions.into();
    known.is_none()
}
