//! What the agent notes on both sides, beside the marks of `warren_apply`.

use serde_json::Value;
use warren_apply::marks::ORIGINAL;
use warren_meta::Object;

/// A label of what the cluster has made: its mirror's UID. With this label and no mirror, the tenant has deleted it.
pub(super) const MIRROR: &str = "workloads.warren.io/mirror";
/// An annotation of a mirror: the name and the UID of what it shows. A manifest that was saved from a mirror, and is
/// applied under another name, is thus an original.
pub(super) const MIRROR_OF: &str = "workloads.warren.io/mirror-of";
/// An annotation of a mirror: the fingerprint of the owners that its object had when they were last translated.
pub(super) const OWNERS: &str = "workloads.warren.io/owners";
/// A label of a copy: the generation of its original that was applied.
pub(super) const GENERATION: &str = "workloads.warren.io/generation";
/// A label of a copy: the replicas that were applied. Any other number is an autoscaler's.
pub(super) const REPLICAS: &str = "workloads.warren.io/replicas";
/// A label of a Pod or a claim in the cluster: the fingerprint of its tenant's last changes.
pub(super) const EDITED: &str = "workloads.warren.io/edited";
/// An annotation of a namespace: since when its workspace has not been served, in seconds since 1970.
pub(super) const UNSERVED_SINCE: &str = "workloads.warren.io/unserved-since";

/// Returns the UID of the original or the mirror that stands for an object of the cluster's.
pub(super) fn uid_in_workspace(real: &Value) -> Option<&str> {
    real.label(ORIGINAL).or(real.label(MIRROR))
}

pub(super) fn mirror_of(real: &Value) -> String {
    format!("{}/{}", real.name(), real.uid())
}

pub(super) fn is_mirror(own: &Value) -> bool {
    own.annotation(MIRROR_OF).and_then(|shown| shown.split_once('/')).is_some_and(|(name, _)| name == own.name())
}
