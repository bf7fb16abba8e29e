//! A copy's status, on its way back.

use anyhow::{Context, Result};
use serde_json::Value;
use warren_meta::Object;

use super::Turn;
use crate::built_in;
use crate::client::Event;

impl Turn<'_> {
    /// `is_current` says that the copy has the original's latest change.
    pub(super) async fn return_status(&mut self, copy: &Value, is_current: bool) -> Result<()> {
        let plan = &self.syncer.plan;
        if !plan.has_status {
            return Ok(());
        }
        let mut status = plan.rules.mutations.of_status(copy, &self.original)?;
        let seen = copy["metadata"]["generation"].as_i64().filter(|_| is_current);
        translate_generations(&mut status, seen, self.original["metadata"]["generation"].as_i64().unwrap_or(1));
        built_in::continue_status(&plan.originals, &mut status, &self.original);
        let is_blank = |status: &Value| status.is_null() || status.as_object().is_some_and(|fields| fields.is_empty());
        if status == self.original["status"] || (is_blank(&status) && is_blank(&self.original["status"])) {
            return Ok(());
        }
        let (mut changed, before) = (self.original.clone(), self.original["status"].clone());
        changed["status"] = status;
        let path = plan.originals.path_of(&changed)? + "/status";
        self.go_on_with(self.api.replace(&path, &changed).await.context("the workspace refused the status")?);
        if self.original["status"] != before {
            self.event(Event::normal("ObjectStatusSynced", "The status is the provider's latest.")).await;
        }
        Ok(())
    }
}

/// The two sides count apart, and `kubectl wait` and `kubectl rollout status` compare with the original's number.
fn translate_generations(status: &mut Value, of_copy: Option<i64>, of_original: i64) {
    let translate = |part: &mut Value| {
        if let Some(observed) = part["observedGeneration"].as_i64() {
            part.set(&["observedGeneration"], of_original - i64::from(Some(observed) != of_copy));
        }
    };
    translate(status);
    status.get_mut("conditions").and_then(Value::as_array_mut).into_iter().flatten().for_each(translate);
}
