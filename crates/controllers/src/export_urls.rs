//! An APIExport's deprecated `status.virtualWorkspaces`, which has a URL for every shard while its gate is on.

use std::collections::BTreeSet;
use std::rc::Rc;

use serde_json::{Value, json};
use warren_catalog::Shard;
use warren_meta::well_known::resources::API_EXPORTS;
use warren_meta::{Key, Object, Result};
use warren_registry::Plan;
use warren_store::{Scope, Snapshot};

use crate::Settings;
use crate::controller::{Changed, Controller, Next};

pub(crate) struct ExportUrls(pub Rc<Settings>);

impl Controller for ExportUrls {
    fn name(&self) -> &'static str {
        "apiexport-urls"
    }

    fn wake(&self, state: &Snapshot, change: Changed<'_>, wake: &mut dyn FnMut(&Key)) {
        if change.key().resource == API_EXPORTS {
            wake(change.key());
        } else if self.0.lists_export_urls && change.is_of_shard() {
            state.scan(&Scope::everywhere(&API_EXPORTS), None).for_each(|export| wake(export.key()));
        }
    }

    fn reconcile(&self, plan: &mut Plan<'_>, key: &Key) -> Result<Next> {
        let Some(record) = plan.state.get(key) else { return Ok(Next::Done) };
        let mut export = record.value();
        export.unset(&["status", "virtualWorkspaces"]);
        if self.0.lists_export_urls {
            let url = |base| json!({"url": format!("{base}/services/apiexport/{}/{}", key.cluster, key.name)});
            let urls: Value = virtual_workspace_urls(plan.state, &self.0).into_iter().map(url).collect();
            export.set(&["status", "virtualWorkspaces"], urls);
        }
        plan.update(record, export).map(|()| Next::Done)
    }
}

/// Of every shard.
pub(crate) fn virtual_workspace_urls(state: &Snapshot, settings: &Settings) -> BTreeSet<String> {
    let others = Shard::all(state).map(|shard| Shard::of(shard)).filter(|shard| shard.name != settings.shard_name);
    others.map(|shard| shard.virtual_workspace_url.clone()).chain([settings.virtual_workspace_url.clone()]).collect()
}
