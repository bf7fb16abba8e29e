//! Makes sure that objects of any kind exist as the server ships them.

use serde_json::Value;
use warren_catalog::{Api, find_kind};
use warren_meta::well_known::annotations;
use warren_meta::{ClusterName, Object, Result, Status, group_of};
use warren_registry::{Plan, PlanError};
use warren_store::Store;

/// An object with this annotation is the operator's to change once it exists.
pub(super) const CREATE_ONLY: &str = "bootstrap.kcp.io/create-only";

/// The cluster must be root or a system cluster, which never sleep.
pub(super) async fn ensure(store: &Store, cluster: &ClusterName, objects: Vec<Value>) -> Result<()> {
    loop {
        let state = store.snapshot();
        let mut plan = Plan::for_any_replica(&state);
        for object in &objects {
            if plan.has_room_for(128 * 1024) {
                ensure_one(&mut plan, cluster, object.clone())?;
            }
        }
        if plan.is_empty() {
            return Ok(());
        }
        // A full store must start, or nobody could delete anything from it.
        plan.ignore_ceiling();
        match plan.commit(store).await {
            // Another replica, or a controller, was quicker.
            Ok(_) | Err(PlanError::Conflict(_)) => {}
            Err(error) => return Err(error.into()),
        }
    }
}

/// Creates the object, or restores the fields that it names outside metadata and status.
fn ensure_one(plan: &mut Plan<'_>, cluster: &ClusterName, mut object: Value) -> Result<()> {
    let group = group_of(object["apiVersion"].text());
    let api = find_kind(plan.state, cluster, group, object["kind"].text())?;
    let Api { kind, stored_as, .. } =
        api.ok_or_else(|| Status::internal(format_args!("{} is not served", object["kind"])))?;
    kind.normalize(&mut object).map_err(Status::internal)?;
    let Some(record) = plan.state.find(cluster, &stored_as, object.namespace(), object.name())? else {
        if ["APIExport", "WorkspaceType"].contains(&kind.kind.as_str()) {
            object.set_annotation(annotations::PATH, cluster.as_str());
        }
        return plan.create(cluster, &stored_as, &mut object);
    };
    let mut stored = record.value();
    if stored.annotation(CREATE_ONLY).or(object.annotation(CREATE_ONLY)).is_some() || stored.is_deleting() {
        return Ok(());
    }
    // A binding to nobody has no such field.
    if object["subjects"].is_null() {
        stored.unset(&["subjects"]);
    }
    for (field, wanted) in std::mem::take(object.map_at(&[])) {
        match (field.as_str(), wanted) {
            ("metadata" | "status", _) => {}
            // Controllers add to a spec.
            ("spec", Value::Object(wanted)) => stored.map_at(&["spec"]).extend(wanted),
            // The aggregation controller owns these.
            ("rules", _) if stored["aggregationRule"].is_object() => {}
            (_, wanted) => stored[&field] = wanted,
        }
    }
    plan.update(record, stored)
}
