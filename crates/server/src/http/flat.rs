//! Turns a request to the flat view into the one that it stands for, before it is authorized as that.

use std::sync::Arc;

use warren_authz::{Request, authorize_unresolved};
use warren_catalog::{Flat, View};
use warren_meta::well_known::resources::NAMESPACES;
use warren_meta::{Result, SmolStr, Status, Verb};
use warren_store::Snapshot;

/// No namespace or object has this name, so a list under it is empty.
pub(super) const NOWHERE: &str = "/";

/// Returns whether the request is about consumers' objects, whose names are then translated in both directions.
pub(super) fn unfold(state: &Snapshot, request: &mut Request) -> Result<bool> {
    if matches!(request.view, View::Flat(_)) {
        // Before any name is looked up, so that a stranger cannot tell consumers from others.
        authorize_unresolved(state, request)?;
    }
    resolve(state, request)
}

/// The same without that check, where the outcome is not told to the request's user.
pub(super) fn resolve(state: &Snapshot, request: &mut Request) -> Result<bool> {
    let View::Flat(export) = &request.view else { return Ok(false) };
    let export = Arc::clone(export);
    let all = View::Export { export: Arc::clone(&export), consumer: None };
    let is_shared = request.resource == NAMESPACES || all.api(state, &request.resource, &request.version).is_some();
    let is_namespace = request.resource == NAMESPACES;
    let is_collection = matches!(request.verb, Verb::List | Verb::Watch);
    let flat_name = if request.namespace.is_empty() { &request.name } else { &request.namespace }.clone();
    let names_tenant = !request.namespace.is_empty() || (!request.name.is_empty() && !is_collection);

    if let Some(consumer) = Flat::consumer_of(state, &export, &flat_name).filter(|_| names_tenant && is_shared) {
        let real_namespace = || Flat::real_namespace(state, &consumer, &flat_name).unwrap_or(NOWHERE.into());
        match request.namespace.is_empty() {
            false => request.namespace = real_namespace(),
            true if is_namespace => request.name = real_namespace(),
            true => request.name = Flat::real_name(&consumer, &flat_name).map(SmolStr::from).unwrap_or_default(),
        }
        request.view = View::Export { export, consumer: Some(consumer) };
        return Ok(true);
    }
    // The provider's own workspace, where the caller has the rights that RBAC gives it there.
    let is_own_namespace = names_tenant && state.find(&export.cluster, &NAMESPACES, "", &flat_name).is_some();
    let is_own = match request.namespace.is_empty() {
        true if is_namespace => is_own_namespace && request.verb == Verb::Get,
        true => !is_shared && Flat::has_of_provider(state, &export, &request.resource),
        false => is_own_namespace && Flat::has_of_provider(state, &export, &request.resource),
    };
    if is_own {
        request.view = View::Cluster(export.cluster.clone());
        return Ok(false);
    }
    // A tenant that has left gets the answers that make an operator move on: an empty list, or 404.
    if names_tenant && !is_collection {
        return Err(match request.namespace.is_empty() {
            _ if !is_shared => Status::no_route(),
            true => Status::not_found(&request.resource, &flat_name),
            false => Status::not_found(&NAMESPACES, &flat_name),
        });
    }
    if names_tenant {
        request.namespace = NOWHERE.into();
    }
    request.view = all;
    Ok(true)
}
