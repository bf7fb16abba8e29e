//! Reads the statuses that members report. Those can have any shape, and nothing here fails on one.

use serde_json::{Map, Value};
use warren_meta::Object;

use super::kind::Kind;
use crate::workload::AggregatedStatusItem;

/// The counts in a kind's status, which are added up over its copies.
pub(super) struct Counts {
    /// Kubernetes writes these even if they are zero.
    required: &'static [&'static str],
    optional: &'static [&'static str],
}

impl Counts {
    pub fn of(kind: Kind) -> Self {
        let (required, optional): (&[&str], &[&str]) = match kind {
            Kind::Deployment => {
                (&[], &["replicas", "updatedReplicas", "readyReplicas", "availableReplicas", "unavailableReplicas"])
            }
            Kind::ReplicaSet => (&["replicas"], &["fullyLabeledReplicas", "readyReplicas", "availableReplicas"]),
            Kind::StatefulSet => {
                (&["replicas", "availableReplicas"], &["currentReplicas", "updatedReplicas", "readyReplicas"])
            }
            Kind::DaemonSet => (
                &["currentNumberScheduled", "desiredNumberScheduled", "numberMisscheduled", "numberReady"],
                &["updatedNumberScheduled", "numberAvailable", "numberUnavailable"],
            ),
            Kind::Job => (&[], &["active", "succeeded", "failed"]),
            Kind::PodDisruptionBudget => {
                (&["currentHealthy", "desiredHealthy", "expectedPods", "disruptionsAllowed"], &[])
            }
            Kind::HorizontalPodAutoscaler => (&["desiredReplicas"], &["currentReplicas"]),
            Kind::VolcanoJob => (
                &[],
                &["minAvailable", "pending", "running", "succeeded", "failed", "terminating", "unknown", "retryCount"],
            ),
            _ => (&[], &[]),
        };
        Self { required, optional }
    }

    pub fn fields(&self) -> impl Iterator<Item = &'static str> + use<> {
        self.required.iter().chain(self.optional).copied()
    }

    /// Returns a status with the sums.
    pub fn add_up(&self, items: &[AggregatedStatusItem]) -> Value {
        let mut sums = Map::new();
        for field in self.fields() {
            let sum = items.iter().fold(0, |sum, item| add(sum, number(&item.status[field])));
            if sum > 0 || self.required.contains(&field) {
                sums.insert(field.into(), sum.into());
            }
        }
        sums.into()
    }
}

/// Anything but a whole number above zero reads as zero.
pub(super) fn number(value: &Value) -> i64 {
    value.as_i64().unwrap_or(0).max(0)
}

/// A count in a status has 32 bits.
pub(super) fn add(one: i64, other: i64) -> i64 {
    one.saturating_add(other).min(i32::MAX.into())
}

pub(super) fn condition<'a>(status: &'a Value, name: &str) -> Option<&'a Value> {
    status["conditions"].items().iter().find(|condition| condition["type"] == name)
}

pub(super) fn holds(status: &Value, name: &str) -> bool {
    condition(status, name).is_some_and(|condition| condition["status"] == "True")
}

/// Returns the times that the copies have in a field. Kubernetes writes them in UTC, so they sort as text.
pub(super) fn times<'a>(items: &'a [AggregatedStatusItem], field: &'a str) -> impl Iterator<Item = &'a str> {
    items.iter().filter_map(move |item| item.status[field].as_str())
}

/// Returns a map with those of the fields that `from` has.
pub(super) fn pick<'a>(from: &Value, fields: impl IntoIterator<Item = &'a str>) -> Value {
    let present = fields.into_iter().filter(|field| !from[field].is_null());
    Value::Object(present.map(|field| (field.to_owned(), from[field].clone())).collect())
}

/// Sets `observedGeneration` to the template's generation once every member has observed the newest manifest.
pub(super) fn observe_generation(status: &mut Value, template: &Value, items: &[AggregatedStatusItem]) {
    let newest = number(&template["metadata"]["generation"]);
    let has_observed = |item: &AggregatedStatusItem| {
        item.status.is_object()
            && number(&item.status["observedGeneration"]) >= number(&item.status["generation"])
            && number(&item.status["resourceTemplateGeneration"]) >= newest
    };
    let is_observed = items.iter().all(has_observed);
    let generation = if is_observed { newest } else { number(&template["status"]["observedGeneration"]) };
    if generation > 0 {
        status.set(&["observedGeneration"], generation);
    }
}
