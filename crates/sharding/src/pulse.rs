//! Tells which other shards are alive.
//!
//! Each shard rewrites one entry in the cache at a steady pace. It counts another's silence in its own pulses as they
//! come back on the feed, so no clocks are compared, and a shard that is itself cut off blames nobody. Pulses are not
//! mirrored: a store is written only when a shard falls silent or returns.

use std::collections::HashMap;
use std::time::Duration;

use anyhow::Result;
use serde_json::json;
use warren_cache::{Entry, Stamp};
use warren_catalog::{Receipt, Silence};
use warren_meta::{Key, Resource, SmolStr, Status};
use warren_registry::{Epoch, Plan};
use warren_store::{Draft, Snapshot, Store};

use crate::Link;
use crate::position::next_number;

pub(crate) const INTERVAL: Duration = Duration::from_secs(5);
/// This many pulses are time enough for a large shard to restart.
const MISSED_UNTIL_SILENT: u32 = 6;
/// No CRD can have this name.
static PULSES: Resource = Resource::from_static("_pulses");

pub(crate) struct Pulses<'a> {
    store: &'a Store,
    shard: &'a str,
    epoch: &'a Epoch,
    /// How many of this shard's pulses have come back since each other shard's last.
    missed: HashMap<SmolStr, u32>,
}

pub(crate) fn is_pulse(entry: &Entry) -> bool {
    entry.key.resource == PULSES
}

impl<'a> Pulses<'a> {
    pub fn new(store: &'a Store, shard: &'a str, epoch: &'a Epoch) -> Self {
        Self { store, shard, epoch, missed: HashMap::new() }
    }

    /// A shard that is alone writes nothing.
    pub async fn send(&self, link: &Link) -> Result<()> {
        if self.others(&self.store.snapshot()).is_empty() {
            return Ok(());
        }
        let key = Key::new(&Receipt::presence_key(self.shard).cluster, &PULSES, "", self.shard);
        let object = json!({
            "apiVersion": "warren.io/v1", "kind": "Pulse", "metadata": {"name": self.shard}, "number": next_number(0),
        });
        let mut line = Vec::new();
        Entry { shard: self.shard.into(), key, stamp: Stamp::default(), object }.write_line(&mut line);
        link.publish(line).await
    }

    /// Takes a pulse that has arrived on the feed.
    pub async fn hear(&mut self, pulse: &Entry) -> Result<()> {
        if pulse.shard != self.shard {
            self.missed.remove(&pulse.shard);
            return self.note(&pulse.shard, false).await;
        }
        for other in self.others(&self.store.snapshot()) {
            let missed = self.missed.entry(other.clone()).or_default();
            *missed = missed.saturating_add(1);
            if *missed >= MISSED_UNTIL_SILENT {
                self.note(&other, true).await?;
            }
        }
        Ok(())
    }

    /// Returns the other shards that have joined the cache.
    fn others(&self, state: &Snapshot) -> Vec<SmolStr> {
        Receipt::shards(state).into_iter().filter(|shard| shard != self.shard).collect()
    }

    async fn note(&self, shard: &str, is_silent: bool) -> Result<()> {
        let state = self.store.snapshot();
        let key = Silence::key(shard);
        let mut plan = Plan::for_leader(&state, self.epoch);
        match (state.get(&key)?, is_silent) {
            (None, true) => {
                tracing::warn!(shard, "another shard has fallen silent");
                plan.put_verbatim(None, Draft::new(key, &Silence::object(shard))?);
            }
            (Some(record), false) => plan.erase(record),
            _ => return Ok(()),
        }
        plan.ignore_ceiling();
        plan.commit(self.store).await.map_err(Status::from)?;
        Ok(())
    }
}
