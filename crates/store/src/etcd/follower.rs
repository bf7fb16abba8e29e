//! Keeps memory equal to etcd: after the load, one watch.

use std::pin::pin;
use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::time::Duration;

use etcd_client::{Client, Event, EventType, KeyValue};
use futures_util::{StreamExt, TryStreamExt, stream};
use warren_meta::Key;

use super::load::load;
use super::replica::Replica;
use crate::OpenError;
use crate::error::is_too_large;
use crate::format::POSITIONS;
use crate::hub::Hub;

const RECONNECT_PAUSE: Duration = Duration::from_millis(200);

pub(super) async fn follow(replica: Arc<Replica>, hub: Arc<Hub>, mut revision: u64) {
    let mut broke_at = None;
    loop {
        let (member, client) = replica.members.current();
        match follow_once(&replica, client, replica.members.left(member), &hub, &mut revision).await {
            Ok(()) => {}
            Err(error @ OpenError::Etcd(_)) => {
                // An outage is logged once, and not at every attempt.
                if broke_at.replace(revision) != Some(revision) {
                    tracing::warn!(%error, "the watch on etcd broke");
                }
                replica.members.leave(member);
            }
            // Skipping an event would serve wrong data for good.
            Err(error) => return drop(replica.fault.send_replace(Some(format!("cannot follow etcd: {error}")))),
        }
        tokio::time::sleep(RECONNECT_PAUSE).await;
    }
}

/// Until the watch breaks or `left` resolves, which never interrupts a load.
async fn follow_once(
    replica: &Replica,
    client: &Client,
    left: impl Future<Output = ()>,
    hub: &Hub,
    revision: &mut u64,
) -> Result<(), OpenError> {
    let mut responses = pin!(stream::once(replica.watch(client, *revision)).try_flatten().take_until(left));
    while let Some(response) = responses.next().await {
        let response = match response {
            Ok(response) if response.compact_revision() == 0 => response,
            Err(error) if !is_too_large(&error) => return Err(error.into()),
            _ => {
                let (loaded, at) = load(replica, &hub.snapshot()).await?;
                if loaded.version() > hub.snapshot().version() {
                    tracing::warn!(
                        "etcd compacted changes that this replica had not seen, or has too many; it has reloaded"
                    );
                    hub.reset(loaded);
                }
                *revision = at;
                return Ok(());
            }
        };
        if response.canceled() {
            break;
        }
        let revision_of = |event: &Event| event.kv().map_or(0, KeyValue::mod_revision) as u64;
        for events in response.events().chunk_by(|left, right| revision_of(left) == revision_of(right)) {
            if revision_of(&events[0]) > *revision {
                *revision = revision_of(&events[0]);
                apply(replica, hub, events, *revision)?;
            }
        }
    }
    Ok(())
}

fn apply(replica: &Replica, hub: &Hub, events: &[Event], at: u64) -> Result<(), OpenError> {
    let mut revision = hub.begin();
    let mut next = replica.format.version_at(at, 0);
    let mut has_head = false;
    for (kind, stored) in events.iter().filter_map(|event| Some((event.event_type(), event.kv()?))) {
        if stored.key() == replica.layout.head.as_bytes() {
            has_head = kind == EventType::Put;
        } else if stored.key() == replica.layout.format.as_bytes() {
            let is_put = kind == EventType::Put;
            return Err(if is_put { OpenError::Raised } else { OpenError::Damaged(replica.layout.format.clone()) });
        } else if replica.layout.is_marker(stored.key()) {
            continue;
        } else if kind == EventType::Put {
            let (draft, version) = replica.decode(stored)?;
            revision.put(draft, version);
            next = version + 1;
        } else if let Some(key) = replica.object_key(stored).and_then(Key::decode) {
            revision.delete(&key, next);
            next += 1;
        }
    }
    if !has_head || next >= replica.format.version_at(at, 0) + POSITIONS {
        return Err(OpenError::Foreign);
    }
    hub.publish(revision, replica.format.version_after(at));
    replica.head.store(at, Ordering::Release);
    Ok(())
}
