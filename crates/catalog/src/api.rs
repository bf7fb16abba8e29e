//! One version of one resource, as some cluster serves it.

use std::collections::HashMap;
use std::sync::{Arc, LazyLock};

use warren_apis::{Kind, Subresource, builtins, system_kinds};
use warren_meta::well_known::resources::{API_BINDINGS, CRDS};
use warren_meta::{ClusterName, Key, Resource};
use warren_store::{Cluster, Loaded, Record, Snapshot};

use crate::binding::bound_in;
use crate::{Binding, Cached, Definition, Export, bound_resource, crd_name, crds_of_group};

#[derive(Clone)]
pub struct Api {
    pub kind: Arc<Kind>,
    /// A bound resource is stored with its export's identity.
    pub stored_as: Resource,
    /// `None` for the kinds that every cluster has.
    pub definition: Option<Arc<Definition>>,
    /// The CRD or binding that serves it.
    pub source: Option<Arc<Record>>,
    pub read_only: bool,
    /// In its virtual workspace, this hook may be taken off the status, though the rest is read-only.
    pub lifecycle_hook: Option<Arc<crate::LifecycleHook>>,
    /// In an export's virtual workspace: whether it is served by a permission claim.
    pub is_claimed: bool,
    /// The subresources that have a claim of their own.
    pub claimed_subresources: Vec<Subresource>,
    /// The CachedResource whose objects virtual storage shows.
    pub cached: Option<Arc<Cached>>,
}

/// A resource in all its versions.
pub(crate) struct Served {
    pub stored_as: Resource,
    pub definition: Arc<Definition>,
    pub source: Option<Arc<Record>>,
    /// Only virtual storage has this, and it is `Some(None)` while that leads nowhere.
    pub cached: Option<Option<Arc<Cached>>>,
}

static FIXED: LazyLock<HashMap<Resource, Vec<&'static Arc<Kind>>>> = LazyLock::new(|| {
    let mut fixed: HashMap<Resource, Vec<_>> = HashMap::new();
    fixed_kinds().for_each(|kind| fixed.entry(kind.resource.clone()).or_default().push(kind));
    fixed
});

pub(crate) fn fixed_kinds() -> impl Iterator<Item = &'static Arc<Kind>> {
    builtins().iter().chain(system_kinds())
}

impl Api {
    /// Whether every cluster serves the resource, so that no CRD or binding can.
    pub fn is_fixed(resource: &Resource) -> bool {
        FIXED.contains_key(resource)
    }

    /// Returns the API that a cluster serves under this name, which carries no identity there.
    pub(crate) fn in_cluster(
        state: &Snapshot,
        cluster: &ClusterName,
        resource: &Resource,
        version: &str,
    ) -> Loaded<Option<Self>> {
        Ok(if resource.identity().is_some() {
            None
        } else if Self::is_fixed(resource) {
            Self::fixed(resource, version)
        } else {
            Served::find(state, cluster, resource)?.and_then(|served| served.version(version))
        })
    }

    pub(crate) fn fixed(resource: &Resource, version: &str) -> Option<Self> {
        FIXED.get(resource)?.iter().find(|kind| kind.version == version).map(|kind| Self::of_fixed(kind))
    }

    pub(crate) fn of_fixed(kind: &Arc<Kind>) -> Self {
        Self {
            kind: Arc::clone(kind),
            stored_as: kind.stored_as.clone(),
            definition: None,
            source: None,
            read_only: false,
            lifecycle_hook: None,
            is_claimed: false,
            claimed_subresources: Vec::new(),
            cached: None,
        }
    }

    /// Tells this kind from every other of a CRD or schema. It is 0 for the fixed kinds.
    pub fn schema_id(&self) -> u64 {
        self.definition.as_ref().map_or(0, |definition| {
            definition.first_id
                + definition.kinds.iter().take_while(|kind| !Arc::ptr_eq(kind, &self.kind)).count() as u64
        })
    }
}

impl Cached {
    /// Returns how the provider's workspace serves the objects, if it does.
    pub fn api(&self, state: &Snapshot) -> Loaded<Option<Api>> {
        Api::in_cluster(state, &self.key.cluster, &self.resource, &self.version)
    }

    /// Does the same, unless the provider has virtual storage there too. That is never followed: it may lead back here.
    fn stored_api(&self, state: &Snapshot) -> Loaded<Option<Api>> {
        let is_virtual = bound_resource(state, &self.key.cluster, &self.resource)?
            .is_some_and(|(_, binding)| binding.bound(&self.resource).is_some_and(|bound| bound.is_virtual));
        if is_virtual { Ok(None) } else { self.api(state) }
    }
}

impl Served {
    /// A binding hides a CRD of the same name.
    pub fn find(state: &Snapshot, cluster: &ClusterName, resource: &Resource) -> Loaded<Option<Self>> {
        let cluster = state.open(cluster)?;
        let Some((record, binding)) = bound_in(cluster, resource) else {
            return Ok(cluster.find(&CRDS, "", &crd_name(resource)).and_then(Self::by_crd));
        };
        binding.bound(resource).map_or(Ok(None), |bound| Self::by_binding(state, record, bound))
    }

    pub fn all(state: &Snapshot, name: &ClusterName) -> Loaded<Vec<Self>> {
        let cluster = state.open(name)?;
        let mut all = Vec::new();
        for record in cluster.list(&API_BINDINGS, None) {
            for bound in &Binding::of(record).resources {
                all.extend(Self::by_binding(state, record, bound)?);
            }
        }
        if *name != ClusterName::BOUND_CRDS {
            let own = cluster.list(&CRDS, None).filter_map(Self::by_crd);
            all.extend(own.filter(|crd| bound_in(cluster, &crd.stored_as).is_none()));
        }
        Ok(all)
    }

    pub fn by_binding(state: &Snapshot, record: &Arc<Record>, bound: &crate::Bound) -> Loaded<Option<Self>> {
        let Some(definition) = bound.definition(state) else { return Ok(None) };
        let served =
            Self { stored_as: bound.stored_as.clone(), definition, source: Some(Arc::clone(record)), cached: None };
        if !bound.is_virtual {
            return Ok(Some(served));
        }
        served.through(state, Binding::of(record).export(state)?.as_deref()).map(Some)
    }

    /// Puts the provider's objects in place of the consumer's.
    pub fn through(self, state: &Snapshot, export: Option<&Export>) -> Loaded<Self> {
        if let Some(export) = export
            && let Some(cached) = Cached::behind(state, export, &self.stored_as)?
            && let Some(origin) = cached.stored_api(state)?
        {
            return Ok(Self { stored_as: origin.stored_as, cached: Some(Some(cached)), ..self });
        }
        Ok(Self { cached: Some(None), ..self })
    }

    pub fn by_crd(crd: &Arc<Record>) -> Option<Self> {
        let definition = Definition::of(crd)?;
        let stored_as = definition.any_kind().resource.clone();
        (!Api::is_fixed(&stored_as)).then(|| Self {
            stored_as,
            definition,
            source: Some(Arc::clone(crd)),
            cached: None,
        })
    }

    pub fn versions(&self) -> impl Iterator<Item = Api> {
        self.definition.kinds.iter().filter(|kind| kind.served).map(|kind| self.api(kind))
    }

    pub fn version(&self, version: &str) -> Option<Api> {
        self.definition.kinds.iter().find(|kind| kind.served && kind.version == version).map(|kind| self.api(kind))
    }

    fn api(&self, kind: &Arc<Kind>) -> Api {
        Api {
            kind: Arc::clone(kind),
            stored_as: self.stored_as.clone(),
            definition: Some(Arc::clone(&self.definition)),
            source: self.source.clone(),
            read_only: self.cached.is_some(),
            lifecycle_hook: None,
            is_claimed: false,
            claimed_subresources: Vec::new(),
            cached: self.cached.clone().flatten(),
        }
    }
}

/// Some version of the kind that an owner reference names.
pub fn find_kind(state: &Snapshot, cluster: &ClusterName, group: &str, kind: &str) -> Loaded<Option<Api>> {
    let is_it = |candidate: &Kind| candidate.group == group && candidate.kind == kind;
    if let Some(fixed) = fixed_kinds().find(|fixed| is_it(fixed)) {
        return Ok(Some(Api::of_fixed(fixed)));
    }
    let api_of = |served: Served| served.api(served.definition.any_kind());
    for record in state.list(cluster, &API_BINDINGS, None)? {
        for bound in Binding::of(record).resources.iter().filter(|bound| bound.stored_as.group() == group) {
            if bound.definition(state).is_some_and(|definition| is_it(definition.any_kind())) {
                return Ok(Served::by_binding(state, record, bound)?.map(api_of));
            }
        }
    }
    let mut own = crds_of_group(state, cluster, group)?.filter_map(Served::by_crd);
    Ok(own.find(|served| is_it(served.definition.any_kind())).map(api_of))
}

/// The kind of a stored object that has this apiVersion.
pub fn stored_kind(state: &Snapshot, key: &Key, api_version: &str) -> Loaded<Option<Arc<Kind>>> {
    if let Some(kinds) = FIXED.get(&key.resource) {
        return Ok(kinds.iter().find(|kind| kind.api_version == api_version).map(|kind| Arc::clone(kind)));
    }
    let served = Served::find(state, &key.cluster, &key.resource)?;
    Ok(served.and_then(|served| served.definition.kind(api_version).cloned()))
}

/// Returns how a cluster stores a workload kind, if it has bound the built-in one and not a namesake of it.
pub fn bound_built_in(state: &Snapshot, cluster: Cluster<'_>, resource: &Resource) -> Option<Resource> {
    let (_, binding) = bound_in(cluster, resource)?;
    let bound = binding.bound(resource)?;
    bound.definition(state)?.any_kind().is_builtin().then(|| bound.stored_as.clone())
}

/// Whether a stored object can be reached through its cluster's API.
pub fn is_served(state: &Snapshot, key: &Key) -> Loaded<bool> {
    Ok(Api::is_fixed(&key.resource)
        || Served::find(state, &key.cluster, &key.resource)?.is_some_and(|served| served.stored_as == key.resource))
}
