//! Lists, whole or in pages.

use std::sync::Arc;

use base64::Engine;
use base64::prelude::BASE64_URL_SAFE_NO_PAD;
use futures_util::future::BoxFuture;
use serde::{Deserialize, Serialize};
use warren_catalog::{View, off_io_threads};
use warren_meta::{Key, Result, Status};
use warren_store::{Record, Scope, Snapshot};

use crate::call::hold;
use crate::flat_namespaces::FlatNamespaces;
use crate::selection::Selection;
use crate::unshown::{Unshown, made_bytes, pointer_bytes};
use crate::{Call, ListOptions, Page, Registry};

/// A list looks at this many objects before other tasks get a turn.
const STRIDE: usize = 2048;
/// So much of a list is made before its answer starts, when a failure can still be told as a `Status`.
const MADE_AHEAD_BYTES: usize = 2 << 20;

/// A continue token pins nothing: any replica can rebuild the version while its history reaches back to it.
#[derive(Serialize, Deserialize)]
struct ContinueToken {
    version: u64,
    after: String,
    seen: usize,
}

/// Where a page begins.
struct PageStart {
    /// The objects of the list's scope come from here.
    state: Arc<Snapshot>,
    after: Option<Key>,
    /// How many objects the earlier pages had.
    seen: usize,
}

/// Walks a selection in one snapshot, a stride at a time.
pub(crate) struct Cursor {
    state: Arc<Snapshot>,
    after: Option<Key>,
    pub is_done: bool,
}

impl Cursor {
    pub fn new(state: Arc<Snapshot>, after: Option<Key>) -> Self {
        Self { state, after, is_done: false }
    }

    /// Returns up to `most` more records that may match, as they are stored. There may be none before the end.
    /// `present` says which of them the view shows.
    pub async fn next(&mut self, selection: &Selection, present: &Snapshot, most: usize) -> Vec<Arc<Record>> {
        let mut found = Vec::new();
        let last = {
            let mut rest = self.state.scan(&selection.scope, self.after.as_ref()).peekable();
            let mut last = None;
            for record in rest.by_ref().take(STRIDE) {
                last = Some(record);
                found.extend(selection.may_match(present, record).then(|| Arc::clone(record)));
                if found.len() >= most {
                    break;
                }
            }
            self.is_done = rest.peek().is_none();
            last.map(|last| last.key().clone())
        };
        self.after = last.or(self.after.take());
        if !self.is_done {
            tokio::task::yield_now().await;
        }
        found
    }
}

/// The objects of a page: first those that are ready to be sent, and then those that are made as the client reads.
#[derive(Default)]
struct Matches {
    shown: Vec<Arc<Record>>,
    made_bytes: usize,
    unshown: Vec<Arc<Record>>,
}

impl Matches {
    fn len(&self) -> usize {
        self.shown.len() + self.unshown.len()
    }

    async fn add(&mut self, registry: &Registry, selection: &Selection, mut found: Vec<Arc<Record>>) -> Result<()> {
        if self.unshown.is_empty() && selection.shows_as_stored(&found) {
            self.shown.append(&mut found);
        }
        let mut rest = &found[..];
        // Only the shown object tells whether a field selector matches. Past the limit, it is then made twice.
        while !rest.is_empty() && (self.made_bytes < MADE_AHEAD_BYTES || selection.looks_inside()) {
            let _waiting = hold(selection.share.as_ref(), self.made_bytes)?;
            let piece = selection.show_some(registry, rest).await?;
            let is_kept = self.made_bytes < MADE_AHEAD_BYTES;
            let stored;
            (stored, rest) = rest.split_at(piece.len());
            for (stored, shown) in stored.iter().zip(piece).filter(|(_, shown)| selection.matches_inside(shown)) {
                if is_kept {
                    self.made_bytes += made_bytes(&shown);
                    self.shown.push(shown);
                } else {
                    self.unshown.push(Arc::clone(stored));
                }
            }
        }
        self.unshown.extend_from_slice(rest);
        Ok(())
    }
}

impl Registry {
    pub fn list<'a>(self: &'a Arc<Self>, call: &'a Call, options: &'a ListOptions) -> BoxFuture<'a, Result<Page>> {
        Box::pin(self.read_page(call, options))
    }

    async fn read_page(self: &Arc<Self>, call: &Call, options: &ListOptions) -> Result<Page> {
        let selection = Selection::new(call, options)?;
        if let Some(namespaces) = FlatNamespaces::asked_by(call, options) {
            let items = off_io_threads(|| namespaces.list(&call.state))?;
            let held = call.hold(items.iter().map(made_bytes).sum())?;
            let version = call.state.version();
            return Ok(Page { items, rest: None, held, version, continue_token: None, remaining: None });
        }
        let PageStart { state, after, seen } = self.starting_point(call, options, &selection.scope).await?;
        // An informer's first list is served whole, as Kubernetes does.
        let is_any = options.version == Some(0) && options.continue_token.is_none();
        let limit = options.limit.filter(|_| !is_any).unwrap_or(usize::MAX);

        let mut cursor = Cursor::new(Arc::clone(&state), after);
        let present = if state.version() > call.state.version() { &state } else { &call.state };
        let mut matches = Matches::default();
        let mut held = call.hold(0)?;
        while !cursor.is_done && matches.len() < limit {
            let found = cursor.next(&selection, present, limit - matches.len()).await;
            matches.add(self, &selection, found).await?;
            drop(held);
            held = call.hold(matches.made_bytes + pointer_bytes(&matches.shown))?;
        }
        let version = state.version();
        let seen = seen.saturating_add(matches.len());
        let after = cursor.after.filter(|_| !cursor.is_done);
        let token =
            after.map(|after| serde_json::json!(ContinueToken { version, after: after.encode(), seen }).to_string());
        let is_unfiltered = options.labels.is_empty() && options.fields.fields().next().is_none();
        let remaining = match (&selection.view, &selection.scope) {
            (View::Cluster(cluster), Scope { resource, namespace, .. })
                if is_unfiltered && token.is_some() && selection.api.cached.is_none() =>
            {
                let namespace = namespace.as_deref().filter(|namespace| !namespace.is_empty());
                Some(state.count(cluster, resource, namespace).saturating_sub(seen))
            }
            _ => None,
        };
        let Matches { shown: items, unshown, .. } = matches;
        let rest = if unshown.is_empty() { None } else { Some(Box::new(Unshown::new(self, selection, unshown)?)) };
        let continue_token = token.map(|token| BASE64_URL_SAFE_NO_PAD.encode(token));
        Ok(Page { items, rest, held, version, continue_token, remaining })
    }

    async fn starting_point(&self, call: &Call, options: &ListOptions, scope: &Scope) -> Result<PageStart> {
        let Some(token) = &options.continue_token else {
            let mut state = self.not_older_than(&call.state, options.version).await?;
            if let Some(version) = options.version.filter(|_| options.exact) {
                let why = "The resourceVersion for the provided list is too old.";
                state = self.store.rewind(scope, version).map_err(|_| Status::expired(why))?;
            }
            return Ok(PageStart { state, after: None, seen: 0 });
        };
        let invalid = || Status::bad_request("invalid continue token: continue key is not valid");
        let token = BASE64_URL_SAFE_NO_PAD.decode(token).map_err(|_| invalid())?;
        let ContinueToken { version, after, seen } = serde_json::from_slice(&token).map_err(|_| invalid())?;
        let mut after = Key::decode(&after).ok_or_else(invalid)?;
        // As in Kubernetes, a token of another resource's list still names a place.
        if !scope.resource.has_any_identity() {
            after.resource = scope.resource.clone();
        }
        self.not_older_than(&call.state, Some(version)).await?;
        let why = "The provided continue parameter is too old to display a consistent list result. \
                   You can start a new list without the continue parameter.";
        let state = self.store.rewind_for_pages(scope, version).map_err(|_| Status::expired(why))?;
        Ok(PageStart { state, after: Some(after), seen })
    }
}
