//! An object needs a live cluster, namespace and API to be created in.
//!
//! Deleting any of those marks it first and only then looks for what is left. A create guards all three, so nothing
//! slips in.

use warren_catalog::{LogicalCluster, Residence};
use warren_meta::well_known::resources::{API_BINDINGS, CRDS, LOGICAL_CLUSTERS, NAMESPACES, SHARDS, WORKSPACES};
use warren_meta::{Cause, ClusterName, Result, Status};
use warren_store::{Loaded, Record, Snapshot};

use crate::change::{Change, Operation};

const PERMANENT_NAMESPACES: [&str; 3] = ["default", "kube-system", "kube-public"];

/// Tells `rely_on` each record on which the answer depends.
pub(crate) fn check(change: &Change<'_>, state: &Snapshot, rely_on: impl FnMut(&Record)) -> Result<()> {
    if Residence::of(state, &change.key.cluster) != Residence::Here {
        return Err(Residence::moving());
    }
    match change.operation {
        Operation::Create if change.is_of_stored_kind() => check_create(change, state, rely_on),
        Operation::Delete => check_delete(change, state),
        _ => Ok(()),
    }
}

fn check_create(change: &Change<'_>, state: &Snapshot, mut rely_on: impl FnMut(&Record)) -> Result<()> {
    let key = change.key;
    if !key.cluster.is_system() && !change.is(&LOGICAL_CLUSTERS) {
        let cluster = LogicalCluster::record(state, &key.cluster)?.filter(|cluster| !cluster.is_deleting());
        let why = "unable to create new content in this workspace because it is being deleted";
        rely_on(cluster.ok_or_else(|| change.forbidden(why))?);
    }
    if let Some(source) = &change.api.source {
        let current = state.get(source.key())?.filter(|current| current.uid() == source.uid());
        let current = current.ok_or_else(Status::no_route)?;
        if current.is_deleting() {
            let what = if source.key().resource == CRDS { "custom resource definition" } else { "APIBinding" };
            return Err(change.forbidden(format_args!("create not allowed while {what} is terminating")));
        }
        rely_on(current);
    }
    if change.api.kind.namespaced {
        let name = &key.namespace;
        let namespace = state.find(&key.cluster, &NAMESPACES, "", name)?;
        let namespace = namespace.ok_or_else(|| Status::not_found(&NAMESPACES, name))?;
        if namespace.is_deleting() {
            let cause = Cause {
                reason: "NamespaceTerminating".into(),
                message: format!("namespace {name} is being terminated"),
                field: "metadata.namespace".into(),
            };
            let why = format!("unable to create new content in namespace {name} because it is being terminated");
            return Err(change.forbidden(why).with_causes([cause]));
        }
        rely_on(namespace);
    }
    Ok(())
}

fn check_delete(change: &Change<'_>, state: &Snapshot) -> Result<()> {
    let key = change.key;
    if change.is(&NAMESPACES) && PERMANENT_NAMESPACES.contains(&key.name.as_str()) {
        return Err(change.forbidden("this namespace may not be deleted"));
    }
    // Unbinding deletes the bound objects, which here would be every workspace.
    let serves = |resource| -> Loaded<bool> {
        Ok(warren_catalog::bound_resource(state, &key.cluster, resource)?.is_some_and(|(own, _)| own.key() == key))
    };
    if change.is(&API_BINDINGS) && key.cluster == ClusterName::ROOT && (serves(&WORKSPACES)? || serves(&SHARDS)?) {
        return Err(change.forbidden("the server depends on this binding"));
    }
    Ok(())
}
