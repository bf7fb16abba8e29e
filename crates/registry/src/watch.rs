//! Watches: optionally the present state, then every change to a selection.

use std::sync::Arc;
use std::time::Duration;

use tokio::time::{Instant, timeout_at};
use warren_catalog::{Export, LogicalCluster, View};
use warren_meta::well_known::resources::{API_EXPORTS, LOGICAL_CLUSTERS};
use warren_meta::{Key, Resource, Result};
use warren_store::{Event, Record, Scope, Snapshot, Watch};

use crate::list::{Cursor, Selection};
use crate::{Call, ListOptions, Registry};

/// Some clients reconnect after 70 seconds of silence.
const BOOKMARK_INTERVAL: Duration = Duration::from_secs(60);
/// A watch is authorized once, so it may not last for ever. The spread keeps clients from reconnecting together.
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
    /// The version to announce after the initial events.
    initial_bookmark: Option<u64>,
    changes: Watch,
    next_bookmark: Option<Instant>,
    deadline: Instant,
    /// The API has changed or gone: hand out what has arrived, then end.
    is_ending: bool,
    has_ended: bool,
}

impl Registry {
    pub async fn watch(self: &Arc<Self>, call: &Call, options: &ListOptions) -> Result<Watcher> {
        let selection = Selection::new(call, options)?;
        let since = options.version.filter(|version| *version > 0);
        let sends_state = options.initial_events.unwrap_or(since.is_none());
        let state = self.not_older_than(&call.state, since.filter(|_| sends_state)).await?;
        let after = since.filter(|_| !sends_state).unwrap_or(state.version());

        let lifetime = Duration::from_secs(rand::random_range(LIFETIME_SECONDS));
        let now = Instant::now();
        let mut watcher = Watcher {
            registry: Arc::clone(self),
            resource: call.permit.resource.clone(),
            initial_bookmark: (sends_state && options.bookmarks).then_some(after),
            changes: self.store.watch(selection.scope.clone(), after, foundations(&selection)),
            initial: sends_state.then(|| Cursor::new(state, None)),
            next_bookmark: options.bookmarks.then_some(now + BOOKMARK_INTERVAL),
            deadline: now
                + options.timeout.map_or(lifetime, |timeout| timeout.min(Duration::from_secs(LIFETIME_SECONDS.end))),
            is_ending: false,
            has_ended: false,
            selection,
        };
        watcher.is_ending = !watcher.is_still_served(&self.store.snapshot());
        Ok(watcher)
    }
}

/// The objects on whose change the watched API may change or go.
fn foundations(selection: &Selection) -> Vec<Scope> {
    let mut scopes: Vec<Scope> = selection.api.source.iter().map(|source| Scope::of(source.key())).collect();
    scopes.push(
        selection
            .view
            .cluster()
            .map_or_else(|| Scope::everywhere(&LOGICAL_CLUSTERS), |cluster| Scope::of(&LogicalCluster::key(cluster))),
    );
    if let View::Export { export, .. } = &selection.view {
        scopes.push(Scope::of(&Key::new(&export.cluster, &API_EXPORTS, "", &export.name)));
    }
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
        let found = cursor.next(&self.registry, &self.selection, INITIAL_EVENTS_AT_ONCE).await?;
        let mut events: Vec<_> = found.into_iter().map(WatchEvent::Added).collect();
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
        let changes = if self.is_ending {
            self.changes.ready()?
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
        let mut events = Vec::with_capacity(changes.len());
        for change in &changes {
            if self.selection.scope.contains(change.key()) {
                events.extend(self.translate(change).await?);
            }
        }
        let is_foundation = |change: &Arc<Event>| {
            let resource = &change.key().resource;
            *resource != self.selection.scope.resource || *resource == LOGICAL_CLUSTERS
        };
        // A watch must not go on showing a cluster that has been closed.
        let is_inactive =
            |record: &Option<Arc<Record>>| record.as_ref().is_some_and(|record| LogicalCluster::of(record).is_inactive);
        let closes = |change: &Arc<Event>| {
            change.key().resource == LOGICAL_CLUSTERS && is_inactive(&change.current) && !is_inactive(&change.previous)
        };
        self.has_ended = self.selection.scope.resource != LOGICAL_CLUSTERS && changes.iter().any(closes);
        if changes.iter().any(is_foundation) {
            self.is_ending |= !self.is_still_served(&self.registry.store.snapshot());
        }
        Ok(events)
    }

    /// An object that enters or leaves the selection is added or deleted.
    async fn translate(&self, change: &Event) -> Result<Option<WatchEvent>> {
        let current = self.selected(change.current.as_ref()).await?;
        let was_selected = |previous: &Arc<Record>| self.selection.may_match(previous);
        if !self.selection.looks_inside() && change.previous.as_ref().is_some_and(was_selected) && current.is_some() {
            return Ok(current.map(WatchEvent::Modified));
        }
        Ok(match (self.selected(change.previous.as_ref()).await?, current) {
            (None, None) => None,
            (None, Some(current)) => Some(WatchEvent::Added(current)),
            (Some(_), Some(current)) => Some(WatchEvent::Modified(current)),
            (Some(previous), None) => Some(WatchEvent::Deleted(previous, change.version)),
        })
    }

    async fn selected(&self, record: Option<&Arc<Record>>) -> Result<Option<Arc<Record>>> {
        let Some(record) = record.filter(|record| self.selection.may_match(record)) else { return Ok(None) };
        let mut records = [Arc::clone(record)];
        self.registry.present(&self.selection.api, &mut records).await?;
        Ok(records.into_iter().find(|record| self.selection.matches_inside(record)))
    }

    fn is_still_served(&self, state: &Snapshot) -> bool {
        let Selection { view, api, .. } = &self.selection;
        let view = match view {
            View::Export { export, consumer } => match Export::get(state, &export.cluster, &export.name) {
                Some(export) => &View::Export { export, consumer: consumer.clone() },
                None => return false,
            },
            View::AllClusters => return true,
            view => view,
        };
        let exists = view
            .cluster()
            .is_none_or(|cluster| cluster.is_system() || LogicalCluster::record(state, cluster).is_some());
        let now = view.api(state, &self.resource, &api.kind.version);
        exists && now.is_some_and(|now| Arc::ptr_eq(&now.kind, &api.kind) && now.stored_as == api.stored_as)
    }
}
