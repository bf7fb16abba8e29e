//! The last step of a write: the object that was admitted goes to the store, unless that is only a dry run.

use std::sync::Arc;

use serde_json::Value;
use warren_admission::Change;
use warren_admission::quota::amounts::{self, Bookings};
use warren_fairness::Share;
use warren_meta::well_known::resources::{API_BINDINGS, LOGICAL_CLUSTERS, WORKSPACES};
use warren_meta::{Object, Result, Status, Verb};
use warren_store::{Allowance, CommitError, Draft, Event, Pins, Record, Rendering, SMALL_GROWTH, Txn};

use crate::{Registry, leftovers, lifecycle, wake_missed};

/// How large a client may make an object in which the system records what a workspace may do.
const MAX_GOVERNED_BYTES: usize = 1 << 20;

fn is_governed(record: &Record) -> bool {
    [&API_BINDINGS, &LOGICAL_CLUSTERS, &WORKSPACES].iter().any(|kind| record.key().resource.is(kind))
}

/// A tenant could otherwise fill such an object, and so keep out the condition or label that restricts it.
fn leave_room_for_the_system(new: &Record, old_size: usize) -> Result<()> {
    if new.size() > MAX_GOVERNED_BYTES.max(old_size) && is_governed(new) {
        let why = format!("the object has {} bytes, and one of its kind may have {MAX_GOVERNED_BYTES}", new.size());
        return Err(Status::too_large(why));
    }
    Ok(())
}

/// An object as text, while its write waits for the store. Its tree is many times larger, and costs less to free at once
/// than when the processor's cache has lost it. Only a write that the store turns down needs the tree again.
struct Parked(Vec<u8>);

impl Parked {
    fn new(_tree: Value, draft: &Draft) -> Self {
        let mut json = Vec::new();
        draft.record().render(0, Rendering::default(), &mut json);
        Self(json)
    }

    fn tree(self) -> Value {
        serde_json::from_slice(&self.0).expect("a draft can be read back")
    }
}

impl Registry {
    /// Returns `None` if the object changed meanwhile.
    pub(super) async fn commit_create(
        &self,
        change: &Change<'_>,
        share: Option<&Share>,
        mut new: Value,
        verb: Verb,
    ) -> Result<Option<Arc<Record>>> {
        let key = change.key;
        let mut pins = Pins::default();
        // Only the surroundings can have changed when a guard fails, so admission is not asked again.
        loop {
            let state = leftovers::await_none(&self.store, &mut pins, key).await?;
            let mut txn = Txn::default();
            let surroundings = self.admission.guard(change, &state, &mut txn).and_then(|charges| {
                let reached_limit = if change.dry_run { txn.first_reached_limit(&state)? } else { None };
                Ok((charges, reached_limit, state.get(key)?))
            });
            let (charges, reached_limit, existing) = match surroundings {
                Ok(found) => found,
                // The attempt's own snapshot lacks the cluster, so the attempt must start again.
                Err(error) if error.not_loaded_cluster().is_some_and(|missed| state.is_awake(missed)) => {
                    return Err(error);
                }
                Err(error) => {
                    wake_missed(&self.store, &mut pins, error).await?;
                    continue;
                }
            };
            let draft = lifecycle::draft(key, &mut new)?;
            leave_room_for_the_system(draft.record(), 0)?;
            match existing {
                None => {}
                Some(_) if verb != Verb::Create => return Ok(None),
                Some(existing) => {
                    let mut error = Status::already_exists(&change.api.kind.resource, &key.name);
                    if existing.is_deleting() {
                        error.message.insert_str(0, "object is being deleted: ");
                    }
                    return Err(error);
                }
            }
            let bookings = amounts::book(change, &state, &new, None)?;
            if change.dry_run {
                return match reached_limit {
                    Some((limit, used)) => Err(charges.refusal(change, limit, used)),
                    None => Record::detached(key, &new, 0).map(Some),
                };
            }
            note_conformance(change, draft.record());
            let parked = Parked::new(new, &draft);
            txn.create(draft);
            bookings.add_to(&mut txn)?;
            drop(state);
            match self.commit(share, txn).await {
                Ok(events) => return Ok(events.first().map(|event| Arc::clone(event.record()))),
                Err(CommitError::Guard(_)) => new = parked.tree(),
                Err(CommitError::Count { limit, used }) => return Err(charges.refusal(change, limit, used)),
                Err(error) => return Err(error.into()),
            }
        }
    }

    /// Returns `None` if the object changed meanwhile.
    pub(super) async fn commit_update(
        &self,
        change: &Change<'_>,
        share: Option<&Share>,
        stored: &Arc<Record>,
        mut new: Value,
        has_hidden_fields: bool,
    ) -> Result<Option<Arc<Record>>> {
        let draft = lifecycle::draft(change.key, &mut new)?;
        leave_room_for_the_system(draft.record(), stored.size())?;
        let goes = new.is_deleting() && lifecycle::is_free(change.key, &new);
        if draft.equals(stored) && !goes && !self.store.has_stale_key(stored) {
            return Ok(Some(Arc::clone(stored)));
        }
        let bookings =
            if goes { Bookings::default() } else { amounts::book(change, change.state, &new, Some(stored))? };
        let unsaved =
            (change.dry_run || goes).then(|| Record::detached(change.key, &new, stored.version())).transpose()?;
        if change.dry_run {
            return Ok(unsaved);
        }
        let parked = Parked::new(new, &draft);
        let replace = |draft: Draft| {
            if !has_hidden_fields {
                note_conformance(change, draft.record());
            }
            self.replace(change, share, stored, (!goes).then_some(draft), &bookings)
        };
        let mut outcome = replace(draft)?.await;
        // An update that takes something away must pass in a full workspace, though its new manager would add an entry.
        if outcome.as_ref().is_err_and(CommitError::is_refusal) {
            let mut new = parked.tree();
            match stored.metadata().get_mut("managedFields") {
                Some(managers) => new.set(&["metadata", "managedFields"], managers.take()),
                None => drop(new.map_at(&["metadata"]).remove("managedFields")),
            }
            let draft = lifecycle::draft(change.key, &mut new)?;
            if draft.record().size() <= stored.size() && !draft.equals(stored) {
                outcome = replace(draft)?.await;
            }
        }
        match outcome {
            Ok(_) if goes => Ok(unsaved),
            Ok(events) => Ok(events.first().map(|event| Arc::clone(event.record()))),
            Err(CommitError::Guard(_)) => Ok(None),
            Err(error) => Err(error.into()),
        }
    }

    /// Stores the draft in place of the record, or deletes the record if there is none.
    fn replace<'a>(
        &'a self,
        change: &Change<'_>,
        share: Option<&'a Share>,
        stored: &Record,
        draft: Option<Draft>,
        bookings: &Bookings,
    ) -> Result<impl Future<Output = Result<Vec<Arc<Event>>, CommitError>> + use<'a>> {
        let mut txn = Txn::default();
        self.admission.limit_growth(change, stored.is_deleting(), &mut txn)?;
        match draft {
            Some(draft) => {
                // The operator can always close a workspace, or change its limits.
                let is_small = draft.record().size() <= stored.size() + SMALL_GROWTH;
                if is_small && is_governed(stored) && warren_authz::is_operator(change.user) {
                    txn.allowance = Allowance::Unlimited;
                }
                txn.replace(stored, draft);
            }
            None => txn.delete(stored),
        }
        bookings.add_to(&mut txn)?;
        Ok(self.commit(share, txn))
    }
}

/// What was just normalized by the stored version's schema needs no second look when it is read.
fn note_conformance(change: &Change<'_>, record: &Record) {
    if change.api.kind.api_version == change.api.kind.storage_api_version {
        record.note_conforms_to(change.api.schema_id());
    }
}
