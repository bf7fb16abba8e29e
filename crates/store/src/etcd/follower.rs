//! Keeps memory equal to etcd: after the load, one watch.

use std::collections::HashSet;
use std::pin::pin;
use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::time::Duration;

use etcd_client::{Client, Event, EventType, GetOptions, KeyValue, Txn, TxnOp, TxnOpResponse};
use futures_util::{StreamExt, TryStreamExt, stream};
use warren_meta::{ClusterName, Key};

use super::load::load;
use super::options::{MAX_ANSWER_BYTES, TIMEOUT};
use super::replica::{Replica, SWEPT, name_under};
use crate::error::{is_compacted, is_too_large};
use crate::format::POSITIONS;
use crate::hub::Hub;
use crate::snapshot::Entry;
use crate::{OpenError, Record};

const RECONNECT_PAUSE: Duration = Duration::from_millis(200);

pub(super) async fn follow(replica: Arc<Replica>, hub: Arc<Hub>, mut revision: u64) {
    let mut broke_at = None;
    loop {
        let (member, client) = replica.members.current();
        match follow_once(&replica, client, replica.members.left(member), &hub, &mut revision).await {
            Ok(()) => {}
            Err(error @ (OpenError::Etcd(_) | OpenError::Unreachable(_))) => {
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
            _ => return reload(replica, hub, revision).await,
        };
        if response.canceled() {
            break;
        }
        let revision_of = |event: &Event| event.kv().map_or(0, KeyValue::mod_revision) as u64;
        for events in response.events().chunk_by(|left, right| revision_of(left) == revision_of(right)) {
            if revision_of(&events[0]) > *revision {
                match apply(replica, client, hub, events, revision_of(&events[0])).await {
                    Err(OpenError::Etcd(error)) if is_compacted(&error) => return reload(replica, hub, revision).await,
                    applied => applied?,
                }
                *revision = revision_of(&events[0]);
            }
        }
    }
    Ok(())
}

async fn reload(replica: &Replica, hub: &Hub, revision: &mut u64) -> Result<(), OpenError> {
    let (loaded, at) = load(replica, &hub.snapshot()).await?;
    if loaded.state.version() > hub.snapshot().version() {
        tracing::warn!("etcd compacted changes that this replica had not seen, or has too many; it has reloaded");
        hub.reset(loaded);
    }
    *revision = at;
    Ok(())
}

/// One object's change in a revision.
struct Change {
    key: Key,
    version: u64,
    current: Option<Arc<Record>>,
    /// What the key held, once that is known without its cluster.
    previous: Option<Option<Arc<Record>>>,
}

async fn apply(replica: &Replica, client: &Client, hub: &Hub, events: &[Event], at: u64) -> Result<(), OpenError> {
    let layout = &replica.layout;
    let objects = events.iter().map(|event| layout.object_in(event.kv()?)).collect::<Option<Vec<_>>>();
    if let Some(keys) = objects {
        return note_tampering(hub, &keys);
    }
    let mut next = replica.format.version_at(at, 0);
    let (mut changes, mut checkpoints) = (Vec::new(), Vec::new());
    let (mut has_head, mut sweep) = (false, None);
    for (kind, stored) in events.iter().filter_map(|event| Some((event.event_type(), event.kv()?))) {
        let is_put = kind == EventType::Put;
        if let Some(key) = layout.object_in(stored) {
            let current =
                is_put.then(|| replica.decode(&key, stored)).transpose().map_err(|unreadable| unreadable.error)?;
            let version = current.as_ref().map_or(next, |record| record.version());
            next = version + 1;
            changes.push(Change { key, version, current, previous: (is_put && stored.version() == 1).then_some(None) });
        } else if stored.key() == layout.head.as_bytes() && is_put {
            has_head = true;
        } else if stored.key() == layout.sweep.as_bytes() && is_put {
            sweep = Some(stored.value() == SWEPT.as_bytes());
        } else if stored.key() == layout.format.as_bytes() {
            replica.check_format(stored)?;
        } else if let Some(name) = name_under(&layout.directory, stored) {
            checkpoints.extend(replica.directory.lock().read(name, stored.value()));
        } else if !layout.is_marker(stored.key()) && name_under(&layout.unsettled, stored).is_none() {
            return Err(OpenError::Foreign);
        }
    }
    if !has_head && sweep.is_none() {
        return if changes.is_empty() { Ok(()) } else { Err(OpenError::Foreign) };
    }
    if next >= replica.format.version_at(at, 0) + POSITIONS {
        return Err(OpenError::Foreign);
    }

    if let Some(has_all_marks) = sweep {
        let mut seen = replica.sweep.lock();
        seen.revision = at as i64;
        match has_all_marks {
            true => seen.unmarked = HashSet::new(),
            false => seen.unmarked.extend(changes.iter().map(|change| change.key.cluster.clone())),
        }
    }
    while let Err(unknown) = publish(replica, hub, &mut changes, &checkpoints, at) {
        read_previous(replica, client, &mut changes, &unknown, at).await?;
    }
    replica.head.store(at, Ordering::Release);
    Ok(())
}

/// Takes changes to objects that no replica made, since they come without a head. They damage a sleeping cluster, whose
/// load finds that out too. What is in memory would differ from etcd without anybody knowing.
fn note_tampering(hub: &Hub, keys: &[Key]) -> Result<(), OpenError> {
    let state = hub.snapshot();
    if keys.iter().any(|key| state.is_awake(&key.cluster)) {
        return Err(OpenError::Foreign);
    }
    for key in keys {
        hub.damage.note(&state, &key.cluster, &format!("something other than Warren has changed {key}"));
    }
    Ok(())
}

/// Fails with the places of the changes that are in sleeping clusters, and whose previous value has to be read first.
fn publish(
    replica: &Replica,
    hub: &Hub,
    changes: &mut Vec<Change>,
    checkpoints: &[(ClusterName, Option<Entry>)],
    at: u64,
) -> Result<(), Vec<usize>> {
    let mut revision = hub.amend();
    let is_unknown = |change: &Change| change.previous.is_none() && !revision.state.is_awake(&change.key.cluster);
    let unknown = Vec::from_iter((0..changes.len()).filter(|place| is_unknown(&changes[*place])));
    if !unknown.is_empty() {
        return Err(unknown);
    }
    for Change { key, version, current, previous } in changes.drain(..) {
        let applied = match current.clone() {
            Some(record) => revision.put(record),
            None => revision.delete(&key, version),
        };
        if applied.is_err() {
            revision.replace(&key, previous.flatten(), current, version);
        }
    }
    for (cluster, entry) in checkpoints {
        revision.state.set_checkpoint(cluster, entry.as_ref().and_then(Entry::checkpoint));
    }
    revision.commit(replica.format.version_after(at));
    Ok(())
}

/// Asking the watch for all previous values would make etcd read one for each write to a cluster that is awake, too.
async fn read_previous(
    replica: &Replica,
    client: &Client,
    changes: &mut [Change],
    places: &[usize],
    at: u64,
) -> Result<(), OpenError> {
    /// This many of the largest objects fit one answer.
    const KEYS_PER_REQUEST: usize = 8;
    // The member that has sent the change has what came before it.
    let options = GetOptions::new().with_revision(at as i64 - 1).with_serializable();
    let ask = async |keys: Vec<String>| {
        let gets = Vec::from_iter(keys.into_iter().map(|key| TxnOp::get(key, Some(options.clone()))));
        client.kv_client().max_decoding_message_size(MAX_ANSWER_BYTES).txn(Txn::new().and_then(gets)).await
    };
    let keys_of =
        |places: &[usize]| Vec::from_iter(places.iter().map(|place| replica.layout.object(&changes[*place].key)));
    let requests = Vec::from_iter(places.chunks(KEYS_PER_REQUEST).map(|places| ask(keys_of(places))));
    let answers = tokio::time::timeout(TIMEOUT, futures_util::future::try_join_all(requests)).await;
    let answers = answers.map_err(|_| etcd_client::Error::WatchError("etcd did not answer in time".into()))??;
    for (place, answer) in places.iter().zip(answers.iter().flat_map(|answer| answer.op_responses())) {
        let TxnOpResponse::Get(found) = answer else { return Err(OpenError::Foreign) };
        let change = &mut changes[*place];
        let previous = found.kvs().first().map(|stored| replica.decode(&change.key, stored)).transpose();
        change.previous = Some(previous.map_err(|unreadable| unreadable.error)?);
    }
    Ok(())
}
