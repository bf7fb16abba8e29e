//! What a kind is in workspaces, given what it is in the service cluster.

use anyhow::{Result, ensure};
use serde_json::{Value, json};
use warren_apis::crd::APPROVAL;
use warren_apis::kcp::syncagent::Spec;
use warren_apis::pulled;
use warren_apis::workloads::{self, BUILT_IN};
use warren_meta::Object;

use crate::rules::given;

/// The versions keep their order.
pub(super) fn project(source: &Value, spec: &Spec) -> Result<Value> {
    let projection = spec.projection.clone().unwrap_or_default();
    let mut crd = json!({"metadata": {"generation": source["metadata"]["generation"]}, "spec": source["spec"]});
    let own = &mut crd["spec"];
    own["conversion"] = json!({"strategy": "None"});
    if let Some(kind) = given(&projection.kind) {
        let singular = kind.to_lowercase();
        let names = json!({"kind": kind, "listKind": format!("{kind}List"), "plural": format!("{singular}s"), "singular": singular});
        json_patch::merge(&mut own["names"], &names);
    }
    given(&projection.group).inspect(|group| own.set(&["group"], *group));
    given(&projection.scope).inspect(|scope| own.set(&["scope"], *scope));
    given(&projection.plural).inspect(|plural| own.set(&["names", "plural"], *plural));
    for (field, list) in [("shortNames", projection.short_names), ("categories", projection.categories)] {
        match list {
            Some(list) if list.is_empty() => _ = own.unset(&["names", field]),
            Some(list) => own.set(&["names", field], list),
            None => {}
        }
    }

    let (renamed, only) = (projection.versions.unwrap_or_default(), given(&projection.version));
    let mut versions = own["versions"].items().to_vec();
    ensure!(only.is_none() || renamed.is_empty(), "spec.projection: give version or versions, not both");
    ensure!(only.is_none() || versions.len() == 1, "spec.projection.version: the kind has several, so use versions");
    for version in &mut versions {
        if let Some(name) = only.or(renamed.get(version["name"].text()).map(String::as_str)) {
            version["name"] = name.into();
        }
        // Or the status could not be passed on, and tenants could write it.
        if version["schema"]["openAPIV3Schema"]["properties"].get("status").is_some() {
            version.map_at(&["subresources", "status"]);
        }
    }
    own["versions"] = versions.into();
    pulled::approve(&mut crd, source.annotation(APPROVAL));
    if stays_built_in(source, &crd) {
        crd.set_annotation(BUILT_IN, "true");
    }
    Ok(crd)
}

/// A marked schema brings its kind's own short names and categories, so one that is given others stays unmarked.
fn stays_built_in(source: &Value, projected: &Value) -> bool {
    let resource = |crd: &Value| workloads::named_by(&crd["spec"]).map(|kind| &kind.resource);
    workloads::is_marked(source)
        && resource(source).is_some()
        && resource(source) == resource(projected)
        && source["spec"]["names"] == projected["spec"]["names"]
}
