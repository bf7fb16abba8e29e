//! Publishes where a WorkspaceType's initializer and terminator find their work on each shard.

use std::rc::Rc;

use serde_json::{Value, json};
use warren_catalog::{Stage, root_resource};
use warren_meta::well_known::resources::WORKSPACE_TYPES;
use warren_meta::{Key, Object, Result};
use warren_registry::Plan;
use warren_store::{Scope, Snapshot};

use crate::Settings;
use crate::conditions::report;
use crate::controller::{Changed, Controller, Next};
use crate::export_urls::virtual_workspace_urls;

pub(crate) struct WorkspaceTypes(pub Rc<Settings>);

impl Controller for WorkspaceTypes {
    fn name(&self) -> &'static str {
        "workspacetype"
    }

    fn wake(&self, state: &Snapshot, change: Changed<'_>, wake: &mut dyn FnMut(&Key)) {
        if change.key().resource.is(&WORKSPACE_TYPES) {
            wake(change.key());
        } else if change.is_of_shard()
            && let Some(types) = root_resource(state, &WORKSPACE_TYPES)
        {
            state.scan(&Scope::everywhere(&types), None).for_each(|each| wake(each.key()));
        }
    }

    fn reconcile(&self, plan: &mut Plan<'_>, key: &Key) -> Result<Next> {
        let Some(record) = plan.state.get(key) else { return Ok(Next::Done) };
        let mut workspace_type = record.value();
        let urls = virtual_workspace_urls(plan.state, &self.0).into_iter().flat_map(|base| {
            Stage::ALL.map(Stage::word).map(|word| {
                json!({"type": word, "url": format!("{base}/services/{word}workspaces/{}:{}", key.cluster, key.name)})
            })
        });
        workspace_type.set(&["status", "virtualWorkspaces"], urls.collect::<Value>());
        report(&mut workspace_type, "Ready", None, &plan.time);
        report(&mut workspace_type, "VirtualWorkspaceURLsReady", None, &plan.time);
        plan.update(record, workspace_type).map(|()| Next::Done)
    }
}
