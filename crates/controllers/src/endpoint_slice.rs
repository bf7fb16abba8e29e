//! Lists in an APIExportEndpointSlice where its export's virtual workspace is, on each shard with consumers.

use std::cell::RefCell;
use std::collections::HashSet;
use std::rc::Rc;

use warren_catalog::{Binding, Export, Residence, consumers};
use warren_meta::well_known::resources::{API_BINDINGS, API_EXPORTS, ENDPOINT_SLICES};
use warren_meta::{ClusterName, Key, Object, Result, SmolStr};
use warren_registry::Plan;
use warren_store::{Record, Snapshot, Term};

use crate::conditions::{problem, report};
use crate::controller::{Changed, Controller, Next};
use crate::{Settings, endpoints};

fn term(export: &str) -> Term {
    Term::new(&["slice", export])
}

pub(crate) fn index(record: &Record, terms: &mut Vec<Term>) {
    if record.key().resource == ENDPOINT_SLICES {
        terms.push(term(record.value()["spec"]["export"]["name"].text()));
    }
}

pub(crate) struct EndpointSlices {
    settings: Rc<Settings>,
    /// Exports known to have consumers. One more binding to such an export changes no slice.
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

    fn wake(&self, state: &Snapshot, change: Changed<'_>, wake: &mut dyn FnMut(&Key)) {
        let key = change.key();
        let mut wake_slices_of = |export: &str| state.lookup(term(export)).for_each(|slice| wake(slice.key()));
        if key.resource == API_EXPORTS {
            wake_slices_of(&key.name);
        } else if key.resource == API_BINDINGS {
            for binding in change.previous.into_iter().chain([change.record]).map(Binding::of) {
                let Some(cluster) = binding.export_cluster.clone() else { continue };
                let is_consumed = consumers(state, &cluster, &binding.export_name).next().is_some();
                let (export, mut consumed) = ((cluster, binding.export_name.clone()), self.consumed.borrow_mut());
                let is_news =
                    if is_consumed { consumed.insert(export) } else { consumed.remove(&export) || change.is_gone };
                if is_news {
                    wake_slices_of(&binding.export_name);
                }
            }
        } else {
            endpoints::wake(state, change, &ENDPOINT_SLICES, wake);
        }
    }

    fn looks_at_other_shards(&self) -> bool {
        true
    }

    fn reconcile(&self, plan: &mut Plan<'_>, key: &Key) -> Result<Next> {
        let (state, record) = (plan.state, plan.state.get(key));
        let mut slice = record.map(|record| record.value()).unwrap_or_default();
        let reference = &slice["spec"]["export"];
        let export = Export::referred_to(state, &key.cluster, reference);
        let has_consumers =
            export.as_ref().is_some_and(|export| consumers(state, &export.cluster, &export.name).next().is_some());
        endpoints::tell_holder(plan, &self.settings, key, has_consumers)?;
        let Some(record) = record.filter(|_| Residence::of(state, &key.cluster) == Residence::Here) else {
            return Ok(Next::Done);
        };
        let missing = problem(
            "APIExportNotFound",
            format_args!("APIExport {}|{} not found", reference["path"].text(), reference["name"].text()),
        );
        report(&mut slice, "APIExportValid", export.is_none().then_some(&missing), &plan.time);
        let path = export.map(|export| format!("/services/apiexport/{}/{}", export.cluster, export.name));
        endpoints::list(plan, &self.settings, (record, &mut slice), path.as_deref(), has_consumers);
        plan.update(record, slice).map(|()| Next::Done)
    }
}
