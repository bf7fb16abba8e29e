//! Clusters that fall asleep, wake, and are found again after a start.

use futures_util::future::join_all;
use warren_harness::eventually;
use warren_store::{CommitError, CountLimit, Counted, NotLoaded, check};

use super::*;

on_both_backends! {
    a_sleeping_cluster_is_never_absent_and_wakes_as_it_was,
    a_write_wakes_what_it_guards_and_counts,
    a_start_reads_only_what_was_written_after_its_checkpoint,
    a_quiet_collection_outlasts_the_history_across_a_sleep,
    a_hold_outlasts_the_history,
    more_than_fits_memory_is_written_and_read,
    what_outlasts_a_sleep_still_counts,
    damage_fails_one_cluster_until_it_is_discarded,
    an_object_that_escapes_make_large_is_stored,
}

async fn a_sleeping_cluster_is_never_absent_and_wakes_as_it_was(place: TestBackend) {
    let store = place.open_with(sleepy()).await;
    let written = [put(&store, "a/n/x", "red").await, put(&store, "a/n/y", "tan").await];
    put(&store, "root/n/x", "red").await;
    asleep(&store, "a").await;

    let (state, missed) = (store.snapshot(), NotLoaded { cluster: name("a") });
    assert_eq!(state.get(&key("a/n/other")).unwrap_err(), missed);
    assert_eq!(state.scan(&Scope::everywhere(&CONFIG_MAPS), None).next().unwrap().unwrap_err(), missed);
    assert_eq!(state.lookup(SharedTerm::new(&["tan"])).next().unwrap().unwrap_err(), missed);
    assert_eq!((state.count(&name("a"), &CONFIG_MAPS), state.count_under(SharedTerm::new(&["red"]))), (2, 2));
    assert!(state.root().get(&key("root/n/x")).is_some() && state.get(&key("b/n/x")).unwrap().is_none());

    let expected = Vec::from_iter(written.iter().map(describe));
    assert_eq!(streamed(&store, &state, &cluster("a")).await.unwrap(), expected);
    assert_eq!(contents(&store.peek(&state, &[name("a")]).await.unwrap(), &cluster("a")), expected);
    assert!(!store.snapshot().is_awake(&name("a")), "neither wakes it");
    let _pins = join_all((0..8).map(|_| store.load(&name("a")))).await;
    assert_eq!(contents(&store.snapshot(), &cluster("a")), expected);
    assert_eq!(store.snapshot().version(), state.version());
}

async fn a_write_wakes_what_it_guards_and_counts(place: TestBackend) {
    let store = place.open_with(sleepy()).await;
    let stale = put(&store, "a/n/x", "1").await;
    put(&store, "a/n/x", "2").await;
    let create = |at: &str, build: &dyn Fn(&mut Txn)| {
        store.commit(txn(|txn| {
            txn.create(draft(at, "x"));
            build(txn);
        }))
    };
    let limit =
        CountLimit { cluster: name("a"), counted: Counted::Resource(CONFIG_MAPS.clone(), Some("n".into())), max: 1 };
    asleep(&store, "a").await;
    assert_eq!(create("a/n/x", &|_| ()).await.unwrap_err(), CommitError::Guard(Box::new(key("a/n/x"))));
    asleep(&store, "a").await;
    assert_eq!(
        create("b/n/x", &|txn| txn.guard(&stale)).await.unwrap_err(),
        CommitError::Guard(Box::new(key("a/n/x")))
    );
    asleep(&store, "a").await;
    assert_eq!(
        create("a/n/y", &|txn| txn.limit(limit.clone())).await.unwrap_err(),
        CommitError::Count { limit: 0, used: 1 }
    );
}

async fn a_start_reads_only_what_was_written_after_its_checkpoint(place: TestBackend) {
    let store = place.open_with(wakeful()).await;
    // So many share a shape that it gets a row of its own.
    for number in 0..40 {
        put(&store, &format!("c{number}/n/x"), "red").await;
        if number == 20 {
            settle(&store).await;
        }
    }
    settle(&store).await;
    let noted = Checkpoint { version: store.snapshot().version(), due: Some(7), rules: 8, offers: 9 };
    put(&store, "c1/n/y", "tan").await;
    delete(&store, "c2/n/x").await;
    store.checkpoint(vec![(name("c0"), noted), (name("c1"), noted)]).await.unwrap();
    let before = everything(&store.snapshot());
    store.close().await;

    let store = place.open_with(wakeful()).await;
    let state = store.snapshot();
    assert_eq!(Vec::from_iter(state.clusters().filter(|cluster| state.is_awake(cluster))), [&name("c1")]);
    assert_eq!(state.checkpoint(&name("c0")), Some(noted));
    assert!(state.changed_at(&name("c0")) <= noted.version && state.changed_at(&name("c1")) > noted.version);
    assert_eq!((state.clusters().count(), state.count_under(SharedTerm::new(&["red"]))), (39, 39));
    assert_eq!(streamed(&store, &state, &Scope::everywhere(&CONFIG_MAPS)).await.unwrap(), before);
    store.close().await;

    let other_indexers = Options { index_version: 1, ..wakeful() };
    let state = Store::open(place.backend(), other_indexers).await.unwrap().snapshot();
    assert_eq!((everything(&state), state.count_under(SharedTerm::new(&["red"]))), (before, 0));
}

/// Writes to another cluster until the history no longer reaches back to the version.
async fn outlast_history(store: &Store, version: u64) {
    let is_gone = async || {
        put(store, "busy/n/x", "x").await;
        store.changes(version).ready().err().ok_or_else(|| std::io::Error::other("still in the history").into())
    };
    eventually("the history to move on", is_gone).await.unwrap();
}

async fn a_quiet_collection_outlasts_the_history_across_a_sleep(place: TestBackend) {
    let store = place.open_with(Options { history_bytes: 1, ..sleepy() }).await;
    let seen = put(&store, "a/n/x", "x").await.version();
    let secret = Key::new(&name("a"), &warren_meta::well_known::resources::SECRETS, "n", "x");
    store.commit(txn(|txn| txn.create(Draft::new(secret, &json!({"metadata": {}})).unwrap()))).await.unwrap();
    outlast_history(&store, seen).await;
    asleep(&store, "a").await;
    assert!(store.watch(cluster("a"), seen, []).ready().unwrap().is_empty());
    assert_eq!(streamed(&store, &store.rewind(&cluster("a"), seen).unwrap(), &cluster("a")).await.unwrap().len(), 1);
    let _pin = store.load(&name("a")).await.unwrap();
    assert_eq!(contents(&store.rewind(&cluster("a"), seen).unwrap(), &cluster("a")).len(), 1);
}

async fn a_hold_outlasts_the_history(place: TestBackend) {
    let store = place.open_with(Options { history_bytes: 1, ..sleepy() }).await;
    let expected =
        Vec::from_iter([put(&store, "a/n/x", "1").await, put(&store, "a/n/y", "1").await].iter().map(describe));
    asleep(&store, "a").await;
    let hold = store.hold();
    put(&store, "a/n/x", "2").await;
    put(&store, "a/n/new", "2").await;
    outlast_history(&store, delete(&store, "a/n/y").await).await;
    let state = Arc::clone(hold.snapshot());
    assert_eq!(streamed(&store, &state, &cluster("a")).await.unwrap(), expected);
    drop(hold);
    assert_eq!(streamed(&store, &state, &cluster("a")).await.unwrap_err().code, 410);
}

async fn more_than_fits_memory_is_written_and_read(place: TestBackend) {
    const MAX: u64 = 4 << 20;
    let options = Options { max_memory: MAX, ..wakeful() };
    let (awake, store) = (options.accounts.awake.clone(), place.open_with(options).await);
    let data = "x".repeat(500_000);
    let create = async |at: String| loop {
        let mut txn = txn(|txn| txn.create(draft(&at, &data)));
        txn.allowance = warren_store::Allowance::Share { payer: key(&at).cluster, headroom: 0 };
        match store.commit(txn).await {
            Err(CommitError::NoMemory(_)) => {}
            outcome => break outcome.map(drop),
        }
    };
    for number in 0..30 {
        create(format!("c{number}/n/x")).await.unwrap();
    }
    // A long read keeps no cluster from falling asleep.
    let hold = store.hold();
    for number in 0..30 {
        assert!(get(&store, &format!("c{number}/n/x")).await.is_some());
    }
    assert!(awake.held() <= MAX + MAX / 4, "{} bytes are awake", awake.held());
    assert_eq!(streamed(&store, hold.snapshot(), &Scope::everywhere(&CONFIG_MAPS)).await.unwrap().len(), 30);

    let mut outcomes = Vec::new();
    for number in 0..5 {
        outcomes.push(create(format!("large/n/{number}")).await);
    }
    assert_eq!(outcomes, [Ok(()), Ok(()), Ok(()), Ok(()), Err(CommitError::ClusterTooLarge(MAX / 2))]);

    // Work can have two of the largest in hand, and a small one still gets in beside them.
    for number in 0..4 {
        create(format!("other/n/{number}")).await.unwrap();
    }
    let _before = store.snapshot();
    let mut pins = Pins::default();
    for cluster in ["large", "other", "c0"] {
        pins.push(store.load(&name(cluster)).await.unwrap());
    }
}

async fn what_outlasts_a_sleep_still_counts(place: TestBackend) {
    let options = Options { history_bytes: 100_000, ..sleepy() };
    let (lingering, store) = (options.accounts.replaced.clone(), place.open_with(options).await);
    let in_history = Arc::downgrade(&put(&store, "a/n/x", &"x".repeat(500_000)).await);
    let holds = |what: &'static str, holds: bool| if holds { Ok(()) } else { Err(std::io::Error::other(what).into()) };
    eventually("the history to let go", async || holds("it is kept", in_history.strong_count() == 0)).await.unwrap();

    let being_read = get(&store, "a/n/x").await;
    eventually("a charge", async || holds("it is free", lingering.held() >= 500_000)).await.unwrap();
    drop(being_read);
    eventually("the charge to end", async || holds("it lasts", lingering.held() == 0)).await.unwrap();
}

async fn damage_fails_one_cluster_until_it_is_discarded(place: TestBackend) {
    let store = place.open_with(wakeful()).await;
    for at in ["altered/n/x", "altered/n/y", "lacking/n/x", "lacking/n/y", "whole/n/x"] {
        put(&store, at, "red").await;
    }
    settle(&store).await;
    put(&store, "unsettled/n/x", "red").await;
    store.close().await;
    assert!(check(&place.backend(), &wakeful(), false).await.unwrap().faults.is_empty());
    match &place {
        TestBackend::Embedded(_) => {
            let damage = "UPDATE objects SET value = x'0200007b' WHERE key IN ('altered/configmaps/n/x', 'unsettled/configmaps/n/x');
                DELETE FROM objects WHERE key = 'lacking/configmaps/n/x'";
            place.file().execute_batch(damage).unwrap();
        }
        TestBackend::Etcd(_) => {
            let mut client = place.client().await;
            client.put("/test/objects/altered/configmaps/n/x", "\x02\0\0{", None).await.unwrap();
            client.put("/test/objects/unsettled/configmaps/n/x", "\x02\0\0{", None).await.unwrap();
            client.delete("/test/objects/lacking/configmaps/n/x", None).await.unwrap();
        }
    }

    let store = place.open_with(wakeful()).await;
    let damaged = ["altered", "lacking", "unsettled"];
    for cluster in damaged {
        let error = store.load(&name(cluster)).await.unwrap_err();
        assert!(error.code == 500 && error.message.contains(&format!("workspace {cluster} ")), "{error:?}");
        assert!(store.snapshot().open(&name(cluster)).is_err(), "it must not pass for empty");
        let create = store.commit(txn(|txn| txn.create(draft(&format!("{cluster}/n/x"), "x"))));
        assert_eq!(create.await.unwrap_err(), CommitError::NotLoadable(error));
    }
    assert_eq!(streamed(&store, &store.snapshot(), &Scope::everywhere(&CONFIG_MAPS)).await.unwrap_err().code, 500);
    put(&store, "whole/n/x", "tan").await;
    settle(&store).await;
    store.close().await;

    let report = check(&place.backend(), &wakeful(), true).await.unwrap();
    assert_eq!(Vec::from_iter(report.faults.keys().map(ClusterName::as_str)), damaged);
    assert!(check(&place.backend(), &wakeful(), false).await.unwrap().faults.is_empty());
    let store = place.open_with(wakeful()).await;
    let left = streamed(&store, &store.snapshot(), &Scope::everywhere(&CONFIG_MAPS)).await.unwrap();
    let left = Vec::from_iter(left.iter().map(|(key, ..)| key));
    assert_eq!(left, ["altered/configmaps/n/y", "lacking/configmaps/n/y", "whole/configmaps/n/x"]);
}

async fn an_object_that_escapes_make_large_is_stored(place: TestBackend) {
    let store = place.open_with(sleepy()).await;
    let mut random = vec![0_u8; 1 << 20];
    rand::RngCore::fill_bytes(&mut rand::rng(), &mut random);
    for (at, kinds) in [("a/n/controls", 32), ("a/n/ascii", 128)] {
        let data = String::from_iter(random.iter().map(|byte| char::from(byte % kinds)));
        assert!(put(&store, at, &data).await.size() > warren_store::MAX_OBJECT_BYTES);
        asleep(&store, "a").await;
        assert!(get(&store, at).await.unwrap().value()["data"] == data);
    }
}

#[tokio::test]
async fn another_replicas_changes_to_a_sleeping_cluster_are_watched_whole() {
    let place = TestBackend::etcd().await;
    let (writer, watcher) = (place.open_with(wakeful()).await, place.open_with(sleepy()).await);
    let first = [put(&writer, "a/n/x", "red").await, put(&writer, "a/n/y", "red").await];
    let mut watch = watcher.watch(cluster("a"), watcher.barrier().await.unwrap().version(), []);
    asleep(&watcher, "a").await;
    put(&writer, "a/n/x", "tan").await;
    delete(&writer, "a/n/y").await;

    let state = watcher.barrier().await.unwrap();
    let events = watch.ready().unwrap();
    let seen =
        Vec::from_iter(events.iter().map(|event| (event.previous.as_ref().map(describe), event.current.is_some())));
    assert_eq!(seen, [(Some(describe(&first[0])), true), (Some(describe(&first[1])), false)]);
    assert_eq!(["red", "tan"].map(|colour| state.count_under(SharedTerm::new(&[colour]))), [0, 1]);
    assert!(!state.is_awake(&name("a")));
}

#[tokio::test]
async fn tampering_with_a_sleeping_cluster_stops_no_other() {
    let place = TestBackend::etcd().await;
    let store = place.open_with(sleepy()).await;
    put(&store, "a/n/x", "red").await;
    asleep(&store, "a").await;
    place.client().await.delete("/test/objects/a/configmaps/n/x", None).await.unwrap();
    put(&store, "b/n/x", "red").await;
    assert_eq!(store.load(&name("a")).await.unwrap_err().code, 500);
}
