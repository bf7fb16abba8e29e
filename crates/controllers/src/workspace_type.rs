//! Publishes where a WorkspaceType's initializer and terminator find their work.

use std::rc::Rc;

use serde_json::{Value, json};
use warren_catalog::Stage;
use warren_meta::well_known::resources::WORKSPACE_TYPES;
use warren_meta::{Key, Object, Result};
use warren_registry::Plan;
use warren_store::Snapshot;

use crate::Settings;
use crate::conditions::report;
use crate::controller::{Changed, Controller, Next};

pub(crate) struct WorkspaceTypes(pub Rc<Settings>);

impl Controller for WorkspaceTypes {
    fn name(&self) -> &'static str {
        "workspacetype"
    }

    fn wake(&self, _: &Snapshot, change: Changed<'_>, wake: &mut dyn FnMut(&Key)) {
        if change.key().resource.qualified() == WORKSPACE_TYPES.as_str() {
            wake(change.key());
        }
    }

    fn reconcile(&self, plan: &mut Plan<'_>, key: &Key) -> Result<Next> {
        let Some(record) = plan.state.get(key) else { return Ok(Next::Done) };
        let mut workspace_type = record.value();
        publish(&mut workspace_type, &self.0, key, &plan.time);
        plan.update(record, workspace_type).map(|()| Next::Done)
    }
}

fn publish(workspace_type: &mut Value, settings: &Settings, key: &Key, time: &str) {
    let urls = Stage::ALL.map(Stage::word).map(|word| {
        json!({"type": word, "url": format!("{}/services/{word}workspaces/{}:{}", settings.virtual_workspace_url, key.cluster, key.name)})
    });
    workspace_type.set(&["status", "virtualWorkspaces"], urls.as_slice());
    report(workspace_type, "Ready", None, time);
    report(workspace_type, "VirtualWorkspaceURLsReady", None, time);
}
