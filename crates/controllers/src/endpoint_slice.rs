//! Lists in an APIExportEndpointSlice where its export's virtual workspace is, on each shard with consumers.

use std::cell::RefCell;
use std::collections::HashSet;
use std::rc::Rc;

use warren_apis::kcp::apis::ApiExportEndpointSlice;
use warren_apis::typed::{ConditionType, Problem, Reason};
use warren_catalog::{Binding, Export, Residence, consumers};
use warren_meta::well_known::resources::{API_BINDINGS, API_EXPORTS, ENDPOINT_SLICES};
use warren_meta::{ClusterName, Key, Result, SmolStr};
use warren_store::{Record, Term};

use crate::audience::Audience;
use crate::cluster::Cluster;
use crate::context::{Context, edit};
use crate::controller::{Changed, Controller, Next};
use crate::endpoints::{self, EndpointRequest};
use crate::settings::Settings;
use crate::wakes::Wakes;

/// Returns the term of the slices, in all clusters, that refer to an export of this name.
fn slices_term(export: &str) -> Term {
    Term::new(&["slice", export])
}

pub(crate) fn index(record: &Record, terms: &mut Vec<Term>) {
    if record.key().resource == ENDPOINT_SLICES
        && let Ok(slice) = record.parse::<ApiExportEndpointSlice>()
    {
        terms.push(slices_term(&slice.spec.export.name));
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
        if key.resource == API_EXPORTS {
            wakes.all(Audience::Term(slices_term(&key.name)));
        } else if key.resource == API_BINDINGS {
            let state = cluster.across_clusters();
            let mut consumed = self.consumed.borrow_mut();
            for binding in change.previous.into_iter().chain([change.record]).map(Binding::of) {
                let Some(provider) = &binding.export_cluster else { continue };
                let is_consumed = consumers(state, provider, &binding.export_name).next().is_some();
                let export = (provider.clone(), binding.export_name.clone());
                let is_news =
                    if is_consumed { consumed.insert(export) } else { consumed.remove(&export) || change.is_gone };
                if is_news {
                    wakes.all(Audience::Term(slices_term(&binding.export_name)));
                }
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
        let export = Export::named_by(state, cluster.name(), &spec.export);
        let has_consumers =
            export.as_ref().is_some_and(|export| consumers(state, &export.cluster, &export.name).next().is_some());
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
