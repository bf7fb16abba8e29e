//! A CachedResource shows objects to other workspaces, so only those who may read them can set one up or point at it.

use serde_json::Value;
use warren_authz::{Action, permits};
use warren_catalog::{Cached, Export};
use warren_meta::well_known::resources::{API_EXPORTS, CACHED_RESOURCES, CACHED_SLICES};
use warren_meta::{LabelSelector, Object, Result};

use crate::Change;

pub(crate) fn validate(change: &Change<'_>, new: &Value) -> Result<()> {
    if change.is(&CACHED_RESOURCES) && new["spec"] != change.before()["spec"] {
        check_resource(change, new)
    } else if change.is(&CACHED_SLICES) && change.old.is_none() {
        check_reference(change, &new["spec"]["cachedResource"])
    } else if change.is(&API_EXPORTS) {
        let mut kinds = new["spec"]["resources"].items().iter().filter_map(|one| one["storage"].get("virtual"));
        match kinds.any(|storage| storage["reference"]["kind"] != "CachedResourceEndpointSlice") {
            true => Err(change.forbidden("virtual storage can only refer to a CachedResourceEndpointSlice")),
            false => Ok(()),
        }
    } else {
        Ok(())
    }
}

fn check_resource(change: &Change<'_>, new: &Value) -> Result<()> {
    let (state, cluster, cached) = (change.state, &change.key.cluster, Cached::read(change.key, new));
    LabelSelector::from_json(&new["spec"]["labelSelector"]).map_err(|why| change.forbidden(why))?;
    let name = cached.resource.as_str();
    if cached.api(state).is_some_and(|api| api.kind.namespaced) {
        return Err(
            change.forbidden(format_args!("{name} is namespaced, and only cluster-scoped resources can be cached"))
        );
    }
    let mut others = state.list(cluster, &CACHED_RESOURCES, None).filter(|other| other.key() != change.key);
    if let Some(other) = others.find(|other| Cached::of(other).resource == cached.resource) {
        return Err(change.forbidden(format_args!("CachedResource {:?} caches {name} already", other.key().name)));
    }
    match permits(state, cluster, change.user, &Action::on("list", &cached.resource, "")) {
        true => Ok(()),
        false => Err(change.forbidden(format_args!("caching {name} needs the right to list them"))),
    }
}

fn check_reference(change: &Change<'_>, reference: &Value) -> Result<()> {
    let action = Action::on("get", &CACHED_RESOURCES, reference["name"].text());
    match Export::cluster_of(change.state, &change.key.cluster, reference) {
        Some(cluster) if permits(change.state, &cluster, change.user, &action) => Ok(()),
        _ => Err(change.forbidden("spec.cachedResource needs the right to get that CachedResource")),
    }
}
