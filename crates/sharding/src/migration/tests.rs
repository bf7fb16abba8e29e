use serde_json::json;
use warren_catalog::{MoveStep, Residence};

use super::dump::DumpPage;
use super::*;
use crate::test_store::{TestStore, config_map, tenant};

fn migrations(shard: &TestStore, name: &str, epoch: Epoch) -> Migrations {
    Migrations { store: shard.store.clone(), shard: name.into(), peers: None, cipher: None, epoch }
}

fn migration_key() -> Key {
    Key::new(&ClusterName::ROOT, &MIGRATIONS, "", "move")
}

fn move_at(step: MoveStep) -> Move {
    Move {
        migration: migration_key().encode(),
        uid: "first".into(),
        from: "origin".into(),
        to: "destination".into(),
        step,
        after: None,
        why: None,
        encrypted: Vec::new(),
    }
}

/// Stores the receipt in which `teller` says that it is at this step.
async fn tell(shard: &TestStore, teller: &str, step: MoveStep) {
    let key = Receipt::key(&LogicalCluster::key(&tenant()), teller);
    shard.put(&key, Receipt::object(&key, "first", json!(move_at(step)))).await;
}

fn step_of(shard: &TestStore, teller: &str) -> Option<MoveStep> {
    Move::told_by(&shard.store.snapshot(), &tenant(), teller).map(|own| own.step)
}

fn residence(shard: &TestStore) -> Residence {
    Residence::of(&shard.store.snapshot(), &tenant())
}

/// Returns a shard with a Ready cluster, and a migration that asks to move it.
async fn origin() -> TestStore {
    let shard = TestStore::open().await;
    shard.put(&LogicalCluster::key(&tenant()), json!({"status": {"phase": "Ready"}})).await;
    shard.put(&config_map("a"), json!({})).await;
    shard.put(&Receipt::presence_key("destination"), json!({})).await;
    let spec = json!({"logicalCluster": "tenant", "destinationShard": "destination"});
    shard.put(&migration_key(), json!({"metadata": {"uid": "first"}, "spec": spec})).await;
    shard
}

/// Takes all the steps that are due. Before each, a former leader tries it, and must write nothing.
async fn settle(shard: &TestStore, name: &str) {
    let former = migrations(shard, name, shard.take_over().await);
    let leader = migrations(shard, name, shard.take_over().await);
    loop {
        let before = shard.version();
        let late = former.advance(&tenant(), &mut None, &mut Pins::default()).await;
        assert_eq!(shard.version(), before, "the former leader took a step");
        if !leader.advance(&tenant(), &mut None, &mut Pins::default()).await.unwrap() {
            return;
        }
        assert!(late.unwrap_err().to_string().contains("another replica has become the leader"));
    }
}

#[tokio::test]
async fn a_former_leader_starts_no_move() {
    let shard = origin().await;
    let former = migrations(&shard, "origin", shard.take_over().await);
    let leader = migrations(&shard, "origin", shard.take_over().await);
    former.consider(&migration_key(), &mut Pins::default()).await.unwrap_err();
    assert_eq!(residence(&shard), Residence::Here);

    assert!(leader.consider(&migration_key(), &mut Pins::default()).await.unwrap());
    assert_eq!(residence(&shard), Residence::Moving);
}

#[tokio::test]
async fn the_origin_lets_go_only_of_what_the_destination_has_copied() {
    let shard = origin().await;
    migrations(&shard, "origin", Epoch::ENDLESS).consider(&migration_key(), &mut Pins::default()).await.unwrap();
    tell(&shard, "destination", MoveStep::Copying).await;
    settle(&shard, "origin").await;
    assert_eq!(step_of(&shard, "origin"), Some(MoveStep::Frozen));
    assert!(shard.get(&config_map("a")).is_some());

    tell(&shard, "destination", MoveStep::Copied).await;
    settle(&shard, "origin").await;
    assert_eq!(step_of(&shard, "origin"), Some(MoveStep::Released));
    assert_eq!(residence(&shard), Residence::Elsewhere);
    assert!(shard.get(&config_map("a")).is_none());
}

#[tokio::test]
async fn the_origin_opens_a_cluster_that_the_destination_has_abandoned() {
    let shard = origin().await;
    migrations(&shard, "origin", Epoch::ENDLESS).consider(&migration_key(), &mut Pins::default()).await.unwrap();
    tell(&shard, "destination", MoveStep::Abandoned).await;
    settle(&shard, "origin").await;
    assert_eq!(step_of(&shard, "origin"), Some(MoveStep::Cancelled));
    assert_eq!(residence(&shard), Residence::Here);
}

#[tokio::test]
async fn the_destination_opens_a_cluster_only_once_the_origin_has_released_it() {
    let shard = TestStore::open().await;
    let mut logical = json!({"status": {"phase": "Ready"}});
    Residence::close_for_move(&mut logical);
    shard.put(&LogicalCluster::key(&tenant()), logical).await;
    tell(&shard, "destination", MoveStep::Copied).await;
    tell(&shard, "origin", MoveStep::Releasing).await;
    settle(&shard, "destination").await;
    assert_eq!(residence(&shard), Residence::Moving);

    tell(&shard, "origin", MoveStep::Released).await;
    settle(&shard, "destination").await;
    assert_eq!(step_of(&shard, "destination"), Some(MoveStep::Done));
    assert_eq!(residence(&shard), Residence::Here);
}

#[tokio::test]
async fn a_former_leader_stores_no_page_that_it_had_fetched() {
    let shard = TestStore::open().await;
    tell(&shard, "destination", MoveStep::Copying).await;
    let former = shard.take_over().await;
    let leader = shard.take_over().await;
    for (epoch, is_stored) in [(former, false), (leader, true)] {
        let state = shard.store.snapshot();
        let cluster = tenant();
        let mut plan = Plan::for_leader(&state, &epoch);
        let mut step = MovePlan::new(&mut plan, "destination", &cluster);
        let page = DumpPage { objects: vec![(config_map("a"), json!({"metadata": {"name": "a"}}))], next: None };
        let outcome = copy::store_page(&shard.store, &epoch, &mut step, move_at(MoveStep::Copying), page).await;
        assert_eq!(outcome.is_ok(), is_stored);
        assert_eq!(shard.get(&config_map("a")).is_some(), is_stored);
    }
}
