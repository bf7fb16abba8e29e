//! Watches: optionally the present state, then every change to a selection.
//!
//! An open watch pins no cluster. It wakes one to make or to permit an event that it has to send, and otherwise
//! checks its permission in a private copy.

mod concern;
mod open;
mod permission;

use std::pin::Pin;
use std::sync::Arc;
use std::time::Duration;
use std::vec;

use futures_util::future::BoxFuture;
use tokio::time::{Instant, Sleep};
use warren_catalog::{LogicalCluster, View};
use warren_fairness::Held;
use warren_meta::well_known::annotations;
use warren_meta::well_known::resources::{API_BINDINGS, CACHED_RESOURCES, LOGICAL_CLUSTERS};
use warren_meta::{Object, Resource, Result, Status};
use warren_store::{Event, Loaded, Pins, Record, Snapshot, Watch};

pub use self::permission::Permission;
use self::permission::PermissionGuard;
use crate::flat_namespaces::FlatNamespaces;
use crate::selection::Selection;
use crate::unshown::{Unshown, made_bytes};
use crate::waking::Reader;
use crate::{Registry, WatchEvent, wake_missed};

/// Some clients reconnect after 70 seconds of silence.
const BOOKMARK_INTERVAL: Duration = Duration::from_secs(60);
/// Defaults can make an event far larger than its change, so no more are made until the client has taken this much.
const MADE_AT_ONCE_BYTES: usize = 64 << 10;

/// An open watch. A server holds many that are idle, so what only some moments need is kept behind a pointer.
pub struct Watcher {
    registry: Arc<Registry>,
    selection: Selection,
    /// The resource as the URL has it.
    resource: Resource,
    initial: Option<Box<InitialEvents>>,
    /// The flat view's Namespaces are not stored, so their events come from here and not from the selection.
    flat_namespaces: Option<Box<FlatNamespaces>>,
    _for_flat_namespaces: Held,
    changes: Watch,
    /// The changes that the watch may show, and has yet to make events of.
    untranslated: vec::IntoIter<Arc<Event>>,
    guard: PermissionGuard,
    /// Whether the watch also follows objects of its own resource for the sake of its permission or its API.
    rests_on_own_resource: bool,
    sends_bookmarks: bool,
    /// It rings for the next bookmark, or at the deadline. One timer serves all waits, so an event sets none.
    alarm: Pin<Box<Sleep>>,
    deadline: Instant,
    /// The API has changed or gone, so the watch hands out what has arrived and then ends.
    is_ending: bool,
    has_ended: bool,
}

/// The present state, which a watch may send before any change.
struct InitialEvents {
    records: Unshown,
    /// The flat view's Namespaces, which are sent in place of any records.
    flat_namespaces: Option<Vec<WatchEvent>>,
    /// The version to announce after these events.
    bookmark: Option<u64>,
}

impl Watcher {
    /// Returns the next events, at least one, or `None` at the end. An error ends the watch too.
    ///
    /// An idle watch holds this future, so all but the wait itself is boxed.
    pub async fn next(&mut self) -> Result<Option<Vec<WatchEvent>>> {
        while !self.has_ended || self.untranslated.len() > 0 {
            let events = match self.initial.take() {
                Some(initial) => self.next_initial(initial).await?,
                None if self.untranslated.len() > 0 => Box::pin(self.translate_some()).await?,
                None => match self.await_changes().await? {
                    changes if changes.is_empty() => self.on_silence(),
                    changes => self.events_of(changes).await?,
                },
            };
            if !events.is_empty() {
                return Ok(Some(events));
            }
        }
        Ok(None)
    }

    fn next_initial(&mut self, mut initial: Box<InitialEvents>) -> BoxFuture<'_, Result<Vec<WatchEvent>>> {
        Box::pin(async move {
            if let Some(records) = initial.records.next().await? {
                self.initial = Some(initial);
                return Ok(records.into_iter().map(WatchEvent::Added).collect());
            }
            let mut events = initial.flat_namespaces.take().unwrap_or_default();
            events.extend(initial.bookmark.map(|version| WatchEvent::Bookmark { version, ends_initial_events: true }));
            Ok(events)
        })
    }

    /// Returns no changes if the alarm has rung, or if a watch that is ending has had them all.
    async fn await_changes(&mut self) -> Result<Vec<Arc<Event>>> {
        if self.is_ending {
            return Ok(self.changes.published()?);
        }
        // The alarm comes first, so that a watch which is never idle still gets its bookmarks and its end.
        tokio::select! {
            biased;
            () = &mut self.alarm => Ok(Vec::new()),
            changes = self.changes.next() => Ok(changes?),
        }
    }

    /// Ends the watch if its time has come, and returns the bookmark if one is due.
    fn on_silence(&mut self) -> Vec<WatchEvent> {
        self.has_ended = self.is_ending || self.alarm.deadline() == self.deadline;
        if self.is_ending || !self.sends_bookmarks {
            return Vec::new();
        }
        self.alarm.as_mut().reset(self.deadline.min(Instant::now() + BOOKMARK_INTERVAL));
        vec![WatchEvent::Bookmark { version: self.changes.progress(), ends_initial_events: false }]
    }

    fn events_of(&mut self, mut changes: Vec<Arc<Event>>) -> BoxFuture<'_, Result<Vec<WatchEvent>>> {
        Box::pin(async move {
            let watched = &self.selection.scope.resource;
            // Nearly always only the watched objects have changed, which can end neither the permission nor the API.
            let is_routine =
                !self.rests_on_own_resource && changes.iter().all(|change| watched.covers(&change.key().resource));
            if !is_routine || !self.guard.is_trusted() || self.flat_namespaces.is_some() {
                Box::pin(self.check_for_end(&mut changes, is_routine)).await?;
            }
            self.untranslated = changes.into_iter();
            self.translate_some().await
        })
    }

    /// Looks whether the permission and the API have outlasted these changes.
    async fn check_for_end(&mut self, changes: &mut Vec<Arc<Event>>, is_routine: bool) -> Result<()> {
        changes.retain(|change| self.is_concerned_by(change));
        if changes.is_empty() {
            return Ok(());
        }
        let registry = Arc::clone(&self.registry);
        let store = &registry.store;
        // A change of the operator's roles, or of an export, must not wake every workspace that has a watch.
        let mut present = match changes.iter().any(|change| self.may_send(change)) {
            true => Reader::waking(store, store.snapshot()),
            false => Reader::sparing(store),
        };
        self.cut_at_end(&mut present, changes).await?;
        let has_flat_namespaces = self.flat_namespaces.is_some() && !self.has_ended;
        let may_have_gone = !is_routine && changes.iter().any(|change| self.is_of_foundation(change));
        if (has_flat_namespaces || may_have_gone) && !present.read(|state| Ok(self.is_still_served(state)?)).await? {
            if has_flat_namespaces {
                return Err(selection_changed());
            }
            self.is_ending = true;
        }
        Ok(())
    }

    async fn translate_some(&mut self) -> Result<Vec<WatchEvent>> {
        let mut state = self.registry.store.snapshot();
        let mut events = Vec::with_capacity(self.untranslated.len());
        let mut made = 0;
        while made < MADE_AT_ONCE_BYTES
            && let Some(change) = self.untranslated.next()
        {
            let mut pins = Pins::default();
            let event = loop {
                match self.event_of(&state, &change).await {
                    Ok(event) => break event,
                    Err(error) => state = wake_missed(&self.registry.store, &mut pins, error).await?,
                }
            };
            made += event.as_ref().and_then(WatchEvent::record).map_or(0, made_bytes);
            events.extend(event);
        }
        if self.untranslated.len() == 0 {
            // An idle watch keeps no buffer.
            self.untranslated = vec::IntoIter::default();
        }
        Ok(events)
    }

    async fn event_of(&mut self, state: &Snapshot, change: &Event) -> Result<Option<WatchEvent>> {
        if let Some(namespaces) = &mut self.flat_namespaces {
            return namespaces.translate(state, change);
        }
        if self.may_send(change) {
            return self.translate(state, change).await;
        }
        if self.changes_the_selection(change) { Err(selection_changed()) } else { Ok(None) }
    }

    /// If the watch loses its permission or its cluster among these changes, drops those after that, and ends it.
    async fn cut_at_end(&mut self, present: &mut Reader<'_>, changes: &mut Vec<Arc<Event>>) -> Result<()> {
        let followed = self.changes.added_scopes();
        if let Some(allowed) = self.guard.cut(&self.registry.store, present, changes, followed).await? {
            // The flat view's namespaces are read from the present, which such a client may no longer see.
            changes.truncate(if self.flat_namespaces.is_some() { 0 } else { allowed });
            self.has_ended = true;
        }
        // What follows may be a migration that takes the objects away, which is no deletion.
        if self.selection.scope.resource != LOGICAL_CLUSTERS
            && let Some(closed) = changes.iter().position(closes)
        {
            changes.truncate(closed);
            self.has_ended = true;
        }
        Ok(())
    }

    /// Whether the change may be to an object with which the watched API may change or go.
    fn is_of_foundation(&self, change: &Event) -> bool {
        let resource = &change.key().resource;
        !self.selection.scope.resource.covers(resource) || *resource == LOGICAL_CLUSTERS
    }

    /// Whether objects may have entered or left the view without a change of their own.
    fn changes_the_selection(&self, change: &Event) -> bool {
        let spec = |record: &Option<Arc<Record>>| record.as_ref().map(|record| record.value()["spec"].take());
        match &change.key().resource {
            resource if *resource == API_BINDINGS => matches!(self.selection.view, View::Schemas { .. }),
            resource => *resource == CACHED_RESOURCES && spec(&change.previous) != spec(&change.current),
        }
    }

    /// An object that enters or leaves the selection is added or deleted.
    async fn translate(&self, state: &Snapshot, change: &Event) -> Result<Option<WatchEvent>> {
        let selection = &self.selection;
        let is_marked = |record: &Record| selection.view.has_marked(&selection.api, record);
        let current = match &change.current {
            Some(current) if selection.may_match(state, current)? => Some(current),
            _ => None,
        };
        // The object has just come under a claim. The change that marks it follows.
        if current.is_some_and(|current| is_marked(current) == Some(false)) {
            return Ok(None);
        }
        let previous = match change.previous.as_ref().map(|previous| (previous, is_marked(previous))) {
            Some((previous, Some(true))) if selection.is_asked_for(previous) => Some(Arc::clone(previous)),
            Some((previous, None)) if selection.may_match(state, previous)? => Some(Arc::clone(previous)),
            // A list may have shown it, but this state of it may be from before the claim.
            Some((previous, Some(false))) if current.is_none() && selection.may_match(state, previous)? => {
                Some(without_content(previous)?)
            }
            _ => None,
        };
        let current = selection.show_one(&self.registry, state, current.cloned()).await?;
        if !selection.looks_inside() && previous.is_some() && current.is_some() {
            return Ok(current.map(WatchEvent::Modified));
        }
        Ok(match (selection.show_one(&self.registry, state, previous).await?, current) {
            (None, None) => None,
            (None, Some(current)) => Some(WatchEvent::Added(current)),
            (Some(_), Some(current)) => Some(WatchEvent::Modified(current)),
            (Some(previous), None) => Some(WatchEvent::Deleted(previous, change.version)),
        })
    }

    fn is_still_served(&self, state: &Snapshot) -> Loaded<bool> {
        let Selection { view, api, .. } = &self.selection;
        let view = view.as_of(state)?;
        match (&view, &self.flat_namespaces) {
            (View::Missing, _) => return Ok(false),
            (View::AllClusters, _) => return Ok(true),
            (View::Export { export, .. }, Some(namespaces)) => return Ok(namespaces.are_those_of(export)),
            _ => {}
        }
        let exists = view.cluster().is_none_or(|cluster| cluster.is_system() || state.listing(cluster).is_some());
        let now = view.api(state, &self.resource, &api.kind.version)?.filter(|now| !view.derives_namespaces(now));
        Ok(exists && now.is_some_and(|now| Arc::ptr_eq(&now.kind, &api.kind) && now.stored_as == api.stored_as))
    }
}

fn selection_changed() -> Status {
    Status::expired("what this URL shows has changed; list again")
}

/// Whether the change makes a cluster inactive.
fn closes(change: &Arc<Event>) -> bool {
    let is_inactive = |record: &Option<Arc<Record>>| record.iter().any(|record| LogicalCluster::of(record).is_inactive);
    change.key().resource == LOGICAL_CLUSTERS && is_inactive(&change.current) && !is_inactive(&change.previous)
}

/// Keeps only what a client needs to drop an object from its cache.
fn without_content(record: &Record) -> Result<Arc<Record>> {
    let mut object = record.value();
    object.map_at(&[]).retain(|field, _| ["apiVersion", "kind", "metadata"].contains(&field.as_str()));
    object.map_at(&["metadata"]).retain(|field, _| ["name", "namespace", "uid"].contains(&field.as_str()));
    object.set_annotation(annotations::CLUSTER, record.key().cluster.as_str());
    Record::detached(record.key(), &object, record.version())
}
