//! What a URL covers: which clusters, which APIs and which objects.
//!
//! A workspace, the wildcard and a virtual workspace are all served by one request path, so none can forget a check.

use std::sync::Arc;

use warren_meta::well_known::resources::{API_BINDINGS, CRDS, LOGICAL_CLUSTERS};
use warren_meta::{ClusterName, Resource};
use warren_store::{Record, Scope, Snapshot};

use crate::api::{Served, fixed_kinds};
use crate::{Api, Binding, Definition, Duty, Export, LogicalCluster, bound_resource, crd_name};

#[derive(Debug, Clone)]
pub enum View {
    Cluster(ClusterName),
    /// `/clusters/*`.
    AllClusters,
    /// An export's virtual workspace, for one consumer or for all.
    Export {
        export: Arc<Export>,
        consumer: Option<ClusterName>,
    },
    /// The LogicalClusters that wait for an initializer or terminator: one, or all.
    Duty {
        duty: Arc<Duty>,
        cluster: Option<ClusterName>,
    },
    /// The URL names a workspace or export that does not exist. Nothing is permitted there.
    Missing,
}

impl View {
    /// `None` where the view spans clusters.
    pub fn cluster(&self) -> Option<&ClusterName> {
        match self {
            Self::Cluster(cluster) => Some(cluster),
            Self::Export { consumer: cluster, .. } | Self::Duty { cluster, .. } => cluster.as_ref(),
            Self::AllClusters | Self::Missing => None,
        }
    }

    /// Across clusters, `resource` may carry an export's identity.
    pub fn api(&self, state: &Snapshot, resource: &Resource, version: &str) -> Option<Api> {
        match self {
            Self::Cluster(_) if resource.identity().is_some() => None,
            Self::Cluster(_) | Self::AllClusters if Api::is_fixed(resource) => Api::fixed(resource, version),
            Self::Cluster(cluster) => Served::find(state, cluster, resource)?.version(version),
            Self::AllClusters => served_anywhere(state, resource, version),
            Self::Export { .. } if *resource == API_BINDINGS => Api::fixed(resource, version).map(read_only),
            Self::Export { export, consumer } => exported(state, export, consumer.as_ref(), resource)?.version(version),
            Self::Duty { duty, .. } if *resource == LOGICAL_CLUSTERS => {
                Api::fixed(resource, version).map(|api| on_duty(api, duty))
            }
            Self::Duty { .. } | Self::Missing => None,
        }
    }

    /// What discovery lists.
    pub fn apis(&self, state: &Snapshot) -> Vec<Api> {
        let fixed = fixed_kinds().map(Api::of_fixed);
        match self {
            Self::Cluster(cluster) => {
                fixed.chain(Served::all(state, cluster).iter().flat_map(Served::versions)).collect()
            }
            Self::AllClusters => fixed.collect(),
            Self::Export { export, consumer } => {
                let served: Vec<Served> = export
                    .resources
                    .iter()
                    .filter_map(|(resource, _)| exported(state, export, consumer.as_ref(), resource))
                    .collect();
                let bindings = fixed.filter(|api| api.stored_as == API_BINDINGS).map(read_only);
                served.iter().flat_map(Served::versions).chain(bindings).collect()
            }
            Self::Duty { duty, .. } => {
                fixed.filter(|api| api.stored_as == LOGICAL_CLUSTERS).map(|api| on_duty(api, duty)).collect()
            }
            Self::Missing => Vec::new(),
        }
    }

    /// Whether an object of one of the view's APIs is seen through it.
    pub fn shows(&self, record: &Record) -> bool {
        match self {
            Self::Export { export, .. } if record.key().resource == API_BINDINGS => Binding::of(record).is_to(export),
            Self::Duty { duty, .. } => duty.is_due_in(&LogicalCluster::of(record)),
            _ => true,
        }
    }
}

fn on_duty(api: Api, duty: &Arc<Duty>) -> Api {
    Api { duty: Some(Arc::clone(duty)), ..read_only(api) }
}

fn read_only(api: Api) -> Api {
    Api { read_only: true, ..api }
}

fn exported(state: &Snapshot, export: &Export, consumer: Option<&ClusterName>, resource: &Resource) -> Option<Served> {
    let identity = export.identity.as_deref()?;
    if resource.identity().is_some_and(|asked| asked != identity) {
        return None;
    }
    let (_, schema) = export.resources.iter().find(|(own, _)| own.qualified() == resource.qualified())?;
    match consumer {
        Some(consumer) => {
            let (record, binding) =
                bound_resource(state, consumer, resource).filter(|(_, binding)| binding.is_to(export))?;
            Served::by_binding(state, record, binding.bound(resource)?)
        }
        None => {
            let definition = Definition::of(export.schema(state, schema)?)?;
            Some(Served { stored_as: resource.with_identity(identity), definition, source: None })
        }
    }
}

/// Any cluster's idea of a resource. CRDs of one name may disagree, so callers show only their objects' metadata.
fn served_anywhere(state: &Snapshot, resource: &Resource, version: &str) -> Option<Api> {
    let served = match resource.identity() {
        None => {
            let scope =
                Scope { name: Some(crd_name(resource)), namespace: Some("".into()), ..Scope::everywhere(&CRDS) };
            state.scan(&scope, None).filter_map(Served::by_crd).find_map(|served| served.version(version))
        }
        Some(_) => {
            let exports = Scope::everywhere(&warren_meta::well_known::resources::API_EXPORTS);
            let mut offered =
                state.scan(&exports, None).filter_map(|export| exported(state, &Export::of(export), None, resource));
            offered.find_map(|served| served.version(version))
        }
    };
    served.map(|api| Api { source: None, ..api })
}
