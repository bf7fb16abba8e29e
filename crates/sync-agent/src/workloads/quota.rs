//! One quota for a whole workspace, though a cluster has quotas only for namespaces.
//!
//! Each namespace's quota is the workspace's, less what its other namespaces use. Those figures lag, so a burst in two
//! namespaces can pass both. No Pod starts unless the sum, which includes that Pod, is within the quota.

use std::collections::BTreeMap;

use anyhow::{Result, bail};
use serde_json::{Value, json};
use warren_apis::Quantity;
use warren_apply::Home;
use warren_meta::Object;

use super::{Kind, Workloads};

const NAME: &str = "warren-workspace";

/// Every object costs the cluster and the agent memory, so each kind has a limit with no flag set.
const DEFAULT_LIMITS: [(&str, i64); 19] = [
    ("count/pods", 1000),
    ("count/services", 200),
    ("count/persistentvolumeclaims", 200),
    ("count/configmaps", 1000),
    ("count/secrets", 1000),
    ("count/serviceaccounts", 200),
    ("count/limitranges", 64),
    ("count/replicationcontrollers", 200),
    ("count/deployments.apps", 200),
    ("count/statefulsets.apps", 200),
    ("count/daemonsets.apps", 20),
    ("count/replicasets.apps", 2500),
    ("count/controllerrevisions.apps", 2500),
    ("count/jobs.batch", 1000),
    ("count/cronjobs.batch", 200),
    ("count/horizontalpodautoscalers.autoscaling", 200),
    ("count/poddisruptionbudgets.policy", 200),
    ("count/ingresses.networking.k8s.io", 200),
    ("count/networkpolicies.networking.k8s.io", 300),
];

pub(super) struct WorkspaceQuota(BTreeMap<String, Quantity>);

impl WorkspaceQuota {
    pub fn new(given: &[(String, Quantity)]) -> Self {
        let defaults = DEFAULT_LIMITS.map(|(name, count)| (name.to_owned(), Quantity::from(count)));
        Self(defaults.into_iter().chain(given.iter().cloned()).collect())
    }
}

fn used(quotas: &[Value], name: &str) -> Quantity {
    let amounts = quotas.iter().filter_map(|quota| Quantity::parse(quota["status"]["used"][name].text()).ok());
    amounts.fold(Quantity::default(), Quantity::plus)
}

impl Workloads {
    /// Returns the quotas of the workspace's other namespaces.
    async fn other_quotas(&self, home: &Home) -> Result<Vec<Value>> {
        let mut quotas = Vec::new();
        for other in self.target.homes(Some(&home.workspace)).iter().filter(|other| *other != home) {
            quotas.extend(self.target.get(Kind::ResourceQuota.resource(), other, NAME).await?);
        }
        Ok(quotas)
    }

    pub(super) async fn apply_quota(&self, home: &Home) -> Result<()> {
        let others = self.other_quotas(home).await?;
        let mut quota = json!({"metadata": {"name": NAME}});
        for (name, limit) in &self.quota.0 {
            let left = Some(limit.minus(used(&others, name))).filter(|left| !left.is_negative());
            quota.set(&["spec", "hard", name], left.unwrap_or_default().to_string());
        }
        let quotas = Kind::ResourceQuota.resource();
        let existing = self.target.get(quotas, home, NAME).await?;
        self.target.apply(quotas, home, quota, existing.as_ref()).await.map(drop)
    }

    pub(super) async fn share_quota(&self, workspace: &str) -> Result<()> {
        for home in self.target.homes(Some(workspace)) {
            if self.target.namespace(&home).await?.is_some_and(|namespace| !namespace.is_deleting()) {
                self.apply_quota(&home).await?;
            }
        }
        Ok(())
    }

    /// Fails if the workspace's namespaces together use more than its quota.
    pub(super) async fn check_quota(&self, home: &Home) -> Result<()> {
        if self.target.homes(Some(&home.workspace)).len() < 2 {
            return Ok(());
        }
        // The cluster counts a Pod in its quota before it stores the Pod.
        let own = self.target.get_latest(Kind::ResourceQuota.resource(), home, NAME).await?;
        let mut quotas = self.other_quotas(home).await?;
        quotas.extend(own);
        for (name, limit) in &self.quota.0 {
            let used = used(&quotas, name);
            if used.exceeds(*limit) {
                bail!("exceeded the provider's quota for the workspace, used: {name}={used}, limited: {name}={limit}");
            }
        }
        Ok(())
    }
}
