//! The provider's export: gives it the claims that the agent needs, and follows its endpoints.

use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result, bail};
use serde_json::Value;
use tokio::sync::Notify;
use tokio::time::timeout;
use warren_apis::kcp::claim_key;
use warren_apis::workloads::{EXPORT, agent};
use warren_client::{Api, Follower, Report};
use warren_meta::Object;

use super::Workloads;
use super::shard::{ShardTasks, bindings};
use crate::client::{Cache, Resource, by_id};
use crate::health::Check;
use crate::publish::{Provider, exports, problem_of};

/// The export changes unannounced.
const REVIEW: Duration = Duration::from_secs(300);
const RETRY: Duration = Duration::from_secs(2);
const MAX_BINDINGS: usize = 1000;

impl Workloads {
    /// Runs for ever.
    pub(super) async fn follow_export(self: &Arc<Self>, home: Api, check: Arc<Check>) {
        let slices = Resource::cluster_scoped("apis.kcp.io", "v1alpha1", "apiexportendpointslices");
        let follower = Follower::new(&home, &slices.all(), self.check(&slices, "the provider's workspace"));
        let provider = Provider::new(Arc::clone(&self.agent), home.clone());
        let changed = Notify::new();
        let slice: &Cache = &self.shards.slice;
        let keep_up = async {
            slice.filled().await;
            let mut tasks = ShardTasks::default();
            loop {
                let outcome = self.review(&provider, &mut tasks).await;
                match &outcome {
                    Ok(()) => check.pass(),
                    Err(error) => check.fail(error),
                }
                let _ = timeout(if outcome.is_ok() { REVIEW } else { RETRY }, changed.notified()).await;
            }
        };
        tokio::join!(slice.fill(follower.named(&self.agent.flags.slice), by_id, |_| changed.notify_one()), keep_up);
    }

    async fn review(self: &Arc<Self>, provider: &Provider, tasks: &mut ShardTasks) -> Result<()> {
        let name = &self.agent.flags.slice;
        let slice =
            self.shards.slice.all().pop().with_context(|| format!("there is no APIExportEndpointSlice {name}"))?;
        if let Some(problem) = problem_of(&slice) {
            bail!("{problem}");
        }
        let (home, export) = provider.export(&slice).await?;
        let claims = agent::claims(&identity(&home).await?);
        add_claims(&home, export, &claims).await?;
        self.serve_endpoints(&slice, claims, tasks)
    }
}

/// The provider's own binding tells it, since not every agent may read root.
async fn identity(home: &Api) -> Result<String> {
    let all = home.list(&bindings().all(), "", MAX_BINDINGS).await.context("the provider's APIBindings")?;
    let identity = all.iter().find_map(agent::identity_in);
    identity.map(String::from).with_context(|| format!("the provider's workspace must bind root:{EXPORT}"))
}

/// What others have put there stays.
async fn add_claims(home: &Api, mut export: Value, needed: &[Value]) -> Result<()> {
    let mut claims = export["spec"]["permissionClaims"].items().to_vec();
    let missing = Vec::from_iter(needed.iter().filter(|needed| !claims.iter().any(|claim| covers(claim, needed))));
    if missing.is_empty() {
        return Ok(());
    }
    claims.retain(|claim| missing.iter().all(|needed| claim_key(needed) != claim_key(claim)));
    claims.extend(missing.into_iter().cloned());
    export.set(&["spec", "permissionClaims"], claims);
    let written = home.replace(&exports().path_of(&export)?, &export).await;
    written.map(drop).with_context(|| format!("the APIExport {}", export.name()))
}

/// Whether a claim, or the answer to one, has the resource and every verb of the one that is needed.
pub(super) fn covers(claim: &Value, needed: &Value) -> bool {
    claim_key(claim) == claim_key(needed)
        && needed["verbs"].texts().all(|verb| claim["verbs"].texts().any(|own| own == verb))
}
