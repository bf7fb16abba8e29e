//! The garbage collector: deletes an object whose owners are gone, and serves foreground and orphaning deletes.

use std::cell::RefCell;
use std::collections::HashSet;
use std::sync::Arc;
use std::time::Duration;

use serde_json::{Value, json};
use warren_catalog::find_kind;
use warren_meta::well_known::finalizers::{FOREGROUND, ORPHAN};
use warren_meta::well_known::resources::{EVENTS, NAMESPACES};
use warren_meta::{ClusterName, Key, Object, Result, SmolStr, group_of};
use warren_registry::{Plan, Propagation};
use warren_store::{Record, Snapshot, Term};

use crate::controller::{Changed, Controller, Next, may_create_in};

/// An owner of a kind that is not served may still turn up.
const UNKNOWN_KIND_RETRY: Duration = Duration::from_secs(30);
/// Objects that are searched for an owner in another namespace. Only a warning depends on it.
const SEARCHED: usize = 2000;
/// The owners of one object that get a guard, or that search.
const CHECKED_OWNERS: usize = 16;

fn term(cluster: &ClusterName, owner: &str) -> Term {
    Term::new(&["owner", cluster.as_str(), owner])
}

pub(crate) fn index(record: &Record, terms: &mut Vec<Term>) {
    if record.key().resource != EVENTS {
        terms.extend(record.owners().iter().map(|owner| term(&record.key().cluster, owner)));
    }
}

/// A namespaced owner has no say outside its namespace.
fn dependents<'a>(state: &'a Snapshot, owner: &'a Record) -> impl Iterator<Item = &'a Arc<Record>> {
    let namespace = &owner.key().namespace;
    let all = state.lookup(term(&owner.key().cluster, owner.uid()));
    all.filter(move |dependent| namespace.is_empty() || dependent.key().namespace == *namespace)
}

fn has_finalizer(record: &Record, finalizer: &str) -> bool {
    record.is_deleting() && record.metadata()["finalizers"].texts().any(|own| own == finalizer)
}

#[derive(Default)]
pub(crate) struct Collector {
    /// Owners that were seen to go and still have dependents. Their kind may have gone with them.
    gone: RefCell<HashSet<(ClusterName, SmolStr)>>,
}

enum Owner<'a> {
    Alive,
    /// It waits for its dependents to go first.
    Waiting(&'a Record),
    /// With the key at which it would be, if its kind is still served.
    Gone(Option<Key>),
    Unknown,
}

impl Controller for Collector {
    fn name(&self) -> &'static str {
        "garbage-collector"
    }

    fn wake(&self, state: &Snapshot, change: Changed<'_>, wake: &mut dyn FnMut(&Key)) {
        let (record, cluster) = (change.record, &change.key().cluster);
        if !change.is_gone && (record.is_deleting() || !record.owners().is_empty()) && change.key().resource != EVENTS {
            wake(change.key());
        }
        if change.is_gone || has_finalizer(record, FOREGROUND) {
            let woken = dependents(state, record).map(|dependent| wake(dependent.key())).count();
            if change.is_gone && woken > 0 {
                self.gone.borrow_mut().insert((cluster.clone(), record.uid().into()));
            }
        }
        let Some(previous) = change.previous.filter(|previous| !previous.owners().is_empty()) else { return };
        if change.is_gone
            || record.is_deleting()
            || previous.metadata()["ownerReferences"] != record.metadata()["ownerReferences"]
        {
            for reference in previous.metadata()["ownerReferences"].items() {
                match self.owner(state, change.key(), reference) {
                    Owner::Waiting(owner) => wake(owner.key()),
                    Owner::Gone(_) if state.lookup(term(cluster, reference["uid"].text())).next().is_none() => {
                        self.gone.borrow_mut().remove(&(cluster.clone(), reference["uid"].text().into()));
                    }
                    _ => {}
                }
            }
        }
    }

    fn reconcile(&self, plan: &mut Plan<'_>, key: &Key) -> Result<Next> {
        match plan.state.get(key) {
            None => Ok(Next::Done),
            Some(record) if has_finalizer(record, ORPHAN) => orphan(plan, record),
            Some(record) if has_finalizer(record, FOREGROUND) => await_dependents(plan, record),
            Some(record) if record.is_deleting() || record.owners().is_empty() => Ok(Next::Done),
            Some(record) => self.collect(plan, record),
        }
    }
}

impl Collector {
    fn owner<'a>(&self, state: &'a Snapshot, dependent: &Key, reference: &Value) -> Owner<'a> {
        let (cluster, uid) = (&dependent.cluster, reference["uid"].text());
        let group = group_of(reference["apiVersion"].text());
        let Some(api) = find_kind(state, cluster, group, reference["kind"].text()) else {
            return if self.gone.borrow().contains(&(cluster.clone(), uid.into())) {
                Owner::Gone(None)
            } else {
                Owner::Unknown
            };
        };
        if api.kind.namespaced && dependent.namespace.is_empty() {
            return Owner::Alive;
        }
        let namespace = if api.kind.namespaced { dependent.namespace.as_str() } else { "" };
        let key = Key::new(cluster, &api.stored_as, namespace, reference["name"].text());
        match state.get(&key).filter(|owner| owner.uid() == uid) {
            Some(owner) if has_finalizer(owner, FOREGROUND) => Owner::Waiting(owner),
            Some(_) => Owner::Alive,
            None => Owner::Gone(Some(key)),
        }
    }

    fn collect(&self, plan: &mut Plan<'_>, record: &Record) -> Result<Next> {
        let state = plan.state;
        let metadata = record.metadata();
        let references = metadata["ownerReferences"].items();
        let (mut alive, mut is_awaited) = (Vec::new(), false);
        for reference in references {
            match self.owner(state, record.key(), reference) {
                Owner::Unknown => return Ok(Next::After(UNKNOWN_KIND_RETRY)),
                Owner::Alive => alive.push(reference.clone()),
                Owner::Waiting(_) => is_awaited = true,
                // A UID never returns, but a restore brings its object back.
                Owner::Gone(Some(key)) if state.get(&key).is_none() && references.len() <= CHECKED_OWNERS => {
                    plan.guard_absent(&key)
                }
                Owner::Gone(_) => {}
            }
        }
        if alive.len() == references.len() {
            return Ok(Next::Done);
        }
        if !alive.is_empty() {
            return plan.update(record, with_owners(record, |_| alive)).map(|()| Next::Done);
        }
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
            return plan
                .update(record, with_owners(record, |all| all.into_iter().map(unblock).collect()))
                .map(|()| Next::Again);
        }
        self.warn_of_stray_owner(plan, record, references)?;
        plan.delete(record, passes_on.then_some(Propagation::Foreground)).map(|_| Next::Done)
    }

    /// An owner in another namespace counts as gone, which its dependent's author will not expect.
    fn warn_of_stray_owner(&self, plan: &mut Plan<'_>, record: &Record, references: &[Value]) -> Result<()> {
        let (state, key) = (plan.state, record.key());
        let is_stray = |reference: &&Value| {
            let uid = reference["uid"].text();
            let is_elsewhere =
                |found: &Arc<Record>| found.uid() == uid && !["", &*key.namespace].contains(&&*found.key().namespace);
            matches!(self.owner(state, key, reference), Owner::Gone(Some(_)))
                && !self.gone.borrow().contains(&(key.cluster.clone(), uid.into()))
                && state.content(&key.cluster).take(SEARCHED).any(is_elsewhere)
        };
        let Some(owner) = references.iter().take(CHECKED_OWNERS).find(is_stray) else { return Ok(()) };
        let namespace =
            state.find(&key.cluster, &NAMESPACES, "", &key.namespace).filter(|namespace| !namespace.is_deleting());
        let name = format!("{}.{}", record.uid(), record.version());
        let Some(namespace) = namespace.filter(|_| may_create_in(plan, &key.cluster)) else { return Ok(()) };
        plan.guard(namespace);
        let object = record.value();
        let mut event = json!({
            "apiVersion": "v1", "kind": "Event", "metadata": {"name": name, "namespace": key.namespace},
            "type": "Warning", "reason": "OwnerRefInvalidNamespace", "source": {"component": "garbage-collector-controller"},
            "message": format!("the owner {} {} does not exist in namespace {:?}", owner["kind"].text(), owner["name"], key.namespace),
            "involvedObject": {
                "apiVersion": object["apiVersion"], "kind": object["kind"], "namespace": key.namespace, "name": key.name, "uid": record.uid(),
            },
            "count": 1, "firstTimestamp": plan.time, "lastTimestamp": plan.time,
            "eventTime": null, "reportingComponent": "", "reportingInstance": "",
        });
        plan.create(&key.cluster, &EVENTS, &mut event)
    }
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

fn orphan(plan: &mut Plan<'_>, owner: &Record) -> Result<Next> {
    plan.guard(owner);
    for dependent in dependents(plan.state, owner) {
        if !plan.has_room_for(dependent.size()) {
            return Ok(Next::Again);
        }
        plan.update(
            dependent,
            with_owners(dependent, |all| all.into_iter().filter(|other| other["uid"] != owner.uid()).collect()),
        )?;
    }
    // The finalizer goes only after a look that finds no dependent.
    if plan.is_empty() { release(plan, owner, ORPHAN) } else { Ok(Next::Again) }
}

fn await_dependents(plan: &mut Plan<'_>, owner: &Record) -> Result<Next> {
    let blocks = |dependent: &Arc<Record>| {
        let references = dependent.metadata()["ownerReferences"].take();
        dependent.uid() != owner.uid()
            && references.items().iter().any(|reference| reference["uid"] == owner.uid() && is_blocking(reference))
    };
    if dependents(plan.state, owner).any(blocks) { Ok(Next::Done) } else { release(plan, owner, FOREGROUND) }
}

fn release(plan: &mut Plan<'_>, owner: &Record, finalizer: &str) -> Result<Next> {
    let mut object = owner.value();
    object.remove_finalizer(finalizer);
    plan.update(owner, object).map(|()| Next::Done)
}
