//! One contract, which both backends must keep, and what is particular to each.

#![expect(clippy::disallowed_types, clippy::disallowed_methods, reason = "these tests are of transactions")]

mod contract;
mod embedded;
mod replicas;

use std::sync::Arc;
use std::time::Duration;

use serde_json::json;
use tempfile::TempDir;
use warren_harness::Etcd;
use warren_meta::well_known::resources::CONFIG_MAPS;
use warren_meta::{ClusterName, Key};
use warren_store::{Backend, Draft, EtcdOptions, Options, Record, Scope, Snapshot, Store, Term, Txn};

/// Where a store keeps its data, for as long as a test needs it.
enum TestBackend {
    Embedded(TempDir),
    Etcd(Box<Etcd>),
}

impl TestBackend {
    async fn embedded() -> Self {
        Self::Embedded(TempDir::new().unwrap())
    }

    async fn etcd() -> Self {
        Self::Etcd(Box::new(Etcd::start().await.unwrap()))
    }

    fn backend(&self) -> Backend {
        match self {
            Self::Embedded(directory) => Backend::Embedded(directory.path().join("data")),
            Self::Etcd(etcd) => Backend::Etcd(etcd_options(etcd)),
        }
    }

    async fn open(&self) -> Store {
        self.open_with(Options::default()).await
    }

    async fn open_with(&self, options: Options) -> Store {
        Store::open(self.backend(), Options { indexers: vec![by_colour], ..options }).await.unwrap()
    }
}

fn etcd_options(etcd: &Etcd) -> EtcdOptions {
    EtcdOptions {
        servers: vec![etcd.url()],
        prefix: "/test".into(),
        tls: None,
        compaction_interval: Duration::ZERO,
        quota: warren_store::EtcdQuota::default(),
    }
}

fn by_colour(record: &Record, terms: &mut Vec<Term>) {
    terms.extend(record.label("colour").map(|colour| Term::new(&[colour])));
}

/// From `<cluster>/<namespace>/<name>`.
fn key(text: &str) -> Key {
    let parts: Vec<&str> = text.splitn(3, '/').collect();
    Key::new(&ClusterName::parse(parts[0]).unwrap(), &CONFIG_MAPS, parts[1], parts[2])
}

fn cluster(name: &str) -> Scope {
    Scope { cluster: ClusterName::parse(name), ..Scope::everywhere(&CONFIG_MAPS) }
}

fn draft(at: &str, data: &str) -> Draft {
    let key = key(at);
    let labels = json!({"colour": data.get(..3)});
    let metadata = if data.len() < 3 { json!({"name": key.name}) } else { json!({"name": key.name, "labels": labels}) };
    Draft::new(key, &json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": metadata, "data": data})).unwrap()
}

fn txn(build: impl FnOnce(&mut Txn)) -> Txn {
    let mut txn = Txn::default();
    build(&mut txn);
    txn
}

/// Creates or replaces.
async fn put(store: &Store, at: &str, data: &str) -> Arc<Record> {
    let txn = txn(|txn| match store.snapshot().get(&key(at)) {
        Some(old) => txn.replace(old, draft(at, data)),
        None => txn.create(draft(at, data)),
    });
    Arc::clone(store.commit(txn).await.unwrap()[0].record())
}

async fn delete(store: &Store, at: &str) -> u64 {
    store.commit(txn(|txn| txn.delete(store.snapshot().get(&key(at)).unwrap()))).await.unwrap()[0].version
}

/// Key, version and data of each object.
fn contents(state: &Snapshot, scope: &Scope) -> Vec<(String, u64, String)> {
    let describe = |record: &Arc<Record>| {
        (record.key().encode(), record.version(), record.value()["data"].as_str().unwrap().into())
    };
    state.scan(scope, None).map(describe).collect()
}

fn everything(state: &Snapshot) -> Vec<(String, u64, String)> {
    contents(state, &Scope::everywhere(&CONFIG_MAPS))
}
