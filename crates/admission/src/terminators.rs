//! A terminator gets into a workspace's content, so a workspace keeps the terminators that it was made with. Whoever
//! adds one to a type that is in use is told how many workspaces that leaves out.

use std::collections::BTreeSet;

use serde_json::Value;
use warren_apis::kcp::tenancy::WorkspaceTypeSpec;
use warren_catalog::{
    LogicalCluster, Phase, Shard, TypeRef, WorkspaceType, off_io_threads, term_of_type, type_with_heirs,
};
use warren_meta::ClusterName;
use warren_meta::well_known::resources::{LOGICAL_CLUSTERS, WORKSPACE_TYPES};
use warren_store::{Loaded, Record, SharedTerm, Term};

use crate::change::Change;
use crate::spec::spec_of;

/// Returns the term of the clusters that are neither initializing nor ready.
fn unused_term() -> SharedTerm {
    SharedTerm::new(&["not in use"])
}

fn terminator_term(entry: &str) -> SharedTerm {
    SharedTerm::new(&["waits for terminator", entry])
}

/// With these terms, the workspaces that are left out are counted while they sleep.
pub(crate) fn index(record: &Record, terms: &mut Vec<Term>) {
    if record.key().resource != LOGICAL_CLUSTERS {
        return;
    }
    let logical = LogicalCluster::of(record);
    match logical.phase {
        Phase::Initializing | Phase::Ready => {
            terms.extend(logical.terminators.iter().map(|entry| Term::from(terminator_term(entry))));
        }
        Phase::Scheduling | Phase::Deleting => terms.push(unused_term().into()),
    }
}

pub(crate) fn warn(change: &Change<'_>, new: &Value, warnings: &mut Vec<String>) -> Loaded<()> {
    if !change.is(&WORKSPACE_TYPES) {
        return Ok(());
    }
    let Ok(after) = spec_of::<WorkspaceTypeSpec>(new) else { return Ok(()) };
    let before = change.old_spec::<WorkspaceTypeSpec>().unwrap_or_default();
    if before.terminator == after.terminator && before.extend == after.extend {
        return Ok(());
    }
    let state = change.state;
    off_io_threads(|| {
        let added = &terminators(change, &after)? - &terminators(change, &before)?;
        if added.is_empty() {
            return Ok(());
        }
        let added = Vec::from_iter(added.iter().map(|entry| terminator_term(entry)));
        let unused = unused_term();
        let is_left_out = |cluster: &&ClusterName| {
            !state.has_term(cluster, unused) && added.iter().any(|terminator| !state.has_term(cluster, *terminator))
        };
        let types = type_with_heirs(state, change.key)?;
        let clusters = types.iter().flat_map(|key| state.clusters_under(term_of_type(state, key), None));
        let left_out = clusters.filter(is_left_out).count();
        let has_other_shards = Shard::all(state).nth(1).is_some();
        if left_out > 0 || (has_other_shards && change.old.is_some()) {
            let elsewhere = if has_other_shards { " that this shard knows of, and any on other shards," } else { "" };
            warnings.push(format!(
                "a workspace keeps the terminators that it was made with: {left_out} existing workspace(s) of this \
                 type{elsewhere} will be deleted without waiting for the new one"
            ));
        }
        Ok(())
    })
}

/// Returns the entries that a new workspace of a type with this spec gets.
fn terminators(change: &Change<'_>, spec: &WorkspaceTypeSpec) -> Loaded<BTreeSet<String>> {
    let Change { state, key, .. } = change;
    let mut entries = BTreeSet::new();
    if spec.terminator == Some(true) {
        entries.insert(format!("{}:{}", key.cluster, key.name));
    }
    for named in TypeRef::bases_in(spec) {
        let Some(found) = WorkspaceType::get(state, &key.cluster, &named)? else { continue };
        let Ok(bases) = found.with_bases(state)? else { continue };
        for base in bases {
            if base.spec().is_ok_and(|spec| spec.terminator == Some(true)) {
                entries.insert(format!("{}:{}", base.cluster, base.name));
            }
        }
    }
    Ok(entries)
}
