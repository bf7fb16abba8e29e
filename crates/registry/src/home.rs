//! Home workspaces: a cluster without a parent for each user, made when the user first asks for `~`.

use std::sync::Arc;
use std::time::Duration;

use serde_json::{Value, json};
use tokio::time::{Instant, timeout_at};
use warren_apis::kcp::core::{self, LogicalClusterSpec};
use warren_apis::typed::{ObjectMeta, TypedObject};
use warren_catalog::{LogicalCluster, Phase, View, home_cluster};
use warren_meta::well_known::resources::WORKSPACES;
use warren_meta::well_known::{LOGICAL_CLUSTER_NAME, annotations, finalizers};
use warren_meta::{ClusterName, Result, Status, User, WorkspacePath, names};
use warren_store::{Record, Scope};

use crate::plan::{Plan, PlanError};
use crate::waking::Reader;
use crate::{Call, Registry};

/// After this long, the client is told to ask again.
const READY_WAIT: Duration = Duration::from_secs(2);

pub(crate) fn is_asked(call: &Call) -> bool {
    call.permit.name == "~"
        && call.api.kind.resource == WORKSPACES
        && matches!(&call.permit.view, View::Cluster(cluster) if *cluster == ClusterName::ROOT)
}

impl Registry {
    /// Returns a Workspace that stands for the caller's home.
    pub(crate) async fn home(&self, call: &Call) -> Result<Arc<Record>> {
        let user = &call.permit.user;
        let key = LogicalCluster::key(&home_cluster(&user.global_name()));
        let mut changes = self.store.watch(Scope::of(&key), call.state.version(), []);
        if call.state.listing(&key.cluster).is_none() {
            let why = format!(
                "User {:?} cannot create resource \"workspaces\" in API group \"tenancy.kcp.io\" at the cluster scope",
                user.name
            );
            let refusal = || Status::forbidden(&WORKSPACES, "~", format_args!("{why}: workspace access not permitted"));
            // That reads only root, which never sleeps.
            call.permit.to_create(&call.state).map_err(|_| refusal())?;
            let mut plan = Plan::for_any_replica(&call.state);
            plan.create(&key.cluster, &key.resource, &mut new_home(user))?;
            match plan.commit(&self.store).await {
                Ok(_) | Err(PlanError::Conflict(_)) => {}
                Err(error) => return Err(error.into()),
            }
        }
        let not_yet = || Status::too_many_requests("Creating the home workspace");
        let deadline = Instant::now() + READY_WAIT;
        let mut reader = Reader::waking(&self.store, self.store.snapshot());
        let home = loop {
            let home = reader.read(|state| Ok(state.get(&key)?.cloned())).await?;
            if let Some(ready) = home.filter(|home| LogicalCluster::of(home).phase == Phase::Ready) {
                break ready;
            }
            let Ok(Ok(_)) = timeout_at(deadline, changes.next()).await else { return Err(not_yet()) };
            reader.state = self.store.snapshot();
        };
        let logical = home.value();
        let workspace = json!({
            "apiVersion": call.api.kind.api_version, "kind": call.api.kind.kind,
            "metadata": {"name": LOGICAL_CLUSTER_NAME, "creationTimestamp": logical["metadata"]["creationTimestamp"]},
            "spec": {"cluster": key.cluster.as_str(), "URL": logical["status"]["URL"]},
            "status": {"phase": "Ready", "conditions": logical["status"]["conditions"]},
        });
        Record::detached(&call.key(LOGICAL_CLUSTER_NAME)?, &workspace, 0)
    }
}

/// A new home has no phase yet, which tells the controllers to give it its content.
fn new_home(user: &User) -> Value {
    let mut metadata = ObjectMeta { generation: Some(1), ..ObjectMeta::named(LOGICAL_CLUSTER_NAME) };
    metadata.add_finalizer(finalizers::LOGICAL_CLUSTER);
    metadata.set_annotation(annotations::TYPE, "root:home");
    // Any other name could spell the path of somebody else's child workspace. Such a home goes by its cluster's name.
    if let Some(path) = WorkspacePath::parse(&format!("user:{}", user.name)).filter(|_| names::is_dns_label(&user.name))
    {
        metadata.set_annotation(annotations::PATH, path.as_str());
    }
    let spec =
        LogicalClusterSpec { created_by: Some(user.clone()), directly_deletable: Some(false), ..Default::default() };
    core::LogicalCluster { metadata, spec, ..Default::default() }.to_new_json()
}
