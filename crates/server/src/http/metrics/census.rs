//! The gauges that count objects, under the names that kcp and Kubernetes give them.

use std::borrow::Cow;
use std::collections::HashMap;
use std::time::Instant;

use prometheus::{IntGaugeVec, Registry, register_int_gauge_vec_with_registry};
use serde::Deserialize;
use warren_catalog::{Api, root_resource};
use warren_meta::Resource;
use warren_meta::well_known::resources::{API_BINDINGS, API_EXPORTS, LOGICAL_CLUSTERS, WORKSPACES};
use warren_store::{Scope, Snapshot};

/// A count reads every workspace, so it is repeated only after this many times as long as it took.
const REST: u32 = 50;

pub(super) struct Census {
    shard: String,
    objects: IntGaugeVec,
    /// Each resource with its gauge by phase, and its gauge by condition.
    kinds: [(&'static Resource, Option<IntGaugeVec>, Option<IntGaugeVec>); 4],
    due: Instant,
    version: u64,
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
        Ok(Self { shard: shard.into(), objects, kinds, due: Instant::now(), version: 0 })
    }

    pub fn refresh(&mut self, state: &Snapshot) {
        let started = Instant::now();
        if started < self.due || state.version() == self.version {
            return;
        }
        let mut totals: HashMap<&str, usize> = HashMap::new();
        for cluster in state.clusters() {
            for resource in state.resources(cluster) {
                let name = if Api::is_fixed(resource) { resource.as_str() } else { "custom" };
                *totals.entry(name).or_default() += state.count(cluster, resource, None);
            }
        }
        self.objects.reset();
        for (name, count) in totals {
            self.objects.with_label_values(&[name]).set(count as i64);
        }

        for (resource, phases, conditions) in &self.kinds {
            phases.iter().chain(conditions).for_each(IntGaugeVec::reset);
            let stored_as =
                if Api::is_fixed(resource) { Some(Resource::clone(resource)) } else { root_resource(state, resource) };
            let Some(scope) = stored_as.as_ref().map(Scope::everywhere) else { continue };
            for record in state.scan(&scope, None).filter(|record| !record.is_mirror()) {
                // Only the system writes these, so no tenant chooses a label.
                let Ok(Counted { status }) = record.parse() else { continue };
                if let Some(gauge) = phases {
                    gauge.with_label_values(&[self.shard.as_str(), status.phase]).inc();
                }
                let Some(gauge) = conditions else { continue };
                for condition in &status.conditions {
                    gauge.with_label_values(&[self.shard.as_str(), &condition.r#type, condition.status]).inc();
                }
            }
        }
        self.due = Instant::now() + started.elapsed() * REST;
        self.version = state.version();
    }
}

pub(super) fn gauges(registry: &Registry, name: &str, help: &str, labels: &[&str]) -> prometheus::Result<IntGaugeVec> {
    register_int_gauge_vec_with_registry!(name, help, labels, registry)
}
