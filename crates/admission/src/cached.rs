//! A CachedResource shows objects to other workspaces, so only those who may read them can set one up or point at it.

use serde_json::Value;
use warren_apis::kcp::apis::{ApiExportSpec, VirtualStorage};
use warren_apis::kcp::cache::{CachedResourceEndpointSliceSpec, CachedResourceSpec};
use warren_apis::kcp::common::Reference;
use warren_authz::{Action, permits};
use warren_catalog::{Cached, referred_cluster};
use warren_meta::Result;
use warren_meta::well_known::resources::{API_EXPORTS, CACHED_RESOURCES, CACHED_SLICES};

use crate::change::Change;
use crate::spec::spec_of;

pub(crate) fn validate(change: &Change<'_>, new: &Value) -> Result<()> {
    if change.is(&CACHED_RESOURCES) && change.changes_spec(new)? {
        check_resource(change, &spec_of(new)?)
    } else if change.is(&CACHED_SLICES) && change.old.is_none() {
        check_reference(change, &spec_of::<CachedResourceEndpointSliceSpec>(new)?.cached_resource)
    } else if change.is(&API_EXPORTS) {
        check_export(change, &spec_of(new)?)
    } else {
        Ok(())
    }
}

pub(crate) fn virtual_storages(export: &ApiExportSpec) -> impl Iterator<Item = &VirtualStorage> {
    export.resources.iter().filter_map(|resource| resource.storage.as_ref()?.r#virtual.as_ref())
}

fn check_export(change: &Change<'_>, spec: &ApiExportSpec) -> Result<()> {
    if virtual_storages(spec).any(|storage| storage.reference.kind != "CachedResourceEndpointSlice") {
        return Err(change.forbidden("virtual storage can only refer to a CachedResourceEndpointSlice"));
    }
    Ok(())
}

fn check_resource(change: &Change<'_>, spec: &CachedResourceSpec) -> Result<()> {
    if let Some(selector) = &spec.label_selector {
        selector.compile().map_err(|why| change.forbidden(why))?;
    }
    let state = change.state;
    let cluster = &change.key.cluster;
    let cached = Cached::new(change.key, spec);
    let name = cached.resource.as_str();
    if cached.api(state)?.is_some_and(|api| api.kind.namespaced) {
        return Err(
            change.forbidden(format_args!("{name} is namespaced, and only cluster-scoped resources can be cached"))
        );
    }
    let mut others = state.list(cluster, &CACHED_RESOURCES, None)?.filter(|other| other.key() != change.key);
    if let Some(other) = others.find(|other| Cached::of(other).resource == cached.resource) {
        return Err(change.forbidden(format_args!("CachedResource {:?} caches {name} already", other.key().name)));
    }
    if !permits(state, cluster, change.user, &Action::on("list", &cached.resource, ""))? {
        return Err(change.forbidden(format_args!("caching {name} needs the right to list them")));
    }
    Ok(())
}

fn check_reference(change: &Change<'_>, reference: &Reference) -> Result<()> {
    let action = Action::on("get", &CACHED_RESOURCES, &reference.name);
    match referred_cluster(change.state, &change.key.cluster, reference)? {
        Some(cluster) if permits(change.state, &cluster, change.user, &action)? => Ok(()),
        _ => Err(change.forbidden("spec.cachedResource needs the right to get that CachedResource")),
    }
}
