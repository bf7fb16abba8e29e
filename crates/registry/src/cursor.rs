//! The walk over a selection at one version. Awake clusters come from memory, and sleeping ones from the backend.

use std::sync::Arc;
use std::time::{Duration, Instant};

use warren_catalog::{Binding, View, consumer_term};
use warren_meta::well_known::resources::API_BINDINGS;
use warren_meta::{ClusterName, Key, Result};
use warren_store::{Hold, Loaded, Record, Scope, SharedTerm, Snapshot, Store};

use crate::selection::Selection;
use crate::waking::{charged, peek_at_each};

/// A walk looks at this many objects before other tasks get a turn.
const STRIDE: usize = 2048;
/// An answer starts, or a page ends, once it has this much of sleeping clusters, or has read them for this long.
const FETCHED_AHEAD_BYTES: usize = 4 << 20;
const FETCHED_AHEAD_TIME: Duration = Duration::from_secs(5);
/// Where this many sleeping clusters in a row are wanted, they are read together and not one by one.
const DENSE_RUN: usize = 16;

/// The sleeping clusters in which a view can show anything. No other is read, so that a provider's list costs no more
/// than its consumers have.
pub(crate) enum Sources {
    All,
    Under(SharedTerm),
    Among(Vec<ClusterName>),
}

impl Sources {
    pub fn of(selection: &Selection, state: &Snapshot) -> Loaded<Self> {
        let Selection { view, api, scope, .. } = selection;
        Ok(match view {
            _ if scope.cluster.is_some() => Self::All,
            View::Export { export, .. } if api.is_claimed || scope.resource == API_BINDINGS => {
                Self::Under(consumer_term(&export.cluster, &export.name))
            }
            View::Lifecycle { hook, .. } => Self::Under(hook.term()),
            View::Schemas { consumer } => {
                let bindings = state.list(consumer, &API_BINDINGS, None)?;
                Self::Among(bindings.filter_map(|binding| Binding::of(binding).export_cluster.clone()).collect())
            }
            _ => Self::All,
        })
    }

    fn contain(&self, state: &Snapshot, cluster: &ClusterName) -> bool {
        match self {
            Self::All => true,
            Self::Under(term) => state.has_term(cluster, *term),
            Self::Among(clusters) => clusters.contains(cluster),
        }
    }
}

pub(crate) struct Cursor {
    sources: Sources,
    after: Option<Key>,
    pub is_done: bool,
    /// The memory of the records that it has handed out from the backend.
    pub fetched_bytes: usize,
    first_fetched_at: Option<Instant>,
}

/// What a walk in memory has found.
enum Stride {
    /// `is_sure` is false if some of them have yet to be shown to the view, since that needs a sleeping cluster.
    Records { records: Vec<Arc<Record>>, is_sure: bool },
    /// The next records are in the backend. Only those of `only` are wanted, if it is given.
    Asleep { only: Option<ClusterName> },
}

impl Cursor {
    pub fn new(sources: Sources, after: Option<Key>) -> Self {
        Self { sources, after, is_done: false, fetched_bytes: 0, first_fetched_at: None }
    }

    /// Whether the client is to get what there is before more is read.
    pub fn has_fetched_enough(&self) -> bool {
        self.fetched_bytes >= FETCHED_AHEAD_BYTES
            || self.first_fetched_at.is_some_and(|first| first.elapsed() > FETCHED_AHEAD_TIME)
    }

    /// Returns up to `most` more records of `state` that may match, as they are stored. There may be none before the
    /// end. `present` says which of them the view shows.
    pub async fn next(
        &mut self,
        store: &Store,
        selection: &Selection,
        (state, present): (&Arc<Snapshot>, &Arc<Snapshot>),
        most: usize,
    ) -> Result<Vec<Arc<Record>>> {
        let found = match self.walk_in_memory(selection, state, present, most) {
            Stride::Records { records, is_sure: true } => records,
            Stride::Records { records, is_sure: false } => {
                Box::pin(self.keep_shown(store, selection, present, records, most)).await?
            }
            Stride::Asleep { only } => {
                return Box::pin(self.next_from_backend(store, selection, (state, present), only, most)).await;
            }
        };
        if !self.is_done {
            tokio::task::yield_now().await;
        }
        Ok(found)
    }

    fn walk_in_memory(&mut self, selection: &Selection, state: &Snapshot, present: &Snapshot, most: usize) -> Stride {
        let scope = &selection.scope;
        let after = self.after.clone();
        let mut rest = state.scan(scope, after.as_ref()).peekable();
        let mut records = Vec::new();
        let mut is_sure = true;
        let mut last = None;
        let mut skipped = None;
        for _ in 0..STRIDE {
            let is_passable = |next: &Loaded<_>| match next {
                Ok(_) => true,
                Err(asleep) => !self.sources.contain(state, &asleep.cluster),
            };
            match rest.next_if(is_passable) {
                Some(Ok(record)) => {
                    (last, skipped) = (Some(record), None);
                    let may_match = selection.may_match(present, record);
                    is_sure &= may_match.is_ok();
                    if !matches!(may_match, Ok(false)) {
                        records.push(Arc::clone(record));
                    }
                }
                Some(Err(asleep)) => skipped = Some(asleep.cluster),
                None => break,
            }
            if is_sure && records.len() >= most {
                break;
            }
        }
        self.is_done = rest.peek().is_none();
        match (skipped, last) {
            (Some(cluster), _) => self.move_past(state, scope, &cluster),
            (None, Some(last)) => self.after = Some(last.key().clone()),
            (None, None) if self.is_done => {}
            (None, None) => return Stride::Asleep { only: self.lone_source(state, rest) },
        }
        Stride::Records { records, is_sure }
    }

    /// Returns the sleeping cluster that comes next, if unwanted ones follow it closely.
    fn lone_source<T>(&self, state: &Snapshot, rest: impl Iterator<Item = Loaded<T>>) -> Option<ClusterName> {
        if matches!(self.sources, Sources::All) {
            return None;
        }
        let mut asleep = rest.take(STRIDE).filter_map(Result::err).map(|asleep| asleep.cluster);
        let first = asleep.next()?;
        let run = asleep.take(DENSE_RUN).take_while(|cluster| self.sources.contain(state, cluster)).count();
        (run < DENSE_RUN).then_some(first)
    }

    fn move_past(&mut self, state: &Snapshot, scope: &Scope, cluster: &ClusterName) {
        match state.clusters_after(Some(cluster)).next() {
            // No object has an empty name, so all of the next cluster comes after this key.
            Some(next) => self.after = Some(Key::new(next, &scope.resource, "", "")),
            None => self.is_done = true,
        }
    }

    async fn next_from_backend(
        &mut self,
        store: &Store,
        selection: &Selection,
        (state, present): (&Arc<Snapshot>, &Arc<Snapshot>),
        only: Option<ClusterName>,
        most: usize,
    ) -> Result<Vec<Arc<Record>>> {
        self.first_fetched_at.get_or_insert_with(Instant::now);
        let mut records = self.fetch(store, state, &selection.scope, only).await?;
        records.retain(|record| self.sources.contain(state, &record.key().cluster));
        let found = self.keep_shown(store, selection, present, records, most).await?;
        // A page that ends with the last object has no continue token, as if the cluster were awake.
        if !self.is_done && found.len() == most && self.may_be_at_end(state, &selection.scope) {
            self.is_done = charged(store.read_on(state, &selection.scope, self.after.as_ref())).await?.is_empty();
        }
        self.fetched_bytes += found.iter().map(|record| size_of::<Record>() + record.size()).sum::<usize>();
        Ok(found)
    }

    /// Whether nothing is left but, perhaps, more of the cluster that it is in.
    fn may_be_at_end(&self, state: &Snapshot, scope: &Scope) -> bool {
        state.scan(scope, self.after.as_ref()).nth(1).is_none()
    }

    async fn fetch(
        &mut self,
        store: &Store,
        state: &Arc<Snapshot>,
        scope: &Scope,
        only: Option<ClusterName>,
    ) -> Result<Vec<Arc<Record>>> {
        let narrowed = Scope { cluster: only.clone().or_else(|| scope.cluster.clone()), ..scope.clone() };
        let records = charged(store.read_on(state, &narrowed, self.after.as_ref())).await?;
        match (only, records.last()) {
            (Some(cluster), last) if last.is_none() || records.len() == state.count(&cluster, &scope.resource) => {
                self.move_past(state, scope, &cluster);
            }
            (_, Some(last)) => self.after = Some(last.key().clone()),
            (_, None) => self.is_done = true,
        }
        Ok(records)
    }

    /// Keeps the first `most` records that the view shows, and goes back to the last of them if there are more.
    async fn keep_shown(
        &mut self,
        store: &Store,
        selection: &Selection,
        present: &Arc<Snapshot>,
        mut records: Vec<Arc<Record>>,
        most: usize,
    ) -> Result<Vec<Arc<Record>>> {
        let shows = |state: &Snapshot, record: &Arc<Record>| Ok(selection.may_match(state, record)?);
        let mut verdicts = peek_at_each(store, present, &records, shows).await?.into_iter();
        records.retain(|_| verdicts.next() == Some(true));
        if records.len() > most {
            records.truncate(most);
            self.after = records.last().map(|last| last.key().clone());
            self.is_done = false;
        }
        Ok(records)
    }
}

/// What a list has yet to read when its answer starts.
pub(crate) struct Unread {
    cursor: Cursor,
    version: u64,
    /// Without one, each piece is read from the history, as a page is. A slow client then keeps nothing alive, and its
    /// list expires if it takes too long.
    hold: Option<Hold>,
}

impl Unread {
    /// Moves `state` to the present and holds it, if only the operator can grant the view. Its lists never expire.
    pub fn hold_for(store: &Store, view: &View, state: &mut Arc<Snapshot>) -> Option<Hold> {
        let hold = matches!(view, View::AllClusters).then(|| store.hold())?;
        *state = Arc::clone(hold.snapshot());
        Some(hold)
    }

    pub fn after(cursor: Cursor, version: u64, hold: Option<Hold>) -> Option<Box<Self>> {
        (!cursor.is_done).then(|| Box::new(Self { cursor, version, hold }))
    }

    /// Returns the next records, which may be none, with their memory. Returns `None` at the end.
    pub async fn next(&mut self, store: &Store, selection: &Selection) -> Result<Option<(Vec<Arc<Record>>, usize)>> {
        if self.cursor.is_done {
            return Ok(None);
        }
        let state = match &self.hold {
            Some(hold) => Arc::clone(hold.snapshot()),
            None => store.rewind_for_pages(&selection.scope, self.version)?,
        };
        self.cursor.fetched_bytes = 0;
        let records = self.cursor.next(store, selection, (&state, &store.snapshot()), usize::MAX).await?;
        Ok(Some((records, self.cursor.fetched_bytes)))
    }
}
