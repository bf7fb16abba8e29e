//! A logical cluster's phase, which follows from the initializers and terminators that it still waits for.

use warren_apis::kcp::common::Phase;
use warren_apis::kcp::core::LogicalCluster;
use warren_apis::kcp::tenancy::Workspace;
use warren_apis::typed::{ConditionType, Conditions, ObjectMeta, Problem, Reason};
use warren_meta::ClusterName;
use warren_meta::digest::sha224_hex;
use warren_meta::well_known::{annotations, finalizers, labels};
use warren_store::Record;

use crate::settings::Settings;

const INITIALIZER_LABEL_PREFIX: &str = "initializer.internal.kcp.io/";
const TERMINATOR_LABEL_PREFIX: &str = "terminator.internal.kcp.io/";
const MAX_LABEL_KEY: usize = 63;

pub(crate) fn set_workspace_phase(workspace: &mut Workspace, phase: Phase) {
    workspace.metadata.set_label(labels::PHASE, phase.as_str());
    workspace.status.phase = Some(phase);
}

/// Whether a Workspace or a LogicalCluster is ready, by the label that only the system can write.
pub(crate) fn is_ready(record: &Record) -> bool {
    record.label(labels::PHASE) == Some(Phase::Ready.as_str())
}

/// Returns a list of initializers or terminators as a status has it, where an empty one is left out.
pub(crate) fn pending(entries: Option<&[String]>) -> Option<Vec<String>> {
    entries.filter(|entries| !entries.is_empty()).map(Vec::from)
}

pub(crate) fn finish_initializer(logical: &mut LogicalCluster, initializer: &str) {
    if let Some(pending) = &mut logical.status.initializers {
        pending.retain(|other| other != initializer);
    }
}

/// Whether the operator has closed the LogicalCluster that has this metadata.
pub(crate) fn is_marked_inactive(logical: &ObjectMeta) -> bool {
    annotations::INACTIVE.iter().any(|key| logical.annotation(key) == Some("true"))
}

/// Sets what follows from the lists in a LogicalCluster's status: labels, a finalizer, a condition and the phase.
pub(crate) fn settle(logical: &mut LogicalCluster, settings: &Settings, cluster: &ClusterName, time: &str) {
    let LogicalCluster { metadata, status, .. } = logical;
    status.url = Some(format!("{}/clusters/{cluster}", settings.external_url));
    status.initializers.take_if(|pending| pending.is_empty());
    status.terminators.take_if(|pending| pending.is_empty());
    label_pending(metadata, INITIALIZER_LABEL_PREFIX, status.initializers.as_deref());
    label_pending(metadata, TERMINATOR_LABEL_PREFIX, status.terminators.as_deref());
    if status.terminators.is_none() {
        metadata.remove_finalizer(finalizers::TERMINATORS);
    } else if !metadata.is_deleting() {
        metadata.add_finalizer(finalizers::TERMINATORS);
    }
    report_initializers(&mut status.conditions, status.initializers.as_deref(), time);

    let phase = if metadata.is_deleting() {
        if status.terminators.is_some() { Phase::Terminating } else { Phase::Deleting }
    } else if status.initializers.is_some() {
        Phase::Initializing
    } else if metadata.label(labels::ORPHANED).is_some() {
        Phase::Unavailable
    } else if is_marked_inactive(metadata) {
        Phase::Inactive
    } else {
        Phase::Ready
    };
    metadata.set_label(labels::PHASE, phase.as_str());
    status.phase = Some(phase);
}

/// Keeps one label for each pending entry, by which its controller selects the clusters that wait for it.
fn label_pending(metadata: &mut ObjectMeta, prefix: &str, pending: Option<&[String]>) {
    metadata.labels.retain(|key, _| !key.starts_with(prefix));
    for hash in pending.unwrap_or_default().iter().map(|entry| sha224_hex(entry.as_str())) {
        metadata.set_label(&format!("{prefix}{hash}")[..MAX_LABEL_KEY], &hash);
    }
}

/// Sets `WorkspaceInitialized` on a LogicalCluster or a Workspace.
pub(crate) fn report_initializers(conditions: &mut Conditions, pending: Option<&[String]>, time: &str) {
    let waiting = pending.map(|pending| {
        Problem::new(Reason::InitializerExists, format_args!("Initializers still exist: [{}]", pending.join(" ")))
    });
    conditions.report(ConditionType::WorkspaceInitialized, waiting.as_ref(), time);
}
