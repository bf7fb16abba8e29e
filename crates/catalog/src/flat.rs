//! The flat view's names. A consumer's namespace or cluster-scoped object goes by `<tenant>-<name>`.

use std::sync::Arc;

use warren_meta::digest::sha224_hex;
use warren_meta::well_known::resources::{EVENTS, LEASES, NAMESPACES};
use warren_meta::{ClusterName, Resource, SmolStr};
use warren_store::{Loaded, Record, Snapshot, Term};

use crate::api::{Served, fixed_kinds};
use crate::{Api, Export, binding_to, consumer_term};

/// Operators copy a namespace into labels, so it stays a DNS label.
const MAX_NAMESPACE_BYTES: usize = 63;
const MAX_TENANT_BYTES: usize = 24;
const HASH_BYTES: usize = 16;

fn shortened_term(flat: &str) -> Term {
    Term::new(&["flat", flat])
}

pub(crate) fn index(namespace: &Record, terms: &mut Vec<Term>) {
    let key = namespace.key();
    if Flat::tenant(&key.cluster).len() + 1 + key.name.len() >= MAX_NAMESPACE_BYTES {
        terms.push(shortened_term(&Flat::namespace(&key.cluster, &key.name)));
    }
}

pub struct Flat;

impl Flat {
    /// The cluster's name, unless an operator chose one that would not fit or could not be split off again.
    fn tenant(cluster: &ClusterName) -> SmolStr {
        match cluster.as_str() {
            name if name.len() <= MAX_TENANT_BYTES && !name.contains('-') => name.into(),
            name => sha224_hex(name)[..=MAX_TENANT_BYTES].into(),
        }
    }

    pub fn name(cluster: &ClusterName, name: &str) -> String {
        format!("{}-{name}", Self::tenant(cluster))
    }

    /// Only a shortened name has the full length, so no other can equal it.
    pub fn namespace(cluster: &ClusterName, namespace: &str) -> String {
        match Self::name(cluster, namespace) {
            whole if whole.len() < MAX_NAMESPACE_BYTES => whole,
            whole => {
                let start = &whole[..whole.floor_char_boundary(MAX_NAMESPACE_BYTES - HASH_BYTES - 1)];
                format!("{start}-{}", &sha224_hex(namespace)[..HASH_BYTES])
            }
        }
    }

    /// The consumer that a flat name belongs to.
    pub fn consumer_of(state: &Snapshot, export: &Export, flat: &str) -> Loaded<Option<ClusterName>> {
        let Some((tenant, _)) = flat.split_once('-') else { return Ok(None) };
        if tenant.len() <= MAX_TENANT_BYTES {
            let Some(cluster) = ClusterName::parse(tenant) else { return Ok(None) };
            return Ok(binding_to(state, &cluster, export)?.map(|_| cluster));
        }
        let mut consumers = state.clusters_under(consumer_term(&export.cluster, &export.name), None);
        Ok(consumers.find(|cluster| Self::tenant(cluster) == tenant).cloned())
    }

    /// Returns `None` if the name is not of this cluster.
    pub fn real_name<'a>(cluster: &ClusterName, flat: &'a str) -> Option<&'a str> {
        flat.strip_prefix(Self::tenant(cluster).as_str())?.strip_prefix('-')
    }

    pub fn real_namespace(state: &Snapshot, cluster: &ClusterName, flat: &str) -> Loaded<Option<SmolStr>> {
        if flat.len() < MAX_NAMESPACE_BYTES {
            return Ok(Self::real_name(cluster, flat).filter(|name| !name.is_empty()).map(SmolStr::from));
        }
        Ok(state.open(cluster)?.lookup(shortened_term(flat)).next().map(|namespace| namespace.key().name.clone()))
    }

    /// Whether the view has this resource of the provider's own workspace: what an operator keeps for itself.
    pub fn has_of_provider(state: &Snapshot, export: &Export, resource: &Resource) -> Loaded<bool> {
        if Api::is_fixed(resource) {
            return Ok(fixed_kinds().any(|kind| kind.resource == *resource && kind.namespaced));
        }
        Ok(Served::find(state, &export.cluster, resource)?.is_some_and(|served| served.stored_as.identity().is_none()))
    }

    /// `shared` is what the virtual workspace serves. Clients give up without namespaces and events.
    pub(crate) fn apis(state: &Snapshot, export: &Arc<Export>, mut shared: Vec<Api>) -> Loaded<Vec<Api>> {
        let needed =
            fixed_kinds().filter(|kind| [&NAMESPACES, &EVENTS, &LEASES].contains(&&kind.stored_as)).map(Api::of_fixed);
        let mut own = Vec::from_iter(needed.map(|api| Api { read_only: api.stored_as == NAMESPACES, ..api }));
        let crds =
            Served::all(state, &export.cluster)?.into_iter().filter(|served| served.stored_as.identity().is_none());
        crds.for_each(|served| own.extend(served.versions()));
        own.retain(|api| !export.offers(&api.kind.resource) && export.claim_on(&api.kind.resource).is_none());
        shared.append(&mut own);
        Ok(shared)
    }
}
