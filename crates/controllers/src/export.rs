//! Gives an APIExport its identity and its endpoint slice.

use warren_apis::kcp::apis::{ApiExport, ApiExportEndpointSlice};
use warren_apis::kcp::common::Reference;
use warren_apis::typed::{ConditionType, ObjectMeta, TypedObject};
use warren_catalog::Export;
use warren_meta::well_known::resources::{API_EXPORTS, ENDPOINT_SLICES};
use warren_meta::{Key, Result};
use warren_store::{Record, Term};

use crate::cluster::Cluster;
use crate::context::{Context, edit};
use crate::controller::{Changed, Controller, Next};
use crate::identity;
use crate::wakes::Wakes;

const SKIP_SLICE_ANNOTATION: &str = "apiexports.apis.kcp.io/skip-endpointslice";

/// Returns the term of the exports that list the APIResourceSchema of this name.
pub(crate) fn listing_term(schema: &str) -> [&str; 2] {
    ["lists schema", schema]
}

pub(crate) fn index(record: &Record, terms: &mut Vec<Term>) {
    if record.key().resource == API_EXPORTS {
        let export = Export::of(record);
        terms.extend(export.resources.iter().map(|(_, schema)| Term::new(&listing_term(schema))));
    }
}

pub(crate) struct Exports;

impl Controller for Exports {
    fn name(&self) -> &'static str {
        "apiexport"
    }

    fn takes_turns(&self) -> bool {
        true
    }

    fn wake(&self, cluster: Cluster<'_>, change: Changed<'_>, wakes: &mut Wakes<'_>) {
        let key = change.key();
        if key.resource == API_EXPORTS || (key.resource == ENDPOINT_SLICES && change.is_gone) {
            wakes.key(&cluster.key(&API_EXPORTS, "", &key.name));
        } else {
            identity::wake(cluster, key, &API_EXPORTS, wakes);
        }
    }

    fn reconcile(&self, context: &mut Context<'_>, key: &Key) -> Result<Next> {
        let cluster = context.cluster;
        let Some(record) = cluster.get(key).filter(|record| !record.is_deleting()) else { return Ok(Next::Done) };
        if !context.may_create() {
            return Ok(Next::Done);
        }
        let mut export = edit::<ApiExport>(record)?;
        let ApiExport { metadata, spec, status } = &mut *export;
        let invalid = identity::settle(context, &key.name, &mut spec.identity, &mut status.identity_hash)?;
        status.conditions.report(ConditionType::IdentityValid, invalid.as_ref(), context.time());
        if metadata.annotation(SKIP_SLICE_ANNOTATION).is_none()
            && cluster.find(&ENDPOINT_SLICES, "", &key.name).is_none()
        {
            context.guard(record);
            context.create(&ENDPOINT_SLICES, &new_slice(cluster, metadata))?;
        }
        context.update(record, &export)?;
        Ok(Next::Done)
    }
}

fn new_slice(cluster: Cluster<'_>, export: &ObjectMeta) -> ApiExportEndpointSlice {
    let mut slice = ApiExportEndpointSlice { metadata: ObjectMeta::named(&export.name), ..Default::default() };
    slice.metadata.owner_references.push(ApiExport::owner_reference(export));
    slice.spec.export = Reference { path: Some(cluster.path().as_str().into()), name: export.name.clone() };
    slice
}
