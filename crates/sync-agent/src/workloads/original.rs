//! A tenant's own object: its copy goes to the cluster, and the copy's status comes back.

use std::time::Duration;

use anyhow::{Result, bail};
use jiff::{SignedDuration, Timestamp};
use serde_json::{Value, json};
use warren_apply::marks::ORIGINAL;
use warren_apply::{Referred, bare_copy, pod_template, references};
use warren_meta::Object;
use warren_meta::well_known::finalizers::FOREGROUND;

use super::marks::{EDITED, GENERATION, REPLICAS};
use super::tenant::Tenant;
use super::{Kind, in_cluster, pod};
use crate::built_in;

impl Tenant<'_> {
    pub(super) async fn sync_original(&self, kind: Kind, own: &Value, copy: Option<Value>) -> Result<Option<Duration>> {
        // As in a cluster, an object that a finalizer holds stays in use.
        if own.is_deleting() && (own.has_finalizer(FOREGROUND) || copy.is_none()) {
            match &copy {
                Some(copy) => self.delete_real(kind, copy).await?,
                None => self.delete_own(kind, own).await?,
            }
            return Ok(None);
        }
        // What has finished is never copied again, so it does not run twice.
        if kind == Kind::Job
            && let Some(end) = end_of_job(own)
        {
            if let Some(copy) = &copy {
                self.copy_status(kind, own, copy).await?;
            }
            return self.expire_job(own, end).await;
        }
        let Some(copy) = copy else { return self.create_copy(kind, own).await.map(|()| None) };
        if copy.is_deleting() {
            return self.copy_status(kind, own, &copy).await.map(|_| None);
        }
        if kind == Kind::Pod {
            return self.sync_pod(own, copy).await;
        }
        if let Some(replicas) = autoscaled_replicas(own, &copy) {
            let patch = json!({"spec": {"replicas": replicas}});
            return self.workspace.patch_seen(&self.path(kind, own.name())?, own, patch).await.map(|_| None);
        }
        // The status of the copy as it is matters most when a change is refused.
        let applied = self.apply(kind, own, Some(&copy)).await;
        let copy = applied.as_ref().unwrap_or(&copy);
        let own = self.copy_status(kind, own, copy).await?;
        self.copy_assigned(kind, &own, copy).await?;
        applied.map(|_| None)
    }

    async fn create_copy(&self, kind: Kind, own: &Value) -> Result<()> {
        // The cluster has evicted it or lost its node. A Pod does not start a second time.
        if kind == Kind::Pod && pod::was_scheduled(own) {
            return self.delete_own(kind, own).await;
        }
        if kind == Kind::PersistentVolumeClaim && own["status"]["phase"] == "Bound" {
            bail!("the cluster no longer has this claim's volume; a new claim gets an empty one");
        }
        // Whatever is refused gets no namespace.
        self.copy_of(kind, own, None)?;
        self.prepare_namespace().await?;
        self.apply(kind, own, None).await.map(drop)
    }

    async fn apply(&self, kind: Kind, own: &Value, existing: Option<&Value>) -> Result<Value> {
        let mut wanted = self.copy_of(kind, own, existing)?;
        // The cluster refuses a Pod whose account is missing. All else that it needs is there before it starts.
        for (referred, name) in references(&mut wanted) {
            if referred == Referred::ServiceAccount
                && !self.target.has(Kind::ServiceAccount.resource(), self.home, &name)
            {
                self.copy_referred(referred, &name).await?;
            }
        }
        self.target.apply(kind.resource(), self.home, wanted, existing).await
    }

    fn copy_of(&self, kind: Kind, own: &Value, existing: Option<&Value>) -> Result<Value> {
        let mut copy = built_in::portable(kind.resource(), bare_copy(own));
        if let Some(template) = pod_template(&mut copy) {
            in_cluster::lead_to_workspace(template, &self.home.namespace, &self.workloads.address)?;
        }
        self.workloads.confinement.confine(&mut copy, self.home, existing)?;
        copy.set_label(ORIGINAL, own.uid());
        for (label, number) in [(GENERATION, &own["metadata"]["generation"]), (REPLICAS, &own["spec"]["replicas"])] {
            if let Some(number) = number.as_i64() {
                copy.set_label(label, &number.to_string());
            }
        }
        if kind == Kind::Pod {
            copy.set_label(EDITED, &pod::fingerprint_of_edits(own));
        }
        if kind == Kind::Job {
            // The copy could go before its end is seen, and would then run again.
            copy.unset(&["spec", "ttlSecondsAfterFinished"]);
        }
        Ok(copy)
    }

    /// Deletes a finished Job once its time is up.
    async fn expire_job(&self, own: &Value, end: &Value) -> Result<Option<Duration>> {
        let Some(seconds) = own["spec"]["ttlSecondsAfterFinished"].as_i64() else {
            return Ok(None);
        };
        let end: Timestamp = end["lastTransitionTime"].text().parse().unwrap_or_default();
        let left = SignedDuration::from_secs(seconds) - Timestamp::now().duration_since(end);
        if left.is_positive() {
            return Ok(Some(left.unsigned_abs()));
        }
        self.delete_own(Kind::Job, own).await.map(|()| None)
    }
}

fn end_of_job(job: &Value) -> Option<&Value> {
    let is_end = |condition: &&Value| {
        ["Complete", "Failed"].contains(&condition["type"].text()) && condition["status"] == "True"
    };
    job["status"]["conditions"].items().iter().find(is_end)
}

/// Returns the copy's replicas, if they have been changed in the cluster and not by the tenant.
fn autoscaled_replicas(own: &Value, copy: &Value) -> Option<i64> {
    let (asked, actual) = own["spec"]["replicas"].as_i64().zip(copy["spec"]["replicas"].as_i64())?;
    (asked != actual && copy.label(REPLICAS) == Some(&asked.to_string())).then_some(actual)
}
