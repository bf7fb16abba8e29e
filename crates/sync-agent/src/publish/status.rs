//! The status of a PublishedResource.

use anyhow::{Context, Error, Result};
use serde_json::{Value, json};
use warren_apis::crd::set_condition;
use warren_client::refusal;
use warren_meta::Object;

use crate::Agent;
use crate::client::Resource;

/// The conditions, each of which needs those before it.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Stage {
    Valid,
    Published,
    Ready,
}

pub(super) struct Fault {
    pub stage: Stage,
    pub error: Error,
}

impl Stage {
    pub fn fault(self, error: Error) -> Fault {
        Fault { stage: self, error }
    }

    fn reason(self) -> &'static str {
        match self {
            Self::Valid => "InvalidSpec",
            Self::Published => "NotPublished",
            Self::Ready => "NotWatching",
        }
    }
}

/// Whether the status says that this stage is reached.
pub(super) fn holds(object: &Value, stage: Stage) -> bool {
    let mut conditions = object["status"]["conditions"].items().iter();
    conditions.any(|condition| condition["type"] == format!("{stage:?}") && condition["status"] == "True")
}

pub(super) async fn report(agent: &Agent, object: &Value, schema: Option<&str>, fault: Option<&Fault>) -> Result<()> {
    let mut new = json!({"status": object["status"]});
    new.set(&["status", "observedGeneration"], object["metadata"]["generation"].clone());
    schema.inspect(|schema| new.set(&["status", "resourceSchemaName"], *schema));
    for stage in [Stage::Valid, Stage::Published, Stage::Ready] {
        let name = format!("{stage:?}");
        match fault.filter(|fault| fault.stage <= stage) {
            Some(Fault { stage, error }) => {
                set_condition(&mut new, &name, false, stage.reason(), &format!("{error:#}"))
            }
            None => set_condition(&mut new, &name, true, &name, ""),
        }
    }
    if new["status"] == object["status"] {
        return Ok(());
    }
    let path = format!("{}/status", published_resources().path_of(object)?);
    match agent.service.patch_seen(&path, object, new).await {
        // Its watch is about to tell of the change.
        Err(error) if matches!(refusal(&error), Some(404 | 409)) => Ok(()),
        other => other.map(drop).with_context(|| format!("the status of {}", object.name())),
    }
}

pub(super) fn published_resources() -> Resource {
    Resource::cluster_scoped("syncagent.kcp.io", "v1alpha1", "publishedresources")
}
