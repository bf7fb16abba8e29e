//! Lists in an APIExportEndpointSlice where its export's virtual workspace is, on each shard with consumers.

use std::cell::RefCell;
use std::collections::HashSet;
use std::rc::Rc;

use warren_apis::kcp::apis::ApiExportEndpointSlice;
use warren_apis::typed::{ConditionType, Problem, Reason};
use warren_catalog::{Binding, Export, Residence, has_consumers};
use warren_meta::well_known::resources::{API_BINDINGS, API_EXPORTS, ENDPOINT_SLICES};
use warren_meta::{ClusterName, Key, Result, SmolStr};
use warren_store::{Record, Scope, SharedTerm, Snapshot, Term};

use crate::audience::Audience;
use crate::bound_crds;
use crate::cluster::Cluster;
use crate::context::{Context, edit};
use crate::controller::{Changed, Controller, Next};
use crate::endpoints::{self, EndpointRequest};
use crate::settings::Settings;
use crate::wakes::Wakes;

/// Returns the term of the slices, in all clusters, that refer to an export of this name.
fn slices_term(export: &str) -> SharedTerm {
    SharedTerm::new(&["slice", export])
}

/// Returns the term of those of them whose reference has a path that ends in this word. A slice without a path is filed
/// under the name of its own cluster.
fn path_term(export: &str, last_word: &str) -> SharedTerm {
    SharedTerm::new(&["slice", export, last_word])
}

pub(crate) fn index(record: &Record, terms: &mut Vec<Term>) {
    if record.key().resource == ENDPOINT_SLICES
        && let Ok(slice) = record.parse::<ApiExportEndpointSlice>()
    {
        let export = slice.spec.export;
        let path = export.path.as_deref().filter(|path| !path.is_empty()).unwrap_or(record.key().cluster.as_str());
        let last_word = path.rsplit(':').next().unwrap_or_default();
        terms.extend([slices_term(&export.name), path_term(&export.name, last_word)].map(Term::from));
    }
}

/// Wakes the slices that may refer to an export. Many providers may choose one name, and the others can sleep on.
fn wake_slices(state: &Snapshot, provider: &ClusterName, export: &str, wakes: &mut Wakes<'_>) {
    let Some(listing) = state.listing(provider) else { return wakes.all(Audience::Shared(slices_term(export))) };
    for last_word in [provider.as_str(), listing.path.base()] {
        wakes.all(Audience::Shared(path_term(export, last_word)));
    }
}

pub(crate) struct EndpointSlices {
    settings: Rc<Settings>,
    /// The exports that are known to have consumers. One more binding to such an export changes no slice.
    consumed: RefCell<HashSet<(ClusterName, SmolStr)>>,
}

impl EndpointSlices {
    pub fn new(settings: Rc<Settings>) -> Self {
        Self { settings, consumed: RefCell::default() }
    }
}

impl Controller for EndpointSlices {
    fn name(&self) -> &'static str {
        "apiexportendpointslice"
    }

    fn looks_at_other_shards(&self) -> bool {
        true
    }

    fn wake(&self, cluster: Cluster<'_>, change: Changed<'_>, wakes: &mut Wakes<'_>) {
        let key = change.key();
        let state = cluster.across_clusters();
        if key.resource == API_EXPORTS {
            wake_slices(state, &key.cluster, &key.name, wakes);
        } else if key.resource == API_BINDINGS {
            let mut consumed = self.consumed.borrow_mut();
            for binding in change.previous.into_iter().chain([change.record]).map(Binding::of) {
                let Some(provider) = &binding.export_cluster else { continue };
                let is_consumed = has_consumers(state, provider, &binding.export_name);
                let export = (provider.clone(), binding.export_name.clone());
                let is_news =
                    if is_consumed { consumed.insert(export) } else { consumed.remove(&export) || change.is_gone };
                if is_news {
                    wake_slices(state, provider, &binding.export_name, wakes);
                }
            }
        } else if change.is_look && bound_crds::is_newly_unused(state, change.record) {
            // This is all that a start can see of an export's last binding, if that went just before a crash.
            if let Some(provider) = bound_crds::provider_of(change.record) {
                wakes.all(Audience::Scope(Scope { cluster: Some(provider), ..Scope::everywhere(&ENDPOINT_SLICES) }));
            }
        } else {
            endpoints::wake(cluster, change, &ENDPOINT_SLICES, wakes);
        }
    }

    fn reconcile(&self, context: &mut Context<'_>, key: &Key) -> Result<Next> {
        let cluster = context.cluster;
        let Some(record) = cluster.get(key) else {
            endpoints::tell_holder(context, &self.settings, key, false)?;
            return Ok(Next::Done);
        };
        let mut slice = edit::<ApiExportEndpointSlice>(record)?;
        let ApiExportEndpointSlice { spec, status, .. } = &mut *slice;
        let state = cluster.across_clusters();
        let export = Export::named_by(state, cluster.name(), &spec.export)?;
        let has_consumers = export.as_ref().is_some_and(|export| has_consumers(state, &export.cluster, &export.name));
        endpoints::tell_holder(context, &self.settings, key, has_consumers)?;
        if cluster.residence() != Residence::Here {
            return Ok(Next::Done);
        }

        let missing = export.is_none().then(|| {
            let path = spec.export.path.as_deref().unwrap_or_default();
            Problem::new(Reason::ApiExportNotFound, format_args!("APIExport {path}|{} not found", spec.export.name))
        });
        status.conditions.report(ConditionType::ApiExportValid, missing.as_ref(), context.time());
        let path = export.map(|export| format!("/services/apiexport/{}/{}", export.cluster, export.name));
        let request = EndpointRequest { slice: record, partition: spec.partition.as_deref(), path, has_consumers };
        endpoints::list(context, &self.settings, &request, status)?;
        context.update(record, &slice)?;
        Ok(Next::Done)
    }
}
