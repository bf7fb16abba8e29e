//! Delete, of one object or of a selection.

use std::sync::Arc;

use futures_util::future::BoxFuture;
use futures_util::{StreamExt, stream};
use serde_json::Value;
use warren_admission::{Change, Operation};
use warren_apis::Subresource;
use warren_budget::tree;
use warren_catalog::runner_of;
use warren_meta::well_known::resources::{CRDS, NAMESPACES};
use warren_meta::well_known::{annotations, finalizers};
use warren_meta::{Key, Object, Result, Status};
use warren_store::{Allowance, CommitError, Loaded, Pins, Record, Snapshot, Txn};

use crate::body::LARGE_BYTES;
use crate::{Call, DeleteOptions, ListOptions, Page, Propagation, Registry, lifecycle, wake_missed};

/// This many deletes of one collection wait for the store together, and so share its commits.
const CONCURRENT_DELETES: usize = 32;

pub struct Deleted {
    pub record: Arc<Record>,
    /// It is false while finalizers or a grace period hold the object.
    pub is_gone: bool,
}

impl Registry {
    pub fn delete<'a>(&'a self, call: &'a mut Call, options: &'a DeleteOptions) -> BoxFuture<'a, Result<Deleted>> {
        Box::pin(async move {
            let mut warnings = Vec::new();
            let deleted = self.delete_at(call, &call.key(&call.permit.name)?, options, &mut warnings).await;
            call.warnings.append(&mut warnings);
            deleted
        })
    }

    /// Answers with the objects as they were.
    pub fn delete_collection<'a>(
        self: &'a Arc<Self>,
        call: &'a mut Call,
        selection: &'a ListOptions,
        options: &'a DeleteOptions,
    ) -> BoxFuture<'a, Result<Page>> {
        Box::pin(self.delete_selected(call, selection, options))
    }

    async fn delete_selected(
        self: &Arc<Self>,
        call: &mut Call,
        selection: &ListOptions,
        options: &DeleteOptions,
    ) -> Result<Page> {
        let page = self.list(call, selection).await?;
        let call = &*call;
        let records = [&page.items[..], page.rest.as_ref().map_or(&[], |rest| rest.stored())].concat();
        // Each delete holds its parsed object, and what is stored says little of the size of one that had to be made.
        let are_small = page.rest.is_none() && records.iter().all(|record| record.size() <= LARGE_BYTES);
        let delete =
            |record: Arc<Record>| async move { self.delete_at(call, record.key(), options, &mut Vec::new()).await };
        let mut outcomes =
            stream::iter(records).map(delete).buffer_unordered(if are_small { CONCURRENT_DELETES } else { 2 });
        while let Some(outcome) = outcomes.next().await {
            match outcome {
                Err(error) if error.code != 404 => return Err(error),
                _ => {}
            }
        }
        drop(outcomes);
        Ok(page)
    }

    async fn delete_at(
        &self,
        call: &Call,
        key: &Key,
        options: &DeleteOptions,
        warnings: &mut Vec<String>,
    ) -> Result<Deleted> {
        let mut pins = Pins::default();
        loop {
            match self.attempt_delete(call, key, options, warnings).await {
                Ok(Some(deleted)) => return Ok(deleted),
                Ok(None) => {}
                Err(error) => drop(wake_missed(&self.store, &mut pins, error).await?),
            }
        }
    }

    /// Returns `None` if the object changed meanwhile.
    async fn attempt_delete(
        &self,
        call: &Call,
        key: &Key,
        options: &DeleteOptions,
        warnings: &mut Vec<String>,
    ) -> Result<Option<Deleted>> {
        let state = self.store.snapshot();
        let stored = call.find(&state, key)?.ok_or_else(|| call.not_found(&key.name))?;
        let mut old = self.read(&call.api, stored).await?;
        let _held = call.hold(2 * tree::bytes_of(&old) as usize)?;
        old.remove_annotation(annotations::CLUSTER);
        check_preconditions(call, &old, &options.0["preconditions"])?;
        let change = Change {
            state: &state,
            user: &call.permit.user,
            api: &call.api,
            key,
            operation: Operation::Delete,
            subresource: None,
            old: Some(&old),
            dry_run: options.is_dry_run(),
            options: &|| options.0.clone(),
        };
        warnings.clear();
        self.admission.mutate(&change, None, warnings).await?;
        self.admission.validate(&change, None, warnings).await?;

        let mut txn = Txn::default();
        // The marks of a deletion make an object larger, though only once.
        txn.allowance = Allowance::Unlimited;
        let usual = call.api.kind.orphans_by_default() && !old.has_finalizer(finalizers::FOREGROUND);
        let propagation = options.propagation().or(usual.then_some(Propagation::Orphan));
        let held =
            lifecycle::delete(&mut txn, stored, propagation, grace_seconds(call, &state, stored, &old, options)?)?;
        let events = match self.commit(call.share.as_ref(), if change.dry_run { Txn::default() } else { txn }).await {
            Err(CommitError::Guard(_)) => return Ok(None),
            outcome => outcome?,
        };
        let record = match events.first().map(|event| (&event.current, event.version)) {
            Some((Some(current), _)) => Arc::clone(current),
            Some((None, version)) if call.api.kind.returns_deleted => Record::detached(key, &stored.value(), version)?,
            Some((None, _)) => Arc::clone(stored),
            None => match &held {
                Some(marked) => Record::detached(key, marked, stored.version())?,
                None => Arc::clone(stored),
            },
        };
        Ok(Some(Deleted { record: self.answer(call, record).await?, is_gone: held.is_none() }))
    }
}

/// Returns how long a Pod stays, so that its tenant sees it stop. One that no cluster runs has nothing to wait for.
fn grace_seconds(
    call: &Call,
    state: &Snapshot,
    stored: &Record,
    object: &Value,
    options: &DeleteOptions,
) -> Loaded<i64> {
    let is_running = call.api.kind.has(Subresource::Log)
        && object["spec"]["nodeName"].is_string()
        && !["Succeeded", "Failed"].contains(&object["status"]["phase"].text());
    if !is_running || runner_of(state, stored)?.is_none() {
        return Ok(0);
    }
    let asked = options.0["gracePeriodSeconds"].as_i64().or(object["spec"]["terminationGracePeriodSeconds"].as_i64());
    Ok(asked.map_or(0, |seconds| if seconds < 0 { 1 } else { seconds }))
}

fn check_preconditions(call: &Call, object: &Value, preconditions: &Value) -> Result<()> {
    let kind = &call.api.kind;
    for (field, name, guess) in
        [("uid", "UID", "deleted and then recreated"), ("resourceVersion", "ResourceVersion", "modified")]
    {
        let actual = object["metadata"][field].text();
        if let Some(wanted) = preconditions[field].as_str().filter(|wanted| *wanted != actual) {
            if kind.resource == NAMESPACES || kind.resource == CRDS {
                let why =
                    format!("Precondition failed: {name} in precondition: {wanted}, {name} in object meta: {actual}");
                return Err(Status::conflict(&kind.resource, object.name(), why));
            }
            let why = format!(
                "the {name} in the precondition ({wanted}) does not match the {name} in record ({actual}). \
                 The object might have been {guess}"
            );
            return Err(Status::conflict(&warren_meta::Resource::new(&kind.group, &kind.kind), object.name(), why));
        }
    }
    Ok(())
}
