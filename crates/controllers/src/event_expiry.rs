//! Deletes an Event some time after it was last written.

use std::time::Duration;

use jiff::Timestamp;
use serde::Deserialize;
use warren_meta::well_known::resources::EVENTS;
use warren_meta::{Key, Result};

use crate::cluster::Cluster;
use crate::context::Context;
use crate::controller::{Changed, Controller, Next};
use crate::wakes::Wakes;

/// The times in an object's metadata.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct WriteTimes {
    creation_timestamp: Option<String>,
    #[serde(default)]
    managed_fields: Vec<ManagedFieldsEntry>,
}

#[derive(Deserialize)]
struct ManagedFieldsEntry {
    time: Option<String>,
}

/// Has the time for which an Event is kept.
pub(crate) struct EventExpiry(pub Duration);

impl Controller for EventExpiry {
    fn name(&self) -> &'static str {
        "event-expiry"
    }

    fn wake(&self, _: Cluster<'_>, change: Changed<'_>, wakes: &mut Wakes<'_>) {
        // An update only puts the expiry off, which the alarm finds out. A delete clears the alarm.
        if change.key().resource == EVENTS && (change.previous.is_none() || change.is_gone) {
            wakes.key(change.key());
        }
    }

    fn reconcile(&self, context: &mut Context<'_>, key: &Key) -> Result<Next> {
        let Some(record) = context.cluster.get(key) else { return Ok(Next::Done) };
        let WriteTimes { creation_timestamp, managed_fields } = record.parse_metadata()?;
        let times = managed_fields.into_iter().filter_map(|entry| entry.time).chain(creation_timestamp);
        let now = Timestamp::now();
        // A client can write managedFields, so a time in the future counts for nothing.
        let written = times.filter_map(|time| time.parse::<Timestamp>().ok()).filter(|time| *time <= now).max();
        let age = written.map_or(Duration::ZERO, |written| now.duration_since(written).unsigned_abs());
        if age < self.0 {
            return Ok(Next::After(self.0 - age));
        }
        context.erase(record);
        Ok(Next::Done)
    }
}
