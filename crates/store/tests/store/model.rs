//! Random writes by two replicas, sleep, loads, checkpoints and restarts, against a plain map.

use std::collections::BTreeMap;

use futures_util::future::{join, join_all};
use rand::prelude::*;
use warren_store::{CommitError, Event, Pin, Watch, check};

use super::*;

const CLUSTERS: [&str; 6] = ["a", "a1", "a-b", "b", "root", "zz9"];
const COLOURS: [&str; 3] = ["red", "tan", "sky"];
const STEPS: usize = 250;

type Model = BTreeMap<Key, (u64, String)>;

on_both_backends! {
    nothing_is_lost_or_left_behind,
}

fn expected(model: &Model, scope: &Scope) -> Vec<(String, u64, String)> {
    let inside = model.iter().filter(|(key, _)| scope.contains(key));
    inside.map(|(key, (version, data))| (key.encode(), *version, data.clone())).collect()
}

/// Applies an event, which must follow on what the model has.
fn apply(model: &mut Model, event: &Event) {
    let entry = |record: &Arc<Record>| (record.version(), describe(record).2);
    let previous = match &event.current {
        Some(record) => model.insert(event.key().clone(), entry(record)),
        None => model.remove(event.key()),
    };
    assert_eq!(previous, event.previous.as_ref().map(entry), "{event:?}");
}

/// A store, with a wildcard watch and what that has shown.
struct Replica {
    store: Store,
    watch: Watch,
    watched: Model,
    /// The model at each version since the store was opened.
    past: Vec<(u64, Model)>,
    pins: Vec<Pin>,
}

impl Replica {
    async fn open(place: &TestBackend, model: &Model) -> Self {
        let store = place.open_with(sleepy()).await;
        let watch = store.watch(Scope::everywhere(&CONFIG_MAPS), store.snapshot().version(), []);
        Self { store, watch, watched: model.clone(), past: Vec::new(), pins: Vec::new() }
    }

    async fn compare(&mut self, model: &Model, random: &mut StdRng) {
        let state = self.store.barrier().await.unwrap();
        loop {
            let events = self.watch.published().unwrap();
            events.iter().for_each(|event| apply(&mut self.watched, event));
            if events.is_empty() {
                break;
            }
        }
        assert_eq!(self.watched, *model);
        self.past.push((state.version(), model.clone()));

        assert_eq!(state.objects(), model.len());
        for colour in COLOURS {
            let mut holders = Vec::from_iter(
                model.iter().filter(|(_, (_, data))| data.starts_with(colour)).map(|(key, _)| &key.cluster),
            );
            assert_eq!(state.count_under(SharedTerm::new(&[colour])), holders.len());
            holders.dedup();
            assert_eq!(Vec::from_iter(state.clusters_under(SharedTerm::new(&[colour]), None)), holders);
        }
        let one = CLUSTERS.choose(random).unwrap();
        let scope = Scope {
            cluster: random.random_bool(0.3).then(|| name(one)),
            namespace: random.random_bool(0.3).then(|| "n".into()),
            ..Scope::everywhere(&CONFIG_MAPS)
        };
        let (version, then) = self.past.choose(random).unwrap();
        let rewound = self.store.rewind(&scope, *version).unwrap();
        assert_eq!(streamed(&self.store, &rewound, &scope).await.unwrap(), expected(then, &scope));
        let peeked = self.store.peek(&state, &[name(one)]).await.unwrap();
        assert_eq!(contents(&peeked, &cluster(one)), expected(model, &cluster(one)));
    }
}

/// Puts or deletes one object, or now and then deletes a whole cluster.
async fn write(store: &Store, seed: u64) -> Vec<Arc<Event>> {
    let random = &mut StdRng::seed_from_u64(seed);
    let at =
        [CLUSTERS.as_slice(), &["", "n"], &["x", "x/y", "z"]].map(|words| *words.choose(random).unwrap()).join("/");
    let (key, choice, data) =
        (key(&at), random.random_range(0..20), format!("{}{seed}", COLOURS.choose(random).unwrap()));
    let decide = |state: &Arc<Snapshot>| {
        let cluster = state.open(&key.cluster)?;
        Ok(txn(|txn| match cluster.get(&key) {
            _ if choice == 0 => cluster.content().for_each(|record| txn.delete(record)),
            Some(old) if choice < 7 => txn.delete(old),
            Some(old) => txn.replace(old, draft(&at, &data)),
            None => txn.create(draft(&at, &data)),
        }))
    };
    let (txn, _) = store.read(&mut Pins::default(), decide).await.unwrap();
    match store.commit(txn).await {
        Err(CommitError::Guard(_)) => Vec::new(),
        outcome => outcome.unwrap(),
    }
}

async fn nothing_is_lost_or_left_behind(place: TestBackend) {
    let number = |name: &str, default: u64| std::env::var(name).map_or(default, |text| text.parse().unwrap());
    let (seed, steps) = (number("SEED", 1), STEPS * number("ROUNDS", 1) as usize);
    let (random, mut model) = (&mut StdRng::seed_from_u64(seed), Model::new());
    let mut replicas = vec![Replica::open(&place, &model).await];
    if matches!(place, TestBackend::Etcd(_)) {
        replicas.push(Replica::open(&place, &model).await);
    }
    let mut times_asleep = 0;
    for _ in 0..steps {
        let (one, other) = (random.random_range(0..replicas.len()), random.random_range(0..replicas.len()));
        let cluster = name(CLUSTERS.choose(random).unwrap());
        let writes = Vec::from_iter(
            (0..random.random_range(1..4)).map(|_| (&replicas.choose(random).unwrap().store, random.random())),
        );
        let writes = join_all(writes.into_iter().map(|(store, seed)| write(store, seed)));
        // Each of these races with the writes.
        let (store, choice) = (&replicas[one].store, random.random_range(0..10));
        let beside = async {
            match choice {
                0..3 => return store.load(&cluster).await.map(Some).unwrap(),
                3..6 => {
                    let checkpoint = Checkpoint { version: store.snapshot().version(), ..Checkpoint::default() };
                    store.checkpoint(CLUSTERS.map(|cluster| (name(cluster), checkpoint)).into()).await.unwrap();
                }
                _ => {}
            }
            None
        };
        let (events, pin) = join(writes, beside).await;
        let mut events = events.concat();
        events.sort_by_key(|event| event.version);
        events.iter().for_each(|event| apply(&mut model, event));
        replicas[one].pins.extend(pin);

        match random.random_range(0..12) {
            0 => {
                // Closing stores no checkpoint, so the next start finds what it would after a kill.
                replicas.remove(other).store.close().await;
                assert_eq!(check(&place.backend(), &sleepy(), false).await.unwrap().faults, BTreeMap::new());
                replicas.push(Replica::open(&place, &model).await);
            }
            1..6 => {
                replicas[other].pins.clear();
                if cluster != ClusterName::ROOT && replicas[other].store.barrier().await.unwrap().contains(&cluster) {
                    asleep(&replicas[other].store, cluster.as_str()).await;
                    times_asleep += 1;
                }
            }
            _ => {}
        }
        for replica in &mut replicas {
            replica.compare(&model, random).await;
        }
    }
    assert!(times_asleep > steps / 10);
}
