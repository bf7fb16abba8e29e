//! The operator's settings on a workspace: its limits, and whether it is inactive. They count only as annotations of its
//! LogicalCluster, so they are refused wherever else one would expect them to work.

use serde_json::Value;
use warren_meta::well_known::annotations::{INACTIVE, LIMITS, REQUIRED_GROUPS};
use warren_meta::well_known::resources::{LOGICAL_CLUSTERS, WORKSPACE_TYPES, WORKSPACES};
use warren_meta::{Object, Result};

use crate::change::Change;
use crate::metadata_map::MetadataMap;
use crate::workspace::FixedSpec;

pub(crate) fn validate(change: &Change<'_>, new: &Value) -> Result<()> {
    if change.is(&LOGICAL_CLUSTERS) {
        check_annotations(change, new)?;
        check_misplaced(change, new, MetadataMap::Labels)
    } else if change.is(&WORKSPACES) || change.is(&WORKSPACE_TYPES) {
        check_required_groups(change, new)?;
        check_misplaced(change, new, MetadataMap::Annotations)?;
        check_misplaced(change, new, MetadataMap::Labels)
    } else {
        Ok(())
    }
}

/// A tenant may not lift its own limits, or end every provider's wildcard watches by going inactive.
fn check_annotations(change: &Change<'_>, new: &Value) -> Result<()> {
    for key in INACTIVE.into_iter().chain(LIMITS).filter(|key| new.annotation(key) != change.before().annotation(key)) {
        let problem = match new.annotation(key) {
            _ if !warren_authz::is_operator(change.user) => "is set by the server's operator",
            Some(max) if LIMITS.contains(&key) && max.parse::<usize>().is_err() => "must be a whole number",
            Some(flag) if INACTIVE.contains(&key) && !["true", "false"].contains(&flag) => "must be true or false",
            _ => continue,
        };
        return Err(change.forbidden(format_args!("metadata.annotations[{key}] {problem}")));
    }
    Ok(())
}

/// A setting that is stored already may stay, so that its object can still be written.
fn check_misplaced(change: &Change<'_>, new: &Value, map: MetadataMap) -> Result<()> {
    for key in INACTIVE.into_iter().chain(LIMITS) {
        let sent = map.get(new, key);
        if sent.is_some() && sent != map.get(change.before(), key) {
            return Err(misplaced(change, map, key));
        }
    }
    Ok(())
}

/// A Workspace hands its required groups to its LogicalCluster once, when that is made.
fn check_required_groups(change: &Change<'_>, new: &Value) -> Result<()> {
    let has_cluster = || change.old_spec::<FixedSpec>().is_some_and(|spec| spec.cluster.is_some());
    if new.annotation(REQUIRED_GROUPS) != change.before().annotation(REQUIRED_GROUPS) && has_cluster() {
        return Err(misplaced(change, MetadataMap::Annotations, REQUIRED_GROUPS));
    }
    Ok(())
}

fn misplaced(change: &Change<'_>, map: MetadataMap, key: &str) -> warren_meta::Status {
    change.forbidden(format_args!(
        "{map}[{key}] has no effect here: set it on the workspace's LogicalCluster, by running \
         `kubectl annotate logicalcluster cluster {key}=...` inside the workspace"
    ))
}
