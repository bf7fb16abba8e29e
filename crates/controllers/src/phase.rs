//! A cluster's phase, which follows from the duties that it still waits for.

use serde_json::Value;
use warren_catalog::{LogicalCluster, Stage};
use warren_meta::digest::sha224_hex;
use warren_meta::well_known::{finalizers, labels};
use warren_meta::{ClusterName, Object};

use crate::Settings;
use crate::conditions::{problem, report};

pub(crate) fn set_phase(object: &mut Value, phase: &str) {
    object.set(&["status", "phase"], phase);
    object.set_label(labels::PHASE, phase);
}

/// An empty list is left out.
pub(crate) fn set_pending(object: &mut Value, stage: Stage, pending: Vec<Value>) {
    if pending.is_empty() {
        object.unset(&["status", stage.list()]);
    } else {
        object.set(&["status", stage.list()], pending);
    }
}

pub(crate) fn finish_initializer(logical: &mut Value, entry: &str) {
    let pending = logical["status"]["initializers"].items().iter().filter(|other| *other != entry).cloned().collect();
    set_pending(logical, Stage::Initializing, pending);
}

/// Sets what follows from the lists in a LogicalCluster's status: labels, a finalizer, a condition and the phase.
pub(crate) fn settle(logical: &mut Value, settings: &Settings, cluster: &ClusterName, time: &str) {
    logical.set(&["status", "URL"], format!("{}/clusters/{cluster}", settings.external_url));
    for stage in Stage::ALL {
        let (prefix, pending) =
            (format!("{}.internal.kcp.io/", stage.role()), logical["status"][stage.list()].items().to_vec());
        logical.map_at(&["metadata", "labels"]).retain(|key, _| !key.starts_with(&prefix));
        for hash in pending.iter().map(|entry| sha224_hex(entry.text())) {
            logical.set_label(&format!("{prefix}{hash}")[..63], &hash);
        }
        set_pending(logical, stage, pending);
    }
    let has_terminators = !logical["status"]["terminators"].is_null();
    if !has_terminators {
        logical.remove_finalizer(finalizers::TERMINATORS);
    } else if !logical.is_deleting() {
        logical.add_finalizer(finalizers::TERMINATORS);
    }
    let is_initialized = report_initializers(logical, time);
    let phase = match (logical.is_deleting(), is_initialized) {
        (true, _) if has_terminators => "Terminating",
        (true, _) => "Deleting",
        (false, false) => "Initializing",
        (false, true) if logical.label(labels::ORPHANED).is_some() => "Unavailable",
        (false, true) if LogicalCluster::is_marked_inactive(logical) => "Inactive",
        (false, true) => "Ready",
    };
    set_phase(logical, phase);
}

/// For a LogicalCluster or a Workspace. Returns whether no initializer is left.
pub(crate) fn report_initializers(object: &mut Value, time: &str) -> bool {
    let pending: Vec<&str> = object["status"]["initializers"].texts().collect();
    let waiting = (!pending.is_empty())
        .then(|| problem("InitializerExists", format_args!("Initializers still exist: [{}]", pending.join(" "))));
    report(object, "WorkspaceInitialized", waiting.as_ref(), time);
    waiting.is_none()
}
