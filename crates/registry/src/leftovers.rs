//! Content outlives a namespace whose finalizers were taken off by hand. It must not return with the name.

use std::sync::Arc;
use std::time::Duration;

use tokio::time::{Instant, timeout_at};
use warren_meta::well_known::resources::NAMESPACES;
use warren_meta::{Key, Result, Status};
use warren_store::{Cluster, Pins, Record, Snapshot, Store};

use crate::wake_missed;

/// How long the create of a namespace waits for the namespace controller to delete what its predecessor left.
const MAX_WAIT: Duration = Duration::from_secs(30);

/// Everything that is stored in a namespace, whether or not the namespace exists.
pub fn namespace_content<'a>(cluster: Cluster<'a>, namespace: &'a str) -> impl Iterator<Item = &'a Arc<Record>> {
    cluster.resources().flat_map(move |resource| cluster.list(resource, Some(namespace)))
}

/// Returns a snapshot from which an object may be created under `key`. Only a namespace ever has to wait for one.
pub(crate) async fn await_none(store: &Store, pins: &mut Pins, key: &Key) -> Result<Arc<Snapshot>> {
    if key.resource != NAMESPACES || key.cluster.is_system() {
        return Ok(store.snapshot());
    }
    let deadline = Instant::now() + MAX_WAIT;
    loop {
        let state = store.snapshot();
        let cluster = match state.open(&key.cluster) {
            Ok(cluster) => cluster,
            Err(missed) => {
                wake_missed(store, pins, missed.into()).await?;
                continue;
            }
        };
        let first = namespace_content(cluster, &key.name).next().filter(|_| cluster.get(key).is_none());
        let Some(first) = first.map(|record| record.key().clone()) else { return Ok(state) };
        if namespace_content(cluster, &key.name).all(|record| record.is_deleting()) {
            return Err(refusal(key, &first, "remove its finalizers"));
        }
        let next = state.version() + 1;
        drop(state);
        if timeout_at(deadline, store.reach(next)).await.is_err() || Instant::now() > deadline {
            return Err(refusal(key, &first, "try again later"));
        }
    }
}

fn refusal(namespace: &Key, leftover: &Key, advice: &str) -> Status {
    let mut error = Status::already_exists(&NAMESPACES, &namespace.name);
    error.message = format!(
        "object is being deleted: the earlier namespace {:?} still has content, such as {} {:?}; {advice}",
        namespace.name,
        leftover.resource.qualified(),
        leftover.name,
    );
    error
}
