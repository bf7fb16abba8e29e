//! Prometheus metrics. The number of series is bounded, whatever tenants do.

use std::collections::HashSet;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Duration;

use http::StatusCode;
use parking_lot::Mutex;
use prometheus::{HistogramVec, IntCounterVec, IntGauge, PullingGauge, Registry, TextEncoder, histogram_opts, opts};
use warren_apis::Kind;
use warren_catalog::Api;
use warren_meta::well_known::resources::LOGICAL_CLUSTERS;
use warren_meta::{Resource, Verb};
use warren_store::{Scope, Snapshot};

const MAX_NAMED_RESOURCES: usize = 256;

/// What is known of a request when it ends.
#[derive(Default)]
pub(super) struct Observed {
    pub verb: Option<Verb>,
    /// With whether a CRD or an export defines it.
    kind: Option<(Arc<Kind>, bool)>,
}

impl Observed {
    pub fn note(&mut self, api: &Api) {
        self.kind = Some((Arc::clone(&api.kind), api.definition.is_some()));
    }
}

pub(super) struct Metrics {
    registry: Registry,
    requests: IntCounterVec,
    durations: HistogramVec,
    lists: IntCounterVec,
    /// The custom resources whose lists are counted by name.
    listed: Mutex<HashSet<Resource>>,
    objects: IntGauge,
    bytes: IntGauge,
    clusters: IntGauge,
}

impl Metrics {
    pub fn new(backlog: Arc<AtomicUsize>) -> prometheus::Result<Self> {
        let registry = Registry::new();
        let gauge = |name: &str, help: &str| {
            let gauge = IntGauge::new(name, help)?;
            registry.register(Box::new(gauge.clone())).map(|()| gauge)
        };
        let requests = opts!("apiserver_request_total", "Requests that were answered");
        let requests = IntCounterVec::new(requests, &["verb", "group", "resource", "code"])?;
        let buckets = prometheus::exponential_buckets(0.000_25, 4.0, 10)?;
        let durations = histogram_opts!("apiserver_request_duration_seconds", "Time until the answer starts", buckets);
        let durations = HistogramVec::new(durations, &["verb"])?;
        registry.register(Box::new(requests.clone()))?;
        registry.register(Box::new(durations.clone()))?;
        let lists = opts!("apiserver_cache_list_total", "Lists that were served from memory, as all are");
        let lists = IntCounterVec::new(lists, &["group", "resource"])?;
        registry.register(Box::new(lists.clone()))?;
        let read_backlog = Box::new(move || backlog.load(Ordering::Relaxed) as f64);
        registry.register(Box::new(PullingGauge::new(
            "warren_controller_backlog",
            "What the controllers have yet to reconcile",
            read_backlog,
        )?))?;
        #[cfg(target_os = "linux")]
        registry.register(Box::new(prometheus::process_collector::ProcessCollector::for_self()))?;
        Ok(Self {
            objects: gauge("warren_stored_objects", "Objects in the store")?,
            bytes: gauge("warren_stored_bytes", "The size of their JSON, which --max-stored-bytes limits")?,
            clusters: gauge("kcp_logicalcluster_count", "Logical clusters")?,
            registry,
            requests,
            durations,
            lists,
            listed: Mutex::default(),
        })
    }

    pub fn observe(&self, request: &Observed, code: StatusCode, duration: Duration) {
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
            Some((kind, false)) => (kind.group.as_str(), kind.plural.as_str()),
            Some((_, true)) => ("", "custom"),
            None => ("", ""),
        };
        if let Some((kind, is_custom)) = request.kind.as_ref().filter(|_| verb == "LIST" && code.is_success()) {
            let is_named = !is_custom || {
                let mut listed = self.listed.lock();
                listed.contains(&kind.resource)
                    || (listed.len() < MAX_NAMED_RESOURCES && listed.insert(kind.resource.clone()))
            };
            self.lists
                .with_label_values(&if is_named { [kind.group.as_str(), &kind.plural] } else { [group, resource] })
                .inc();
        }
        self.requests.with_label_values(&[verb, group, resource, code.as_str()]).inc();
        self.durations.with_label_values(&[verb]).observe(duration.as_secs_f64());
    }

    pub fn render(&self, state: &Snapshot) -> String {
        self.objects.set(state.objects() as i64);
        self.bytes.set(state.bytes() as i64);
        self.clusters.set(state.scan(&Scope::everywhere(&LOGICAL_CLUSTERS), None).count() as i64);
        TextEncoder::new().encode_to_string(&self.registry.gather()).unwrap_or_default()
    }
}
