//! A real store for this crate's tests.

use std::sync::Arc;

use serde_json::{Value, json};
use tempfile::TempDir;
use warren_meta::well_known::resources::{CONFIG_MAPS, LEASES};
use warren_meta::{ClusterName, Key, Object};
use warren_registry::{Epoch, Plan};
use warren_store::{Backend, Draft, Options, Record, Store};

pub(crate) struct TestStore {
    pub store: Store,
    _directory: TempDir,
}

impl TestStore {
    pub async fn open() -> Self {
        Self::holding_at_most(u64::MAX).await
    }

    pub async fn holding_at_most(max_bytes: u64) -> Self {
        let directory = tempfile::tempdir().unwrap();
        let options = Options { indexers: vec![warren_catalog::index, crate::index], max_bytes, ..Options::default() };
        let store = Store::open(Backend::Embedded(directory.path().join("db")), options).await.unwrap();
        Self { store, _directory: directory }
    }

    pub fn get(&self, key: &Key) -> Option<Arc<Record>> {
        self.store.snapshot().get(key).unwrap().cloned()
    }

    pub fn version(&self) -> u64 {
        self.store.snapshot().version()
    }

    pub async fn put(&self, key: &Key, mut object: Value) -> Arc<Record> {
        object.set(&["metadata", "name"], key.name.as_str());
        let state = self.store.snapshot();
        let mut plan = Plan::for_any_replica(&state);
        plan.put_verbatim(state.get(key).unwrap().map(Arc::as_ref), Draft::new(key.clone(), &object).unwrap());
        Arc::clone(plan.commit(&self.store).await.unwrap()[0].record())
    }

    /// Writes what a replica writes when it becomes the leader, which ends the epoch before.
    pub async fn take_over(&self) -> Epoch {
        Epoch::begun_by(self.put(&Key::new(&ClusterName::ADMIN, &LEASES, "kube-system", "epoch"), json!({})).await)
    }
}

pub(crate) fn tenant() -> ClusterName {
    ClusterName::parse("tenant").unwrap()
}

pub(crate) fn config_map(name: &str) -> Key {
    Key::new(&tenant(), &CONFIG_MAPS, "default", name)
}
