//! Keeps a table equal to a collection.

use std::sync::Arc;
use std::time::Duration;

use anyhow::Error;
use parking_lot::{Mutex, RwLock};
use serde_json::Value;
use warren_client::{Api, Change, Detail, Follower, Report};

/// Short, since requests depend on the index, and there are few proxies.
pub(super) const RETRY_PAUSE: Duration = Duration::from_millis(500);

pub(super) trait Table: Default {
    fn put(&mut self, object: &Value);
    fn remove(&mut self, object: &Value);
    /// Is called when the table has the whole collection.
    fn complete(&mut self) {}
}

/// Calls `changed` after each change. While the server cannot be reached, the table stays as it was.
///
/// A shard may have a million objects. So the first list is of use as it arrives, and each has its watch beside it.
pub(super) async fn keep<T: Table + Send + Sync>(
    table: &RwLock<T>,
    api: &Api,
    path: &str,
    log: Arc<Log>,
    mut changed: impl FnMut() + Send,
) {
    let mut is_untouched = true;
    // What will replace the table, while a later list is under way.
    let mut next: Option<T> = None;
    let visit = |change: Change<'_>| {
        match change {
            Change::Listing => return next = (!is_untouched).then(T::default),
            Change::Item(object) => {
                is_untouched = false;
                return match &mut next {
                    Some(next) => next.put(&object),
                    None => table.write().put(&object),
                };
            }
            Change::Listed(_) => {
                let mut table = table.write();
                let replaced = next.take().map(|next| std::mem::replace(&mut *table, next));
                table.complete();
                // No request waits while the old entries are freed.
                drop((table, replaced));
            }
            Change::Put(object) => {
                next.iter_mut().for_each(|next| next.put(&object));
                table.write().put(&object);
            }
            Change::Removed(object) => {
                next.iter_mut().for_each(|next| next.remove(&object));
                table.write().remove(&object);
            }
        }
        is_untouched = false;
        changed();
    };
    Follower::new(api, path, log).pausing_at_most(RETRY_PAUSE).overlapping().run(Detail::Whole, visit).await;
}

/// Says once what is wrong, and when it is over.
pub(super) struct Log {
    what: String,
    error: Mutex<Option<String>>,
}

impl Log {
    pub fn new(what: String) -> Arc<Self> {
        Arc::new(Self { what, error: Mutex::default() })
    }

    pub fn error(&self) -> Option<String> {
        self.error.lock().clone()
    }
}

impl Report for Log {
    fn pass(&self) {
        if self.error.lock().take().is_some() {
            tracing::info!("following {} again", self.what);
        }
    }

    fn fail(&self, error: &Error) {
        let error = format!("{error:#}");
        if self.error.lock().replace(error.clone()).as_ref() != Some(&error) {
            tracing::warn!("cannot follow {}: {error}", self.what);
        }
    }
}
