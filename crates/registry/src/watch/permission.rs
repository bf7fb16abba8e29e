//! A watch sends nothing that was written after it lost its permission, and then ends.
//!
//! It follows the objects on which the permission rests, in one order with those that it shows. So it asks again only
//! when one of them changes, and knows which events came before that.

use std::sync::Arc;
use std::time::{Duration, SystemTime};

use futures_util::future::BoxFuture;
use tokio::time::Instant;
use warren_meta::Result;
use warren_store::{Event, Loaded, Scope, Snapshot, Store};

use crate::waking::Reader;

/// Some grounds are no objects, such as a token file or the answer of the operator's webhook. A watch that has
/// something to send asks again if it last did so this long ago.
const TRUSTED_FOR: Duration = Duration::from_secs(5);

/// The authentication and authorization of one watch, which can be run again.
pub trait Permission: Send + Sync {
    fn holds<'a>(&'a self, state: &'a Snapshot) -> BoxFuture<'a, Loaded<bool>>;

    /// The objects whose change may end it.
    fn grounds(&self, state: &Snapshot) -> Loaded<Vec<Scope>>;

    /// When the credential ends.
    fn expires(&self) -> Option<SystemTime>;
}

pub(super) struct PermissionGuard {
    permission: Box<dyn Permission>,
    trusted_until: Instant,
}

impl PermissionGuard {
    pub fn new(permission: Box<dyn Permission>) -> Self {
        Self { permission, trusted_until: Instant::now() }
    }

    /// Whether the permission was checked so recently that only a change to its grounds needs another check.
    pub fn is_trusted(&self) -> bool {
        Instant::now() < self.trusted_until
    }

    /// Returns `longest`, or less if the credential ends sooner.
    pub fn shortened(&self, longest: Duration) -> Duration {
        let left = |end: SystemTime| end.duration_since(SystemTime::now()).unwrap_or_default();
        self.permission.expires().map_or(longest, |end| left(end).min(longest))
    }

    /// A permission that has come to rest on other objects than the `followed` ones counts as lost, since the watch
    /// would miss their changes. Its client opens another.
    pub async fn holds(&mut self, reader: &mut Reader<'_>, followed: &[Scope]) -> Result<bool> {
        self.trusted_until = Instant::now() + self.shortened(TRUSTED_FOR);
        loop {
            match self.holds_in(&reader.state, followed).await {
                Ok(holds) => return Ok(holds),
                Err(missed) => reader.recover(missed.into()).await?,
            }
        }
    }

    async fn holds_in(&self, state: &Snapshot, followed: &[Scope]) -> Loaded<bool> {
        Ok(self.permission.holds(state).await?
            && self.permission.grounds(state)?.iter().all(|it| followed.contains(it)))
    }

    /// Returns `None` if the permission held throughout the changes, and otherwise how many of them may still be sent.
    pub async fn cut(
        &mut self,
        store: &Store,
        present: &mut Reader<'_>,
        changes: &[Arc<Event>],
        followed: &[Scope],
    ) -> Result<Option<usize>> {
        // Each ground is in one cluster.
        let grounds = Vec::from_iter(followed.iter().filter(|scope| scope.cluster.is_some()));
        let is_of_ground = |at: &usize| grounds.iter().any(|scope| scope.contains(changes[*at].key()));
        let suspects = Vec::from_iter((0..changes.len()).filter(is_of_ground));
        if (suspects.is_empty() && self.is_trusted()) || self.holds(present, followed).await? {
            return Ok(None);
        }
        // A watch that lags gets what came before the loss, such as the deletions of a workspace's content. A bisection
        // finds the last state in which it held. Without any, the cause is not among the changes.
        let before_all = changes.first().map_or(0, |first| first.version - 1);
        if !self.held_at(store, before_all, followed).await? {
            return Ok(Some(0));
        }
        let mut held = 0;
        let mut lost = suspects.len();
        while held < lost {
            let middle = (held + lost) / 2;
            match self.held_at(store, changes[suspects[middle]].version, followed).await? {
                true => held = middle + 1,
                false => lost = middle,
            }
        }
        // The change that took it away is sent too if it is a deletion, which tells nothing new.
        let cut = suspects.get(lost).map(|at| at + usize::from(changes[*at].current.is_none()));
        if cut.is_none() {
            // It is lost by a change that has yet to be taken.
            self.trusted_until = Instant::now();
        }
        Ok(cut)
    }

    /// It is false for a version that the history no longer has.
    async fn held_at(&mut self, store: &Store, version: u64, followed: &[Scope]) -> Result<bool> {
        let Ok(state) = store.rewind_all(followed, version) else { return Ok(false) };
        match self.holds(&mut Reader::peeking(store, state), followed).await {
            Err(error) if error.code == 410 => Ok(false),
            outcome => outcome,
        }
    }
}
