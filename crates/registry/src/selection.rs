//! Which objects a list or watch is about, and how they are shown.

use std::sync::Arc;

use warren_catalog::{Api, View};
use warren_fairness::Share;
use warren_meta::{FieldSelector, LabelSelector, Result, SmolStr, Status, Verb};
use warren_store::{Loaded, Record, Scope, Snapshot};

use crate::convert::is_served_as_stored;
use crate::waking::peek_at_each;
use crate::{Call, ListOptions, Registry};

#[derive(Clone)]
pub(crate) struct Selection {
    pub scope: Scope,
    pub api: Api,
    pub view: View,
    pub share: Option<Share>,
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
            share: call.share.clone(),
            labels: options.labels.clone(),
            looks_inside,
            fields,
        })
    }

    pub fn looks_inside(&self) -> bool {
        self.looks_inside
    }

    /// Whether the record matches, as far as can be told without parsing it.
    pub fn may_match(&self, state: &Snapshot, record: &Record) -> Loaded<bool> {
        Ok(self.is_asked_for(record) && self.view.shows(state, &self.api, self.verb, record)?)
    }

    /// Whether the client's selectors match, as far as can be told without parsing.
    pub fn is_asked_for(&self, record: &Record) -> bool {
        let key = record.key();
        let has = |field: &str, value: &str| value == if field == "metadata.name" { &key.name } else { &key.namespace };
        self.labels.matches(|label| record.label(label)) && (self.looks_inside || self.fields.matches(has))
    }

    /// Whether all these records are shown as they are stored, which is the usual case.
    pub fn shows_as_stored(&self, records: &[Arc<Record>]) -> bool {
        let is_served_as_stored = is_served_as_stored(&self.api);
        !self.looks_inside
            && self.api.cached.is_none()
            && self.view.naming().keeps_names()
            && records.iter().all(|record| is_served_as_stored(record))
    }

    /// Returns the first records as the client is shown them, and at least one. Some may turn out not to match.
    pub async fn show_some(&self, registry: &Registry, records: &[Arc<Record>]) -> Result<Vec<Arc<Record>>> {
        let converted = registry.convert_some(&self.api, self.share.as_ref(), records).await?;
        let show = |state: &Snapshot, record: &Arc<Record>| {
            let mut shown = Arc::clone(record);
            self.view.present(state, &self.api, &mut shown).map(|()| shown)
        };
        let store = &registry.store;
        peek_at_each(store, &store.snapshot(), &converted, show).await
    }

    /// Returns the record as the client is shown it, unless it turns out not to match.
    pub async fn show_one(
        &self,
        registry: &Registry,
        state: &Snapshot,
        record: Option<Arc<Record>>,
    ) -> Result<Option<Arc<Record>>> {
        let Some(record) = record else { return Ok(None) };
        let mut record = registry.present(&self.api, self.share.as_ref(), record).await?;
        self.view.present(state, &self.api, &mut record)?;
        Ok(self.matches_inside(&record).then_some(record))
    }

    pub fn matches_inside(&self, record: &Record) -> bool {
        !self.looks_inside || {
            let object = record.value();
            self.fields.matches(|field, value| self.api.kind.field_value(&object, field) == value)
        }
    }
}
