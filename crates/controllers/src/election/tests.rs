use std::sync::Mutex;

use warren_apis::k8s::core::ConfigMap;
use warren_catalog::Limits;
use warren_fairness::Fairness;
use warren_meta::well_known::resources::CONFIG_MAPS;
use warren_store::{Backend, Options};

use super::*;
use crate::cluster::Cluster;
use crate::context::Context;
use crate::controller::{Changed, Controller, Next};
use crate::run::Loop;
use crate::running::{self, Running};
use crate::wakes::Wakes;

/// Decides once to write an object, and stands still between that and the commit.
struct Stalls {
    has_decided: tokio::sync::mpsc::UnboundedSender<()>,
    gate: Arc<Mutex<()>>,
}

fn written() -> Key {
    Key::new(&ClusterName::ROOT, &CONFIG_MAPS, "default", "late")
}

impl Controller for Stalls {
    fn name(&self) -> &'static str {
        "stalls"
    }

    fn wake(&self, _: Cluster<'_>, _: Changed<'_>, wakes: &mut Wakes<'_>) {
        wakes.key(&written());
    }

    fn reconcile(&self, context: &mut Context<'_>, key: &Key) -> Result<Next> {
        if context.cluster.get(key).is_none() {
            let metadata = ObjectMeta::namespaced(&key.namespace, &key.name);
            context.create(&key.resource, &ConfigMap { metadata, ..ConfigMap::default() })?;
            self.has_decided.send(()).unwrap();
            drop(self.gate.lock());
        }
        Ok(Next::Done)
    }
}

fn start(
    store: &Store,
    election: Option<Election>,
    controllers: impl FnOnce() -> Vec<Box<dyn Controller>> + Clone + Send + 'static,
) -> std::io::Result<Running> {
    let (own, fairness) = (store.clone(), Fairness::off(u64::MAX));
    let new_loop =
        move |epoch| Loop::new(own.clone(), controllers.clone()(), Limits::default(), 0, fairness.clone(), epoch);
    running::start(store.clone(), election, new_loop)
}

#[tokio::test]
#[expect(clippy::await_holding_lock, reason = "the lock is what pauses the leader's thread")]
async fn a_paused_former_leader_writes_nothing() {
    let directory = tempfile::tempdir().unwrap();
    let store = Store::open(Backend::Embedded(directory.path().join("db")), Options::default()).await.unwrap();
    let election = |replica: &str, seconds| {
        let lease_duration = Duration::from_secs(seconds);
        Some(Election { namespace: "n".into(), name: "l".into(), replica: replica.into(), lease_duration })
    };
    let (gate, (has_decided, mut decisions)) = (Arc::new(Mutex::new(())), tokio::sync::mpsc::unbounded_channel());
    let (theirs, closed) = (Arc::clone(&gate), gate.lock().unwrap());
    let stalling = move || vec![Box::new(Stalls { has_decided, gate: theirs }) as Box<dyn Controller>];
    let former = start(&store, election("a", 1), stalling).unwrap();
    decisions.recv().await;

    let successor = start(&store, election("b", 3600), Vec::new).unwrap();
    successor.leadership().wait_for(Option::is_some).await.unwrap();
    assert!(former.leadership().borrow().is_some(), "it cannot know yet");
    drop(closed);
    former.leadership().wait_for(Option::is_none).await.unwrap();
    former.stop().await;

    // A lease that is given up is taken long before it would run out.
    successor.stop().await;
    let third = start(&store, election("c", 3600), Vec::new).unwrap();
    third.leadership().wait_for(Option::is_some).await.unwrap();
    // Commits are taken in order, so the late one has been judged by now.
    assert!(store.snapshot().root().get(&written()).is_none());
    third.stop().await;
}
