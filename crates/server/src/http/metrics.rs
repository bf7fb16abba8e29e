//! Prometheus metrics. The number of series is bounded, whatever tenants do.

mod census;

use std::collections::HashSet;
use std::sync::Arc;
use std::time::Duration;

use http::{Method, StatusCode};
use parking_lot::Mutex;
use prometheus::{
    HistogramVec, IntCounterVec, IntGauge, IntGaugeVec, PullingGauge, Registry, TextEncoder, histogram_opts, opts,
    register_histogram_vec_with_registry, register_int_counter_vec_with_registry, register_int_gauge_with_registry,
};
use tokio::sync::watch;
use warren_apis::Kind;
use warren_budget::{Derived, MemoryBudget};
use warren_catalog::Api;
use warren_meta::{Resource, Verb};
use warren_registry::Epoch;
use warren_store::Snapshot;

pub(crate) use self::census::index as census_index;
use self::census::{Census, gauges};
use super::vitals::Vitals;

const MAX_NAMED_RESOURCES: usize = 256;

/// What a request is counted under, as far as that is known when it ends.
#[derive(Default)]
pub(super) struct RequestLabels {
    pub verb: Option<Verb>,
    kind: Option<Arc<Kind>>,
    /// Whether a CRD or an export defines the kind.
    is_custom: bool,
}

impl RequestLabels {
    pub fn note(&mut self, api: &Api) {
        self.kind = Some(Arc::clone(&api.kind));
        self.is_custom = api.definition.is_some();
    }
}

pub(super) struct Metrics {
    registry: Registry,
    requests: IntCounterVec,
    durations: HistogramVec,
    lists: IntCounterVec,
    deprecated: IntGaugeVec,
    /// The custom resources whose lists are counted by name.
    listed: Mutex<HashSet<Resource>>,
    objects: IntGauge,
    bytes: IntGauge,
    leading: IntGauge,
    leadership: watch::Receiver<Option<Epoch>>,
    /// The first counts the requests that read, and the second those that write.
    in_flight: [IntGauge; 2],
    census: Mutex<Census>,
}

/// Counts a request until it is answered or its client goes.
pub(super) struct InFlight<'a>(&'a IntGauge);

impl Drop for InFlight<'_> {
    fn drop(&mut self) {
        self.0.dec();
    }
}

impl Metrics {
    pub fn new(vitals: &Vitals) -> prometheus::Result<Self> {
        let registry = Registry::new();
        let gauge = |name: &str, help: &str| register_int_gauge_with_registry!(name, help, registry);
        let requests = opts!("apiserver_request_total", "Requests that were answered");
        let requests =
            register_int_counter_vec_with_registry!(requests, &["verb", "group", "resource", "code"], registry)?;
        let buckets = prometheus::exponential_buckets(0.000_25, 4.0, 10)?;
        let durations = histogram_opts!("apiserver_request_duration_seconds", "Time until the answer starts", buckets);
        let durations = register_histogram_vec_with_registry!(durations, &["verb", "group", "resource"], registry)?;
        let lists = opts!("apiserver_cache_list_total", "Lists that were served");
        let lists = register_int_counter_vec_with_registry!(lists, &["group", "resource"], registry)?;
        let pulled = |name: &str, help: &str, read: Box<dyn Fn() -> f64 + Send + Sync>| {
            registry.register(Box::new(PullingGauge::new(name, help, read)?))
        };
        let backlog = vitals.backlog.clone();
        let runtime = tokio::runtime::Handle::current().metrics();
        pulled(
            "warren_controller_backlog",
            "What the controllers have yet to reconcile",
            Box::new(move || backlog.count() as f64),
        )?;
        pulled(
            "warren_tasks",
            "Connections, requests and background tasks",
            Box::new(move || runtime.num_alive_tasks() as f64),
        )?;
        let fairness = vitals.fairness.clone();
        pulled(
            "warren_request_memory_bytes",
            "The memory that open requests and watches hold",
            Box::new(move || fairness.memory_bytes() as f64),
        )?;
        pulled(
            "warren_derived_memory_bytes",
            "The memory of what is compiled or derived from objects",
            Box::new(|| Derived::current().held() as f64),
        )?;
        gauge("warren_memory_limit_bytes", "--memory-limit")?
            .set(MemoryBudget::current().limit.try_into().unwrap_or(i64::MAX));
        let in_flight = gauges(
            &registry,
            "apiserver_current_inflight_requests",
            "Requests that await their answer",
            &["request_kind"],
        )?;
        let deprecated = gauges(
            &registry,
            "apiserver_requested_deprecated_apis",
            "1 once a deprecated version has been asked for",
            &["group", "resource"],
        )?;
        let leading = gauges(
            &registry,
            "leader_election_master_status",
            "1 if this replica runs the controllers",
            &["shard", "name"],
        )?;
        gauge("warren_max_stored_bytes", "--max-stored-bytes")?
            .set(vitals.max_stored_bytes.try_into().unwrap_or(i64::MAX));
        Ok(Self {
            objects: gauge("warren_stored_objects", "Objects in the store")?,
            bytes: gauge("warren_stored_bytes", "The size of their JSON, which --max-stored-bytes limits")?,
            leading: leading.with_label_values(&[&vitals.shard, &vitals.lease]),
            leadership: vitals.leadership.clone(),
            in_flight: ["readOnly", "mutating"].map(|kind| in_flight.with_label_values(&[kind])),
            census: Census::new(&registry, &vitals.shard)?.into(),
            registry,
            requests,
            durations,
            lists,
            deprecated,
            listed: Mutex::default(),
        })
    }

    pub fn begin(&self, method: &Method) -> InFlight<'_> {
        let gauge = &self.in_flight[usize::from(!method.is_safe())];
        gauge.inc();
        InFlight(gauge)
    }

    pub fn observe(&self, request: &RequestLabels, code: StatusCode, duration: Duration) {
        let verb = match request.verb {
            None => "OTHER",
            Some(Verb::Get) => "GET",
            Some(Verb::List) => "LIST",
            Some(Verb::Watch) => "WATCH",
            Some(Verb::Create) => "POST",
            Some(Verb::Update) => "PUT",
            Some(Verb::Patch) => "PATCH",
            Some(Verb::Delete | Verb::DeleteCollection) => "DELETE",
        };
        let (group, resource) = match &request.kind {
            Some(_) if request.is_custom => ("", "custom"),
            Some(kind) => (kind.group.as_str(), kind.plural.as_str()),
            None => ("", ""),
        };
        if let Some(kind) = request.kind.as_ref().filter(|_| verb == "LIST" && code.is_success()) {
            let is_named = !request.is_custom || {
                let mut listed = self.listed.lock();
                listed.contains(&kind.resource)
                    || (listed.len() < MAX_NAMED_RESOURCES && listed.insert(kind.resource.clone()))
            };
            self.lists
                .with_label_values(&if is_named { [kind.group.as_str(), &kind.plural] } else { [group, resource] })
                .inc();
        }
        if request.kind.as_ref().is_some_and(|kind| kind.deprecation_warning.is_some()) {
            self.deprecated.with_label_values(&[group, resource]).set(1);
        }
        self.requests.with_label_values(&[verb, group, resource, code.as_str()]).inc();
        self.durations.with_label_values(&[verb, group, resource]).observe(duration.as_secs_f64());
    }

    pub fn render(&self, state: &Snapshot) -> String {
        self.objects.set(state.objects() as i64);
        self.bytes.set(state.bytes() as i64);
        self.leading.set(self.leadership.borrow().is_some().into());
        let census = self.census.lock();
        census.refresh(state);
        // The process's own registry has what the store and the controllers measure.
        let families = [self.registry.gather(), prometheus::gather()].concat();
        TextEncoder::new().encode_to_string(&families).unwrap_or_default()
    }
}
