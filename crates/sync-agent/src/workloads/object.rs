//! Decides what the two objects of one name are to each other, and so which step they need.

use std::time::Duration;

use anyhow::{Result, anyhow};
use serde_json::{Value, json};
use warren_apply::marks::ORIGINAL;
use warren_apply::{Home, Refusal};
use warren_client::{is_transient, refusal};
use warren_meta::Object;

use super::marks::{MIRROR, MIRROR_OF, is_mirror, mirror_of, uid_in_workspace};
use super::tenant::Tenant;
use super::{Kind, Subject, Workloads};

/// This many dependents are asked for, to learn whether their tenant wanted them to stay.
const DEPENDENTS_ASKED: usize = 3;
/// A Pod whose change is refused is still looked at this often, since its tokens must be renewed.
const TOKEN_REVIEW: Duration = Duration::from_secs(600);

impl Workloads {
    /// Returns the time after which the object needs another look.
    pub(super) async fn sync_object(&self, kind: Kind, home: &Home, name: &str) -> Result<Option<Duration>> {
        let Some(tenant) = self.tenant(home) else { return Ok(None) };
        if let Some(referred) = kind.referred() {
            return tenant.sync_referred(referred, name).await.map(|()| None);
        }
        let real = tenant.real(kind, name).await?;
        match tenant.own(kind, name).await {
            Ok(own) => tenant.sync_pair(kind, own, real).await,
            // The workspace no longer has the workload kinds, which is for the namespace to deal with.
            Err(error) if refusal(&error) == Some(404) => {
                self.wake(Subject::Namespace, home, "");
                Ok(None)
            }
            Err(error) => {
                let is_away = is_transient(&error) && refusal(&error) != Some(429);
                if let Some(pod) = real.filter(|_| kind == Kind::Pod && is_away) {
                    tenant.start_without_workspace(&pod).await?;
                }
                Err(error)
            }
        }
    }
}

impl Tenant<'_> {
    async fn sync_pair(&self, kind: Kind, own: Option<Value>, real: Option<Value>) -> Result<Option<Duration>> {
        match (own, real) {
            (None, None) => {}
            // Its original, or its mirror, has been deleted.
            (own, Some(real))
                if uid_in_workspace(&real).is_some_and(|uid| own.as_ref().is_none_or(|own| own.uid() != uid)) =>
            {
                self.delete_real(kind, &real).await?;
            }
            (Some(own), Some(real))
                if kind == Kind::Pod
                    && uid_in_workspace(&real).is_some()
                    && (own.is_deleting() || real.is_deleting()) =>
            {
                self.stop_pod(&own, &real).await?;
            }
            (Some(own), Some(real)) if kind.is_mirrored() && is_mirror_of(&own, &real) => {
                return self.sync_mirror(kind, own, real).await;
            }
            (Some(own), real)
                if kind.is_mirrored()
                    && is_mirror(&own)
                    && real.as_ref().is_none_or(|real| real.label(ORIGINAL).is_none()) =>
            {
                self.delete_own(kind, &own).await?;
            }
            (None, Some(real)) if kind.is_mirrored() && !real.is_deleting() => {
                let own = self.create_mirror(kind, &real).await?;
                return self.sync_mirror(kind, own, real).await;
            }
            (None, Some(_)) => {}
            // One that a tenant's controller keeps is of no use to the cluster.
            (Some(_), _) if kind == Kind::ControllerRevision => {}
            (Some(own), Some(real)) if real.label(ORIGINAL).is_none() => {
                let failure = anyhow!("the name is in use in the cluster, for another {}", real.kind());
                self.tell(kind, &own, Some(&failure)).await?;
            }
            (Some(own), copy) => {
                let outcome = self.sync_original(kind, &own, copy).await;
                return self.conclude(kind, &own, outcome).await;
            }
        }
        Ok(None)
    }

    /// Tells the tenant how a step has ended. What its object asks for in vain is not tried again until that changes.
    pub(super) async fn conclude(
        &self,
        kind: Kind,
        own: &Value,
        outcome: Result<Option<Duration>>,
    ) -> Result<Option<Duration>> {
        match self.tell(kind, own, outcome.as_ref().err()).await {
            Err(error) if refusal(&error) != Some(404) => return Err(error),
            _ => {}
        }
        match outcome {
            Err(error) if error.is::<Refusal>() => Ok((kind == Kind::Pod).then_some(TOKEN_REVIEW)),
            other => other,
        }
    }

    /// The cluster no longer has its object, so a Pod needs no more grace.
    pub(super) async fn delete_own(&self, kind: Kind, own: &Value) -> Result<()> {
        if own.metadata()["deletionGracePeriodSeconds"] == 0 {
            return Ok(());
        }
        self.workspace.delete_with(&self.path(kind, own.name())?, own, json!({"gracePeriodSeconds": 0})).await
    }

    pub(super) async fn delete_real(&self, kind: Kind, real: &Value) -> Result<()> {
        if !real.is_deleting() && self.has_orphaned_dependents(real).await? {
            return self.target.delete_with(kind.resource(), real, json!({"propagationPolicy": "Orphan"})).await;
        }
        self.target.delete(kind.resource(), real).await
    }

    /// A delete that orphans takes the owner off its dependents' mirrors before the owner goes. After any other, they
    /// are gone or still name it.
    async fn has_orphaned_dependents(&self, owner: &Value) -> Result<bool> {
        for kind in [Kind::ReplicaSet, Kind::Job, Kind::Pod] {
            for name in self.target.dependents(kind.resource(), owner).iter().take(DEPENDENTS_ASKED) {
                let Some(mirror) = self.own(kind, name).await?.filter(|own| !own.is_deleting()) else { continue };
                let mut owners = mirror.owner_references().items().iter();
                return Ok(!owners.any(|named| named["uid"].as_str() == uid_in_workspace(owner)));
            }
        }
        Ok(false)
    }
}

/// Either side's mark is enough: the agent may have stopped between the two, and a tenant can remove an annotation.
fn is_mirror_of(own: &Value, real: &Value) -> bool {
    real.label(ORIGINAL).is_none()
        && (real.label(MIRROR) == Some(own.uid()) || own.annotation(MIRROR_OF) == Some(&mirror_of(real)))
}
