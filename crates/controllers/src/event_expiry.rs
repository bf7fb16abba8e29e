//! Deletes an Event some time after it was last written.

use std::time::Duration;

use jiff::Timestamp;
use warren_meta::well_known::resources::EVENTS;
use warren_meta::{Key, Object, Result};
use warren_registry::Plan;
use warren_store::Snapshot;

use crate::controller::{Changed, Controller, Next};

pub(crate) struct EventExpiry(pub Duration);

impl Controller for EventExpiry {
    fn name(&self) -> &'static str {
        "event-expiry"
    }

    fn wake(&self, _: &Snapshot, change: Changed<'_>, wake: &mut dyn FnMut(&Key)) {
        // An update only puts the expiry off, which the alarm finds out. A delete clears the alarm.
        if change.key().resource == EVENTS && (change.previous.is_none() || change.is_gone) {
            wake(change.key());
        }
    }

    fn reconcile(&self, plan: &mut Plan<'_>, key: &Key) -> Result<Next> {
        let Some(record) = plan.state.get(key) else { return Ok(Next::Done) };
        let (metadata, now) = (record.metadata(), Timestamp::now());
        let times = metadata["managedFields"]
            .items()
            .iter()
            .map(|entry| &entry["time"])
            .chain([&metadata["creationTimestamp"]]);
        // A client can write managedFields, so a time in the future counts for nothing.
        let written = times.filter_map(|time| time.text().parse::<Timestamp>().ok()).filter(|time| *time <= now).max();
        let age = written.map_or(Duration::ZERO, |written| now.duration_since(written).unsigned_abs());
        match self.0.checked_sub(age).filter(|left| !left.is_zero()) {
            Some(left) => return Ok(Next::After(left)),
            None => plan.erase(record),
        }
        Ok(Next::Done)
    }
}
