//! One namespace of a workspace that is served, on both sides.

use anyhow::{Error, Result};
use serde_json::{Value, json};
use warren_apply::{Home, Target};
use warren_client::Api;
use warren_meta::Object;

use super::{Kind, Workloads, is_passing};
use crate::client::Event;
use crate::sync::marks::ERROR;

/// A refusal may repeat all of a long manifest.
const MAX_MESSAGE_BYTES: usize = 1000;

pub(super) struct Tenant<'a> {
    pub workloads: &'a Workloads,
    pub target: &'a Target,
    pub workspace: Api,
    pub home: &'a Home,
}

impl Workloads {
    /// Returns `None` unless the workspace is served. It is looked over once it comes to be.
    pub(super) fn tenant<'a>(&'a self, home: &'a Home) -> Option<Tenant<'a>> {
        let workspace = self.shards.api_of(&home.workspace)?;
        Some(Tenant { workloads: self, target: &self.target, workspace, home })
    }
}

impl Tenant<'_> {
    pub fn path(&self, kind: Kind, name: &str) -> Result<String> {
        kind.resource().object(&self.home.namespace, name)
    }

    /// Returns the workspace's object. `None` is the workspace's own word that there is none.
    pub async fn own(&self, kind: Kind, name: &str) -> Result<Option<Value>> {
        self.workspace.find(&self.path(kind, name)?).await
    }

    /// Returns the cluster's object.
    pub async fn real(&self, kind: Kind, name: &str) -> Result<Option<Value>> {
        self.target.get(kind.resource(), self.home, name).await
    }

    /// Returns a text of the cluster's with the tenant's name for the namespace.
    pub fn in_own_words(&self, text: &str) -> String {
        text.replace(&self.target.name_of(self.home), &self.home.namespace)
    }

    /// Shows on the workspace's object, and in an Event, why it cannot be synced. `None` takes that back.
    pub async fn tell(&self, kind: Kind, own: &Value, failure: Option<&Error>) -> Result<()> {
        if failure.is_some_and(is_passing) {
            return Ok(());
        }
        let message = failure.map(|error| self.message_of(error));
        if own.annotation(ERROR) == message.as_deref() {
            return Ok(());
        }
        // The agent has no claim to change the kinds that are only referred to.
        if kind.referred().is_none() {
            let patch = json!({"metadata": {"uid": own.uid(), "annotations": {ERROR: message}}});
            self.workspace.patch(&self.path(kind, own.name())?, &patch).await?;
        }
        if let Some(message) = &message {
            self.warn(own, message).await;
        }
        Ok(())
    }

    pub fn message_of(&self, error: &Error) -> String {
        let mut message = self.in_own_words(&format!("{error:#}"));
        message.truncate(message.floor_char_boundary(MAX_MESSAGE_BYTES));
        message
    }

    pub async fn warn(&self, own: &Value, message: &str) {
        Event::warning("ReconcilingError", message).record(&self.workspace, &self.workloads.agent.name, own).await;
    }
}
