//! One contract, which both backends must keep, and what is particular to each.

#![expect(clippy::disallowed_types, clippy::disallowed_methods, reason = "these tests are of transactions")]

macro_rules! on_both_backends {
    ($($test:ident,)*) => {$(
        mod $test {
            #[tokio::test]
            async fn embedded() {
                super::$test(super::TestBackend::embedded().await).await;
            }

            #[tokio::test]
            async fn etcd() {
                super::$test(super::TestBackend::etcd().await).await;
            }
        }
    )*};
}

mod common;
mod contract;
mod embedded;
mod formats;
mod model;
mod replicas;
mod sleep;

use std::sync::Arc;
use std::time::Duration;

use serde_json::json;
use tempfile::TempDir;
use warren_harness::Etcd;
use warren_meta::well_known::resources::CONFIG_MAPS;
use warren_meta::{ClusterName, Key, Status};
use warren_store::{
    Backend, Checkpoint, Draft, EtcdOptions, Options, Pins, Record, Scope, SharedTerm, Snapshot, Store, Term, Txn,
};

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

    fn file(&self) -> rusqlite::Connection {
        let Backend::Embedded(path) = self.backend() else { unreachable!() };
        rusqlite::Connection::open(path).unwrap()
    }

    async fn client(&self) -> etcd_client::Client {
        let Self::Etcd(etcd) = self else { unreachable!() };
        etcd_client::Client::connect([etcd.url()], None).await.unwrap()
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
    terms.extend(record.label("colour").map(|colour| Term::from(SharedTerm::new(&[colour]))));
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

/// Returns text that hardly compresses.
fn noise(bytes: usize) -> String {
    let mut random = vec![0; bytes];
    rand::RngCore::fill_bytes(&mut rand::rng(), &mut random);
    random.into_iter().map(|byte: u8| char::from(b'^' + byte % 32)).collect()
}

fn txn(build: impl FnOnce(&mut Txn)) -> Txn {
    let mut txn = Txn::default();
    build(&mut txn);
    txn
}

/// Loads the key's cluster if it sleeps.
async fn get(store: &Store, at: &str) -> Option<Arc<Record>> {
    store.read(&mut Pins::default(), |state| Ok(state.get(&key(at))?.cloned())).await.unwrap().0
}

/// Creates or replaces.
async fn put(store: &Store, at: &str, data: &str) -> Arc<Record> {
    let old = get(store, at).await;
    let txn = txn(|txn| match &old {
        Some(old) => txn.replace(old, draft(at, data)),
        None => txn.create(draft(at, data)),
    });
    Arc::clone(store.commit(txn).await.unwrap()[0].record())
}

async fn delete(store: &Store, at: &str) -> u64 {
    let old = get(store, at).await.unwrap();
    store.commit(txn(|txn| txn.delete(&old))).await.unwrap()[0].version
}

fn name(cluster: &str) -> ClusterName {
    ClusterName::parse(cluster).unwrap()
}

/// With these, a cluster falls asleep as soon as nothing pins it.
fn sleepy() -> Options {
    Options { idle_time: Some(Duration::ZERO), ..Options::default() }
}

/// With these, a cluster stays as a start or a load has left it.
fn wakeful() -> Options {
    Options { idle_time: Some(Duration::from_secs(3600)), ..Options::default() }
}

async fn asleep(store: &Store, cluster: &str) {
    let sleeps = async || match store.snapshot().is_awake(&name(cluster)) {
        true => Err(std::io::Error::other("it is awake").into()),
        false => Ok(()),
    };
    warren_harness::eventually("the cluster to fall asleep", sleeps).await.unwrap();
}

/// Stores a checkpoint for every cluster.
async fn settle(store: &Store) {
    let state = store.barrier().await.unwrap();
    let checkpoint = Checkpoint { version: state.version(), ..Checkpoint::default() };
    store.checkpoint(state.clusters().map(|cluster| (cluster.clone(), checkpoint)).collect()).await.unwrap();
}

/// Returns what [`contents`] would if all clusters were awake.
async fn streamed(store: &Store, state: &Arc<Snapshot>, scope: &Scope) -> Result<Vec<(String, u64, String)>, Status> {
    let mut all: Vec<Arc<Record>> = Vec::new();
    loop {
        let piece = store.read_on(state, scope, all.last().map(|last| last.key())).await?;
        if piece.is_empty() {
            return Ok(all.iter().map(describe).collect());
        }
        all.extend(piece);
    }
}

fn describe(record: &Arc<Record>) -> (String, u64, String) {
    (record.key().encode(), record.version(), record.value()["data"].as_str().unwrap().into())
}

/// Key, version and data of each object.
fn contents(state: &Snapshot, scope: &Scope) -> Vec<(String, u64, String)> {
    state.scan(scope, None).map(Result::unwrap).map(describe).collect()
}

fn everything(state: &Snapshot) -> Vec<(String, u64, String)> {
    contents(state, &Scope::everywhere(&CONFIG_MAPS))
}
