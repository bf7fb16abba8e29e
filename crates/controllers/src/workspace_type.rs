//! Publishes where a WorkspaceType's initializer and terminator find their work on each shard.

use std::rc::Rc;

use warren_apis::kcp::tenancy::{EndpointPurpose, TypeEndpoint, WorkspaceType};
use warren_apis::typed::ConditionType;
use warren_catalog::root_resource;
use warren_meta::well_known::resources::WORKSPACE_TYPES;
use warren_meta::{Key, Result};

use crate::cluster::Cluster;
use crate::context::{Context, edit};
use crate::controller::{Changed, Controller, Next};
use crate::endpoints::virtual_workspace_urls;
use crate::settings::Settings;
use crate::shard_followers;
use crate::wakes::Wakes;

pub(crate) struct WorkspaceTypes(pub Rc<Settings>);

impl Controller for WorkspaceTypes {
    fn name(&self) -> &'static str {
        "workspacetype"
    }

    fn wake(&self, cluster: Cluster<'_>, change: Changed<'_>, wakes: &mut Wakes<'_>) {
        if change.key().resource.is(&WORKSPACE_TYPES) {
            wakes.key(change.key());
        } else if change.is_of_shard() {
            let Some(types) = root_resource(cluster.across_clusters(), &WORKSPACE_TYPES) else { return };
            wakes.all(shard_followers::all_of(&types));
        }
    }

    fn reconcile(&self, context: &mut Context<'_>, key: &Key) -> Result<Next> {
        let Some(record) = context.cluster.get(key) else { return Ok(Next::Done) };
        let mut workspace_type = edit::<WorkspaceType>(record)?;
        let status = &mut workspace_type.status;
        status.virtual_workspaces.clear();
        for base in virtual_workspace_urls(context.cluster, &self.0) {
            for purpose in [EndpointPurpose::Initializing, EndpointPurpose::Terminating] {
                let url = format!("{base}/services/{}workspaces/{}:{}", purpose.as_str(), key.cluster, key.name);
                status.virtual_workspaces.push(TypeEndpoint { url, r#type: Some(purpose) });
            }
        }
        status.conditions.report(ConditionType::Ready, None, context.time());
        status.conditions.report(ConditionType::VirtualWorkspaceUrlsReady, None, context.time());
        context.update(record, &workspace_type)?;
        Ok(Next::Done)
    }
}
