//! Whatever makes the system bind an export, or reveal it, needs `bind` on that export.

use std::collections::HashSet;

use serde_json::{Value, json};
use warren_authz::{Action, permits};
use warren_catalog::Export;
use warren_meta::well_known::resources::{API_BINDINGS, API_EXPORTS, ENDPOINT_SLICES, WORKSPACE_TYPES};
use warren_meta::{ClusterName, Object, Result};

use crate::Change;

pub(crate) fn validate(change: &Change<'_>, new: &Value) -> Result<()> {
    let (spec, before) = (&new["spec"], &change.before()["spec"]);
    if change.is(&API_BINDINGS) && spec["reference"] != before["reference"] {
        may_bind(change, &spec["reference"]["export"])
    } else if change.is(&ENDPOINT_SLICES) && spec["export"] != before["export"] {
        may_bind(change, &spec["export"])
    } else if change.is(&WORKSPACE_TYPES) {
        let known: HashSet<&Value> = before["defaultAPIBindings"].items().iter().collect();
        let mut added = spec["defaultAPIBindings"].items().iter().filter(|binding| !known.contains(binding));
        added.try_for_each(|binding| may_bind(change, &json!({"path": binding["path"], "name": binding["export"]})))
    } else {
        Ok(())
    }
}

fn may_bind(change: &Change<'_>, reference: &Value) -> Result<()> {
    let (state, name) = (change.state, reference["name"].text());
    let allowed = Export::cluster_of(state, &change.key.cluster, reference).is_some_and(|cluster| {
        // Elsewhere a missing export looks like a missing permission, so that a stranger cannot tell them apart.
        let may_wait = cluster == change.key.cluster || cluster == ClusterName::ROOT;
        (may_wait || Export::get(state, &cluster, name).is_some())
            && permits(state, &cluster, change.user, &Action::on("bind", &API_EXPORTS, name))
    });
    if allowed {
        return Ok(());
    }
    let export = format!("{}:{name}", reference["path"].text());
    let (verb, kind) = (if change.old.is_some() { "update" } else { "create" }, &change.api.kind.kind);
    Err(change.forbidden(format_args!(
        "unable to {verb} {kind}: no permission to bind to export {}",
        export.trim_start_matches(':')
    )))
}
