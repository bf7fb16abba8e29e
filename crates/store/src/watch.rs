//! A subscription to changes.
//!
//! A watcher that keeps up is handed events in a small inbox. One that does not costs a write nothing: it is left to
//! read on from the shared history, and expires if that has moved past it.

use std::mem;
use std::sync::Arc;

use crate::hub::Hub;
use crate::inbox::{Inbox, Unread};
use crate::{Event, Expired, Scope, metrics};

pub struct Watch {
    hub: Arc<Hub>,
    scopes: Vec<Scope>,
    inbox: Arc<Inbox>,
    position: u64,
    /// The version at which the watch was opened.
    opened: u64,
    /// How many of the scopes count before that version too.
    with_past: usize,
}

impl Watch {
    pub(crate) fn new(hub: Arc<Hub>, scopes: Vec<Scope>, after: u64) -> Self {
        let inbox = Arc::new(Inbox::default());
        inbox.fall_behind();
        metrics::WATCHES.inc();
        let opened = hub.subscribe(&scopes, &inbox);
        Self { hub, scopes, inbox, position: after, opened, with_past: 1 }
    }

    pub(crate) fn with_past_of_all(mut self) -> Self {
        self.with_past = self.scopes.len();
        self
    }

    /// Adds the changes to these scopes from now on. Call it once, before the first changes are taken.
    pub fn and_from_now(mut self, scopes: Vec<Scope>) -> Self {
        if !scopes.is_empty() {
            self.opened = self.hub.subscribe(&scopes, &self.inbox);
            self.scopes.reserve_exact(scopes.len());
            self.scopes.extend(scopes);
        }
        self
    }

    /// The scopes that count only from the opening on.
    pub fn added_scopes(&self) -> &[Scope] {
        self.scopes.get(self.with_past..).unwrap_or_default()
    }

    /// The next changes, in order, and at least one. Dropping the future loses none.
    pub async fn next(&mut self) -> Result<Vec<Arc<Event>>, Expired> {
        loop {
            let events = self.ready()?;
            if !events.is_empty() {
                return Ok(events);
            }
            self.inbox.arrived.notified().await;
        }
    }

    /// The next changes, if there are any now.
    pub fn ready(&mut self) -> Result<Vec<Arc<Event>>, Expired> {
        let (mut events, behind) = {
            let mut unread = self.inbox.unread.lock();
            unread.bytes = 0;
            (mem::take(&mut unread.events), unread.behind)
        };
        // A watch may start at a version that this replica has yet to reach.
        events.retain(|event| event.version > self.position);
        if events.is_empty() && behind {
            return self.catch_up();
        }
        self.position = events.last().map_or(self.position, |last| last.version);
        Ok(events)
    }

    /// Like [`Watch::ready`], and with all that any snapshot has shown. One is visible a moment before its changes
    /// arrive.
    pub fn published(&mut self) -> Result<Vec<Arc<Event>>, Expired> {
        self.hub.await_publication();
        self.ready()
    }

    /// A version up to which every change has been handed out: where a new watch would resume.
    pub fn progress(&mut self) -> u64 {
        let current = self.hub.version_if(|| {
            let unread = self.inbox.unread.lock();
            unread.events.is_empty() && !unread.behind
        });
        self.position = self.position.max(current.unwrap_or(0));
        self.position
    }

    fn catch_up(&mut self) -> Result<Vec<Arc<Event>>, Expired> {
        let (snapshot, history) = self.hub.observe(|| *self.inbox.unread.lock() = Unread::default());
        history.check_not_skipped(self.position).inspect_err(|_| self.inbox.fall_behind())?;
        let since = |index: usize| if index < self.with_past { self.position } else { self.position.max(self.opened) };
        let scopes = || self.scopes.iter().enumerate();
        // A quiet collection has missed nothing, however far its busy neighbours have pushed the history.
        let missed = scopes().filter(|(index, scope)| snapshot.last_change(scope) > since(*index));
        let from = if self.scopes.is_empty() { Some(self.position) } else { missed.map(|(at, _)| since(at)).min() };

        let mut found = Unread::default();
        if let Some(from) = from {
            if from < history.floor() {
                *self.inbox.unread.lock() = Unread { behind: true, ..Unread::default() };
                return Err(Expired { asked: self.position, oldest: history.floor() });
            }
            let wanted = history.after(from).filter(|event| {
                self.scopes.is_empty()
                    || scopes().any(|(index, scope)| event.version > since(index) && scope.contains(event.key()))
            });
            for event in wanted {
                found.push(event);
                if found.behind {
                    break;
                }
            }
        }
        match found.events.last() {
            Some(last) if found.behind => {
                self.position = last.version;
                *self.inbox.unread.lock() = Unread { behind: true, ..Unread::default() };
            }
            _ => self.position = self.position.max(snapshot.version()),
        }
        Ok(found.events)
    }
}

impl Drop for Watch {
    fn drop(&mut self) {
        metrics::WATCHES.dec();
        self.hub.unsubscribe(&self.scopes, &self.inbox);
    }
}
