//! A terminator gets into a workspace's content, so a workspace keeps the terminators that it was made with. Whoever
//! adds one to a type that is in use is told how many workspaces that leaves out.

use std::collections::BTreeSet;

use serde_json::Value;
use warren_apis::kcp::tenancy::WorkspaceTypeSpec;
use warren_catalog::{
    LifecycleHook, LifecycleStage, LogicalCluster, Phase, Shard, TypeRef, WorkspaceType, clusters_of_type,
    off_io_threads, type_with_heirs,
};
use warren_meta::well_known::resources::WORKSPACE_TYPES;

use crate::change::Change;
use crate::spec::spec_of;

pub(crate) fn warn(change: &Change<'_>, new: &Value, warnings: &mut Vec<String>) {
    if !change.is(&WORKSPACE_TYPES) {
        return;
    }
    let Ok(after) = spec_of::<WorkspaceTypeSpec>(new) else { return };
    let before = change.old_spec::<WorkspaceTypeSpec>().unwrap_or_default();
    if before.terminator == after.terminator && before.extend == after.extend {
        return;
    }
    let state = change.state;
    off_io_threads(|| {
        let added = &terminators(change, &after) - &terminators(change, &before);
        if added.is_empty() {
            return;
        }
        let added = Vec::from_iter(
            added.into_iter().map(|entry| LifecycleHook { stage: LifecycleStage::Terminating, entry: entry.into() }),
        );
        let is_left_out = |logical: &LogicalCluster| {
            matches!(logical.phase, Phase::Initializing | Phase::Ready)
                && added.iter().any(|terminator| !terminator.is_pending_in(logical))
        };
        let types = type_with_heirs(state, change.key);
        let clusters = types.iter().flat_map(|key| clusters_of_type(state, key));
        let left_out = clusters.filter(|record| is_left_out(&LogicalCluster::of(record))).count();
        let has_other_shards = Shard::all(state).nth(1).is_some();
        if left_out > 0 || (has_other_shards && change.old.is_some()) {
            let elsewhere = if has_other_shards { " that this shard knows of, and any on other shards," } else { "" };
            warnings.push(format!(
                "a workspace keeps the terminators that it was made with: {left_out} existing workspace(s) of this \
                 type{elsewhere} will be deleted without waiting for the new one"
            ));
        }
    });
}

/// Returns the entries that a new workspace of a type with this spec gets.
fn terminators(change: &Change<'_>, spec: &WorkspaceTypeSpec) -> BTreeSet<String> {
    let Change { state, key, .. } = change;
    let mut entries = BTreeSet::new();
    if spec.terminator == Some(true) {
        entries.insert(format!("{}:{}", key.cluster, key.name));
    }
    for named in TypeRef::bases_in(spec) {
        let bases = WorkspaceType::get(state, &key.cluster, &named).and_then(|found| found.with_bases(state).ok());
        for base in bases.into_iter().flatten() {
            if base.spec().is_ok_and(|spec| spec.terminator == Some(true)) {
                entries.insert(format!("{}:{}", base.cluster, base.name));
            }
        }
    }
    entries
}
