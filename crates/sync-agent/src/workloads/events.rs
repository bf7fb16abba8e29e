//! Repeats the cluster's Events about a tenant's objects in its workspace, where they expire by themselves.

use anyhow::Result;
use serde_json::{Value, json};
use warren_apply::Home;
use warren_client::{Follower, refusal};
use warren_meta::Object;

use super::marks::uid_in_workspace;
use super::{Kind, Later, Subject, Workloads};
use crate::client::{Id, Resource};

/// The fields that change when an Event repeats.
const REPEATING: [&str; 4] = ["count", "lastTimestamp", "series", "message"];
const FIXED: [&str; 8] =
    ["type", "reason", "source", "firstTimestamp", "eventTime", "action", "reportingComponent", "reportingInstance"];

fn events() -> Resource {
    Resource { kind: "Event".into(), ..Resource::new("", "v1", "events") }
}

impl Workloads {
    pub(super) async fn follow_events(&self) {
        let follower = Follower::new(self.target.api(), &events().all(), self.check(&events(), "the service cluster"));
        let file = |event: &mut Value| {
            Vec::from_iter(self.target.home_of(event.namespace()).map(|home| home.id(event.name())))
        };
        let changed = |key: &Id| self.wake(Subject::Event, &Home::of(key), key.name());
        self.events.fill(follower, file, changed).await;
    }

    pub(super) async fn sync_event(&self, home: &Home, name: &str) -> Result<()> {
        let (Some(tenant), Some(event)) = (self.tenant(home), self.events.get(&home.id(name)).pop()) else {
            return Ok(());
        };
        let mut involved = event["involvedObject"].clone();
        let Some(kind) = Kind::named(involved["kind"].text()).filter(|kind| *kind != Kind::ResourceQuota) else {
            return Ok(());
        };
        // An Event can be seen before its object is, which the workspace may still have a mirror of.
        let real = match tenant.real(kind, involved["name"].text()).await? {
            Some(real) => Some(real),
            None => self.target.get_latest(kind.resource(), home, involved["name"].text()).await?,
        };
        let Some(real) = real.filter(|real| involved["uid"] == real.uid() && !real.is_deleting()) else {
            return Ok(());
        };
        involved["uid"] = uid_in_workspace(&real).ok_or(Later("its object's mirror"))?.into();
        involved["namespace"] = home.namespace.as_str().into();
        involved.unset(&["resourceVersion"]);

        let fields = |names: &[&str]| -> Value {
            names.iter().filter(|name| !event[name].is_null()).map(|name| (*name, event[name].clone())).collect()
        };
        let mut repeated = fields(&REPEATING);
        repeated["message"] = tenant.in_own_words(event["message"].text()).into();
        let mut whole = events().stamp(fields(&FIXED), &home.namespace, name);
        json_patch::merge(&mut whole, &repeated);
        json_patch::merge(&mut whole, &json!({"involvedObject": involved}));
        let outcome = match tenant.workspace.create(&events().collection(&home.namespace)?, &whole).await {
            Err(error) if refusal(&error) == Some(409) => {
                tenant.workspace.patch(&events().path_of(&whole)?, &repeated).await
            }
            outcome => outcome,
        };
        match outcome {
            // An Event is a courtesy, so one that the workspace does not want is dropped.
            Err(error) if super::is_passing(&error) => Err(error),
            Err(error) => {
                tracing::debug!("cannot repeat the event {name}: {error:#}");
                Ok(())
            }
            Ok(_) => Ok(()),
        }
    }
}
