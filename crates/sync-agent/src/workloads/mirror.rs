//! What the cluster has made from a copy, as its tenant sees it.
//!
//! A tenant may change a Pod's or a claim's mirror as it would the object itself. The other mirrors only show what the
//! cluster has. Deleting any of them deletes its object.

use std::time::Duration;

use anyhow::Result;
use jiff::Timestamp;
use serde_json::{Value, json};
use warren_apply::marks::{fingerprint, is_reserved};
use warren_apply::{bare_copy, clean_metadata, pod_template};
use warren_meta::Object;

use super::marks::{EDITED, MIRROR, MIRROR_OF, OWNERS, mirror_of, uid_in_workspace};
use super::tenant::Tenant;
use super::{Kind, Later, in_cluster, is_passing};
use crate::built_in;

/// The fields that the cluster's controllers change in what they have made, or that a tenant might try to.
const FOLLOWED: [&[&str]; 5] = [
    &["spec", "replicas"],
    &["spec", "minReadySeconds"],
    &["spec", "suspend"],
    &["spec", "parallelism"],
    &["revision"],
];

const TIME_TO_BIND: Duration = Duration::from_secs(3);

impl Tenant<'_> {
    pub(super) async fn create_mirror(&self, kind: Kind, real: &Value) -> Result<Value> {
        let mut mirror =
            kind.resource().stamp(shown(kind, real, &self.workloads.address), &self.home.namespace, real.name());
        mirror.set_annotation(MIRROR_OF, &mirror_of(real));
        self.translate_owners(kind, real, &mut mirror).await?;
        let created = self.workspace.create(&kind.resource().collection(&self.home.namespace)?, &mirror).await;
        // The workspace's own quota or policy refuses it, so it does not start.
        if let Some(error) = created.as_ref().err().filter(|error| !is_passing(error))
            && let Some(owner) = mirror.owner_references().items().first()
        {
            let metadata = json!({"name": owner["name"], "namespace": self.home.namespace, "uid": owner["uid"]});
            let owner = json!({"apiVersion": owner["apiVersion"], "kind": owner["kind"], "metadata": metadata});
            self.warn(&owner, &self.message_of(error)).await;
        }
        created
    }

    pub(super) async fn sync_mirror(&self, kind: Kind, own: Value, real: Value) -> Result<Option<Duration>> {
        // A claim that a finalizer holds keeps its data.
        if own.is_deleting() && kind != Kind::PersistentVolumeClaim {
            return self.delete_real(kind, &real).await.map(|()| None);
        }
        let mut next = own.clone();
        self.translate_owners(kind, &real, &mut next).await?;
        if !matches!(kind, Kind::Pod | Kind::PersistentVolumeClaim) {
            follow(&shown(kind, &real, &self.workloads.address), &mut next);
        }
        let own = if next == own { own } else { self.workspace.replace(&self.path(kind, own.name())?, &next).await? };
        let outcome = match kind {
            _ if real.is_deleting() => self.copy_status(kind, &own, &real).await.map(|_| None),
            Kind::Pod => self.sync_pod(&own, real).await,
            // A write of the agent's would make that of the volume controller fail, with a warning that means nothing.
            Kind::PersistentVolumeClaim if real["status"]["phase"] == "Pending" && age_of(&real) < TIME_TO_BIND => {
                Ok(Some(TIME_TO_BIND))
            }
            _ => self.sync_other_mirror(kind, &own, real).await.map(|()| None),
        };
        self.conclude(kind, &own, outcome).await
    }

    async fn sync_other_mirror(&self, kind: Kind, own: &Value, mut real: Value) -> Result<()> {
        let mut patch = json!({});
        if real.label(MIRROR).is_none() {
            patch.set_label(MIRROR, own.uid());
        }
        if kind == Kind::PersistentVolumeClaim {
            let storage = &own["spec"]["resources"]["requests"]["storage"];
            let edited = fingerprint(&json!([own.labels(), storage]));
            if real.label(EDITED) != Some(&edited) {
                replace_labels(own, &real, &mut patch);
                patch.set(&["spec", "resources", "requests", "storage"], storage.clone());
                patch.set_label(EDITED, &edited);
            }
        }
        if patch != json!({}) {
            real = self.target.patch(kind.resource(), &real, patch).await?;
        }
        let own = self.copy_status(kind, own, &real).await?;
        self.copy_assigned(kind, &own, &real).await
    }

    /// They are set only when they have changed in the cluster, so that a delete which orphans can take them off.
    async fn translate_owners(&self, kind: Kind, real: &Value, mirror: &mut Value) -> Result<()> {
        let noted = fingerprint(real.owner_references());
        // The workspace's garbage collector must never be what deletes a volume.
        if mirror.annotation(OWNERS) == Some(&noted) || kind == Kind::PersistentVolumeClaim {
            return Ok(());
        }
        let mut owners = Vec::new();
        for reference in real.owner_references().items() {
            let Some(kind) = Kind::named(reference["kind"].text()) else { continue };
            let owner =
                self.real(kind, reference["name"].text()).await?.filter(|owner| reference["uid"] == owner.uid());
            let mut translated = reference.clone();
            translated["uid"] = owner.as_ref().and_then(uid_in_workspace).ok_or(Later("its owner's mirror"))?.into();
            owners.push(translated);
        }
        mirror.set(&["metadata", "ownerReferences"], owners);
        mirror.set_annotation(OWNERS, &noted);
        Ok(())
    }
}

/// Returns the object without all that the agent has put into its templates.
fn shown(kind: Kind, real: &Value, address: &in_cluster::Address) -> Value {
    let mut restored = real.clone();
    if let Some(template) = pod_template(&mut restored) {
        in_cluster::restore(template, address);
        clean_metadata(template);
    }
    let mut mirror = bare_copy(&restored);
    // `kubectl rollout` finds a revision by an annotation that a copy leaves out.
    for (key, value) in restored.annotations().as_object().into_iter().flatten().filter(|(key, _)| !is_reserved(key)) {
        mirror.set_annotation(key, value.text());
    }
    built_in::portable(kind.resource(), mirror)
}

/// Makes a mirror say what its object does. The reserved labels and annotations are the workspace's.
fn follow(shown: &Value, mirror: &mut Value) {
    for field in ["labels", "annotations"] {
        let entries = mirror.map_at(&["metadata", field]);
        entries.retain(|key, _| is_reserved(key));
        entries.extend(shown.metadata()[field].as_object().cloned().unwrap_or_default());
    }
    for path in FOLLOWED {
        match path.iter().try_fold(shown, |value, step| value.get(step)) {
            Some(value) => mirror.set(path, value.clone()),
            None => drop(mirror.unset(path)),
        }
    }
}

/// Adds to a merge patch what gives the cluster's object the labels of the workspace's.
pub(super) fn replace_labels(own: &Value, real: &Value, patch: &mut Value) {
    let keys =
        [own, real].into_iter().filter_map(|object| object.labels().as_object()).flat_map(|labels| labels.keys());
    for key in keys.filter(|key| !is_reserved(key) && own.labels()[key] != real.labels()[key]) {
        patch.set(&["metadata", "labels", key], own.labels()[key].clone());
    }
}

pub(super) fn age_of(real: &Value) -> Duration {
    let made = real["metadata"]["creationTimestamp"].text().parse().unwrap_or_default();
    Timestamp::now().duration_since(made).try_into().unwrap_or_default()
}
