//! The gauges that count objects, under the names that kcp and Kubernetes give them.
//!
//! The store's directory has the counts, by the terms of [`index`], so a scrape reads no object and wakes nothing.

use std::borrow::Cow;
use std::collections::HashMap;

use prometheus::{IntGaugeVec, Registry, register_int_gauge_vec_with_registry};
use serde::Deserialize;
use warren_apis::kcp::apis::BindingPhase;
use warren_apis::kcp::common::Phase;
use warren_apis::typed::{ConditionStatus, ConditionType};
use warren_catalog::{Api, root_resource};
use warren_meta::Resource;
use warren_meta::well_known::resources::{API_BINDINGS, API_EXPORTS, LOGICAL_CLUSTERS, WORKSPACES};
use warren_store::{Record, SharedTerm, Snapshot, Term};

pub(super) struct Census {
    shard: String,
    objects: IntGaugeVec,
    /// Each resource with its gauge by phase, and its gauge by condition.
    kinds: [(&'static Resource, Option<IntGaugeVec>, Option<IntGaugeVec>); 4],
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Counted<'a> {
    #[serde(borrow)]
    status: Status<'a>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Status<'a> {
    phase: &'a str,
    #[serde(borrow)]
    conditions: Vec<Condition<'a>>,
}

#[derive(Deserialize)]
struct Condition<'a> {
    #[serde(borrow)]
    r#type: Cow<'a, str>,
    status: &'a str,
}

/// Only these words make terms and labels, so no tenant chooses one. An object may have no phase yet.
fn phases() -> impl Iterator<Item = &'static str> {
    Phase::KNOWN.iter().chain(BindingPhase::KNOWN).copied()
}

fn phase_term(resource: &Resource, phase: &str) -> SharedTerm {
    SharedTerm::new(&["phase", resource.as_str(), phase])
}

fn condition_term(resource: &Resource, condition: &str, status: &str) -> SharedTerm {
    SharedTerm::new(&["condition", resource.as_str(), condition, status])
}

/// The store's indexer for the census.
pub(crate) fn index(record: &Record, terms: &mut Vec<Term>) {
    let resource = &record.key().resource;
    let has_phase = *resource == LOGICAL_CLUSTERS || *resource == API_BINDINGS || resource.is(&WORKSPACES);
    let has_conditions = *resource == API_BINDINGS || *resource == API_EXPORTS;
    if !(has_phase || has_conditions) || record.is_mirror() {
        return;
    }
    let Ok(Counted { status }) = record.parse() else { return };
    if has_phase && phases().any(|known| known == status.phase) {
        terms.push(phase_term(resource, status.phase).into());
    }
    for Condition { r#type, status } in status.conditions.iter().filter(|_| has_conditions) {
        if ConditionType::KNOWN.contains(&&**r#type) && ConditionStatus::KNOWN.contains(status) {
            terms.push(condition_term(resource, r#type, status).into());
        }
    }
}

impl Census {
    pub fn new(registry: &Registry, shard: &str) -> prometheus::Result<Self> {
        let gauge = |name: &str, help: &str, labels: &[&str]| gauges(registry, name, help, labels);
        let phases = |name, kind| gauge(name, &format!("{kind} by phase"), &["shard", "phase"]).map(Some);
        let conditions =
            |name, kind| gauge(name, &format!("{kind} by condition"), &["shard", "condition", "status"]).map(Some);
        let kinds = [
            (&LOGICAL_CLUSTERS, phases("kcp_logicalcluster_count", "Logical clusters")?, None),
            (&WORKSPACES, phases("kcp_workspace_count", "Workspaces")?, None),
            (
                &API_BINDINGS,
                phases("kcp_apibinding_phase", "APIBindings")?,
                conditions("kcp_apibinding_condition_status", "APIBindings")?,
            ),
            (&API_EXPORTS, None, conditions("kcp_apiexport_condition_status", "APIExports")?),
        ];
        let objects =
            gauge("apiserver_storage_objects", "Stored objects; those of all custom kinds are one sum", &["resource"])?;
        Ok(Self { shard: shard.into(), objects, kinds })
    }

    pub fn refresh(&self, state: &Snapshot) {
        let mut totals: HashMap<&str, usize> = HashMap::new();
        for (resource, count) in state.totals() {
            let name = if Api::is_fixed(resource) { resource.as_str() } else { "custom" };
            *totals.entry(name).or_default() += count;
        }
        self.objects.reset();
        for (name, count) in totals {
            self.objects.with_label_values(&[name]).set(count as i64);
        }

        for (resource, by_phase, by_condition) in &self.kinds {
            by_phase.iter().chain(by_condition).for_each(IntGaugeVec::reset);
            let stored_as =
                if Api::is_fixed(resource) { Some(Resource::clone(resource)) } else { root_resource(state, resource) };
            let Some(stored_as) = stored_as else { continue };
            let report = |gauge: &Option<IntGaugeVec>, labels: &[&str], term| {
                if let (Some(gauge), count @ 1..) = (gauge, state.count_under(term)) {
                    gauge.with_label_values(labels).set(count as i64);
                }
            };
            for phase in phases() {
                report(by_phase, &[&self.shard, phase], phase_term(&stored_as, phase));
            }
            for condition in ConditionType::KNOWN {
                for status in ConditionStatus::KNOWN {
                    report(
                        by_condition,
                        &[&self.shard, condition, status],
                        condition_term(&stored_as, condition, status),
                    );
                }
            }
        }
    }
}

pub(super) fn gauges(registry: &Registry, name: &str, help: &str, labels: &[&str]) -> prometheus::Result<IntGaugeVec> {
    register_int_gauge_vec_with_registry!(name, help, labels, registry)
}
