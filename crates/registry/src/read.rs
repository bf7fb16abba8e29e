//! Stored objects as a request sees them: in its version, pruned and defaulted by today's schema.
//!
//! Nearly always that is the stored bytes themselves, and nothing is parsed.

use std::sync::Arc;
use std::time::Duration;

use serde_json::Value;
use warren_catalog::Api;
use warren_fairness::Share;
use warren_meta::well_known::annotations;
use warren_meta::{Cause, Key, Object, Result, Status};
use warren_store::{Record, Snapshot};

use crate::convert::is_served_as_stored;
use crate::flat_namespaces::FlatNamespaces;
use crate::waking::Reader;
use crate::{Call, ListOptions, Registry, scale};

/// How long a request may wait for a version that this replica has not reached.
const VERSION_WAIT: Duration = Duration::from_secs(3);

impl Registry {
    pub async fn get(&self, call: &mut Call, version: Option<u64>) -> Result<Arc<Record>> {
        self.await_version(call, version).await?;
        if let Some(namespaces) = FlatNamespaces::asked_by(call, &ListOptions::default()) {
            return self.until_awake(call, |call| namespaces.get(&call.state, &call.key(&call.permit.name)?)).await;
        }
        let stored = self.until_awake(call, |call| find_named(call)).await?;
        self.answer(call, stored).await
    }

    /// A stored object as the answer of the call's endpoint. It wakes what it needs, since a write that has been
    /// committed cannot start again.
    pub(crate) async fn answer(&self, call: &Call, record: Arc<Record>) -> Result<Arc<Record>> {
        let mut record = self.present(&call.api, call.share.as_ref(), record).await?;
        if scale::is_asked(call) {
            record = scale::answer(&call.api.kind, &record)?;
        }
        let view = &call.permit.view;
        if let Err(error) = view.present(&call.state, &call.api, &mut record) {
            let mut reader = Reader::waking(&self.store, Arc::clone(&call.state));
            Box::pin(async {
                reader.recover(error).await?;
                reader.read(|state| view.present(state, &call.api, &mut record)).await
            })
            .await?;
        }
        Ok(record)
    }

    /// Returns the record as `api` serves it, apart from its apiVersion and kind.
    pub(crate) async fn present(&self, api: &Api, share: Option<&Share>, record: Arc<Record>) -> Result<Arc<Record>> {
        if is_served_as_stored(api)(&record) {
            return Ok(record);
        }
        Ok(self.convert_some(api, share, &[record]).await?.remove(0))
    }

    /// Rewrites an object of the call's version as the version that is stored.
    pub(crate) async fn to_storage(&self, api: &Api, key: &Key, object: &mut Value) -> Result<()> {
        match api.definition.as_ref().and_then(|all| all.kind(&api.kind.storage_api_version)) {
            Some(stored) if !Arc::ptr_eq(stored, &api.kind) => {
                object.set_annotation(annotations::CLUSTER, key.cluster.as_str());
                Box::pin(self.admission.converter(api).convert(&api.kind, stored, vec![object])).await
            }
            _ => {
                api.kind.to_storage(object);
                Ok(())
            }
        }
    }

    /// A stored object as a tree in the call's version.
    pub(crate) async fn read(&self, api: &Api, stored: &Arc<Record>) -> Result<Value> {
        // The caller counts the tree, before this call and after it.
        let presented = self.present(api, None, Arc::clone(stored)).await?;
        Ok(value_as(api, &presented))
    }

    /// Moves the call to a snapshot that has reached `version`.
    pub(crate) async fn await_version(&self, call: &mut Call, version: Option<u64>) -> Result<()> {
        if version.is_some_and(|version| version > call.state.version()) {
            call.state = Box::pin(self.not_older_than(&call.state, version)).await?;
        }
        Ok(())
    }

    pub(crate) async fn not_older_than(&self, state: &Arc<Snapshot>, version: Option<u64>) -> Result<Arc<Snapshot>> {
        let Some(version) = version.filter(|version| *version > state.version()) else { return Ok(Arc::clone(state)) };
        match tokio::time::timeout(VERSION_WAIT, self.store.reach(version)).await {
            Ok(()) => Ok(self.store.snapshot()),
            Err(_) => {
                let current = self.store.snapshot().version();
                let cause = Cause {
                    reason: "ResourceVersionTooLarge".into(),
                    message: "Too large resource version".into(),
                    ..Cause::default()
                };
                let message = format_args!("Too large resource version: {version}, current: {current}");
                Err(Status::timeout(message).with_causes([cause]).retry_after(1))
            }
        }
    }
}

fn find_named(call: &Call) -> Result<Arc<Record>> {
    let name = &call.permit.name;
    let key = call.permit.view.find(&call.state, name)?.or_else(|| call.key(name).ok());
    let Some(key) = key else { return Err(call.not_found(name)) };
    call.find(&call.state, &key)?.cloned().ok_or_else(|| call.not_found(name))
}

/// The tree of a record that has been presented.
pub(crate) fn value_as(api: &Api, record: &Record) -> Value {
    let mut object = record.value();
    for (field, served) in [("apiVersion", &api.kind.api_version), ("kind", &api.kind.kind)] {
        if object[field] != served.as_str() {
            object[field] = served.as_str().into();
        }
    }
    object
}
