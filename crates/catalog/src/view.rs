//! What a URL covers: which clusters, which APIs and which objects.
//!
//! A workspace, the wildcard and a virtual workspace are all served by one request path, so none can forget a check.

mod export;

use std::sync::Arc;

use serde_json::Value;
use warren_meta::well_known::annotations;
use warren_meta::well_known::resources::{API_BINDINGS, API_RESOURCE_SCHEMAS, LOGICAL_CLUSTERS, NAMESPACES};
use warren_meta::{ClusterName, Key, Object, Resource, Result, Status, Verb};
use warren_store::{Loaded, Record, Snapshot};

use self::export::read_only;
use crate::api::{Served, fixed_kinds};
use crate::definition::crds_serving;
use crate::export::exports_offering;
use crate::{Api, Binding, Export, Flat, LifecycleHook, LogicalCluster, Naming};

#[derive(Debug, Clone)]
pub enum View {
    Cluster(ClusterName),
    /// `/clusters/*`.
    AllClusters,
    /// An export's virtual workspace, for one consumer or for all.
    Export {
        export: Arc<Export>,
        consumer: Option<ClusterName>,
        naming: Naming,
    },
    /// The entrance of the flat view, which shows all consumers as one cluster. It only has documents: a request for
    /// objects goes on to its [`crate::FlatDestination`].
    Flat(Arc<Export>),
    /// The LogicalClusters that wait for an initializer or terminator: one, or all.
    Lifecycle {
        hook: Arc<LifecycleHook>,
        cluster: Option<ClusterName>,
    },
    /// The APIResourceSchemas that a workspace has bound, wherever they are.
    Schemas {
        consumer: ClusterName,
    },
    /// The URL names a workspace or export that does not exist. Nothing is permitted there.
    Missing,
}

impl View {
    /// An export's virtual workspace, in which objects have their stored names.
    pub fn of_export(export: Arc<Export>, consumer: Option<ClusterName>) -> Self {
        Self::Export { export, consumer, naming: Naming::Stored }
    }

    /// The one cluster that the view covers, or `None` where it spans clusters.
    pub fn cluster(&self) -> Option<&ClusterName> {
        match self {
            Self::Cluster(cluster) => Some(cluster),
            Self::Export { consumer: cluster, .. } | Self::Lifecycle { cluster, .. } => cluster.as_ref(),
            Self::AllClusters | Self::Flat(_) | Self::Schemas { .. } | Self::Missing => None,
        }
    }

    /// The cluster that grants the use of the view. For a virtual workspace, that is the export's or the type's.
    pub fn owner(&self) -> ClusterName {
        match self {
            Self::Cluster(cluster) | Self::Schemas { consumer: cluster } => cluster.clone(),
            Self::Export { export, .. } | Self::Flat(export) => export.cluster.clone(),
            Self::Lifecycle { hook, .. } => hook.owner().map_or(ClusterName::ADMIN, |(cluster, _)| cluster),
            Self::AllClusters | Self::Missing => ClusterName::ADMIN,
        }
    }

    /// The same view, with its export as it is now.
    pub fn as_of(&self, state: &Snapshot) -> Loaded<Self> {
        let current = |export: &Export| Export::get(state, &export.cluster, &export.name);
        Ok(match self {
            Self::Export { export, consumer, naming } => match current(export)? {
                Some(export) => Self::Export { export, consumer: consumer.clone(), naming: *naming },
                None => Self::Missing,
            },
            Self::Flat(export) => current(export)?.map_or(Self::Missing, Self::Flat),
            other => other.clone(),
        })
    }

    /// Across clusters, `resource` may carry an export's identity.
    pub fn api(&self, state: &Snapshot, resource: &Resource, version: &str) -> Loaded<Option<Api>> {
        Ok(match self {
            Self::Cluster(cluster) => Api::in_cluster(state, cluster, resource, version)?,
            Self::AllClusters if Api::is_fixed(resource) => Api::fixed(resource, version),
            Self::AllClusters => served_anywhere(state, resource, version)?,
            Self::Export { export, consumer, naming } => {
                let served = export::api(state, export, consumer.as_ref(), resource, version)?;
                if served.is_none() && *naming == Naming::Flat && *resource == NAMESPACES {
                    return Ok(Api::fixed(resource, version).map(read_only));
                }
                served
            }
            Self::Lifecycle { hook, .. } if *resource == LOGICAL_CLUSTERS => {
                Api::fixed(resource, version).map(|api| for_hook(api, hook))
            }
            Self::Schemas { .. } if *resource == API_RESOURCE_SCHEMAS => Api::fixed(resource, version).map(read_only),
            Self::Lifecycle { .. } | Self::Flat(_) | Self::Schemas { .. } | Self::Missing => None,
        })
    }

    /// What discovery lists.
    pub fn apis(&self, state: &Snapshot) -> Loaded<Vec<Api>> {
        let fixed = fixed_kinds().map(Api::of_fixed);
        Ok(match self {
            Self::Cluster(cluster) => {
                fixed.chain(Served::all(state, cluster)?.iter().flat_map(Served::versions)).collect()
            }
            Self::AllClusters => fixed.collect(),
            Self::Export { export, consumer, .. } => export::apis(state, export, consumer.as_ref())?,
            Self::Flat(export) => Flat::apis(state, export, export::apis(state, export, None)?)?,
            Self::Lifecycle { hook, .. } => {
                fixed.filter(|api| api.stored_as == LOGICAL_CLUSTERS).map(|api| for_hook(api, hook)).collect()
            }
            Self::Schemas { .. } => fixed.filter(|api| api.stored_as == API_RESOURCE_SCHEMAS).map(read_only).collect(),
            Self::Missing => Vec::new(),
        })
    }

    /// The cluster in which the API's objects are kept. `None` where that is any.
    pub fn holder<'a>(&'a self, api: &'a Api) -> Option<&'a ClusterName> {
        api.cached.as_ref().map_or(self.cluster(), |cached| Some(&cached.key.cluster))
    }

    /// Whether an object of one of the view's APIs is there for this verb, as things are in `state`.
    pub fn shows(&self, state: &Snapshot, api: &Api, verb: Verb, record: &Record) -> Loaded<bool> {
        if let Some(cached) = &api.cached {
            return Ok(cached.selects(record));
        }
        Ok(match self {
            Self::Schemas { consumer } => {
                bound_schemas(state, consumer)?.iter().any(|schema| schema.key() == record.key())
            }
            _ if record.is_mirror() => false,
            Self::Export { export, .. } if verb.is_read() && is_binding_to(export, record) => true,
            // The provider of today counts, which may have dropped the claim.
            Self::Export { export, .. } if api.is_claimed => match Export::get(state, &export.cluster, &export.name)? {
                Some(export) => export.reaches(state, record, verb.as_str())?,
                None => false,
            },
            Self::Export { .. } => record.key().resource != API_BINDINGS,
            Self::Lifecycle { hook, .. } => hook.is_due_in(&LogicalCluster::of(record)),
            _ => true,
        })
    }

    /// Whether [`View::shows`] or [`View::present`] may open the cluster of the object that it is given. Either may also
    /// open the view's [`View::owner`], and the providers behind that cluster.
    pub fn opens_clusters_of_objects(&self, api: &Api) -> bool {
        matches!(self, Self::Export { naming, .. } if api.is_claimed || !naming.keeps_names())
    }

    /// Whether watches of the view were meant to see this state of an object. `None` if that is all up to `shows`.
    pub fn has_marked(&self, api: &Api, record: &Record) -> Option<bool> {
        match self {
            Self::Export { export, .. } if api.is_claimed => {
                Some(is_binding_to(export, record) || export.has_marked(record))
            }
            _ => None,
        }
    }

    /// How the view spells the names of its objects.
    pub fn naming(&self) -> Naming {
        match self {
            Self::Export { naming, .. } => *naming,
            _ => Naming::Stored,
        }
    }

    /// Makes a stored object what the view's clients see. The result keeps the stored object's key.
    pub fn present(&self, state: &Snapshot, api: &Api, record: &mut Arc<Record>) -> Result<()> {
        let cache_consumer = self.cluster().filter(|_| api.cached.is_some());
        if cache_consumer.is_none() && self.naming().keeps_names() {
            return Ok(());
        }
        let mut object = record.value();
        match cache_consumer {
            // A provider's cached object looks as if it were the consumer's.
            Some(consumer) => object.set_annotation(annotations::CLUSTER, consumer.as_str()),
            None => self.naming().to_shown(state, record.key(), &mut object)?,
        }
        *record = Record::detached(record.key(), &object, record.version())?;
        Ok(())
    }

    /// Whether the view spans clusters, and the name of a new object says which of them it is for.
    pub fn places_by_name(&self) -> bool {
        matches!(self, Self::Export { consumer: None, naming: Naming::Flat, .. })
    }

    /// The view of the one cluster that a new object is for. It is `None` unless this view [`View::places_by_name`].
    pub fn narrowed_to(&self, state: &Snapshot, object: &Value) -> Result<Option<Self>> {
        let Self::Export { export, consumer: None, naming: Naming::Flat } = self else { return Ok(None) };
        let name = if object.name().is_empty() { object["metadata"]["generateName"].text() } else { object.name() };
        let consumer = Flat::consumer_of(state, export, name)?.ok_or_else(|| {
            Status::bad_request(format_args!("{name:?} must start with a consumer's cluster name and a dash"))
        })?;
        Ok(Some(Self::Export { export: Arc::clone(export), consumer: Some(consumer), naming: Naming::Flat }))
    }

    /// Whether `api` is that of Namespaces which the view makes up, since its export has no claim on the real ones.
    pub fn derives_namespaces(&self, api: &Api) -> bool {
        self.naming() == Naming::Flat && api.stored_as == NAMESPACES && !api.is_claimed
    }

    /// Where the object of this name is, in a view that has one of each name but spans clusters.
    pub fn find(&self, state: &Snapshot, name: &str) -> Loaded<Option<Key>> {
        let Self::Schemas { consumer } = self else { return Ok(None) };
        Ok(bound_schemas(state, consumer)?.iter().map(|schema| schema.key()).find(|key| key.name == name).cloned())
    }
}

fn is_binding_to(export: &Export, record: &Record) -> bool {
    record.key().resource == API_BINDINGS && Binding::of(record).is_to(export)
}

fn bound_schemas<'a>(state: &'a Snapshot, consumer: &ClusterName) -> Loaded<Vec<&'a Arc<Record>>> {
    let mut schemas = Vec::new();
    for record in state.list(consumer, &API_BINDINGS, None)? {
        let binding = Binding::of(record);
        let Some(provider) = &binding.export_cluster else { continue };
        for bound in &binding.resources {
            let schema = state.find(provider, &API_RESOURCE_SCHEMAS, "", &bound.schema_name)?;
            schemas.extend(schema.filter(|schema| schema.uid() == bound.schema_uid));
        }
    }
    Ok(schemas)
}

fn for_hook(api: Api, hook: &Arc<LifecycleHook>) -> Api {
    Api { lifecycle_hook: Some(Arc::clone(hook)), ..read_only(api) }
}

/// Any cluster's idea of a resource. CRDs and exports of one name may disagree, so callers show only their objects' metadata.
fn served_anywhere(state: &Snapshot, resource: &Resource, version: &str) -> Loaded<Option<Api>> {
    let in_version = |served: Option<Served>| served.and_then(|served| served.version(version));
    if resource.identity().is_some() {
        return Ok(in_version(export::by_identity(state, resource)?));
    }
    let of_anybody = |api| Api { source: None, cached: None, stored_as: resource.with_any_identity(), ..api };
    for crd in crds_serving(state, resource, version) {
        if let Some(api) = in_version(Served::by_crd(crd?)) {
            return Ok(Some(of_anybody(api)));
        }
    }
    for export in exports_offering(state, resource) {
        if let Some(api) = in_version(export::offered(state, &*export?, None, resource)?) {
            return Ok(Some(of_anybody(api)));
        }
    }
    Ok(None)
}
