//! The flat view's Namespaces, where the export has no claim on the real ones.
//!
//! A provider may not learn what else a consumer has, so a namespace exists here while it holds an exported object, and
//! shows only its name, its UID and whether it is being deleted.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use serde_json::json;
use warren_catalog::{Export, Flat, View, off_io_threads, off_io_threads_if};
use warren_fairness::Share;
use warren_meta::well_known::annotations;
use warren_meta::well_known::resources::NAMESPACES;
use warren_meta::{ClusterName, FieldSelector, Key, LabelSelector, Object, Resource, Result, Status, Verb};
use warren_store::{Event, Record, Scope, Snapshot, Store, Watch};

use crate::waking::peek_at_each;
use crate::{Call, ListOptions, WatchEvent};

/// The namespaces of this many consumers are made in one turn.
const CONSUMERS_AT_ONCE: usize = 256;

pub(crate) struct FlatNamespaces {
    /// The exported resources, as they are stored.
    resources: Vec<Resource>,
    name: Option<String>,
    labels: LabelSelector,
    fields: FieldSelector,
    /// What a watcher has been told.
    known: BTreeMap<Key, Arc<Record>>,
}

impl FlatNamespaces {
    /// Returns `None` for a request that is about anything else.
    pub fn asked_by(call: &Call, options: &ListOptions) -> Option<Self> {
        let View::Export { export, .. } = &call.permit.view else { return None };
        call.permit.view.derives_namespaces(&call.api).then(|| Self {
            resources: stored_resources(export),
            name: Some(call.permit.name.to_string()).filter(|name| !name.is_empty() && call.permit.verb != Verb::Get),
            labels: options.labels.clone(),
            fields: options.fields.clone(),
            known: BTreeMap::new(),
        })
    }

    /// Whether the export, as it is now, would still show these.
    pub fn are_those_of(&self, export: &Export) -> bool {
        self.resources == stored_resources(export) && export.claim_on(&NAMESPACES).is_none()
    }

    pub fn get(&self, state: &Snapshot, key: &Key) -> Result<Arc<Record>> {
        let missing = || Status::not_found(&NAMESPACES, &Flat::namespace(&key.cluster, &key.name));
        self.show(state, key)?.ok_or_else(missing)
    }

    pub async fn list(&self, store: &Store, state: &Arc<Snapshot>) -> Result<Vec<Arc<Record>>> {
        Ok(self.all(store, state).await?.into_values().collect())
    }

    /// Returns about how much memory a watcher keeps for what it has been told.
    pub fn known_bytes(&self) -> usize {
        self.known.values().map(|record| memory_of(record)).sum()
    }

    /// Starts from what a client knows who listed at `since`, or from nothing.
    pub async fn watch(
        &mut self,
        store: &Store,
        state: &Arc<Snapshot>,
        since: Option<u64>,
    ) -> Result<(Watch, Vec<WatchEvent>)> {
        let scopes = Vec::from_iter(self.resources.iter().chain([&NAMESPACES]).map(Scope::everywhere));
        let changes = store.watch_all(scopes.clone(), since.unwrap_or(state.version()));
        match since {
            Some(version) => self.known = self.all(store, &store.rewind_all(&scopes, version)?).await?,
            None => self.known = self.all(store, state).await?,
        }
        let initial = self.known.values().filter(|_| since.is_none()).cloned().map(WatchEvent::Added);
        Ok((changes, initial.collect()))
    }

    /// Whether a change to this object may add, change or delete a Namespace.
    pub fn may_follow_from(&self, state: &Snapshot, changed: &Key) -> bool {
        self.resources.contains(&changed.resource)
            || (changed.resource == NAMESPACES && self.has_objects_in(state, &changed.cluster))
    }

    /// The directory tells, which spares a look at the many clusters that are no consumers.
    fn has_objects_in(&self, state: &Snapshot, cluster: &ClusterName) -> bool {
        self.resources.iter().any(|resource| state.count(cluster, resource) > 0)
    }

    /// `state` may be past the change, which then only tells where to look.
    pub fn translate(&mut self, state: &Snapshot, change: &Event) -> Result<Option<WatchEvent>> {
        let changed = change.key();
        if changed.resource != NAMESPACES && !self.resources.contains(&changed.resource) {
            return Ok(None);
        }
        let name = if changed.resource == NAMESPACES { &changed.name } else { &changed.namespace };
        let key = Key::new(&changed.cluster, &NAMESPACES, "", name);
        let Some(now) = self.show(state, &key)? else {
            return Ok(self.known.remove(&key).map(|gone| WatchEvent::Deleted(gone, change.version)));
        };
        let now = Record::detached(&key, &now.value(), change.version)?;
        Ok(match self.known.insert(key, Arc::clone(&now)) {
            None => Some(WatchEvent::Added(now)),
            Some(before) => (!before.has_content_of(&now)).then_some(WatchEvent::Modified(now)),
        })
    }

    /// It wakes no consumer.
    async fn all(&self, store: &Store, state: &Arc<Snapshot>) -> Result<BTreeMap<Key, Arc<Record>>> {
        let holders = off_io_threads(|| {
            let holders: BTreeSet<_> = self.resources.iter().flat_map(|resource| state.holders_of(resource)).collect();
            Vec::from_iter(holders)
        });
        let mut all = BTreeMap::new();
        let mut memory = 0;
        for some in holders.chunks(CONSUMERS_AT_ONCE) {
            let _waiting = Share::hold_in_turn(memory)?;
            let shown = |state: &Snapshot, cluster: &&ClusterName| self.all_in(state, cluster);
            for namespace in peek_at_each(store, state, some, shown).await?.into_iter().flatten() {
                memory += memory_of(&namespace);
                all.insert(namespace.key().clone(), namespace);
            }
            tokio::task::yield_now().await;
        }
        Ok(all)
    }

    fn all_in(&self, state: &Snapshot, cluster: &ClusterName) -> Result<Vec<Arc<Record>>> {
        off_io_threads_if(state.count(cluster, &NAMESPACES) > CONSUMERS_AT_ONCE, || {
            let mut all = Vec::new();
            for namespace in state.list(cluster, &NAMESPACES, None)? {
                all.extend(self.show(state, namespace.key())?);
            }
            Ok(all)
        })
    }

    fn show(&self, state: &Snapshot, key: &Key) -> Result<Option<Arc<Record>>> {
        if !self.has_objects_in(state, &key.cluster) {
            return Ok(None);
        }
        let cluster = state.open(&key.cluster)?;
        let is_used = self.resources.iter().any(|resource| cluster.count(resource, Some(&key.name)) > 0);
        let Some(real) = cluster.get(key).filter(|_| is_used) else { return Ok(None) };
        let name = Flat::namespace(&key.cluster, &key.name);
        let metadata = real.metadata();
        let phase = if real.is_deleting() { "Terminating" } else { "Active" };
        let mut namespace = json!({
            "apiVersion": "v1", "kind": "Namespace", "spec": {}, "status": {"phase": phase},
            "metadata": {
                "name": name, "uid": real.uid(), "labels": {"kubernetes.io/metadata.name": name},
                "annotations": {annotations::CLUSTER: key.cluster.as_str()},
                "creationTimestamp": metadata["creationTimestamp"], "deletionTimestamp": metadata["deletionTimestamp"],
            },
        });
        namespace.map_at(&["metadata"]).retain(|_, value| !value.is_null());
        let is_selected = self.name.as_ref().is_none_or(|wanted| *wanted == name)
            && self.labels.matches(|label| namespace.label(label))
            && self.fields.matches(|field, value| value == if field == "status.phase" { phase } else { &name });
        is_selected.then(|| Record::detached(key, &namespace, real.version())).transpose()
    }
}

fn memory_of(namespace: &Record) -> usize {
    size_of::<(Key, Record)>() + namespace.size()
}

fn stored_resources(export: &Export) -> Vec<Resource> {
    let identity = export.identity.as_deref().unwrap_or_default();
    export.resources.iter().map(|(resource, _)| resource.with_identity(identity)).collect()
}
