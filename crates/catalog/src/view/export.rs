//! The APIs of an export's virtual workspace: what it offers, what it claims, and its bindings.

use warren_meta::well_known::resources::API_BINDINGS;
use warren_meta::{ClusterName, Resource};
use warren_store::Snapshot;

use crate::api::{Served, fixed_kinds};
use crate::{Api, Claim, Definition, Export, bound_resource, exports_with_identity};

pub(super) fn api(
    state: &Snapshot,
    export: &Export,
    consumer: Option<&ClusterName>,
    resource: &Resource,
    version: &str,
) -> Option<Api> {
    if export.offers(resource) {
        return offered(state, export, consumer, resource)?.version(version);
    }
    match export.claim_on(resource) {
        Some(claim) if resource.identity().is_some_and(|asked| Some(asked) != claim.resource.identity()) => None,
        Some(claim) if claim.resource.identity().is_some() => {
            claimed(state, claim, consumer)?.version(version).map(by_claim)
        }
        Some(_) => Api::fixed(resource, version).map(by_claim),
        None => Api::fixed(resource, version).filter(|_| *resource == API_BINDINGS).map(read_only),
    }
}

pub(super) fn apis(state: &Snapshot, export: &Export, consumer: Option<&ClusterName>) -> Vec<Api> {
    let own = export.resources.iter().filter_map(|(resource, _)| offered(state, export, consumer, resource));
    let others = export.claims.iter().filter(|claim| !export.offers(&claim.resource));
    let others = others.filter_map(|claim| claimed(state, claim, consumer).or_else(|| claimed(state, claim, None)));
    let mut all = Vec::new();
    own.for_each(|served| all.extend(served.versions()));
    others.for_each(|served| all.extend(served.versions().map(by_claim)));
    all.extend(fixed_kinds().filter_map(|kind| api(state, export, consumer, &kind.resource, &kind.version)));
    all
}

pub(super) fn read_only(api: Api) -> Api {
    Api { read_only: true, ..api }
}

fn by_claim(api: Api) -> Api {
    Api { is_claimed: true, ..api }
}

fn offered(state: &Snapshot, export: &Export, consumer: Option<&ClusterName>, resource: &Resource) -> Option<Served> {
    let identity = export.identity.as_deref().filter(|own| resource.identity().is_none_or(|asked| asked == *own))?;
    let (_, schema) = export.resources.iter().find(|(own, _)| own.qualified() == resource.qualified())?;
    if let Some(consumer) = consumer {
        let (record, binding) =
            bound_resource(state, consumer, resource).filter(|(_, binding)| binding.is_to(export))?;
        return Served::by_binding(state, record, binding.bound(resource)?);
    }
    let definition = Definition::of(export.schema(state, schema)?)?;
    let served = Served { stored_as: resource.with_identity(identity), definition, source: None, cached: None };
    Some(if export.is_virtual(resource) { served.through(state, Some(export)) } else { served })
}

/// Another export's resource. What that keeps in virtual storage is not the consumer's to give.
fn claimed(state: &Snapshot, claim: &Claim, consumer: Option<&ClusterName>) -> Option<Served> {
    let served = match consumer {
        Some(consumer) => Served::find(state, consumer, &claim.resource),
        None => by_identity(state, &claim.resource),
    };
    served.filter(|served| {
        claim.resource.identity().is_some() && served.stored_as == claim.resource && served.cached.is_none()
    })
}

pub(super) fn by_identity(state: &Snapshot, resource: &Resource) -> Option<Served> {
    exports_with_identity(state, resource.identity()?).find_map(|export| offered(state, &export, None, resource))
}
