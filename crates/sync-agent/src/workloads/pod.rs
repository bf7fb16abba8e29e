//! A Pod that both sides have, whichever made it: its start, its tenant's changes, its status and its end.

use std::time::Duration;

use anyhow::Result;
use serde_json::{Value, json};
use warren_apply::marks::fingerprint;
use warren_apply::{bare_copy, isolation, references, visit};
use warren_meta::Object;

use super::Kind;
use super::in_cluster::GATE;
use super::marks::{EDITED, MIRROR, uid_in_workspace};
use super::mirror::{age_of, replace_labels};
use super::tenant::Tenant;
use super::tokens::time_to_renewal;

/// While its workspace cannot be reached, a Pod waits this long for its token.
const PATIENCE: Duration = Duration::from_secs(30);
const CONTAINER_LISTS: [&str; 2] = ["containers", "initContainers"];

pub(super) fn is_gated(real: &Value) -> bool {
    real["spec"]["schedulingGates"].items().iter().any(|gate| gate["name"] == GATE)
}

pub(super) fn was_scheduled(own: &Value) -> bool {
    let is_scheduled = |condition: &Value| condition["type"] == "PodScheduled" && condition["status"] == "True";
    own["status"]["phase"] != "Pending" || own["status"]["conditions"].items().iter().any(is_scheduled)
}

/// It covers all that can change in a Pod.
pub(super) fn fingerprint_of_edits(own: &Value) -> String {
    let bare = bare_copy(own);
    let spec = &bare["spec"];
    let images =
        CONTAINER_LISTS.map(|list| Vec::from_iter(spec[list].items().iter().map(|container| &container["image"])));
    fingerprint(&json!([bare.metadata(), images, spec["activeDeadlineSeconds"], spec["schedulingGates"]]))
}

impl Tenant<'_> {
    /// Returns the time after which its tokens need renewal.
    pub(super) async fn sync_pod(&self, own: &Value, mut real: Value) -> Result<Option<Duration>> {
        // A Pod whose change is refused still needs its tokens and its status, and one that cannot start its mark.
        let mut patch = json!({});
        if uid_in_workspace(&real).is_none() {
            patch.set_label(MIRROR, own.uid());
        }
        let edited = self.edit(own, &mut real, &mut patch).await;
        self.restrict(&real, &mut patch).await?;
        let prepared = self.prepare(own, &real, &mut patch).await;
        let real =
            if patch == json!({}) { real } else { self.target.patch(Kind::Pod.resource(), &real, patch).await? };
        // The condition of a Pod that waits for the agent would only be noise.
        if !real["spec"]["nodeName"].is_null() || real["status"]["conditions"][0]["reason"] != "SchedulingGated" {
            let own = self.copy_status(Kind::Pod, own, &real).await?;
            self.copy_assigned(Kind::Pod, &own, &real).await?;
        }
        prepared.and(edited).map(|()| time_to_renewal(&real))
    }

    /// Sends the tenant's changes by themselves. If there are none, noting that is left to `next_patch`.
    async fn edit(&self, own: &Value, real: &mut Value, next_patch: &mut Value) -> Result<()> {
        let edited = fingerprint_of_edits(own);
        if real.label(EDITED) == Some(&edited) {
            return Ok(());
        }
        let mut patch = changes(own, real);
        if patch == json!({}) {
            next_patch.set_label(EDITED, &edited);
            return Ok(());
        }
        self.workloads.confinement.check_pod_annotations(&patch)?;
        patch.set_label(EDITED, &edited);
        *real = self.target.patch(Kind::Pod.resource(), real, patch).await?;
        Ok(())
    }

    /// Adds the labels that say for which directions the tenant's network policies select the Pod.
    async fn restrict(&self, real: &Value, patch: &mut Value) -> Result<()> {
        let mut policies = Vec::new();
        for name in self.target.names(Kind::NetworkPolicy.resource(), self.home) {
            if !isolation::is_own_policy(&name) {
                policies.extend(self.real(Kind::NetworkPolicy, &name).await?);
            }
        }
        for direction in &isolation::DIRECTIONS {
            let is_restricted = policies.iter().any(|policy| direction.is_restricted_by(policy, real.labels()));
            if is_restricted != real.label(direction.label).is_some() {
                patch.set(&["metadata", "labels", direction.label], is_restricted.then_some("true"));
            }
        }
        Ok(())
    }

    /// Adds the tokens that are due to the patch, and lifts the gate once all that the Pod needs is there.
    async fn prepare(&self, own: &Value, real: &Value, patch: &mut Value) -> Result<()> {
        if is_gated(real) {
            self.workloads.check_quota(self.home).await?;
            // A Pod that starts must not read what its ConfigMaps held before the change that brought it about.
            for (referred, name) in references(&mut real.clone()) {
                self.copy_referred(referred, &name).await?;
            }
        }
        if time_to_renewal(real) == Some(Duration::ZERO) {
            self.issue_tokens(own, real, patch).await?;
        }
        keep_gates(real, patch, |gate| gate["name"] != GATE);
        Ok(())
    }

    /// Once either side's Pod is being deleted, so is the other's, with the same grace period.
    pub(super) async fn stop_pod(&self, own: &Value, real: &Value) -> Result<()> {
        let grace_of =
            |pod: &Value| pod.metadata()["deletionGracePeriodSeconds"].as_i64().filter(|seconds| *seconds > 0);
        if !real.is_deleting() {
            return self
                .target
                .delete_with(Kind::Pod.resource(), real, json!({"gracePeriodSeconds": grace_of(own)}))
                .await;
        }
        if !own.is_deleting() {
            let options = json!({"gracePeriodSeconds": grace_of(real)});
            return self.workspace.delete_with(&self.path(Kind::Pod, own.name())?, own, options).await;
        }
        self.copy_status(Kind::Pod, own, real).await.map(drop)
    }

    /// An application must be able to replace its Pods while its workspace's server is away. The token follows.
    pub(super) async fn start_without_workspace(&self, real: &Value) -> Result<()> {
        if !is_gated(real) || real.is_deleting() || age_of(real) < PATIENCE {
            return Ok(());
        }
        self.workloads.check_quota(self.home).await?;
        let mut patch = json!({});
        self.restrict(real, &mut patch).await?;
        keep_gates(real, &mut patch, |gate| gate["name"] != GATE);
        self.target.patch(Kind::Pod.resource(), real, patch).await.map(drop)
    }
}

/// Returns the merge patch that gives the cluster's Pod what its tenant has changed. Annotations are only added, since
/// the cluster's network plugin keeps some of its own there.
fn changes(own: &Value, real: &Value) -> Value {
    let mut patch = json!({});
    replace_labels(own, real, &mut patch);
    for (key, value) in bare_copy(own).annotations().as_object().into_iter().flatten() {
        if real.annotations()[key] != *value {
            patch.set_annotation(key, value.text());
        }
    }
    let (asked, actual) = (&own["spec"], &real["spec"]);
    for list in CONTAINER_LISTS {
        let mut containers = actual[list].clone();
        visit(&mut containers, "*", &mut |container| {
            if let Some(same) = asked[list].items().iter().find(|same| same["name"] == container["name"]) {
                container["image"] = same["image"].clone();
            }
        });
        if containers != actual[list] {
            patch.set(&["spec", list], containers);
        }
    }
    let deadline = &asked["activeDeadlineSeconds"];
    if !deadline.is_null() && *deadline != actual["activeDeadlineSeconds"] {
        patch.set(&["spec", "activeDeadlineSeconds"], deadline.clone());
    }
    keep_gates(real, &mut patch, |gate| gate["name"] == GATE || asked["schedulingGates"].items().contains(gate));
    patch
}

/// Makes the patch remove the other gates.
fn keep_gates(real: &Value, patch: &mut Value, is_kept: impl Fn(&Value) -> bool) {
    let gates = real["spec"]["schedulingGates"].items();
    let kept = Vec::from_iter(gates.iter().filter(|gate| is_kept(gate)).cloned());
    if kept.len() < gates.len() {
        patch.set(&["spec", "schedulingGates"], kept);
    }
}
