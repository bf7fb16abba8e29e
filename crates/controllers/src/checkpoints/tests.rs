use warren_apis::k8s::core::ConfigMap;
use warren_apis::typed::{ObjectMeta, TypedObject};
use warren_meta::Key;
use warren_meta::well_known::resources::CONFIG_MAPS;
use warren_registry::Plan;
use warren_store::{Backend, Options};

use super::*;

/// What the loop has, without controllers.
struct Parts {
    store: Store,
    checkpoints: Checkpoints,
    queue: Queue<Item>,
    survey: Survey,
}

impl Parts {
    async fn write(&mut self, cluster: &ClusterName, name: &str) {
        let state = self.store.snapshot();
        let mut plan = Plan::for_any_replica(&state);
        let object = ConfigMap { metadata: ObjectMeta::namespaced("default", name), ..ConfigMap::default() };
        plan.create(cluster, &CONFIG_MAPS, &mut object.to_new_json()).unwrap();
        plan.commit(&self.store).await.unwrap();
        self.checkpoints.note_write(cluster, Instant::now());
    }

    /// Returns the `due` of each cluster after a round, if it has a current checkpoint.
    async fn round(&mut self, clusters: [&ClusterName; 2]) -> [Option<Option<u64>>; 2] {
        let Self { store, checkpoints, queue, survey } = self;
        let state = &store.snapshot();
        checkpoints.take_round(Round { state, version: state.version(), quiet: Duration::ZERO, queue, survey });
        checkpoints.stored().await;
        clusters.map(|cluster| current_checkpoint(&store.snapshot(), cluster).map(|checkpoint| checkpoint.due))
    }
}

#[tokio::test]
async fn work_in_another_cluster_shows_in_one_of_the_two_checkpoints() {
    let directory = tempfile::tempdir().unwrap();
    let store = Store::open(Backend::Embedded(directory.path().join("db")), Options::default()).await.unwrap();
    let mut survey = Survey::new(0);
    survey.walk_on(&store.snapshot());
    let queue = Queue::new(usize::MAX, |cluster| cluster.into());
    let mut parts = Parts { checkpoints: Checkpoints::new(store.clone()), store, queue, survey };
    let [cause, target] = &["cause", "target"].map(|name| ClusterName::parse(name).unwrap());
    let (both, settled) = ([cause, target], Some(None));
    let item = Item::Reconcile(0, Key::new(target, &CONFIG_MAPS, "default", "a"));
    parts.write(cause, "a").await;
    parts.write(target, "a").await;
    assert_eq!(parts.round(both).await, [settled; 2]);
    assert_eq!(parts.checkpoints.next_round(), None, "nothing is left to do");

    // A fan-out leaves the work to the target's checkpoint.
    parts.write(cause, "b").await;
    parts.queue.push(item.clone());
    assert_eq!(parts.round(both).await, [settled, Some(UNFINISHED)]);

    // A wake by name holds its cause back, also while it fails.
    parts.write(cause, "c").await;
    parts.checkpoints.note_wake(cause, &item);
    parts.queue.pop();
    parts.checkpoints.note_turn(target);
    parts.queue.fail(item.clone());
    assert_eq!(parts.round(both).await, [None, Some(UNFINISHED)]);

    parts.queue.push(item.clone());
    parts.queue.pop();
    parts.checkpoints.note_turn(target);
    parts.queue.finish(item, Some(Duration::from_secs(3600)));
    let [of_cause, of_target] = parts.round(both).await;
    assert_eq!(of_cause, settled);
    assert!(of_target.flatten().is_some_and(|due| due.abs_diff(unix_seconds() + 3600) < 60), "{of_target:?}");
}
