//! The start of a watch: what it follows, and the present state that it may send first.

use std::sync::Arc;
use std::time::Duration;
use std::vec;

use futures_util::future::BoxFuture;
use tokio::time::{Instant, sleep_until};
use warren_catalog::{LogicalCluster, View};
use warren_meta::well_known::resources::{API_BINDINGS, API_EXPORTS, LOGICAL_CLUSTERS};
use warren_meta::{Key, Result};
use warren_store::{Hold, Scope, Snapshot};

use super::permission::{Permission, PermissionGuard};
use super::{BOOKMARK_INTERVAL, InitialEvents, Watcher};
use crate::cursor::{Cursor, Sources, Unread};
use crate::flat_namespaces::FlatNamespaces;
use crate::selection::Selection;
use crate::unshown::Unshown;
use crate::waking::Reader;
use crate::{Call, ListOptions, Registry, call};

/// A watch ends in time, so that its client can reach another replica. The spread keeps clients from doing so together.
const LIFETIME_SECONDS: std::ops::Range<u64> = 1800..3600;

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

#[test]
fn a_watch_lasts_an_hour_at_most() {
    let seconds = |asked: Option<u64>| lifetime(asked.map(Duration::from_secs)).as_secs();
    assert_eq!([3599, 1_000_000].map(Some).map(seconds), [3599, 3600]);
    assert!((1800..3600).contains(&seconds(None)));
}
