//! Where a request to the flat view leads: to one consumer, to all of them, or to the provider's own workspace.

use std::sync::Arc;

use warren_meta::well_known::resources::NAMESPACES;
use warren_meta::{Resource, Result, SmolStr, Status, Verb};
use warren_store::Snapshot;

use crate::{Export, Flat, Naming, View};

/// No namespace or object has this name, so a list under it is empty.
const NOWHERE: &str = "/";

/// A request for objects, with the names that the flat view's client knows. Parts that it lacks are empty.
pub struct FlatRequest<'a> {
    pub verb: Verb,
    pub resource: &'a Resource,
    pub version: &'a str,
    pub namespace: &'a str,
    pub name: &'a str,
}

/// The view and the stored names that a [`FlatRequest`] stands for.
pub struct FlatDestination {
    pub view: View,
    pub namespace: SmolStr,
    pub name: SmolStr,
}

impl FlatDestination {
    /// Whether the request's names stand for nothing that could be stored.
    pub fn is_nowhere(&self) -> bool {
        self.namespace == NOWHERE || self.name == NOWHERE
    }
}

impl FlatRequest<'_> {
    /// The outcome tells consumers from other clusters, so it is only for those who may use the export.
    pub fn destination(&self, state: &Snapshot, export: &Arc<Export>) -> Result<FlatDestination> {
        let Self { verb, resource, version, namespace, name } = *self;
        let view_of = |consumer| View::Export { export: Arc::clone(export), consumer, naming: Naming::Flat };
        let mut destination = FlatDestination { view: view_of(None), namespace: namespace.into(), name: name.into() };

        let is_namespace = *resource == NAMESPACES;
        let is_shared = is_namespace || destination.view.api(state, resource, version)?.is_some();
        let is_collection = matches!(verb, Verb::List | Verb::Watch);
        let flat_name = if namespace.is_empty() { name } else { namespace };
        let names_tenant = !namespace.is_empty() || (!name.is_empty() && !is_collection);

        if names_tenant
            && is_shared
            && let Some(consumer) = Flat::consumer_of(state, export, flat_name)?
        {
            let real_namespace = || Flat::real_namespace(state, &consumer, flat_name);
            if !namespace.is_empty() {
                destination.namespace = real_namespace()?.unwrap_or(NOWHERE.into());
            } else if is_namespace {
                destination.name = real_namespace()?.unwrap_or(NOWHERE.into());
            } else {
                destination.name = Flat::real_name(&consumer, flat_name).unwrap_or_default().into();
            }
            destination.view = view_of(Some(consumer));
            return Ok(destination);
        }
        // In the provider's own workspace, the caller has the rights that RBAC gives it there.
        let is_own_namespace = names_tenant && state.find(&export.cluster, &NAMESPACES, "", flat_name)?.is_some();
        let is_own = match namespace.is_empty() {
            true if is_namespace => is_own_namespace && verb == Verb::Get,
            true => !is_shared && Flat::has_of_provider(state, export, resource)?,
            false => is_own_namespace && Flat::has_of_provider(state, export, resource)?,
        };
        if is_own {
            destination.view = View::Cluster(export.cluster.clone());
            return Ok(destination);
        }
        // A tenant that has left gets the answers that make an operator move on: an empty list, or 404.
        if names_tenant && !is_collection {
            return Err(match namespace.is_empty() {
                _ if !is_shared => Status::no_route(),
                true => Status::not_found(resource, flat_name),
                false => Status::not_found(&NAMESPACES, flat_name),
            });
        }
        if names_tenant {
            destination.namespace = NOWHERE.into();
        }
        Ok(destination)
    }
}
