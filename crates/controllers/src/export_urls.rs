//! An APIExport's deprecated `status.virtualWorkspaces`, which has a URL for every shard while its gate is on.

use std::rc::Rc;

use warren_apis::kcp::apis::ApiExport;
use warren_apis::kcp::common::Endpoint;
use warren_meta::well_known::resources::API_EXPORTS;
use warren_meta::{Key, Result};

use crate::cluster::Cluster;
use crate::context::{Context, edit};
use crate::controller::{Changed, Controller, Next};
use crate::endpoints::virtual_workspace_urls;
use crate::settings::Settings;
use crate::shard_followers;
use crate::wakes::Wakes;

pub(crate) struct ExportUrls(pub Rc<Settings>);

impl Controller for ExportUrls {
    fn name(&self) -> &'static str {
        "apiexport-urls"
    }

    fn wake(&self, _: Cluster<'_>, change: Changed<'_>, wakes: &mut Wakes<'_>) {
        if change.key().resource == API_EXPORTS {
            wakes.key(change.key());
        } else if self.0.lists_export_urls && change.is_of_shard() {
            wakes.all(shard_followers::all_of(&API_EXPORTS));
        }
    }

    fn reconcile(&self, context: &mut Context<'_>, key: &Key) -> Result<Next> {
        let Some(record) = context.cluster.get(key) else { return Ok(Next::Done) };
        let mut export = edit::<ApiExport>(record)?;
        export.status.virtual_workspaces.clear();
        if self.0.lists_export_urls {
            for base in virtual_workspace_urls(context.cluster, &self.0) {
                let url = format!("{base}/services/apiexport/{}/{}", key.cluster, key.name);
                export.status.virtual_workspaces.push(Endpoint { url });
            }
        }
        context.update(record, &export)?;
        Ok(Next::Done)
    }
}
