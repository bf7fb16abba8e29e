//! The garbage collector: deletes an object whose owners are gone, and serves foreground and orphaning deletes.
//!
//! It decides from the store alone. An owner counts as gone only while its kind is served, so a CRD or binding that is
//! being deleted stays until the dependents of its objects are dealt with: see [`collect_for_kind`].

mod misplaced;
mod owner;

use std::sync::Arc;
use std::time::Duration;

use warren_apis::Kind;
use warren_apis::typed::{Edit, ObjectMeta, OwnerReference, PartialObject};
use warren_meta::well_known::finalizers::{FOREGROUND, ORPHAN};
use warren_meta::well_known::resources::EVENTS;
use warren_meta::{Key, Result};
use warren_registry::Propagation;
use warren_store::{Record, Term};

use self::misplaced::MisplacedOwners;
use self::owner::{CHECKED_OWNERS, Owner, OwnerState, is_deleting_with, owner_kinds};
use crate::cluster::Cluster;
use crate::context::{Context, edit};
use crate::controller::{Changed, Controller, Next};
use crate::wakes::Wakes;

/// An owner of a kind that is not served may still turn up.
const UNKNOWN_KIND_RETRY: Duration = Duration::from_secs(30);

/// Returns the term of the dependents of the owner with this UID.
pub(crate) fn owner_term(uid: &str) -> [&str; 2] {
    ["owner", uid]
}

/// Returns the term of those of them that block its deletion.
fn blocking_term(uid: &str) -> [&str; 2] {
    ["blocks owner", uid]
}

/// Returns the term of those of them that wait for dependents of their own.
fn waiting_dependent_term(uid: &str) -> [&str; 2] {
    ["waiting dependent", uid]
}

/// Returns the term of the object with this UID, while it waits for its dependents to go.
fn waiting_term(uid: &str) -> [&str; 2] {
    ["waiting owner", uid]
}

/// Returns the term of the namespaced, or the cluster-scoped, dependents that name an owner of this kind and are not
/// yet being deleted.
fn kind_term<'a>(api_version: &'a str, kind: &'a str, is_namespaced: bool) -> [&'a str; 4] {
    ["owner kind", api_version, kind, if is_namespaced { "Namespaced" } else { "Cluster" }]
}

pub(crate) fn index(record: &Record, terms: &mut Vec<Term>) {
    let Key { resource, namespace, .. } = record.key();
    if *resource == EVENTS {
        return;
    }
    terms.extend(record.owners().iter().map(|uid| Term::new(&owner_term(uid))));
    if is_deleting_with(record, FOREGROUND) {
        terms.push(Term::new(&waiting_term(record.uid())));
        terms.extend(record.owners().iter().map(|uid| Term::new(&waiting_dependent_term(uid))));
    }
    if record.owners().is_empty() {
        return;
    }
    let Ok(metadata) = record.parse_metadata::<ObjectMeta>() else {
        // References that cannot be read may well block.
        return terms.extend(record.owners().iter().map(|uid| Term::new(&blocking_term(uid))));
    };
    let blocking = metadata.owner_references.iter().filter(|reference| is_blocking(reference));
    terms.extend(blocking.map(|reference| Term::new(&blocking_term(&reference.uid))));
    if !record.is_deleting() {
        for (api_version, kind) in owner_kinds(&metadata.owner_references) {
            terms.push(Term::new(&kind_term(api_version, kind, !namespace.is_empty())));
        }
    }
}

/// Returns the dependents that are filed under one of the owner's terms. A namespaced owner has no say outside its
/// namespace.
fn dependents<'a>(
    cluster: Cluster<'a>,
    owner: &'a Record,
    term: fn(&str) -> [&str; 2],
) -> impl Iterator<Item = &'a Arc<Record>> {
    let namespace = &owner.key().namespace;
    let all = cluster.lookup(&term(owner.uid()));
    all.filter(move |dependent| namespace.is_empty() || dependent.key().namespace == *namespace)
}

#[derive(Default)]
pub(crate) struct Collector {
    misplaced: MisplacedOwners,
}

impl Controller for Collector {
    fn name(&self) -> &'static str {
        "garbage-collector"
    }

    fn wake(&self, cluster: Cluster<'_>, change: Changed<'_>, wakes: &mut Wakes<'_>) {
        let record = change.record;
        if !change.is_gone && (record.is_deleting() || !record.owners().is_empty()) && change.key().resource != EVENTS {
            wakes.key(change.key());
        }
        if change.is_gone || is_deleting_with(record, FOREGROUND) {
            wakes.all(cluster.filed_under(&owner_term(record.uid())));
        }
        // This change may have ended the last reference that blocked an owner.
        for uid in change.previous.map_or(&[][..], Record::owners) {
            wakes.all(cluster.filed_under(&waiting_term(uid)));
        }
    }

    fn reconcile(&self, context: &mut Context<'_>, key: &Key) -> Result<Next> {
        let Some(record) = context.cluster.get(key) else { return Ok(Next::Done) };
        let metadata: ObjectMeta = record.parse_metadata()?;
        if !record.is_deleting() {
            let owners = Owner::all_of(context.cluster, record, metadata.owner_references)?;
            self.misplaced.warn(context, record, &owners)?;
            collect(context, record, &owners)
        } else if metadata.has_finalizer(ORPHAN) {
            orphan(context, record)
        } else if metadata.has_finalizer(FOREGROUND) {
            await_dependents(context, record)
        } else {
            Ok(Next::Done)
        }
    }
}

/// Deletes a dependent that has no owner left, or else drops its references to those that are gone or going.
fn collect(context: &mut Context<'_>, record: &Record, owners: &[Owner]) -> Result<Next> {
    let cluster = context.cluster;
    if owners.iter().any(|owner| owner.state == OwnerState::Unknown) {
        return Ok(Next::After(UNKNOWN_KIND_RETRY));
    }
    let is_alive = |owner: &Owner| owner.state == OwnerState::Alive;
    if !owners.iter().all(Owner::is_resolved) || owners.iter().all(is_alive) {
        return Ok(Next::Done);
    }
    for owner in owners {
        // A UID never returns, but a restore brings its object back.
        if let OwnerState::Gone(key) = &owner.state
            && owners.len() <= CHECKED_OWNERS
            && cluster.get(key).is_none()
        {
            context.guard_absent(key);
        }
    }
    if owners.iter().any(is_alive) {
        keep_owners(context, record, owners, &is_alive)?;
        return Ok(Next::Done);
    }
    let is_awaited = owners.iter().any(|owner| owner.state == OwnerState::Waiting);
    let passes_on = is_awaited && dependents(cluster, record, owner_term).next().is_some();
    // Owners that wait for each other in a circle would wait for ever.
    if passes_on
        && owners.iter().any(|owner| is_blocking(&owner.reference))
        && dependents(cluster, record, waiting_dependent_term).next().is_some()
    {
        let mut unblocked = edit::<PartialObject>(record)?;
        for reference in &mut unblocked.metadata.owner_references {
            reference.block_owner_deletion = Some(false);
        }
        context.update(record, &unblocked)?;
        return Ok(Next::Again);
    }
    context.delete(record, passes_on.then_some(Propagation::Foreground))?;
    Ok(Next::Done)
}

/// Deals with one dependent of a kind that has no objects left and is about to be served no longer. Returns whether
/// there was one. The collector itself works through the rest meanwhile.
pub(crate) fn collect_for_kind(context: &mut Context<'_>, kind: &Kind) -> Result<bool> {
    let cluster = context.cluster;
    let dependents = |is_namespaced| cluster.lookup(&kind_term(&kind.api_version, &kind.kind, is_namespaced));
    let is_of_kind = |owner: &Owner| matches!(&owner.state, OwnerState::Gone(key) if kind.resource.as_str() == key.resource.qualified());
    for dependent in dependents(true).chain(dependents(false).filter(|_| !kind.namespaced)) {
        let owners = Owner::all_of(cluster, dependent, dependent.parse_metadata::<ObjectMeta>()?.owner_references)?;
        if !owners.iter().any(is_of_kind) {
            continue;
        }
        if owners.iter().all(Owner::is_resolved) {
            collect(context, dependent, &owners)?;
        } else {
            // Another owner keeps the dependent for now. Later, nothing would show that this one is gone.
            keep_owners(context, dependent, &owners, &|owner| !is_of_kind(owner))?;
        }
        return Ok(true);
    }
    Ok(false)
}

fn is_blocking(reference: &OwnerReference) -> bool {
    reference.block_owner_deletion == Some(true)
}

/// Drops the dependent's references to all but the chosen owners.
fn keep_owners(
    context: &mut Context<'_>,
    dependent: &Record,
    owners: &[Owner],
    is_kept: &dyn Fn(&Owner) -> bool,
) -> Result<()> {
    let mut object = edit::<PartialObject>(dependent)?;
    let kept = owners.iter().filter(|owner| is_kept(owner));
    object.metadata.owner_references = kept.map(|owner| owner.reference.clone()).collect();
    context.update(dependent, &object)
}

fn without_owner(dependent: &Record, owner: &Record) -> Result<Edit<PartialObject>> {
    let mut object = edit::<PartialObject>(dependent)?;
    object.metadata.owner_references.retain(|reference| reference.uid != owner.uid());
    Ok(object)
}

/// The finalizer goes in the transaction that frees the last dependents. Whoever sees those freed and puts a reference
/// back thus names an owner that no longer orphans anything.
fn orphan(context: &mut Context<'_>, owner: &Record) -> Result<Next> {
    context.guard(owner);
    for dependent in dependents(context.cluster, owner, owner_term).filter(|dependent| dependent.key() != owner.key()) {
        if !context.has_room_for(dependent.size() + owner.size()) {
            return Ok(Next::Again);
        }
        context.update(dependent, &without_owner(dependent, owner)?)?;
    }
    if !context.has_room_for(owner.size()) {
        return Ok(Next::Again);
    }
    // An object may own itself.
    let mut object = without_owner(owner, owner)?;
    object.metadata.remove_finalizer(ORPHAN);
    context.update(owner, &object)?;
    Ok(Next::Done)
}

fn await_dependents(context: &mut Context<'_>, owner: &Record) -> Result<Next> {
    let mut blocking = dependents(context.cluster, owner, blocking_term);
    if let Some(dependent) = blocking.find(|dependent| dependent.uid() != owner.uid()) {
        return dependent.parse_metadata::<ObjectMeta>().map(|_| Next::Done);
    }
    let mut object = edit::<PartialObject>(owner)?;
    object.metadata.remove_finalizer(FOREGROUND);
    context.update(owner, &object)?;
    Ok(Next::Done)
}
