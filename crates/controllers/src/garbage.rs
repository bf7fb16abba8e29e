//! The garbage collector: deletes an object whose owners are gone, and serves foreground and orphaning deletes.
//!
//! It decides from the store alone. An owner counts as gone only while its kind is served, so a CRD or binding that is
//! being deleted stays until the dependents of its objects are dealt with: see [`collect_for_kind`].

mod misplaced;
mod owner;

use std::sync::Arc;
use std::time::Duration;

use serde_json::Value;
use warren_apis::Kind;
use warren_meta::well_known::finalizers::{FOREGROUND, ORPHAN};
use warren_meta::well_known::resources::EVENTS;
use warren_meta::{ClusterName, Key, Object, Result};
use warren_registry::{Plan, Propagation};
use warren_store::{Record, Snapshot, Term};

use self::misplaced::MisplacedOwners;
use self::owner::Owner;
use crate::controller::{Changed, Controller, Next};

/// An owner of a kind that is not served may still turn up.
const UNKNOWN_KIND_RETRY: Duration = Duration::from_secs(30);
/// The owners of one object that get a guard, or are searched for in other namespaces.
const CHECKED_OWNERS: usize = 16;

/// The dependents of the owner with this UID.
fn owner_term(cluster: &ClusterName, uid: &str) -> Term {
    Term::new(&["owner", cluster.as_str(), uid])
}

/// The object with this UID, while it waits for its dependents to go.
fn waiting_term(cluster: &ClusterName, uid: &str) -> Term {
    Term::new(&["waiting owner", cluster.as_str(), uid])
}

/// The namespaced, or the cluster-scoped, dependents that name an owner of this kind and are not yet being deleted.
fn kind_term(cluster: &ClusterName, api_version: &str, kind: &str, is_namespaced: bool) -> Term {
    let scope = if is_namespaced { "Namespaced" } else { "Cluster" };
    Term::new(&["owner kind", cluster.as_str(), api_version, kind, scope])
}

pub(crate) fn index(record: &Record, terms: &mut Vec<Term>) {
    let Key { cluster, resource, namespace, .. } = record.key();
    if *resource == EVENTS {
        return;
    }
    terms.extend(record.owners().iter().map(|uid| owner_term(cluster, uid)));
    if has_finalizer(record, FOREGROUND) {
        terms.push(waiting_term(cluster, record.uid()));
    }
    if !record.owners().is_empty() && !record.is_deleting() {
        for reference in record.metadata()["ownerReferences"].items() {
            let api_version = reference["apiVersion"].text();
            terms.push(kind_term(cluster, api_version, reference["kind"].text(), !namespace.is_empty()));
        }
    }
}

/// A namespaced owner has no say outside its namespace.
fn dependents<'a>(state: &'a Snapshot, owner: &'a Record) -> impl Iterator<Item = &'a Arc<Record>> {
    let namespace = &owner.key().namespace;
    let all = state.lookup(owner_term(&owner.key().cluster, owner.uid()));
    all.filter(move |dependent| namespace.is_empty() || dependent.key().namespace == *namespace)
}

fn has_finalizer(record: &Record, finalizer: &str) -> bool {
    record.is_deleting() && record.metadata()["finalizers"].texts().any(|own| own == finalizer)
}

#[derive(Default)]
pub(crate) struct Collector {
    misplaced: MisplacedOwners,
}

impl Controller for Collector {
    fn name(&self) -> &'static str {
        "garbage-collector"
    }

    fn wake(&self, state: &Snapshot, change: Changed<'_>, wake: &mut dyn FnMut(&Key)) {
        let record = change.record;
        if !change.is_gone && (record.is_deleting() || !record.owners().is_empty()) && change.key().resource != EVENTS {
            wake(change.key());
        }
        if change.is_gone || has_finalizer(record, FOREGROUND) {
            dependents(state, record).for_each(|dependent| wake(dependent.key()));
        }
        // This change may have ended the last reference that blocked an owner.
        for uid in change.previous.map_or(&[][..], Record::owners) {
            state.lookup(waiting_term(&change.key().cluster, uid)).for_each(|owner| wake(owner.key()));
        }
    }

    fn reconcile(&self, plan: &mut Plan<'_>, key: &Key) -> Result<Next> {
        match plan.state.get(key) {
            None => Ok(Next::Done),
            Some(record) if has_finalizer(record, ORPHAN) => orphan(plan, record),
            Some(record) if has_finalizer(record, FOREGROUND) => await_dependents(plan, record),
            Some(record) if record.is_deleting() || record.owners().is_empty() => Ok(Next::Done),
            Some(record) => {
                let metadata = record.metadata();
                let references = metadata["ownerReferences"].items();
                let owners = Owner::all_of(plan.state, record, references);
                self.misplaced.warn(plan, record, references, &owners)?;
                collect(plan, record, references, &owners)
            }
        }
    }
}

/// Deletes a dependent that has no owner left, or else drops its references to those that are gone or going.
fn collect(plan: &mut Plan<'_>, record: &Record, references: &[Value], owners: &[Owner]) -> Result<Next> {
    let state = plan.state;
    if owners.iter().any(|owner| matches!(owner, Owner::Unknown)) {
        return Ok(Next::After(UNKNOWN_KIND_RETRY));
    }
    if !owners.iter().all(Owner::is_resolved) || owners.iter().all(|owner| matches!(owner, Owner::Alive)) {
        return Ok(Next::Done);
    }
    let mut alive = Vec::new();
    for (reference, owner) in references.iter().zip(owners) {
        match owner {
            Owner::Alive => alive.push(reference.clone()),
            // A UID never returns, but a restore brings its object back.
            Owner::Gone(key) if state.get(key).is_none() && owners.len() <= CHECKED_OWNERS => plan.guard_absent(key),
            _ => {}
        }
    }
    if !alive.is_empty() {
        return plan.update(record, with_owners(record, |_| alive)).map(|()| Next::Done);
    }
    let is_awaited = owners.iter().any(|owner| matches!(owner, Owner::Waiting));
    let passes_on = is_awaited && dependents(state, record).next().is_some();
    // Owners that wait for each other in a circle would wait for ever.
    if passes_on
        && references.iter().any(is_blocking)
        && dependents(state, record).any(|own| has_finalizer(own, FOREGROUND))
    {
        let unblock = |mut reference: Value| {
            reference["blockOwnerDeletion"] = false.into();
            reference
        };
        let unblocked = with_owners(record, |all| all.into_iter().map(unblock).collect());
        return plan.update(record, unblocked).map(|()| Next::Again);
    }
    plan.delete(record, passes_on.then_some(Propagation::Foreground)).map(|_| Next::Done)
}

/// Deals with one dependent of a kind that has no objects left and is about to be served no longer. Returns whether
/// there was one. The collector itself works through the rest meanwhile.
pub(crate) fn collect_for_kind(plan: &mut Plan<'_>, cluster: &ClusterName, kind: &Kind) -> Result<bool> {
    let state = plan.state;
    let term = |is_namespaced| kind_term(cluster, &kind.api_version, &kind.kind, is_namespaced);
    let cluster_scoped = state.lookup(term(false)).filter(|_| !kind.namespaced);
    for dependent in state.lookup(term(true)).chain(cluster_scoped) {
        let metadata = dependent.metadata();
        let references = metadata["ownerReferences"].items();
        let owners = Owner::all_of(state, dependent, references);
        let is_ours =
            |owner: &Owner| matches!(owner, Owner::Gone(key) if kind.resource.as_str() == key.resource.qualified());
        if !owners.iter().any(is_ours) {
            continue;
        }
        if owners.iter().all(Owner::is_resolved) {
            collect(plan, dependent, references, &owners)?;
        } else {
            // Another owner keeps the dependent for now. Later, nothing would show that this one is gone.
            let others = references.iter().zip(&owners).filter(|(_, owner)| !is_ours(owner));
            let others = others.map(|(reference, _)| reference.clone()).collect();
            plan.update(dependent, with_owners(dependent, |_| others))?;
        }
        return Ok(true);
    }
    Ok(false)
}

fn is_blocking(reference: &Value) -> bool {
    reference["blockOwnerDeletion"] == true
}

fn with_owners(record: &Record, change: impl FnOnce(Vec<Value>) -> Vec<Value>) -> Value {
    let mut object = record.value();
    let owners = change(object.unset(&["metadata", "ownerReferences"]).unwrap_or_default().items().to_vec());
    if !owners.is_empty() {
        object.set(&["metadata", "ownerReferences"], owners);
    }
    object
}

/// The finalizer goes in the transaction that frees the last dependents. Whoever sees those freed and puts a reference
/// back thus names an owner that no longer orphans anything.
fn orphan(plan: &mut Plan<'_>, owner: &Record) -> Result<Next> {
    let freed = |dependent: &Record| {
        with_owners(dependent, |all| all.into_iter().filter(|other| other["uid"] != owner.uid()).collect())
    };
    plan.guard(owner);
    for dependent in dependents(plan.state, owner).filter(|dependent| dependent.key() != owner.key()) {
        if !plan.has_room_for(dependent.size() + owner.size()) {
            return Ok(Next::Again);
        }
        plan.update(dependent, freed(dependent))?;
    }
    if !plan.has_room_for(owner.size()) {
        return Ok(Next::Again);
    }
    // An object may own itself.
    let mut object = freed(owner);
    object.remove_finalizer(ORPHAN);
    plan.update(owner, object).map(|()| Next::Done)
}

fn await_dependents(plan: &mut Plan<'_>, owner: &Record) -> Result<Next> {
    let blocks = |dependent: &Arc<Record>| {
        let references = dependent.metadata()["ownerReferences"].take();
        dependent.uid() != owner.uid()
            && references.items().iter().any(|reference| reference["uid"] == owner.uid() && is_blocking(reference))
    };
    if !dependents(plan.state, owner).any(blocks) {
        let mut object = owner.value();
        object.remove_finalizer(FOREGROUND);
        plan.update(owner, object)?;
    }
    Ok(Next::Done)
}
