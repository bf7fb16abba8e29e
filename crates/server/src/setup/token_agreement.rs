//! Keeps out a replica that would refuse the service account tokens of the others, or whose tokens they would refuse.
//!
//! A Lease in `system:admin` lists the terms on which replicas make and accept tokens. A replica that starts and finds
//! terms that conflict with its own marks them as in doubt, and any replica that runs on them clears the mark. So the
//! terms of replicas that have stopped keep nobody out, and nothing is written while no replica starts.

use std::convert::Infallible;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Result, bail};
use serde::{Deserialize, Serialize};
use serde_json::json;
use tokio::time::{Instant, sleep};
use warren_authn::{ServiceAccounts, TokenTerms};
use warren_meta::well_known::resources::LEASES;
use warren_meta::{ClusterName, Key, Object, Status};
use warren_registry::{Plan, PlanError};
use warren_store::{Snapshot, Store};

const ANNOTATION: &str = "warren.io/token-terms";
/// The interval is well below the shortest lease.
const INTERVAL: Duration = Duration::from_millis(250);

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
struct Entry {
    terms: TokenTerms,
    is_in_doubt: bool,
}

pub(super) struct TokenAgreement {
    pub store: Store,
    pub accounts: Arc<ServiceAccounts>,
    pub audiences: Vec<String>,
}

impl TokenAgreement {
    /// Fails if a replica with conflicting terms shows within `patience` that it runs.
    pub async fn join(&self, patience: Duration) -> Result<()> {
        let own = self.accounts.terms(&self.audiences);
        let mut doubted_since: Option<Instant> = None;
        loop {
            let state = self.store.barrier().await?;
            let mut entries = read(&state);
            let conflicts = |entry: &Entry| own.conflict_with(&entry.terms).is_some();
            let confirmed =
                entries.iter().filter(|entry| !entry.is_in_doubt).find_map(|entry| own.conflict_with(&entry.terms));
            match (doubted_since, confirmed) {
                (Some(_), Some(remedy)) => {
                    bail!(
                        "this replica and one that runs would not accept each other's service account tokens: {remedy}"
                    )
                }
                (None, _) if entries.iter().any(conflicts) => {
                    for entry in entries.iter_mut().filter(|entry| conflicts(entry)) {
                        entry.is_in_doubt = true;
                    }
                    if self.write(&state, &entries).await? {
                        doubted_since = Some(Instant::now());
                    }
                }
                (Some(since), None) if since.elapsed() < patience => sleep(INTERVAL).await,
                _ => {
                    entries.retain(|entry| !conflicts(entry));
                    if self.write(&state, &confirming(entries, &own)).await? {
                        return Ok(());
                    }
                }
            }
        }
    }

    /// Keeps this replica's terms listed and out of doubt, also when its keys are reloaded.
    pub async fn uphold(self) -> Infallible {
        loop {
            sleep(INTERVAL).await;
            let state = self.store.snapshot();
            let entries = read(&state);
            let own = self.accounts.terms(&self.audiences);
            let listed = entries.iter().find(|entry| entry.terms == own);
            if listed.is_some_and(|entry| !entry.is_in_doubt) {
                continue;
            }
            let conflict =
                entries.iter().filter(|_| listed.is_none()).find_map(|entry| own.conflict_with(&entry.terms));
            // A failure is the store's, which reports it, and the next round tries again.
            if let (Ok(true), Some(remedy)) = (self.write(&state, &confirming(entries, &own)).await, conflict) {
                tracing::warn!(
                    "if replicas with the earlier service account keys still run, tokens will be refused: {remedy}"
                );
            }
        }
    }

    /// Returns false if another replica has written since `state`.
    async fn write(&self, state: &Snapshot, entries: &[Entry]) -> Result<bool, Status> {
        let key = key();
        let mut plan = Plan::for_any_replica(state);
        let listed = json!(entries).to_string();
        if let Some(record) = state.system(&ClusterName::ADMIN).get(&key) {
            let mut lease = record.value();
            lease.set_annotation(ANNOTATION, &listed);
            plan.update(record, lease)?;
        } else {
            let metadata = json!({"name": key.name, "namespace": key.namespace, "annotations": {ANNOTATION: listed}});
            let mut lease =
                json!({"apiVersion": "coordination.k8s.io/v1", "kind": "Lease", "metadata": metadata, "spec": {}});
            plan.create(&key.cluster, &key.resource, &mut lease)?;
        }
        match plan.commit(&self.store).await {
            Ok(_) => Ok(true),
            Err(PlanError::Conflict(_)) => Ok(false),
            Err(error) => Err(error.into()),
        }
    }
}

fn key() -> Key {
    Key::new(&ClusterName::ADMIN, &LEASES, "kube-system", "warren-token-terms")
}

fn read(state: &Snapshot) -> Vec<Entry> {
    let Some(lease) = state.system(&ClusterName::ADMIN).get(&key()) else { return Vec::new() };
    serde_json::from_str(lease.metadata()["annotations"][ANNOTATION].text()).unwrap_or_default()
}

fn confirming(mut entries: Vec<Entry>, own: &TokenTerms) -> Vec<Entry> {
    match entries.iter_mut().find(|entry| entry.terms == *own) {
        Some(listed) => listed.is_in_doubt = false,
        None => entries.push(Entry { terms: own.clone(), is_in_doubt: false }),
    }
    entries
}
