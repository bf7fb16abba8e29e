//! What the APIBindings of several clusters have in common is held once, and one of them pays for it.

use serde_json::Value;
use warren_budget::Account;
use warren_harness::eventually;
use warren_meta::well_known::resources::API_BINDINGS;

use super::*;

on_both_backends! {
    bindings_are_looked_up_in_order_and_counted_however_many_a_cluster_has,
    one_cluster_pays_in_full_for_a_common_part_until_the_last_lets_go,
    a_binding_that_differs_is_paid_for_in_full,
}

/// The list of this many bound resources takes over 10 kB of JSON.
const MANY: usize = 100;

fn binding_key(cluster: &str, binding: &str) -> Key {
    Key::new(&name(cluster), &API_BINDINGS, "", binding)
}

fn binding(cluster: &str, name: &str, group: &str, resources: usize) -> Draft {
    let bound = |number| json!({"resource": format!("r{number}.{group}"), "schema": "s".repeat(100)});
    let status = json!({"boundResources": Vec::from_iter((0..resources).map(bound)), "phase": "Bound"});
    let metadata = json!({"name": name, "uid": cluster});
    let object = json!({"apiVersion": "g/v1", "kind": "APIBinding", "metadata": metadata, "status": status});
    Draft::new(binding_key(cluster, name), &object).unwrap()
}

fn any_binding() -> SharedTerm {
    SharedTerm::new(&["binding"])
}

fn by_resource(record: &Record, terms: &mut Vec<Term>) {
    let object = record.value();
    let Value::Array(bound) = &object["status"]["boundResources"] else { return };
    terms.extend(bound.iter().map(|bound| Term::new(&[bound["resource"].as_str().unwrap()])));
    terms.push(any_binding().into());
}

async fn open(place: &TestBackend, options: Options) -> Store {
    Store::open(place.backend(), Options { indexers: vec![by_resource], ..options }).await.unwrap()
}

async fn write(store: &Store, build: impl FnOnce(&mut Txn)) -> Arc<Record> {
    Arc::clone(store.commit(txn(build)).await.unwrap()[0].record())
}

async fn bindings_are_looked_up_in_order_and_counted_however_many_a_cluster_has(place: TestBackend) {
    let store = open(&place, sleepy()).await;
    let mut all = Vec::new();
    for number in 0..20 {
        all.push(write(&store, |txn| txn.create(binding("a", &format!("b{number}"), &format!("g{number}"), 2))).await);
    }
    // The first few are kept apart from the index. These changes make them take turns with those that are in it.
    for (at, group) in [(0, "later"), (12, "latest"), (3, "last")] {
        let old = all.remove(at);
        all.push(write(&store, |txn| txn.replace(&old, binding("a", &old.key().name, group, 2))).await);
    }
    let deleted = all.remove(1);
    write(&store, |txn| txn.delete(&deleted)).await;

    let expected = Vec::from_iter(all.iter().map(|record| record.value()));
    let check = async |store: &Store| {
        let _pin = store.load(&name("a")).await.unwrap();
        let state = store.snapshot();
        let cluster = state.open(&name("a")).unwrap();
        assert_eq!(Vec::from_iter(cluster.lookup(any_binding()).map(|record| record.value())), expected);
        for (at, record) in all.iter().enumerate() {
            let later = cluster.lookup_after(any_binding(), record.version());
            assert_eq!(Vec::from_iter(later.map(|record| record.value())), expected[at + 1..]);
            let resource = expected[at]["status"]["boundResources"][1]["resource"].as_str().unwrap();
            assert_eq!(Vec::from_iter(cluster.lookup(Term::new(&[resource])).map(|own| own.key())), [record.key()]);
        }
        assert!(["r0.g0", "r0.g2", "r0.g13"].iter().all(|gone| cluster.lookup(Term::new(&[gone])).next().is_none()));
        assert_eq!(state.count_under(any_binding()), 19);
        assert_eq!(Vec::from_iter(state.clusters_under(any_binding(), None)), [&name("a")]);
    };
    check(&store).await;
    asleep(&store, "a").await;
    check(&store).await;
    settle(&store).await;
    store.close().await;
    check(&open(&place, sleepy()).await).await;
}

/// Returns what a cluster without a LogicalCluster is charged while it is awake.
fn charged(awake: &Account, cluster: &str) -> u64 {
    awake.child("/others").child(cluster).held()
}

async fn comes_to(awake: &Account, cluster: &str, bytes: u64) {
    let is_charged = async || match charged(awake, cluster) {
        now if now == bytes => Ok(()),
        now => Err(std::io::Error::other(format!("{cluster} pays for {now} bytes, not {bytes}")).into()),
    };
    eventually("the charge", is_charged).await.unwrap();
}

async fn one_cluster_pays_in_full_for_a_common_part_until_the_last_lets_go(place: TestBackend) {
    let options = sleepy();
    let (awake, store) = (options.accounts.awake.clone(), open(&place, options).await);
    let (mut pins, mut bindings, mut empty) = (Vec::new(), Vec::new(), 0);
    for cluster in ["c", "a", "b"] {
        put(&store, &format!("{cluster}/n/x"), "x").await;
        pins.push(store.load(&name(cluster)).await.unwrap());
        empty = charged(&awake, cluster);
        bindings.push(write(&store, |txn| txn.create(binding(cluster, "b", "g", MANY))).await);
    }
    let in_full = empty + bindings[0].memory();
    comes_to(&awake, "c", in_full).await;
    let own_part = charged(&awake, "a");
    assert!((empty + 500..empty + 1000).contains(&own_part), "{own_part} against {empty}");
    assert!(in_full > empty + 20_000);

    write(&store, |txn| txn.delete(&bindings[0])).await;
    comes_to(&awake, "c", empty).await;
    comes_to(&awake, "a", in_full).await;
    comes_to(&awake, "b", own_part).await;

    drop(pins.remove(1));
    comes_to(&awake, "a", 0).await;
    comes_to(&awake, "b", in_full).await;
    let _again = store.load(&name("a")).await.unwrap();
    comes_to(&awake, "a", own_part).await;
}

async fn a_binding_that_differs_is_paid_for_in_full(place: TestBackend) {
    let with_own_memo = |record: &Record, _: &mut Vec<Term>| {
        if record.key().name == "memo" {
            record.memo(|_| ());
        }
    };
    let options = Options { indexers: vec![by_resource, with_own_memo], ..wakeful() };
    let (awake, store) = (options.accounts.awake.clone(), Store::open(place.backend(), options).await.unwrap());
    for (cluster, name, group) in [("a", "b", "g"), ("b", "b", "h"), ("c", "memo", "g"), ("d", "memo", "g")] {
        put(&store, &format!("{cluster}/n/x"), "x").await;
        let empty = charged(&awake, cluster);
        let record = write(&store, |txn| txn.create(binding(cluster, name, group, MANY))).await;
        comes_to(&awake, cluster, empty + record.memory()).await;
    }
}
