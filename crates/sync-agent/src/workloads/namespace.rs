//! A tenant's namespace in the cluster: made with its first workload, and removed when the tenant's is, or a while
//! after its workspace has ceased to be served.

use std::time::Duration;

use anyhow::{Result, bail, ensure};
use jiff::Timestamp;
use serde_json::{Value, json};
use warren_apply::{Home, isolation};
use warren_client::refusal;
use warren_meta::Object;

use super::marks::UNSERVED_SINCE;
use super::shard::Unserved;
use super::tenant::Tenant;
use super::{Kind, Later, Workloads, pod};
use crate::client::Resource;

const MAX_NAMESPACES: usize = 32;
/// Nothing announces that a workspace has bound the workload kinds again, while it has no object of them.
const UNSERVED_REVIEW: Duration = Duration::from_secs(60);

impl Workloads {
    pub(super) async fn sync_namespace(&self, home: &Home) -> Result<Option<Duration>> {
        let Some(real) = self.target.namespace(home).await?.filter(|real| !real.is_deleting()) else { return Ok(None) };
        let Some(tenant) = self.tenant(home) else {
            return self.wind_down(home, real, self.shards.why_unserved(&home.workspace).await?).await;
        };
        let Some(own) = tenant.own_namespace().await? else {
            return self.target.delete(&Resource::namespaces(), &real).await.map(|()| None);
        };
        if !tenant.has_workload_kinds().await? {
            return self.wind_down(home, real, Unserved::Unbound).await;
        }
        let real = self.note_unserved(real, None).await?;
        tenant.furnish(&own, Some(&real)).await.map(|()| None)
    }

    async fn note_unserved(&self, real: Value, since: Option<i64>) -> Result<Value> {
        let since = since.map(|since| since.to_string());
        if real.annotation(UNSERVED_SINCE) == since.as_deref() {
            return Ok(real);
        }
        self.target
            .patch(&Resource::namespaces(), &real, json!({"metadata": {"annotations": {UNSERVED_SINCE: since}}}))
            .await
    }

    /// A workspace is also missing for a while during a move or a restore. So its Pods run on at first, and its volumes
    /// stay much longer.
    async fn wind_down(&self, home: &Home, real: Value, why: Unserved) -> Result<Option<Duration>> {
        let now = Timestamp::now().as_second();
        let since = real.annotation(UNSERVED_SINCE).and_then(|since| since.parse().ok()).unwrap_or(now);
        let real = self.note_unserved(real, Some(since)).await?;
        let passed = Duration::from_secs(now.saturating_sub(since).try_into().unwrap_or(0));
        let flags = &self.agent.flags.workloads;
        if passed < flags.keep_unbound_pods {
            return Ok(Some(flags.keep_unbound_pods - passed));
        }
        self.target.catch_up().await?;
        let has_volumes = !self.target.names(Kind::PersistentVolumeClaim.resource(), home).is_empty();
        if why == Unserved::Unbound && (!has_volumes || passed >= flags.keep_unbound_volumes) {
            tracing::info!("deleting the namespace {}, since its workspace has unbound or is gone", real.name());
            return self.target.delete(&Resource::namespaces(), &real).await.map(|()| None);
        }
        // The Pods that replace them stay behind their gates.
        for name in self.target.names(Kind::Pod.resource(), home) {
            let pod = self.target.get(Kind::Pod.resource(), home, &name).await?;
            if let Some(pod) = pod.filter(|pod| !pod::is_gated(pod)) {
                self.target.delete(Kind::Pod.resource(), &pod).await?;
            }
        }
        let for_volumes = flags.keep_unbound_volumes.checked_sub(passed).filter(|left| !left.is_zero());
        Ok(Some(for_volumes.map_or(UNSERVED_REVIEW, |left| left.min(UNSERVED_REVIEW))))
    }
}

impl Tenant<'_> {
    async fn own_namespace(&self) -> Result<Option<Value>> {
        self.workspace.find(&Resource::namespaces().object("", &self.home.namespace)?).await
    }

    /// Only a kind that is not served gives a 404 which names no object.
    async fn has_workload_kinds(&self) -> Result<bool> {
        match self.own(Kind::Pod, "any").await {
            Err(error) if refusal(&error) == Some(404) => Ok(false),
            outcome => outcome.map(|_| true),
        }
    }

    /// Sees to it that the namespace is there and confined, before anything is put into it.
    pub(super) async fn prepare_namespace(&self) -> Result<()> {
        let real = self.target.namespace(self.home).await?;
        if real.as_ref().is_some_and(Object::is_deleting) {
            bail!(Later("the cluster to remove an earlier namespace of this name"));
        }
        let has_room = real.is_some() || self.target.homes(Some(&self.home.workspace)).len() < MAX_NAMESPACES;
        ensure!(has_room, "a workspace may run workloads in {MAX_NAMESPACES} namespaces at most");
        let own = self.own_namespace().await?.ok_or(Later("its namespace"))?;
        self.furnish(&own, real.as_ref()).await
    }

    async fn furnish(&self, own: &Value, real: Option<&Value>) -> Result<()> {
        let confinement = &self.workloads.confinement;
        let namespaces = Resource::namespaces();
        self.target.apply(&namespaces, self.home, confinement.namespace(self.home, own, real), real).await?;
        // Only then does the agent know whose the objects in it are.
        self.target.namespace(self.home).await?;
        self.workloads.apply_quota(self.home).await?;
        for policy in isolation::policies(confinement, self.home) {
            let existing = self.real(Kind::NetworkPolicy, policy.name()).await?;
            self.target.apply(Kind::NetworkPolicy.resource(), self.home, policy, existing.as_ref()).await?;
        }
        Ok(())
    }
}
