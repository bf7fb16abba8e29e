use std::collections::{BTreeMap, BTreeSet};

use futures_util::future::join_all;
use rand::rngs::StdRng;
use rand::{Rng, SeedableRng};
use warren_harness::eventually;
use warren_store::{CommitError, CountLimit, Counted, MAX_OBJECT_BYTES, Watch};

use super::*;

on_both_backends! {
    a_transaction_happens_whole_or_not_at_all,
    one_of_many_racing_writers_wins,
    waiting_writes_share_a_revision,
    a_count_limit_is_exact,
    everything_survives_a_restart,
    a_watch_resumes_inside_a_batch,
    a_slow_watcher_misses_nothing,
    a_busy_neighbour_expires_only_its_own_watches,
    the_largest_objects_are_stored,
    a_full_store_still_deletes,
    follows_a_model,
}

async fn take(watch: &mut Watch, count: usize) -> Vec<u64> {
    let mut versions = Vec::new();
    while versions.len() < count {
        versions.extend(watch.next().await.unwrap().iter().map(|event| event.version));
    }
    versions
}

async fn a_transaction_happens_whole_or_not_at_all(place: TestBackend) {
    let store = place.open().await;
    let stale = put(&store, "a/n/guard", "red").await;
    let current = put(&store, "a/n/guard", "tan").await;
    let before = store.snapshot();
    let pair = |guard: &Record| {
        txn(|txn| {
            txn.create(draft("a/n/one", "red"));
            txn.create(draft("b/n/two", "red"));
            txn.guard(guard);
        })
    };
    assert_eq!(store.commit(pair(&stale)).await.unwrap_err(), CommitError::Guard(Box::new(key("a/n/guard"))));
    assert_eq!(everything(&store.snapshot()), everything(&before));

    let events = store.commit(pair(&current)).await.unwrap();
    assert_eq!(events[0].version + 1, events[1].version);
    assert_eq!(store.snapshot().lookup(SharedTerm::new(&["red"])).count(), 2);
    assert_eq!((before.objects(), store.snapshot().objects()), (1, 3), "a snapshot does not change");
}

async fn one_of_many_racing_writers_wins(place: TestBackend) {
    let store = place.open().await;
    let old = put(&store, "a/n/x", "0").await;
    let writes = (0..50).map(|writer| store.commit(txn(|txn| txn.replace(&old, draft("a/n/x", &writer.to_string())))));
    let outcomes = join_all(writes.collect::<Vec<_>>()).await;
    assert_eq!(outcomes.iter().filter(|outcome| outcome.is_ok()).count(), 1);
    assert_eq!(outcomes.iter().filter(|outcome| matches!(outcome, Err(CommitError::Guard(_)))).count(), 49);
}

async fn waiting_writes_share_a_revision(place: TestBackend) {
    let store = place.open().await;
    let txns: Vec<Txn> = (0..1000).map(|n| txn(|txn| txn.create(draft(&format!("a/n/{n}"), "x")))).collect();
    let outcomes = join_all(txns.into_iter().map(|txn| store.commit(txn)).collect::<Vec<_>>()).await;
    let versions: Vec<u64> = outcomes.into_iter().map(|outcome| outcome.unwrap()[0].version).collect();
    assert!(versions.is_sorted_by(|earlier, later| earlier < later));
    assert!(versions.iter().all(|version| version % 128 < 127), "the last position is for lists");
    assert!(versions.iter().map(|version| version / 128).collect::<BTreeSet<_>>().len() < versions.len());
}

async fn a_count_limit_is_exact(place: TestBackend) {
    let store = place.open().await;
    put(&store, "a/other/x", "x").await;
    let limit = CountLimit {
        cluster: key("a//x").cluster,
        counted: Counted::Resource(CONFIG_MAPS.clone(), Some("n".into())),
        max: 10,
    };
    let create = |n| {
        txn(|txn| {
            txn.create(draft(&format!("a/n/{n}"), "x"));
            txn.limit(limit.clone());
        })
    };
    let outcomes = join_all((0..100).map(|n| store.commit(create(n))).collect::<Vec<_>>()).await;
    let refusals: Vec<_> = outcomes.into_iter().filter_map(Result::err).collect();
    assert_eq!(refusals, vec![CommitError::Count { limit: 0, used: 10 }; 90]);
}

async fn everything_survives_a_restart(place: TestBackend) {
    let store = place.open().await;
    for at in ["a/n/x", "a//with/slash and ü", "a1/n/x", "system:admin//x", "a/n/last"] {
        put(&store, at, "red").await;
    }
    let first = store.snapshot().get(&key("a/n/x")).unwrap().unwrap().version();
    let deleted = delete(&store, "a/n/last").await;
    let before = store.snapshot();
    store.close().await;

    let store = place.open().await;
    assert_eq!(everything(&store.snapshot()), everything(&before));
    assert_eq!(store.snapshot().version(), before.version());
    assert_eq!(store.snapshot().lookup(SharedTerm::new(&["red"])).count(), 4);
    assert!(store.watch(cluster("a"), first, []).ready().is_err(), "the delete is no longer known");
    assert!(put(&store, "a/n/new", "x").await.version() > deleted, "the version of a delete is not used again");
}

async fn a_watch_resumes_inside_a_batch(place: TestBackend) {
    let store = place.open().await;
    let old = put(&store, "a/n/old", "x").await;
    let batch = txn(|txn| {
        txn.create(draft("a/n/1", "x"));
        txn.delete(&old);
        txn.create(draft("b/n/2", "x"));
        txn.create(draft("a/n/3", "x"));
    });
    let versions: Vec<u64> = store.commit(batch).await.unwrap().iter().map(|event| event.version).collect();
    let mut watch = store.watch(cluster("a"), versions[0], []);
    assert_eq!(take(&mut watch, 2).await, [versions[1], versions[3]]);
    assert_eq!(watch.progress(), store.snapshot().version());
    let later = put(&store, "a/n/1", "y").await;
    assert_eq!(take(&mut watch, 1).await, [later.version()]);
}

async fn a_slow_watcher_misses_nothing(place: TestBackend) {
    let store = place.open().await;
    let mut watch = store.watch(cluster("a"), store.snapshot().version(), []);
    assert!(watch.ready().unwrap().is_empty());
    let writes = (0..3000).map(|n| store.commit(txn(|txn| txn.create(draft(&format!("a/n/{n}"), "x")))));
    let written: Vec<u64> =
        join_all(writes.collect::<Vec<_>>()).await.into_iter().map(|events| events.unwrap()[0].version).collect();
    assert_eq!(take(&mut watch, 3000).await, written);
}

async fn a_busy_neighbour_expires_only_its_own_watches(place: TestBackend) {
    let store = place.open_with(Options { history_bytes: 1, ..Options::default() }).await;
    put(&store, "quiet/n/x", "x").await;
    let seen = put(&store, "busy/n/x", "x").await.version();
    let expires = async || {
        put(&store, "busy/n/x", "y").await;
        store
            .watch(cluster("busy"), seen, [])
            .ready()
            .err()
            .ok_or_else(|| std::io::Error::other("still in the history").into())
    };
    assert_eq!(eventually("the history to move on", expires).await.unwrap().asked, seen);
    assert!(store.rewind(&cluster("busy"), seen).is_err());

    assert_eq!(contents(&store.rewind(&cluster("quiet"), seen).unwrap(), &cluster("quiet")).len(), 1);
    let mut quiet = store.watch(cluster("quiet"), seen, []);
    assert!(quiet.ready().unwrap().is_empty());
    let deleted = delete(&store, "quiet/n/x").await;
    assert_eq!(take(&mut quiet, 1).await, [deleted]);
}

async fn the_largest_objects_are_stored(place: TestBackend) {
    let store = place.open().await;
    let data = noise(MAX_OBJECT_BYTES - draft("a/n/0", "xxx").record().size() + 3);
    let writes = (0..4).map(|n| store.commit(txn(|txn| txn.create(draft(&format!("a/n/{n}"), &data)))));
    for outcome in join_all(writes.collect::<Vec<_>>()).await {
        assert_eq!(outcome.unwrap()[0].record().size(), MAX_OBJECT_BYTES);
    }
    let one_more = json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "0"}, "data": format!("{data}{:100}", "")});
    assert_eq!(Draft::new(key("a/n/0"), &one_more).unwrap_err().code, 413);

    let many = |count| txn(|txn| (0..count).for_each(|n| txn.create(draft(&format!("b/n/{n}"), "x"))));
    assert_eq!(store.commit(many(126)).await.unwrap_err(), CommitError::TooLarge);
    assert_eq!(store.commit(many(125)).await.unwrap().len(), 125);
    store.close().await;
    assert_eq!(place.open().await.snapshot().objects(), 129);
}

async fn a_full_store_still_deletes(place: TestBackend) {
    let store = place.open_with(Options { max_bytes: 1500, ..Options::default() }).await;
    put(&store, "a/n/1", &"x".repeat(1000)).await;
    let second = || store.commit(txn(|txn| txn.create(draft("a/n/2", &"x".repeat(1000)))));
    assert_eq!(second().await.unwrap_err(), CommitError::Full(warren_store::Ceiling::Bytes(1500)));
    delete(&store, "a/n/1").await;
    second().await.unwrap();
}

/// Random writes, against a plain map: scans, counts, pages, past versions and the watch all agree with it.
async fn follows_a_model(place: TestBackend) {
    let store = place.open().await;
    let mut random = StdRng::seed_from_u64(7);
    let mut pick = |words: &[&'static str]| words[random.random_range(0..words.len())];
    let (clusters, namespaces, names) = (["a", "a1", "a-b", "b"], ["", "n", "n1"], ["x", "x/y", "y", "z"]);
    let mut changes = store.changes(store.snapshot().version());
    let (mut model, mut past, mut versions) = (BTreeMap::new(), Vec::new(), Vec::new());
    for step in 0..300 {
        let at = [pick(&clusters), pick(&namespaces), pick(&names)].join("/");
        if model.contains_key(&key(&at)) && pick(&["put", "delete"]) == "delete" {
            versions.push(delete(&store, &at).await);
            model.remove(&key(&at));
        } else {
            versions.push(put(&store, &at, &step.to_string()).await.version());
            model.insert(key(&at), (versions[step], step.to_string()));
        }
        past.push(model.clone());

        let mut maybe = |words: &[&'static str]| Some(pick(words)).filter(|_| pick(&["some", "all"]) == "some");
        let (cluster, namespace, name) = (maybe(&clusters), maybe(&namespaces), maybe(&names));
        let cluster = cluster.and_then(ClusterName::parse);
        let scope = Scope {
            cluster,
            resource: CONFIG_MAPS.clone(),
            namespace: namespace.map(Into::into),
            name: name.map(Into::into),
        };
        let expect = |model: &BTreeMap<Key, (u64, String)>| -> Vec<_> {
            let inside = model.iter().filter(|(key, _)| scope.contains(key));
            inside.map(|(key, (version, data))| (key.encode(), *version, data.clone())).collect()
        };
        let state = store.snapshot();
        assert_eq!(contents(&state, &scope), expect(&model));
        assert_eq!(contents(&store.rewind(&scope, versions[step / 2]).unwrap(), &scope), expect(&past[step / 2]));
        let after = key(&at);
        let rest: Vec<&Key> = state.scan(&scope, Some(&after)).map(|record| record.unwrap().key()).collect();
        assert_eq!(rest, model.keys().filter(|key| scope.contains(key) && **key > after).collect::<Vec<_>>());
        let in_namespace = model.keys().filter(|key| key.cluster == after.cluster && key.namespace == "n").count();
        assert_eq!(state.open(&after.cluster).unwrap().count(&CONFIG_MAPS, Some("n")), in_namespace);
    }
    assert_eq!(take(&mut changes, versions.len()).await, versions);
}
