//! Several stores on one etcd.

use std::sync::atomic::{AtomicBool, Ordering};

use etcd_client::{DeleteOptions, GetOptions};
use futures_util::future::join_all;
use tokio::net::{TcpListener, TcpStream};
use tokio::task::{JoinHandle, JoinSet};
use warren_harness::eventually;
use warren_store::{CommitError, CountLimit, Counted, OpenError};

use super::*;

#[tokio::test]
async fn replicas_agree_on_every_version() {
    let place = TestBackend::etcd().await;
    let (one, two) = tokio::join!(place.open(), place.open());
    let mut changes = two.changes(two.snapshot().version());
    let written = put(&one, "a/n/x", "1").await.version();
    assert_eq!(two.barrier().await.unwrap().get(&key("a/n/x")).unwrap().unwrap().version(), written);
    let deleted = delete(&two, "a/n/x").await;
    assert_eq!(one.barrier().await.unwrap().version(), two.snapshot().version());
    assert_eq!(changes.ready().unwrap().iter().map(|event| event.version).collect::<Vec<_>>(), [written, deleted]);
}

#[tokio::test]
async fn guards_and_limits_hold_across_replicas() {
    let place = TestBackend::etcd().await;
    let stores = [place.open().await, place.open().await];
    let limit =
        CountLimit { cluster: key("a//x").cluster, counted: Counted::Resource(CONFIG_MAPS.clone(), None), max: 10 };
    let mut writes = Vec::new();
    for n in 0..100 {
        writes.push(stores[n % 2].commit(txn(|txn| txn.create(draft("b/n/same", "x")))));
        writes.push(stores[n % 2].commit(txn(|txn| {
            txn.create(draft(&format!("a/n/{n}"), "x"));
            txn.limit(limit.clone());
        })));
    }
    let outcomes = join_all(writes).await;
    assert_eq!(outcomes.iter().filter(|outcome| outcome.is_ok()).count(), 11);
    assert!(
        outcomes
            .iter()
            .all(|outcome| matches!(outcome, Ok(_) | Err(CommitError::Guard(_) | CommitError::Count { .. })))
    );
    for store in &stores {
        assert_eq!(store.barrier().await.unwrap().objects(), 11);
    }
}

/// Forwards to etcd until it is aborted.
async fn forward(port: u16, etcd: &Etcd) -> JoinHandle<()> {
    let (listener, target) = (TcpListener::bind(("127.0.0.1", port)).await.unwrap(), etcd.url().replace("http://", ""));
    tokio::spawn(async move {
        let mut connections = JoinSet::new();
        loop {
            let (mut near, mut far) = (listener.accept().await.unwrap().0, TcpStream::connect(&target).await.unwrap());
            connections.spawn(async move { tokio::io::copy_bidirectional(&mut near, &mut far).await });
        }
    })
}

#[tokio::test]
async fn a_replica_that_missed_compacted_changes_reloads() {
    let place = TestBackend::etcd().await;
    let TestBackend::Etcd(etcd) = &place else { unreachable!() };
    let port = warren_harness::free_port().unwrap();
    let link = forward(port, etcd).await;
    let far = EtcdOptions { servers: vec![format!("http://127.0.0.1:{port}")], ..etcd_options(etcd) };
    let far = Store::open(Backend::Etcd(far), Options::default()).await.unwrap();
    let seen = put(&far, "a/n/gone", "x").await.version();
    let compacting = EtcdOptions { compaction_interval: Duration::from_millis(20), ..etcd_options(etcd) };
    let near = Store::open(Backend::Etcd(compacting), Options::default()).await.unwrap();
    let mut watch = far.watch(cluster("a"), seen, []);
    assert!(watch.ready().unwrap().is_empty());

    link.abort();
    link.await.unwrap_err();
    near.barrier().await.unwrap();
    let missed = delete(&near, "a/n/gone").await / 128;
    put(&near, "a/n/new", "x").await;
    let mut client = place.client().await;
    let is_compacted =
        async || match client.get("/test/head-2", Some(GetOptions::new().with_revision(missed as i64))).await {
            Ok(_) => Err(std::io::Error::other("not compacted yet").into()),
            Err(_) => Ok(()),
        };
    eventually("compaction", is_compacted).await.unwrap();

    let _link = forward(port, etcd).await;
    assert!(watch.next().await.is_err(), "the watch cannot know of the delete");
    assert_eq!(everything(&far.barrier().await.unwrap()), everything(&near.snapshot()));
}

#[tokio::test]
async fn rides_out_a_restart_of_etcd() {
    let mut place = TestBackend::etcd().await;
    let store = place.open().await;
    let mut watch = store.watch(cluster("a"), put(&store, "a/n/x", "1").await.version(), []);
    let TestBackend::Etcd(etcd) = &mut place else { unreachable!() };
    etcd.process.kill();
    assert_eq!(store.barrier().await.err().unwrap().code, 503);
    etcd.restart().await.unwrap();
    eventually("the barrier", async || Ok(store.barrier().await?)).await.unwrap();
    let written = put(&store, "a/n/x", "2").await.version();
    assert_eq!(watch.next().await.unwrap()[0].version, written);
}

#[tokio::test]
async fn a_prefix_with_other_data_is_refused_and_left_alone() {
    let place = TestBackend::etcd().await;
    let mut client = place.client().await;
    client.put("/test/pods/default/web", "theirs", None).await.unwrap();
    assert!(matches!(Store::open(place.backend(), Options::default()).await, Err(OpenError::Foreign)));
    assert_eq!(client.get("/", Some(GetOptions::new().with_prefix())).await.unwrap().count(), 1);
}

#[tokio::test]
async fn stops_when_its_data_is_taken_away() {
    let place = TestBackend::etcd().await;
    let store = place.open().await;
    put(&store, "a/n/x", "1").await;
    place.client().await.delete("/test/", Some(DeleteOptions::new().with_prefix())).await.unwrap();
    assert!(store.fault().await.starts_with("cannot follow etcd"));
}

#[tokio::test(flavor = "multi_thread")]
async fn a_replica_loads_while_another_writes_and_compacts() {
    let place = TestBackend::etcd().await;
    let TestBackend::Etcd(etcd) = &place else { unreachable!() };
    let compacting = EtcdOptions { compaction_interval: Duration::from_millis(200), ..etcd_options(etcd) };
    let busy = Store::open(Backend::Etcd(compacting), Options::default()).await.unwrap();
    // Pages have grown large by the time that they reach the large objects.
    for number in 0..300 {
        let bytes = if number < 270 { 1 } else { 1_000_000 };
        put(&busy, &format!("a/n/{number:03}"), &noise(bytes)).await;
    }
    let is_open = AtomicBool::new(false);
    let writing = async {
        for round in (0..).take_while(|_| !is_open.load(Ordering::Relaxed)) {
            let name = format!("{}/n/{:03}", ["a", "b"][round % 2], round * 7 % 250);
            match busy.snapshot().get(&key(&name)).unwrap() {
                Some(_) if round % 3 == 0 => _ = delete(&busy, &name).await,
                _ => _ = put(&busy, &name, &round.to_string()).await,
            }
        }
    };
    let opening = async {
        let opened = place.open().await;
        is_open.store(true, Ordering::Relaxed);
        opened
    };
    let (late, ()) = tokio::join!(opening, writing);
    assert!(everything(&late.barrier().await.unwrap()) == everything(&busy.snapshot()));
}
