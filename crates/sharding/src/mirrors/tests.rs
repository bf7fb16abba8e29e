use serde_json::json;
use warren_cache::Stamp;
use warren_catalog::LogicalCluster;

use super::*;
use crate::test_store::{TestStore, config_map, tenant};

fn mirrors<'a>(shard: &'a TestStore, epoch: &'a Epoch) -> Mirrors<'a> {
    Mirrors { store: &shard.store, shard: "here", epoch, cipher: None }
}

fn entry(shard: &str, key: Key) -> Entry {
    let object = json!({"metadata": {"name": key.name, "uid": "theirs"}, "data": {"color": "red"}});
    Entry { shard: shard.into(), key, stamp: Stamp::default(), object }
}

#[tokio::test]
async fn a_mirror_keeps_its_uid_and_is_written_once() {
    let shard = TestStore::open().await;
    let epoch = shard.take_over().await;
    let entries = [entry("there", config_map("a"))];
    mirrors(&shard, &epoch).apply(&entries).await.unwrap();
    let stored = shard.get(&config_map("a")).unwrap();
    assert_eq!(stored.uid(), "theirs");
    assert_eq!(stored.mirrored_from().unwrap(), "there");

    let before = shard.version();
    mirrors(&shard, &epoch).apply(&entries).await.unwrap();
    assert_eq!(shard.version(), before);
}

#[tokio::test]
async fn a_former_leader_stores_no_mirror() {
    let shard = TestStore::open().await;
    let former = shard.take_over().await;
    shard.take_over().await;
    let refusal = mirrors(&shard, &former).apply(&[entry("there", config_map("a"))]).await.unwrap_err();
    assert_eq!(refusal.message, "another replica has become the leader");
    assert!(shard.get(&config_map("a")).is_none());
}

#[tokio::test]
async fn the_cache_cannot_touch_a_cluster_that_the_shard_holds() {
    let shard = TestStore::open().await;
    shard.put(&LogicalCluster::key(&tenant()), json!({})).await;
    shard.put(&config_map("own"), json!({})).await;
    let before = shard.version();
    let in_admin = Key { cluster: ClusterName::ADMIN, ..config_map("a") };
    let entries = [config_map("own"), config_map("new"), in_admin].map(|key| entry("there", key));
    mirrors(&shard, &Epoch::ENDLESS).apply(&entries).await.unwrap();
    assert_eq!(shard.version(), before);
}

#[tokio::test]
async fn only_its_own_shard_withdraws_a_mirror() {
    let shard = TestStore::open().await;
    let epoch = shard.take_over().await;
    let mirrors = mirrors(&shard, &epoch);
    let key = config_map("a");
    mirrors.apply(&[entry("there", key.clone()), Entry::gone("elsewhere", &key)]).await.unwrap();
    assert!(shard.get(&key).is_some());
    mirrors.apply(&[Entry::gone("there", &key)]).await.unwrap();
    assert!(shard.get(&key).is_none());
}

#[tokio::test]
async fn a_mirror_that_the_cache_lacks_goes_only_if_its_shard_is_complete() {
    let shard = TestStore::open().await;
    let epoch = shard.take_over().await;
    let mirrors = mirrors(&shard, &epoch);
    mirrors.apply(&[entry("complete", config_map("a")), entry("partial", config_map("b"))]).await.unwrap();
    mirrors.replace(Vec::new(), &HashSet::from(["complete".into()])).await.unwrap();
    assert!(shard.get(&config_map("a")).is_none());
    assert!(shard.get(&config_map("b")).is_some());
}

#[tokio::test]
async fn more_entries_than_fit_one_transaction_all_arrive() {
    let shard = TestStore::open().await;
    let epoch = shard.take_over().await;
    let entries: Vec<_> = (0..300).map(|number| entry("there", config_map(&number.to_string()))).collect();
    mirrors(&shard, &epoch).apply(&entries).await.unwrap();
    assert_eq!(shard.store.snapshot().objects_in(&tenant()), 300);
}

#[tokio::test]
async fn a_full_store_still_takes_removals() {
    let shard = TestStore::holding_at_most(1000).await;
    let epoch = shard.take_over().await;
    let mirrors = mirrors(&shard, &epoch);
    mirrors.apply(&[entry("there", config_map("old"))]).await.unwrap();
    let mut large = entry("there", config_map("large"));
    large.object["data"]["color"] = "x".repeat(2000).into();
    let refusal = mirrors.apply(&[large, Entry::gone("there", &config_map("old"))]).await.unwrap_err();
    assert_eq!(refusal.code, 507);
    assert_eq!(shard.store.snapshot().objects_in(&tenant()), 0);
}
