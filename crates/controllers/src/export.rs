//! Gives an APIExport its identity and its endpoint slice.

use serde_json::json;
use warren_catalog::LogicalCluster;

use warren_meta::well_known::resources::{API_EXPORTS, ENDPOINT_SLICES};
use warren_meta::{Key, Object, Result};
use warren_registry::Plan;
use warren_store::Snapshot;

use crate::controller::{Changed, Controller, Next, may_create_in};
use crate::identity;

const SKIP_SLICE: &str = "apiexports.apis.kcp.io/skip-endpointslice";

pub(crate) struct Exports;

impl Controller for Exports {
    fn name(&self) -> &'static str {
        "apiexport"
    }

    fn takes_turns(&self) -> bool {
        true
    }

    fn wake(&self, state: &Snapshot, change: Changed<'_>, wake: &mut dyn FnMut(&Key)) {
        let key = change.key();
        if key.resource == API_EXPORTS || (key.resource == ENDPOINT_SLICES && change.is_gone) {
            wake(&Key::new(&key.cluster, &API_EXPORTS, "", &key.name));
        } else if identity::may_depend_on(key) {
            state.list(&key.cluster, &API_EXPORTS, None).for_each(|export| wake(export.key()));
        }
    }

    fn reconcile(&self, plan: &mut Plan<'_>, key: &Key) -> Result<Next> {
        let Some(record) = plan.state.get(key).filter(|record| !record.is_deleting()) else { return Ok(Next::Done) };
        if !may_create_in(plan, &key.cluster) {
            return Ok(Next::Done);
        }
        let mut export = record.value();
        identity::settle(plan, key, &mut export)?;
        if export.annotation(SKIP_SLICE).is_none()
            && plan.state.find(&key.cluster, &ENDPOINT_SLICES, "", &key.name).is_none()
        {
            let owner =
                json!({"apiVersion": export["apiVersion"], "kind": "APIExport", "name": key.name, "uid": record.uid()});
            let mut slice = json!({
                "apiVersion": "apis.kcp.io/v1alpha1", "kind": "APIExportEndpointSlice",
                "metadata": {"name": key.name, "ownerReferences": [owner]},
                "spec": {"export": {"name": key.name, "path": LogicalCluster::path_of(plan.state, &key.cluster).as_str()}},
            });
            plan.guard(record);
            plan.create(&key.cluster, &ENDPOINT_SLICES, &mut slice)?;
        }
        plan.update(record, export).map(|()| Next::Done)
    }
}
