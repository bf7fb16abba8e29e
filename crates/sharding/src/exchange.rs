//! A shard's session with the cache server: compare everything, then follow the changes on both sides.

use std::collections::HashSet;
use std::fmt::{self, Display};
use std::sync::Arc;
use std::time::Duration;

use anyhow::Result;
use serde_json::Value;
use tokio::sync::Notify;
use tokio::time::{Instant, MissedTickBehavior, interval, sleep};
use warren_cache::{Entry, PREFIX};
use warren_catalog::{Receipt, Residence, off_io_threads};
use warren_meta::well_known::resources::LOGICAL_CLUSTERS;
use warren_meta::{Object, SmolStr};
use warren_registry::{Epoch, Plan, PlanError};
use warren_store::{Cipher, Event, Record, Snapshot, Store, Watch};

use crate::Link;
use crate::candidates::candidates;
use crate::mirrors::Mirrors;
use crate::position::{PublicationMark, is_cache_behind};
use crate::publisher::Publisher;
use crate::pulse::{self, Pulses, is_pulse};

const FIRST_PAUSE: Duration = Duration::from_millis(50);
const MAX_PAUSE: Duration = Duration::from_secs(5);
/// How often a cluster that could not be read is tried again.
const DAMAGE_RETRY: Duration = Duration::from_secs(60);

/// The cache holds the entries of other data under this shard's name.
#[derive(Debug)]
pub struct NameTaken(SmolStr);

impl Display for NameTaken {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(
            f,
            "the cache server knows another shard named {:?}; choose another --shard-name, or, if that shard's data \
             is lost for good, DELETE {PREFIX}shards/{}",
            self.0, self.0
        )
    }
}

impl std::error::Error for NameTaken {}

/// Stores the receipt by which the shard takes part in the cache. It is published after all else.
pub async fn join(store: &Store, shard: &str) -> warren_meta::Result<()> {
    let state = store.snapshot();
    let mut plan = Plan::for_any_replica(&state);
    plan.acknowledge(&Receipt::presence_key(shard), Some(("", Value::Null)))?;
    match plan.commit(store).await {
        Ok(_) | Err(PlanError::Conflict(_)) => Ok(()),
        Err(error) => Err(error.into()),
    }
}

pub struct Exchange {
    pub store: Store,
    pub shard: String,
    pub link: Link,
    /// What the store encrypts with.
    pub cipher: Option<Arc<dyn Cipher>>,
    /// The epoch keeps a replica that was paused from storing what it had read before.
    pub epoch: Epoch,
    /// This is told whenever the cache and the shard have been compared in full.
    pub synced: Notify,
}

impl Exchange {
    /// Rides out every failure but one. Only one replica of a shard may run it at a time.
    pub async fn run(&self) -> NameTaken {
        let mut pause = FIRST_PAUSE;
        loop {
            let started = Instant::now();
            let Err(error) = self.session().await else { continue };
            match error.downcast::<NameTaken>() {
                Ok(taken) => return taken,
                Err(error) => tracing::warn!(error = format!("{error:#}"), "cannot keep up with the cache server"),
            }
            pause = if started.elapsed() > MAX_PAUSE { FIRST_PAUSE } else { MAX_PAUSE.min(pause * 2) };
            sleep(pause).await;
        }
    }

    /// Returns without an error when everything must be compared again.
    async fn session(&self) -> Result<()> {
        let (mut existing, mut feed) = self.link.follow().await?;
        existing.retain(|entry| !is_pulse(entry));
        let (own, mut others): (Vec<_>, Vec<_>) = existing.into_iter().partition(|entry| entry.shard == self.shard);
        self.store.barrier().await?;
        let hold = self.store.hold();
        let mut state = Arc::clone(hold.snapshot());
        self.check_name(&state, &own)?;
        let outdated = outdated_shards(&state, &others);
        others.retain(|entry| !outdated.contains(&entry.shard));
        let complete: HashSet<SmolStr> =
            others.iter().filter(|entry| is_presence(entry)).map(|entry| entry.shard.clone()).collect();

        let mut changes = Changes { watch: self.store.changes(state.version()), waiting: Vec::new() };
        let mut publisher = Publisher::new(&self.store, &self.shard, self.cipher.clone());
        for cluster in off_io_threads(|| candidates(&state, &self.shard)) {
            publisher.look_over(&cluster);
        }
        own.into_iter().for_each(|entry| publisher.note_entry(entry));
        publisher.flush(&state, &self.link).await?;
        drop(hold);
        let mirrors =
            Mirrors { store: &self.store, shard: &self.shard, epoch: &self.epoch, cipher: self.cipher.as_deref() };
        mirrors.replace(others, &complete).await?;
        self.synced.notify_one();

        let mut pulses = Pulses::new(&self.store, &self.shard, &self.epoch);
        let mut pace = interval(pulse::INTERVAL);
        pace.set_missed_tick_behavior(MissedTickBehavior::Delay);
        let mut retries = interval(DAMAGE_RETRY);
        retries.set_missed_tick_behavior(MissedTickBehavior::Delay);
        retries.reset();
        loop {
            // An old snapshot would keep its memory while nothing happens.
            drop(state);
            let mut entries = Vec::new();
            tokio::select! {
                arrived = feed.next() => entries = arrived?,
                arrived = changes.wait() => arrived?,
                _ = pace.tick() => pulses.send(&self.link).await?,
                _ = retries.tick() => publisher.retry_damaged(),
            }
            for pulse in Vec::from_iter(entries.extract_if(.., |entry| is_pulse(entry))) {
                pulses.hear(&pulse).await?;
            }
            state = self.store.snapshot();
            let events = changes.up_to(&state)?;
            if events.iter().any(|event| ends_a_move(event)) {
                return Ok(());
            }
            publisher.note_changes(&state, events.iter().map(Arc::as_ref));
            let (own, others): (Vec<_>, Vec<_>) = entries.into_iter().partition(|entry| entry.shard == self.shard);
            self.check_name(&state, &own)?;
            own.into_iter().for_each(|entry| publisher.note_entry(entry));
            publisher.flush(&state, &self.link).await?;
            // What arrives on the feed has just been published, so it is current even if the rest of the cache is not.
            mirrors.apply(&others).await?;
            let completes_a_shard = |entry: &Entry| match outdated.contains(&entry.shard) {
                true => PublicationMark::Ended.number_in(entry).is_some(),
                false => is_presence(entry) && !complete.contains(&entry.shard),
            };
            if others.iter().any(completes_a_shard) {
                return Ok(());
            }
        }
    }

    fn check_name(&self, state: &Snapshot, own: &[Entry]) -> Result<(), NameTaken> {
        let key = Receipt::presence_key(&self.shard);
        let stored = state.system(&key.cluster).get(&key);
        let is_strangers = |entry: &Entry| stored.is_none_or(|own| own.uid() != entry.object.uid());
        // An embedded cache belongs to its shard, whatever it holds.
        let is_remote = matches!(self.link, Link::Remote(_));
        if is_remote && own.iter().any(|entry| is_presence(entry) && is_strangers(entry)) {
            return Err(NameTaken(self.shard.as_str().into()));
        }
        Ok(())
    }
}

/// The shards of which the cache holds an older state than this shard's mirrors do.
fn outdated_shards(state: &Snapshot, cached: &[Entry]) -> HashSet<SmolStr> {
    let mut shards: HashSet<SmolStr> = cached.iter().map(|entry| entry.shard.clone()).collect();
    shards.retain(|shard| is_cache_behind(state, shard, cached));
    for shard in &shards {
        tracing::warn!(%shard, "the cache server is behind this shard's mirrors; they stay until that shard publishes");
    }
    shards
}

fn is_presence(entry: &Entry) -> bool {
    !entry.is_gone() && Receipt::presence_of(&entry.key) == Some(&entry.shard)
}

/// What a shard publishes and mirrors depends on which clusters it holds.
fn ends_a_move(event: &Event) -> bool {
    let is_moving = |side: &Option<Arc<Record>>| side.as_deref().map(Residence::told_by) == Some(Residence::Moving);
    event.key().resource == LOGICAL_CLUSTERS && is_moving(&event.previous) && !is_moving(&event.current)
}

/// The shard's own changes, handed out in step with a snapshot, so that nothing is published ahead of what preceded it.
struct Changes {
    watch: Watch,
    waiting: Vec<Arc<Event>>,
}

impl Changes {
    async fn wait(&mut self) -> Result<()> {
        if self.waiting.is_empty() {
            self.waiting = self.watch.next().await?;
        }
        Ok(())
    }

    fn up_to(&mut self, state: &Snapshot) -> Result<Vec<Arc<Event>>> {
        while self.watch.progress() < state.version() {
            self.waiting.extend(self.watch.ready()?);
        }
        let reached = self.waiting.partition_point(|event| event.version <= state.version());
        Ok(self.waiting.drain(..reached).collect())
    }
}
