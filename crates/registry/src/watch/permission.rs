//! A watch sends nothing that was written after it lost its permission, and then ends.
//!
//! It follows the objects on which the permission rests, in one order with those that it shows. So it asks again only
//! when one of them changes, and knows which events came before that.

use std::sync::Arc;
use std::time::{Duration, SystemTime};

use futures_util::future::BoxFuture;
use tokio::time::Instant;
use warren_store::{Event, Scope, Snapshot, Store};

/// Some grounds are no objects, such as a token file or the answer of the operator's webhook. A watch that has
/// something to send asks again if it last did so this long ago.
const TRUSTED_FOR: Duration = Duration::from_secs(5);

/// The authentication and authorization of one watch, which can be run again.
pub trait Permission: Send + Sync {
    fn holds<'a>(&'a self, state: &'a Snapshot) -> BoxFuture<'a, bool>;

    /// The objects whose change may end it.
    fn grounds(&self, state: &Snapshot) -> Vec<Scope>;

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
    pub async fn holds(&mut self, state: &Snapshot, followed: &[Scope]) -> bool {
        self.trusted_until = Instant::now() + self.shortened(TRUSTED_FOR);
        self.permission.holds(state).await && self.permission.grounds(state).iter().all(|it| followed.contains(it))
    }

    /// Returns `None` if the permission held throughout the changes, and otherwise how many of them may still be sent.
    pub async fn cut(&mut self, store: &Store, changes: &[Arc<Event>], followed: &[Scope]) -> Option<usize> {
        let is_followed = |at: &usize| followed.iter().any(|scope| scope.contains(changes[*at].key()));
        let suspects = Vec::from_iter((0..changes.len()).filter(is_followed));
        if (suspects.is_empty() && self.is_trusted()) || self.holds(&store.snapshot(), followed).await {
            return None;
        }
        // A watch that lags gets what came before the loss, such as the deletions of a workspace's content. A bisection
        // finds the last state in which it held. Without any, the cause is not among the changes.
        let before_all = changes.first().map_or(0, |first| first.version - 1);
        if !self.held_at(store, before_all, followed).await {
            return Some(0);
        }
        let mut held = 0;
        let mut lost = suspects.len();
        while held < lost {
            let middle = (held + lost) / 2;
            match self.held_at(store, changes[suspects[middle]].version, followed).await {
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
        cut
    }

    async fn held_at(&mut self, store: &Store, version: u64, followed: &[Scope]) -> bool {
        let Ok(state) = store.rewind_all(followed, version) else { return false };
        self.holds(&state, followed).await
    }
}
