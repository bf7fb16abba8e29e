//! Lists, whole or in pages.

use std::sync::Arc;

use base64::Engine;
use base64::prelude::BASE64_URL_SAFE_NO_PAD;
use futures_util::future::BoxFuture;
use serde::{Deserialize, Serialize};
use warren_catalog::View;
use warren_meta::{ClusterName, Key, Result, Status};
use warren_store::{Hold, Pins, Record, Snapshot};

use crate::call::hold;
use crate::cursor::{Cursor, Sources, Unread};
use crate::flat_namespaces::FlatNamespaces;
use crate::selection::Selection;
use crate::unshown::{Unshown, made_bytes, pointer_bytes};
use crate::waking::charged;
use crate::{Call, ListOptions, Page, Registry};

/// So much of a list is made before its answer starts, when a failure can still be told as a `Status`.
const MADE_AHEAD_BYTES: usize = 2 << 20;
/// A list of a smaller cluster is not worth a pin.
const LARGE_CLUSTER_BYTES: u64 = 256 << 10;

/// A continue token pins nothing: any replica can rebuild the version while its history reaches back to it.
#[derive(Serialize, Deserialize)]
struct ContinueToken {
    /// It is 0 in the token that comes with a 410, which goes on in the present.
    version: u64,
    after: String,
    seen: usize,
}

impl ContinueToken {
    fn decode(text: &str) -> Result<Self> {
        let json = BASE64_URL_SAFE_NO_PAD.decode(text).map_err(|_| invalid_token())?;
        serde_json::from_slice(&json).map_err(|_| invalid_token())
    }

    fn encode(&self) -> String {
        BASE64_URL_SAFE_NO_PAD.encode(serde_json::json!(self).to_string())
    }

    fn into_refusal(self) -> Status {
        let why = "The provided continue parameter is too old to display a consistent list result. \
                   You can start a new list without the continue parameter, or use the continue token in this response \
                   to retrieve the remainder of the results, as they are now.";
        Status::expired(why).with_continue_token(Self { version: 0, ..self }.encode())
    }
}

fn invalid_token() -> Status {
    Status::bad_request("invalid continue token: continue key is not valid")
}

/// Where a page begins.
struct PageStart {
    /// The objects of the list's scope come from here.
    state: Arc<Snapshot>,
    after: Option<Key>,
    /// How many objects the earlier pages had.
    seen: usize,
    /// It keeps `state` readable, however long the list takes.
    hold: Option<Hold>,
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
    pub fn list<'a>(self: &'a Arc<Self>, call: &'a mut Call, options: &'a ListOptions) -> BoxFuture<'a, Result<Page>> {
        Box::pin(async move {
            match (self.read_page(call, options).await, &options.continue_token) {
                (Err(error), Some(token)) if error.code == 410 => Err(ContinueToken::decode(token)?.into_refusal()),
                (outcome, _) => outcome,
            }
        })
    }

    async fn read_page(self: &Arc<Self>, call: &mut Call, options: &ListOptions) -> Result<Page> {
        let selection = Selection::new(call, options)?;
        if let Some(namespaces) = FlatNamespaces::asked_by(call, options) {
            let items = Box::pin(namespaces.list(&self.store, &call.state)).await?;
            let held = call.hold(items.iter().map(made_bytes).sum())?;
            let version = call.state.version();
            return Ok(Page {
                items,
                rest: None,
                held,
                pins: Pins::default(),
                version,
                continue_token: None,
                remaining: None,
            });
        }
        // An informer's first list is served whole, as Kubernetes does.
        let is_any = options.version == Some(0) && options.continue_token.is_none();
        let limit = options.limit.filter(|_| !is_any);
        let most = limit.unwrap_or(usize::MAX);
        let large =
            selection.scope.cluster.as_ref().filter(|cluster| call.state.memory_in(cluster) > LARGE_CLUSTER_BYTES);
        self.keep_awake(call, large).await?;
        let sources = self.wake_for_walk(call, &selection).await?;
        let PageStart { state, after, seen, hold } = self.starting_point(call, options, &selection, limit).await?;

        let mut cursor = Cursor::new(sources, after);
        let present = if state.version() > call.state.version() { &state } else { &call.state };
        let mut matches = Matches::default();
        let mut last_found = None;
        let mut held = call.hold(0)?;
        while !cursor.is_done && matches.len() < most {
            // A token names the last object that was found, so a page cannot end before it has one.
            let may_stop = selection.scope.cluster.is_none() && (limit.is_none() || last_found.is_some());
            if may_stop && cursor.has_fetched_enough() {
                break;
            }
            let found = cursor.next(&self.store, &selection, (&state, present), most - matches.len()).await?;
            last_found = found.last().map(|last| last.key().clone()).or(last_found);
            matches.add(self, &selection, found).await?;
            drop(held);
            held = call.hold(matches.made_bytes + cursor.fetched_bytes + pointer_bytes(&matches.shown))?;
        }
        let version = state.version();
        let seen = seen.saturating_add(matches.len());
        let after = last_found.filter(|_| limit.is_some() && !cursor.is_done);
        let continue_token = after.map(|after| ContinueToken { version, after: after.encode(), seen }.encode());
        let is_unfiltered = options.labels.is_empty() && options.fields.fields().next().is_none();
        let total = (is_unfiltered && continue_token.is_some()).then(|| total_of(&selection, &state)).flatten();
        let remaining = total.map(|total| total.saturating_sub(seen));

        let Matches { shown: items, unshown, .. } = matches;
        let unshown_bytes = if unshown.is_empty() { 0 } else { cursor.fetched_bytes };
        let unread = if limit.is_none() { Unread::after(cursor, version, hold) } else { None };
        let mut rest = None;
        if !unshown.is_empty() || unread.is_some() {
            rest = Some(Box::new(Unshown::new(self, selection, (unshown, unshown_bytes), unread)?));
        }
        let pins = std::mem::take(&mut call.pins);
        Ok(Page { items, rest, held, pins, version, continue_token, remaining })
    }

    /// A list or watch of one cluster wakes it. Returns where one across clusters is to look.
    pub(crate) async fn wake_for_walk(&self, call: &mut Call, selection: &Selection) -> Result<Sources> {
        let scope = &selection.scope;
        let step = |call: &mut Call| {
            if let Some(cluster) = &scope.cluster {
                call.state.list(cluster, &scope.resource, None).map(drop)?;
            }
            Ok(Sources::of(selection, &call.state)?)
        };
        self.until_awake(call, step).await
    }

    async fn starting_point(
        &self,
        call: &mut Call,
        options: &ListOptions,
        selection: &Selection,
        limit: Option<usize>,
    ) -> Result<PageStart> {
        let scope = &selection.scope;
        let Some(token) = &options.continue_token else {
            let mut state = self.not_older_than(&call.state, options.version).await?;
            let mut hold = None;
            if let Some(version) = options.version.filter(|_| options.exact) {
                self.keep_awake(call, scope.cluster.as_ref()).await?;
                let why = "The resourceVersion for the provided list is too old.";
                state = self.store.rewind(scope, version).map_err(|_| Status::expired(why))?;
            } else if limit.is_none() {
                hold = Unread::hold_for(&self.store, &selection.view, &mut state);
            }
            return Ok(PageStart { state, after: None, seen: 0, hold });
        };
        let ContinueToken { version, after, seen } = ContinueToken::decode(token)?;
        let mut after = Key::decode(&after).ok_or_else(invalid_token)?;
        // As in Kubernetes, a token of another resource's list still names a place.
        if !scope.resource.has_any_identity() {
            after.resource = scope.resource.clone();
        }
        let mut state = self.not_older_than(&call.state, Some(version)).await?;
        if version > 0 {
            self.keep_awake(call, scope.cluster.as_ref()).await?;
            state = self.store.rewind_for_pages(scope, version)?;
        }
        Ok(PageStart { state, after: Some(after), seen, hold: None })
    }

    /// A rewind starts from the present, in which the cluster may have gone to sleep since the call read it.
    async fn keep_awake(&self, call: &mut Call, cluster: Option<&ClusterName>) -> Result<()> {
        if let Some(cluster) = cluster {
            call.pins.push(charged(self.store.load(cluster)).await?);
        }
        Ok(())
    }
}

/// Returns how many objects a list without selectors has, where that is known.
fn total_of(selection: &Selection, state: &Snapshot) -> Option<usize> {
    let View::Cluster(cluster) = &selection.view else { return None };
    let namespace = selection.scope.namespace.as_deref().filter(|namespace| !namespace.is_empty());
    // A server may leave the number out, so the page need not start again for it.
    let open = state.open(cluster).ok().filter(|_| selection.api.cached.is_none())?;
    Some(open.count(&selection.scope.resource, namespace))
}
