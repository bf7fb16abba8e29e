//! A write that meets a sleeping cluster starts again. So the clusters that later steps need are looked for before any
//! webhook is called, and the webhook sees the write once.

use serde_json::Value;
use warren_catalog::{Limits, claim_labels};
use warren_meta::well_known::resources::WORKSPACES;
use warren_meta::{Object, Result};

use crate::change::Change;
use crate::{cached, descendants, dynamic, logical_cluster, sharing, workspace};

/// Takes the object as it was sent through the steps that read other clusters.
pub(crate) fn before_mutating(change: &Change<'_>, new: Option<&Value>, limits: Limits) -> Result<()> {
    keep_miss(logical_cluster::validate(change, new))?;
    keep_miss(dynamic::check_lost_provider(change, new))?;
    if let Some(new) = new.filter(|_| change.is_of_stored_kind()) {
        claim_labels(change.state, change.key, |label| new.label(label))?;
        keep_miss(cached::validate(change, new))?;
        keep_miss(sharing::validate(change, new))?;
        if change.is(&WORKSPACES) {
            let mut copy = new.clone();
            keep_miss(workspace::mutate(change, &mut copy).and_then(|()| workspace::validate(change, &copy)))?;
        }
    }
    before_validating(change, limits)
}

pub(crate) fn before_validating(change: &Change<'_>, limits: Limits) -> Result<()> {
    keep_miss(descendants::room(change, change.state, limits).map(drop))
}

/// A refusal is left to the step's own turn, since a webhook may yet repair the object.
fn keep_miss(outcome: Result<()>) -> Result<()> {
    match outcome {
        Err(status) if status.not_loaded_cluster().is_some() => Err(status),
        _ => Ok(()),
    }
}
