//! Keeps memory equal to etcd: one load, then one watch.

use std::pin::pin;
use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::time::Duration;

use etcd_client::{Client, Event, EventType, GetOptions, KeyValue, WatchOptions};
use futures_util::{StreamExt, TryStreamExt, stream};
use warren_meta::Key;

use super::replica::Replica;
use crate::format::{POSITIONS, decode_value};
use crate::hub::Hub;
use crate::{Draft, OpenError, Snapshot};

/// Small enough that a page of the largest objects stays under gRPC's 2 GiB.
const PAGE: i64 = 1000;
const RECONNECT_PAUSE: Duration = Duration::from_millis(200);

/// Reads everything at one revision, and returns that too.
pub(super) async fn load(replica: &Replica) -> Result<(Snapshot, u64), OpenError> {
    let mut kv = replica.members.kv();
    let found = kv.get(&*replica.layout.head, None).await?;
    let head = found.kvs().first().ok_or_else(|| OpenError::Damaged(replica.layout.head.clone()))?.mod_revision();
    let revision = found.header().map_or(head, |header| header.revision());
    let floor = replica.format.version_after(head as u64);
    let mut state = Snapshot::default();
    state.set_version(floor);

    let mut from = replica.layout.objects.clone().into_bytes();
    let end = format!("{}0", replica.layout.objects.trim_end_matches('/'));
    loop {
        let options = GetOptions::new().with_range(&*end).with_revision(revision).with_limit(PAGE);
        let page = kv.get(from, Some(options)).await?;
        for stored in page.kvs().iter().filter(|stored| !replica.layout.is_marker(stored.key())) {
            let (draft, version) = decode(replica, stored)?;
            state.put(draft.committed(version), floor);
        }
        match page.kvs().last() {
            Some(last) if page.more() => from = [last.key(), b"\0"].concat(),
            _ => break,
        }
    }
    replica.head.fetch_max(head as u64, Ordering::AcqRel);
    Ok((state, revision as u64))
}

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
    // Not from the next revision: if etcd was compacted at exactly that one, it would leave out its deletes.
    let options = WatchOptions::new().with_prefix().with_start_revision(*revision as i64);
    // A catch-up arrives in responses of any size.
    let mut client = client.watch_client().max_decoding_message_size(usize::MAX);
    let responses = stream::once(client.watch(&*replica.layout.all, Some(options))).try_flatten().take_until(left);
    let mut responses = pin!(responses);
    while let Some(response) = responses.try_next().await? {
        if response.compact_revision() != 0 {
            let (loaded, at) = load(replica).await?;
            if loaded.version() > hub.snapshot().version() {
                tracing::warn!("etcd compacted changes that this replica had not seen; it has reloaded");
                hub.reset(loaded);
            }
            *revision = at;
            return Ok(());
        }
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
            let (draft, version) = decode(replica, stored)?;
            revision.put(draft, version);
            next = version + 1;
        } else if let Some(key) = object_key(replica, stored).and_then(Key::decode) {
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

fn object_key<'a>(replica: &Replica, stored: &'a KeyValue) -> Option<&'a str> {
    stored.key_str().ok()?.strip_prefix(&replica.layout.objects)
}

fn decode(replica: &Replica, stored: &KeyValue) -> Result<(Draft, u64), OpenError> {
    let (draft, position) =
        decode_value(object_key(replica, stored).ok_or(OpenError::Foreign)?, stored.value(), &replica.options)?;
    Ok((draft, replica.format.version_at(stored.mod_revision() as u64, position)))
}
