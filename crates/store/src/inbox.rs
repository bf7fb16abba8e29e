//! The events that wait for one watcher.

use std::sync::Arc;

use parking_lot::Mutex;
use tokio::sync::Notify;

use crate::Event;

const MAX_UNREAD_EVENTS: usize = 1024;
const MAX_UNREAD_BYTES: usize = 2 << 20;

#[derive(Default)]
pub(crate) struct Inbox {
    pub unread: Mutex<Unread>,
    pub arrived: Notify,
}

#[derive(Default)]
pub(crate) struct Unread {
    pub events: Vec<Arc<Event>>,
    pub bytes: usize,
    /// What follows `events` is only in the history.
    pub behind: bool,
}

impl Unread {
    pub fn push(&mut self, event: &Arc<Event>) {
        self.behind |= self.events.len() >= MAX_UNREAD_EVENTS || self.bytes >= MAX_UNREAD_BYTES;
        // Two scopes of one watch may cover the same key.
        if !self.behind && self.events.last().is_none_or(|last| last.version < event.version) {
            self.bytes += event.current.iter().chain(&event.previous).map(|record| record.size()).sum::<usize>();
            self.events.push(Arc::clone(event));
        }
    }
}

impl Inbox {
    pub fn deliver(&self, event: &Arc<Event>) {
        self.unread.lock().push(event);
        self.arrived.notify_one();
    }

    pub fn fall_behind(&self) {
        self.unread.lock().behind = true;
        self.arrived.notify_one();
    }
}
