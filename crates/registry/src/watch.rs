//! Watches: optionally the present state, then every change to a selection.
//!
//! An open watch pins no cluster. It wakes one to make or to permit an event that it has to send, and otherwise
//! checks its permission in a private copy.

mod permission;

use std::pin::Pin;
use std::sync::Arc;
use std::time::Duration;
use std::vec;

use futures_util::future::BoxFuture;
use tokio::time::{Instant, Sleep, sleep_until};
use warren_catalog::{Binding, LogicalCluster, View, consumer_term};
use warren_fairness::Held;
use warren_meta::well_known::annotations;
use warren_meta::well_known::resources::{API_BINDINGS, API_EXPORTS, CACHED_RESOURCES, LOGICAL_CLUSTERS};
use warren_meta::{Key, Object, Resource, Result, Status};
use warren_store::{Event, Hold, Loaded, Pins, Record, Scope, Snapshot, Watch};

pub use self::permission::Permission;
use self::permission::PermissionGuard;
use crate::cursor::{Cursor, Sources, Unread};
use crate::flat_namespaces::FlatNamespaces;
use crate::selection::Selection;
use crate::unshown::{Unshown, made_bytes};
use crate::waking::Reader;
use crate::{Call, ListOptions, Registry, WatchEvent, call, wake_missed};

/// Some clients reconnect after 70 seconds of silence.
const BOOKMARK_INTERVAL: Duration = Duration::from_secs(60);
/// A watch ends in time, so that its client can reach another replica. The spread keeps clients from doing so together.
const LIFETIME_SECONDS: std::ops::Range<u64> = 1800..3600;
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

impl Registry {
    pub fn watch<'a>(
        self: &'a Arc<Self>,
        call: &'a mut Call,
        options: &'a ListOptions,
        permission: Box<dyn Permission>,
    ) -> BoxFuture<'a, Result<Watcher>> {
        Box::pin(self.open_watch(call, options, permission))
    }

    async fn open_watch(
        self: &Arc<Self>,
        call: &mut Call,
        options: &ListOptions,
        permission: Box<dyn Permission>,
    ) -> Result<Watcher> {
        let selection = Selection::new(call, options)?;
        let since = options.version.filter(|version| *version > 0);
        let sends_state = options.initial_events.unwrap_or(since.is_none());
        let mut flat_namespaces = FlatNamespaces::asked_by(call, options).map(Box::new);
        let mut sources = Sources::All;
        if sends_state && flat_namespaces.is_none() {
            sources = self.wake_for_walk(call, &selection).await?;
        }
        let grounds = self.until_awake(call, |call| Ok(permission.grounds(&call.state)?)).await?;
        let mut state = self.not_older_than(&call.state, since.filter(|_| sends_state)).await?;
        let hold = if sends_state { Unread::hold_for(&self.store, &selection.view, &mut state) } else { None };
        let after = since.filter(|_| !sends_state).unwrap_or(state.version());

        let now = Instant::now();
        let (changes, initial_namespaces) = match &mut flat_namespaces {
            None => (self.store.watch(selection.scope.clone(), after, []), None),
            Some(namespaces) => {
                let (changes, initial) = namespaces.watch(&self.store, &state, (!sends_state).then_some(after)).await?;
                (changes, Some(initial))
            }
        };
        let mut followed = Vec::new();
        for scope in foundations(&selection, flat_namespaces.is_some()).into_iter().chain(grounds) {
            if !followed.contains(&scope) {
                followed.push(scope);
            }
        }
        let own_resource = selection.scope.resource.qualified();
        let guard = PermissionGuard::new(permission);
        let deadline = now + guard.shortened(lifetime(options.timeout));
        let first_alarm = if options.bookmarks { deadline.min(now + BOOKMARK_INTERVAL) } else { deadline };
        let mut initial = None;
        if sends_state {
            let records = match flat_namespaces {
                None => self.present_records(&selection, sources, &state, hold).await?,
                Some(_) => Unshown::new(self, selection.clone(), (Vec::new(), 0), None)?,
            };
            initial = Some(Box::new(InitialEvents {
                records,
                flat_namespaces: initial_namespaces,
                bookmark: options.bookmarks.then_some(after),
            }));
        }
        let mut watcher = Watcher {
            registry: Arc::clone(self),
            resource: call.permit.resource.clone(),
            initial,
            _for_flat_namespaces: call.hold(flat_namespaces.as_ref().map_or(0, |all| all.known_bytes()))?,
            flat_namespaces,
            untranslated: vec::IntoIter::default(),
            rests_on_own_resource: followed.iter().any(|scope| scope.resource.qualified() == own_resource),
            changes: changes.and_from_now(followed),
            guard,
            sends_bookmarks: options.bookmarks,
            alarm: Box::pin(sleep_until(first_alarm)),
            deadline,
            is_ending: false,
            has_ended: false,
            selection,
        };
        // What changed since the request was authorized has not been followed.
        let mut present = Reader::waking(&self.store, self.store.snapshot());
        watcher.has_ended = !watcher.guard.holds(&mut present, watcher.changes.added_scopes()).await?;
        watcher.is_ending = !present.read(|state| Ok(watcher.is_still_served(state)?)).await?;
        Ok(watcher)
    }

    async fn present_records(
        self: &Arc<Self>,
        selection: &Selection,
        sources: Sources,
        state: &Arc<Snapshot>,
        hold: Option<Hold>,
    ) -> Result<Unshown> {
        let mut cursor = Cursor::new(sources, None);
        let mut records = Vec::new();
        while !cursor.is_done && !cursor.has_fetched_enough() {
            let _waiting = call::hold(selection.share.as_ref(), cursor.fetched_bytes)?;
            records.append(&mut cursor.next(&self.store, selection, (state, state), usize::MAX).await?);
        }
        let fetched_bytes = cursor.fetched_bytes;
        Unshown::new(self, selection.clone(), (records, fetched_bytes), Unread::after(cursor, state.version(), hold))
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

    /// A watch across clusters gets every change of a LogicalCluster, and most of those are of no concern to it.
    fn is_concerned_by(&self, change: &Arc<Event>) -> bool {
        let is_followed = |scope: &Scope| scope.cluster.is_some() && scope.contains(change.key());
        self.may_send(change) || self.changes.added_scopes().iter().any(is_followed) || closes(change)
    }

    /// Whether the change may make an event, as far as can be told without any cluster's content.
    fn may_send(&self, change: &Event) -> bool {
        let key = change.key();
        match &self.flat_namespaces {
            Some(namespaces) => namespaces.may_follow_from(&self.registry.store.snapshot(), key),
            None => self.selection.scope.contains(key) && !self.is_of_stranger(change),
        }
    }

    /// Whether the change is in a cluster that the view has nothing to do with. A provider's watch on a claimed
    /// resource gets those of all tenants, and they must wake neither the provider nor the tenant.
    fn is_of_stranger(&self, change: &Event) -> bool {
        let Selection { view, api, scope, .. } = &self.selection;
        let mut records = change.previous.iter().chain(&change.current);
        match view {
            _ if scope.cluster.is_some() => false,
            View::Export { export, .. } if api.is_claimed => {
                let consumers = consumer_term(&export.cluster, &export.name);
                !records.any(|record| view.has_marked(api, record) == Some(true))
                    && !self.registry.store.snapshot().has_term(&change.key().cluster, consumers)
            }
            View::Export { export, .. } if scope.resource == API_BINDINGS => {
                !records.any(|binding| Binding::of(binding).is_to(export))
            }
            View::Lifecycle { hook, .. } => !records.any(|logical| hook.is_due_in(&LogicalCluster::of(logical))),
            _ => false,
        }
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

    /// Whether the change may be to one of the [`foundations`].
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

#[test]
fn a_watch_lasts_an_hour_at_most() {
    let seconds = |asked: Option<u64>| lifetime(asked.map(Duration::from_secs)).as_secs();
    assert_eq!([3599, 1_000_000].map(Some).map(seconds), [3599, 3600]);
    assert!((1800..3600).contains(&seconds(None)));
}
