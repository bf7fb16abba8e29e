//! Watches: optionally the present state, then every change to a selection.

mod permission;

use std::sync::Arc;
use std::time::Duration;

use tokio::time::{Instant, timeout_at};
use warren_catalog::{LogicalCluster, View, off_io_threads};
use warren_meta::well_known::annotations;
use warren_meta::well_known::resources::{API_BINDINGS, API_EXPORTS, CACHED_RESOURCES, LOGICAL_CLUSTERS};
use warren_meta::{Key, Object, Resource, Result, Status};
use warren_store::{Event, Record, Scope, Snapshot, Watch};

use self::permission::Guard;
pub use self::permission::Permission;
use crate::flat_namespaces::FlatNamespaces;
use crate::list::{Cursor, Selection};
use crate::{Call, ListOptions, Registry};

/// Some clients reconnect after 70 seconds of silence.
const BOOKMARK_INTERVAL: Duration = Duration::from_secs(60);
/// A watch ends in time, so that its client can reach another replica. The spread keeps clients from doing so together.
const LIFETIME_SECONDS: std::ops::Range<u64> = 1800..3600;
const INITIAL_EVENTS_AT_ONCE: usize = 256;

pub enum WatchEvent {
    Added(Arc<Record>),
    Modified(Arc<Record>),
    /// The object's last state, and the version at which it went.
    Deleted(Arc<Record>, u64),
    Bookmark {
        version: u64,
        ends_initial_events: bool,
    },
}

pub struct Watcher {
    registry: Arc<Registry>,
    selection: Selection,
    /// As the URL has it.
    resource: Resource,
    initial: Option<Cursor>,
    /// In place of the selection, with its first events.
    flat_namespaces: Option<Box<(FlatNamespaces, Option<Vec<WatchEvent>>)>>,
    /// The version to announce after the initial events.
    initial_bookmark: Option<u64>,
    changes: Watch,
    guard: Guard,
    next_bookmark: Option<Instant>,
    deadline: Instant,
    /// The API has changed or gone: hand out what has arrived, then end.
    is_ending: bool,
    has_ended: bool,
}

impl Registry {
    pub async fn watch(
        self: &Arc<Self>,
        call: &Call,
        options: &ListOptions,
        permission: Box<dyn Permission>,
    ) -> Result<Watcher> {
        let selection = Selection::new(call, options)?;
        let since = options.version.filter(|version| *version > 0);
        let sends_state = options.initial_events.unwrap_or(since.is_none());
        let state = self.not_older_than(&call.state, since.filter(|_| sends_state)).await?;
        let after = since.filter(|_| !sends_state).unwrap_or(state.version());

        let now = Instant::now();
        let (changes, flat_namespaces) = match FlatNamespaces::asked_by(call, options) {
            None => (self.store.watch(selection.scope.clone(), after, []), None),
            Some(mut namespaces) => {
                let (changes, initial) =
                    off_io_threads(|| namespaces.watch(&self.store, &state, (!sends_state).then_some(after)))?;
                (changes, Some(Box::new((namespaces, Some(initial)))))
            }
        };
        let mut followed = Vec::new();
        for scope in foundations(&selection, flat_namespaces.is_some()).into_iter().chain(permission.grounds(&state)) {
            if !followed.contains(&scope) {
                followed.push(scope);
            }
        }
        let guard = Guard::new(permission);
        let mut watcher = Watcher {
            registry: Arc::clone(self),
            resource: call.permit.resource.clone(),
            initial_bookmark: (sends_state && options.bookmarks).then_some(after),
            changes: changes.and_from_now(followed),
            initial: sends_state.then(|| Cursor::new(state, None)),
            flat_namespaces,
            next_bookmark: options.bookmarks.then_some(now + BOOKMARK_INTERVAL),
            deadline: now + guard.shortened(lifetime(options.timeout)),
            guard,
            is_ending: false,
            has_ended: false,
            selection,
        };
        // What changed since the request was authorized has not been followed.
        let state = self.store.snapshot();
        watcher.has_ended = !watcher.guard.holds(&state, watcher.changes.added_scopes()).await;
        watcher.is_ending = !watcher.is_still_served(&state);
        Ok(watcher)
    }
}

fn lifetime(asked: Option<Duration>) -> Duration {
    let own = || Duration::from_secs(rand::random_range(LIFETIME_SECONDS));
    asked.unwrap_or_else(own).min(Duration::from_secs(LIFETIME_SECONDS.end))
}

/// The objects on whose change the watched API may change or go.
fn foundations(selection: &Selection, is_of_flat_namespaces: bool) -> Vec<Scope> {
    let mut scopes: Vec<Scope> = selection.api.source.iter().map(|source| Scope::of(source.key())).collect();
    match selection.view.cluster() {
        Some(cluster) => scopes.push(Scope::of(&LogicalCluster::key(cluster))),
        None if is_of_flat_namespaces => {}
        None => scopes.push(Scope::everywhere(&LOGICAL_CLUSTERS)),
    }
    if let View::Export { export, .. } = &selection.view {
        scopes.push(Scope::of(&Key::new(&export.cluster, &API_EXPORTS, "", &export.name)));
    }
    if let View::Schemas { consumer } = &selection.view {
        scopes.push(Scope { cluster: Some(consumer.clone()), ..Scope::everywhere(&API_BINDINGS) });
    }
    scopes.extend(selection.api.cached.iter().map(|cached| Scope::of(&cached.key)));
    scopes
}

impl Watcher {
    /// The next events, at least one, or `None` at the end. An error ends the watch too.
    pub async fn next(&mut self) -> Result<Option<Vec<WatchEvent>>> {
        while !self.has_ended {
            let events = match self.initial.is_some() {
                true => self.next_initial().await?,
                false => self.next_changes().await?,
            };
            if !events.is_empty() {
                return Ok(Some(events));
            }
        }
        Ok(None)
    }

    async fn next_initial(&mut self) -> Result<Vec<WatchEvent>> {
        let Some(cursor) = &mut self.initial else { return Ok(Vec::new()) };
        let mut events = match &mut self.flat_namespaces {
            Some(flat) => {
                cursor.is_done = true;
                flat.1.take().unwrap_or_default()
            }
            None => {
                let found = cursor.next(&self.registry, &self.selection, INITIAL_EVENTS_AT_ONCE).await?;
                found.into_iter().map(WatchEvent::Added).collect()
            }
        };
        if cursor.is_done {
            self.initial = None;
            events.extend(
                self.initial_bookmark.map(|version| WatchEvent::Bookmark { version, ends_initial_events: true }),
            );
        }
        Ok(events)
    }

    async fn next_changes(&mut self) -> Result<Vec<WatchEvent>> {
        let alarm = self.next_bookmark.map_or(self.deadline, |bookmark| bookmark.min(self.deadline));
        let mut changes = if self.is_ending {
            self.changes.published()?
        } else if Instant::now() >= alarm {
            Vec::new()
        } else {
            timeout_at(alarm, self.changes.next()).await.unwrap_or(Ok(Vec::new()))?
        };
        if changes.is_empty() {
            self.has_ended = self.is_ending || alarm == self.deadline;
            let Some(next_bookmark) = self.next_bookmark.as_mut().filter(|_| !self.is_ending) else {
                return Ok(Vec::new());
            };
            *next_bookmark = Instant::now() + BOOKMARK_INTERVAL;
            return Ok(vec![WatchEvent::Bookmark { version: self.changes.progress(), ends_initial_events: false }]);
        }
        let cut = self.guard.cut(&self.registry.store, &changes, self.changes.added_scopes()).await;
        // The flat view's namespaces are read from the present, which such a client may no longer see.
        changes.truncate(cut.map_or(usize::MAX, |cut| if self.flat_namespaces.is_some() { 0 } else { cut }));
        // What follows may be a migration that takes the objects away, which is no deletion.
        let closed = changes.iter().position(closes).filter(|_| self.selection.scope.resource != LOGICAL_CLUSTERS);
        changes.truncate(closed.unwrap_or(usize::MAX));
        self.has_ended = cut.is_some() || closed.is_some();
        let (state, mut events) = (self.registry.store.snapshot(), Vec::with_capacity(changes.len()));
        if self.flat_namespaces.is_some() && !self.has_ended && !self.is_still_served(&state) {
            return Err(selection_changed());
        }
        for change in &changes {
            if let Some(flat) = &mut self.flat_namespaces {
                events.extend(flat.0.translate(&state, change)?);
            } else if self.selection.scope.contains(change.key()) {
                events.extend(self.translate(&state, change).await?);
            } else if self.changes_the_selection(change) {
                return Err(selection_changed());
            }
        }
        let is_foundation = |change: &Arc<Event>| {
            let resource = &change.key().resource;
            !self.selection.scope.resource.covers(resource) || *resource == LOGICAL_CLUSTERS
        };
        if changes.iter().any(is_foundation) {
            self.is_ending |= !self.is_still_served(&state);
        }
        Ok(events)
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
        let current = change.current.as_ref().filter(|current| selection.may_match(state, current));
        // It has just come under a claim. The change that marks it follows.
        if current.is_some_and(|current| is_marked(current) == Some(false)) {
            return Ok(None);
        }
        let previous = change.previous.as_ref().and_then(|previous| match is_marked(previous) {
            Some(true) => selection.is_asked_for(previous).then(|| Ok(Arc::clone(previous))),
            None => selection.may_match(state, previous).then(|| Ok(Arc::clone(previous))),
            // A list may have shown it, but this state of it may be from before the claim.
            Some(false) => {
                (current.is_none() && selection.may_match(state, previous)).then(|| without_content(previous))
            }
        });
        let (previous, current) = (previous.transpose()?, self.shown(state, current.cloned()).await?);
        if !selection.looks_inside() && previous.is_some() && current.is_some() {
            return Ok(current.map(WatchEvent::Modified));
        }
        Ok(match (self.shown(state, previous).await?, current) {
            (None, None) => None,
            (None, Some(current)) => Some(WatchEvent::Added(current)),
            (Some(_), Some(current)) => Some(WatchEvent::Modified(current)),
            (Some(previous), None) => Some(WatchEvent::Deleted(previous, change.version)),
        })
    }

    async fn shown(&self, state: &Snapshot, record: Option<Arc<Record>>) -> Result<Option<Arc<Record>>> {
        let mut records = Vec::from_iter(record);
        self.selection.show(&self.registry, state, &mut records).await?;
        Ok(records.pop())
    }

    fn is_still_served(&self, state: &Snapshot) -> bool {
        let Selection { view, api, .. } = &self.selection;
        let view = view.as_of(state);
        match (&view, &self.flat_namespaces) {
            (View::Missing, _) => return false,
            (View::AllClusters, _) => return true,
            (View::Export { export, .. }, Some(flat)) => return flat.0.are_those_of(export),
            _ => {}
        }
        let exists = view
            .cluster()
            .is_none_or(|cluster| cluster.is_system() || LogicalCluster::record(state, cluster).is_some());
        let now = view.api(state, &self.resource, &api.kind.version);
        exists && now.is_some_and(|now| Arc::ptr_eq(&now.kind, &api.kind) && now.stored_as == api.stored_as)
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

/// Only what a client needs to drop an object from its cache.
fn without_content(record: &Record) -> Result<Arc<Record>> {
    let mut object = record.value();
    object.map_at(&[]).retain(|field, _| ["apiVersion", "kind", "metadata"].contains(&field.as_str()));
    object.map_at(&["metadata"]).retain(|field, _| ["name", "namespace", "uid"].contains(&field.as_str()));
    object.set_annotation(annotations::CLUSTER, record.key().cluster.as_str());
    Record::detached(record.key(), &object, record.version())
}

#[test]
fn a_watch_lasts_an_hour_at_most() {
    let seconds = |asked: Option<u64>| lifetime(asked.map(Duration::from_secs)).as_secs();
    assert_eq!([3599, 1_000_000].map(Some).map(seconds), [3599, 3600]);
    assert!((1800..3600).contains(&seconds(None)));
}
