//! The Workspaces, in all clusters, that news of a shard concerns. No other parent is woken for it.

use std::collections::HashMap;

use serde::Deserialize;
use warren_apis::typed::Reason;
use warren_meta::SmolStr;
use warren_meta::well_known::annotations;
use warren_meta::well_known::resources::WORKSPACES;
use warren_store::{Record, SharedTerm, Term};

use crate::audience::Audience;
use crate::workspace_link::is_scheduling;

/// What a Workspace says of its shard.
#[derive(Clone, Copy)]
pub(super) enum Reachability {
    Reachable,
    Unreachable,
}

/// Returns the term of those that are being scheduled or deleted.
pub(crate) fn waiting_term() -> SharedTerm {
    SharedTerm::new(&["waiting workspace"])
}

fn shard_term(shard: &str, said: Reachability) -> SharedTerm {
    let word = match said {
        Reachability::Reachable => "workspace on shard",
        Reachability::Unreachable => "workspace on silent shard",
    };
    SharedTerm::new(&[word, shard])
}

pub(super) fn waiting() -> Audience {
    Audience::Shared(waiting_term())
}

pub(super) fn on_shard(shard: &str, said: Reachability) -> Audience {
    Audience::Shared(shard_term(shard, said))
}

/// This is read for every Workspace of a parent that wakes, so it has nothing else.
#[derive(Default, Deserialize)]
#[serde(default)]
struct Stored {
    metadata: StoredMetadata,
    status: StoredStatus,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct StoredMetadata {
    annotations: HashMap<SmolStr, SmolStr>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct StoredStatus {
    conditions: Vec<StoredCondition>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct StoredCondition {
    reason: Reason,
}

pub(crate) fn index(record: &Record, terms: &mut Vec<Term>) {
    if !record.key().resource.is(&WORKSPACES) || record.is_mirror() {
        return;
    }
    if record.is_deleting() || is_scheduling(record) {
        terms.push(waiting_term().into());
    }
    // The controller reports a Workspace that cannot be read.
    let Stored { metadata, status } = record.parse().unwrap_or_default();
    if let Some(shard) = metadata.annotations.get(annotations::SHARD) {
        let is_unreachable = status.conditions.iter().any(|condition| condition.reason == Reason::ShardUnreachable);
        let said = if is_unreachable { Reachability::Unreachable } else { Reachability::Reachable };
        terms.push(shard_term(shard, said).into());
    }
}
