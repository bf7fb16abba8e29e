//! Lists, whole or in pages.

use std::sync::Arc;

use base64::Engine;
use base64::prelude::BASE64_URL_SAFE_NO_PAD;
use futures_util::future::BoxFuture;
use serde::{Deserialize, Serialize};
use warren_catalog::{Api, View, off_io_threads};
use warren_meta::{FieldSelector, Key, LabelSelector, Result, SmolStr, Status, Verb};
use warren_store::{Record, Scope, Snapshot};

use crate::flat_namespaces::FlatNamespaces;
use crate::{Call, ListOptions, Page, Registry};

/// A list looks at this many objects before other tasks get a turn.
const STRIDE: usize = 2048;

/// A continue token pins nothing: any replica can rebuild the version while its history reaches back to it.
#[derive(Serialize, Deserialize)]
struct ContinueToken {
    version: u64,
    after: String,
    seen: usize,
}

/// Where a page begins.
struct PageStart {
    state: Arc<Snapshot>,
    after: Option<Key>,
    /// How many objects the earlier pages had.
    seen: usize,
}

/// Which objects a list or watch is about.
pub(crate) struct Selection {
    pub scope: Scope,
    pub api: Api,
    pub view: View,
    verb: Verb,
    labels: LabelSelector,
    fields: FieldSelector,
    /// Whether a field selector needs the objects as they are shown.
    looks_inside: bool,
}

impl Selection {
    pub fn new(call: &Call, options: &ListOptions) -> Result<Self> {
        let fields = &options.fields;
        let permit = &call.permit;
        let keeps_names = permit.view.naming().keeps_names();
        fields.fields().try_for_each(|field| call.api.kind.check_field(field)).map_err(Status::bad_request)?;
        let given = |part: &SmolStr| Some(part.clone()).filter(|part| !part.is_empty());
        let namespace = match call.api.kind.namespaced {
            true => given(&permit.namespace)
                .or_else(|| fields.exactly("metadata.namespace").filter(|_| keeps_names).map(SmolStr::from)),
            false => Some(SmolStr::default()),
        };
        // The name is the one that was authorized, so no selector can widen the request.
        let name = given(&permit.name);
        if name.as_deref().zip(fields.exactly("metadata.name")).is_some_and(|(name, selected)| name != selected) {
            return Err(Status::bad_request("fieldSelector metadata.name doesn't match requested name"));
        }
        // A name that the view spells otherwise is not the stored one, so it narrows the selection only as a field does.
        let mut fields = fields.clone();
        let name = name.filter(|name| {
            let is_stored = keeps_names || call.api.kind.namespaced;
            if !is_stored {
                fields.require("metadata.name", name);
            }
            is_stored
        });
        let looks_inside =
            fields.fields().any(|field| !keeps_names || (field != "metadata.name" && field != "metadata.namespace"));
        Ok(Self {
            verb: permit.verb,
            scope: Scope {
                cluster: permit.view.holder(&call.api).cloned(),
                resource: call.api.stored_as.clone(),
                namespace,
                name,
            },
            api: call.api.clone(),
            view: permit.view.clone(),
            labels: options.labels.clone(),
            looks_inside,
            fields,
        })
    }

    pub fn looks_inside(&self) -> bool {
        self.looks_inside
    }

    /// Whether the record matches, as far as can be told without parsing it.
    pub fn may_match(&self, state: &Snapshot, record: &Record) -> bool {
        self.is_asked_for(record) && self.view.shows(state, &self.api, self.verb, record)
    }

    /// Whether the client's selectors match, as far as can be told without parsing.
    pub fn is_asked_for(&self, record: &Record) -> bool {
        let key = record.key();
        let has = |field: &str, value: &str| value == if field == "metadata.name" { &key.name } else { &key.namespace };
        self.labels.matches(|label| record.label(label)) && (self.looks_inside || self.fields.matches(has))
    }

    /// Makes records what the client is shown, and drops those that turn out not to match.
    pub async fn show(&self, registry: &Registry, state: &Snapshot, records: &mut Vec<Arc<Record>>) -> Result<()> {
        registry.present(&self.api, records).await?;
        records.iter_mut().try_for_each(|record| self.view.present(state, &self.api, record))?;
        records.retain(|record| self.matches_inside(record));
        Ok(())
    }

    /// Does what [`Selection::show`] does, for one record at most.
    pub async fn show_one(
        &self,
        registry: &Registry,
        state: &Snapshot,
        record: Option<Arc<Record>>,
    ) -> Result<Option<Arc<Record>>> {
        let Some(mut record) = record else { return Ok(None) };
        registry.present(&self.api, std::slice::from_mut(&mut record)).await?;
        self.view.present(state, &self.api, &mut record)?;
        Ok(self.matches_inside(&record).then_some(record))
    }

    fn matches_inside(&self, record: &Record) -> bool {
        !self.looks_inside || {
            let object = record.value();
            self.fields.matches(|field, value| self.api.kind.field_value(&object, field) == value)
        }
    }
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

    /// Returns up to `most` more matches, presented. There may be none before the end.
    pub async fn next(&mut self, registry: &Registry, selection: &Selection, most: usize) -> Result<Vec<Arc<Record>>> {
        let mut found = Vec::new();
        let last = {
            let mut rest = self.state.scan(&selection.scope, self.after.as_ref()).peekable();
            let mut last = None;
            for record in rest.by_ref().take(STRIDE) {
                last = Some(record);
                found.extend(selection.may_match(&self.state, record).then(|| Arc::clone(record)));
                if found.len() >= most {
                    break;
                }
            }
            self.is_done = rest.peek().is_none();
            last.map(|last| last.key().clone())
        };
        self.after = last.or(self.after.take());
        selection.show(registry, &self.state, &mut found).await?;
        if !self.is_done {
            tokio::task::yield_now().await;
        }
        Ok(found)
    }
}

impl Registry {
    pub fn list<'a>(&'a self, call: &'a Call, options: &'a ListOptions) -> BoxFuture<'a, Result<Page>> {
        Box::pin(self.read_page(call, options))
    }

    async fn read_page(&self, call: &Call, options: &ListOptions) -> Result<Page> {
        let selection = Selection::new(call, options)?;
        if let Some(namespaces) = FlatNamespaces::asked_by(call, options) {
            return off_io_threads(|| namespaces.list(&call.state));
        }
        let PageStart { state, after, seen } = self.starting_point(call, options, &selection.scope).await?;
        // An informer's first list is served whole, as Kubernetes does.
        let is_any = options.version == Some(0) && options.continue_token.is_none();
        let limit = options.limit.filter(|_| !is_any).unwrap_or(usize::MAX);

        let mut cursor = Cursor::new(Arc::clone(&state), after);
        let mut items = Vec::new();
        while !cursor.is_done && items.len() < limit {
            items.append(&mut cursor.next(self, &selection, limit - items.len()).await?);
        }
        let version = state.version();
        let seen = seen.saturating_add(items.len());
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
        Ok(Page { items, version, continue_token: token.map(|token| BASE64_URL_SAFE_NO_PAD.encode(token)), remaining })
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
        let state = self.store.rewind(scope, version).map_err(|_| Status::expired(why))?;
        Ok(PageStart { state, after: Some(after), seen })
    }
}
