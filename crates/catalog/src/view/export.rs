//! The APIs of an export's virtual workspace: what it offers, what it claims, and its bindings.

use warren_apis::Subresource;
use warren_meta::well_known::resources::API_BINDINGS;
use warren_meta::{ClusterName, Resource};
use warren_store::{Loaded, Snapshot};

use crate::api::{Served, fixed_kinds};
use crate::{Api, Claim, Definition, Export, bound_resource, exports_with_identity};

pub(super) fn api(
    state: &Snapshot,
    export: &Export,
    consumer: Option<&ClusterName>,
    resource: &Resource,
    version: &str,
) -> Loaded<Option<Api>> {
    if export.offers(resource) {
        return Ok(offered(state, export, consumer, resource)?.and_then(|served| served.version(version)));
    }
    Ok(match export.claim_on(resource) {
        Some(claim) if resource.identity().is_some_and(|asked| Some(asked) != claim.resource.identity()) => None,
        Some(claim) if claim.resource.identity().is_some() => {
            claimed(state, claim, consumer)?.and_then(|served| served.version(version)).map(|api| by_claim(export, api))
        }
        Some(_) => Api::fixed(resource, version).map(|api| by_claim(export, api)),
        None => Api::fixed(resource, version).filter(|_| *resource == API_BINDINGS).map(read_only),
    })
}

pub(super) fn apis(state: &Snapshot, export: &Export, consumer: Option<&ClusterName>) -> Loaded<Vec<Api>> {
    let mut all = Vec::new();
    for (resource, _) in &export.resources {
        all.extend(offered(state, export, consumer, resource)?.iter().flat_map(Served::versions));
    }
    for claim in export.claims.iter().filter(|claim| !export.offers(&claim.resource)) {
        let served = match claimed(state, claim, consumer)? {
            Some(served) => Some(served),
            None => claimed(state, claim, None)?,
        };
        all.extend(served.iter().flat_map(Served::versions).map(|api| by_claim(export, api)));
    }
    for kind in fixed_kinds() {
        all.extend(api(state, export, consumer, &kind.resource, &kind.version)?);
    }
    Ok(all)
}

pub(super) fn read_only(api: Api) -> Api {
    Api { read_only: true, ..api }
}

fn by_claim(export: &Export, api: Api) -> Api {
    let mut claimed_subresources = api.kind.subresources.clone();
    claimed_subresources.retain(|one| {
        !Subresource::comes_with_claim(one.as_str())
            && export.claim_on_subresource(&api.kind.resource, one.as_str()).is_some()
    });
    Api { is_claimed: true, claimed_subresources, ..api }
}

pub(super) fn offered(
    state: &Snapshot,
    export: &Export,
    consumer: Option<&ClusterName>,
    resource: &Resource,
) -> Loaded<Option<Served>> {
    let identity = export.identity.as_deref().filter(|own| resource.identity().is_none_or(|asked| asked == *own));
    let entry = export.resources.iter().find(|(own, _)| own.qualified() == resource.qualified());
    let (Some(identity), Some((_, schema))) = (identity, entry) else { return Ok(None) };
    if let Some(consumer) = consumer {
        let found = bound_resource(state, consumer, resource)?.filter(|(_, binding)| binding.is_to(export));
        let Some((record, binding)) = found else { return Ok(None) };
        let Some(bound) = binding.bound(resource) else { return Ok(None) };
        return Served::by_binding(state, record, bound);
    }
    let Some(definition) = export.schema(state, schema)?.and_then(|schema| Definition::of(schema)) else {
        return Ok(None);
    };
    let served = Served { stored_as: resource.with_identity(identity), definition, source: None, cached: None };
    Ok(Some(if export.is_virtual(resource) { served.through(state, Some(export))? } else { served }))
}

/// Another export's resource. What that keeps in virtual storage is not the consumer's to give.
fn claimed(state: &Snapshot, claim: &Claim, consumer: Option<&ClusterName>) -> Loaded<Option<Served>> {
    if claim.resource.identity().is_none() {
        return Ok(None);
    }
    let served = match consumer {
        Some(consumer) => Served::find(state, consumer, &claim.resource)?,
        None => by_identity(state, &claim.resource)?,
    };
    Ok(served.filter(|served| served.stored_as == claim.resource && served.cached.is_none()))
}

pub(super) fn by_identity(state: &Snapshot, resource: &Resource) -> Loaded<Option<Served>> {
    let Some(identity) = resource.identity() else { return Ok(None) };
    for export in exports_with_identity(state, identity) {
        if let Some(served) = offered(state, &*export?, None, resource)? {
            return Ok(Some(served));
        }
    }
    Ok(None)
}
