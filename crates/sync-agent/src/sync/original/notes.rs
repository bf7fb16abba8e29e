//! What the agent writes in an original's metadata.

use std::collections::BTreeSet;
use std::time::Duration;

use anyhow::{Error, Result};
use serde_json::{Map, Value, json};
use tokio::time::Instant;
use warren_meta::Object;

use super::Turn;
use crate::client::Event;
use crate::sync::content;
use crate::sync::marks::{ERROR, FINALIZER, HELD_BY, RELATED};

/// Telling wakes the object, and a refusal may have other words each time.
const TELL_PAUSE: Duration = Duration::from_secs(2);
const MAX_MESSAGE_BYTES: usize = 4096;

impl Turn<'_> {
    /// Changes finalizers and annotations, and returns whether they differ. A patch works on an object of any depth.
    async fn edit(&mut self, change: impl FnOnce(&mut Value)) -> Result<bool> {
        let before = json!({"metadata": self.original["metadata"]});
        let mut after = before.clone();
        change(&mut after);
        content::tidy(&mut after);
        if after == before {
            return Ok(false);
        }
        let notes = |object: &Value| object["metadata"]["annotations"].as_object().cloned().unwrap_or_default();
        let mut annotations = notes(&after);
        for (key, old) in notes(&before) {
            if *annotations.entry(&key).or_insert(Value::Null) == old {
                annotations.remove(&key);
            }
        }
        let patch = json!({"metadata": {"finalizers": after["metadata"]["finalizers"], "annotations": annotations}});
        let path = self.syncer.plan.originals.path_of(&self.original)?;
        self.go_on_with(self.api.patch_seen(&path, &self.original, patch).await?);
        Ok(true)
    }

    /// Takes the answer to a write in the form that the cache will have.
    pub(super) fn go_on_with(&mut self, mut written: Value) {
        written.unset(&["metadata", "managedFields"]);
        self.shard.originals.expect(&written);
        self.original = written;
    }

    fn holders(&self) -> BTreeSet<&str> {
        self.original.annotation(HELD_BY).into_iter().flat_map(|names| names.split(',')).collect()
    }

    /// Returns whether the hold is new.
    pub(super) async fn hold(&mut self) -> Result<bool> {
        let (mut holders, is_filtered) = (self.holders(), self.syncer.plan.rules.spec.filter.is_some());
        holders.insert(&self.syncer.agent.name);
        let (holders, is_new) = (Vec::from_iter(holders).join(","), !self.original.has_finalizer(FINALIZER));
        let hold = |original: &mut Value| {
            if !original.is_deleting() {
                original.add_finalizer(FINALIZER);
            }
            if is_filtered {
                original.set_annotation(HELD_BY, &holders);
            }
        };
        Ok(self.edit(hold).await? && is_new)
    }

    /// All agents use one finalizer, so one that this agent did not ask for is left alone.
    pub(super) async fn is_held(&self) -> bool {
        match self.holders() {
            holders if !holders.is_empty() => holders.contains(self.syncer.agent.name.as_str()),
            _ => self.original.has_finalizer(FINALIZER) && self.passes_filter().await.unwrap_or(false),
        }
    }

    /// The last holder takes the finalizer along.
    pub(super) async fn release(&mut self) -> Result<()> {
        let mut others = self.holders();
        others.remove(self.syncer.agent.name.as_str());
        let others = Vec::from_iter(others).join(",");
        let release = |original: &mut Value| {
            if others.is_empty() {
                original.remove_finalizer(FINALIZER);
                original.remove_annotation(HELD_BY);
                original.remove_annotation(ERROR);
            } else {
                original.set_annotation(HELD_BY, &others);
            }
        };
        self.edit(release).await.map(drop)
    }

    /// `delivered` are the annotations that name the related copies in the workspace.
    pub(super) async fn note_success(&mut self, delivered: Map<String, Value>) -> Result<()> {
        self.syncer.told.lock().remove(self.id);
        let own =
            Vec::from_iter(self.syncer.plan.rules.related.iter().map(|one| format!("{RELATED}{}", one.identifier)));
        let note = |original: &mut Value| {
            let notes = original.map_at(&["metadata", "annotations"]);
            let is_own = |key: &str| key.rsplit_once('.').is_some_and(|(start, _)| own.iter().any(|own| own == start));
            notes.retain(|key, _| key != ERROR && !is_own(key));
            notes.extend(delivered);
        };
        self.edit(note).await.map(drop)
    }

    pub(super) async fn tell(&mut self, error: &Error) {
        let message = format!("{error:#}");
        let message = &message[..message.floor_char_boundary(MAX_MESSAGE_BYTES)];
        let is_recent = self.syncer.told.lock().get(self.id).is_some_and(|at| at.elapsed() < TELL_PAUSE);
        if is_recent || self.original.annotation(ERROR) == Some(message) {
            return;
        }
        self.syncer.told.lock().insert(self.id.clone(), Instant::now());
        self.event(Event::warning("ReconcilingError", message)).await;
        // The next failure tries again.
        let _ = self.edit(|original| original.set_annotation(ERROR, message)).await;
    }
}
