//! What all verbs share: the store, and the checks on the way to it.

use std::sync::Arc;

use warren_admission::Admission;
use warren_authn::Authenticator;
use warren_fairness::Share;
use warren_meta::{Result, Status};
use warren_store::{CommitError, Event, Store, Txn};

use crate::{Call, wake_missed};

pub struct Registry {
    pub store: Store,
    pub admission: Admission,
    /// It issues tokens and answers TokenReviews.
    pub authenticator: Arc<Authenticator>,
    pub serves_homes: bool,
}

impl Registry {
    /// Repeats a step of the call until it meets no sleeping cluster. A step that does must leave no trace.
    pub async fn until_awake<T>(&self, call: &mut Call, mut step: impl FnMut(&mut Call) -> Result<T>) -> Result<T> {
        loop {
            match step(call) {
                Ok(outcome) => return Ok(outcome),
                Err(error) => self.wake_for(call, error).await?,
            }
        }
    }

    /// If the error is only that a cluster sleeps, wakes it and moves the call to the present. Otherwise returns it.
    pub(crate) async fn wake_for(&self, call: &mut Call, error: Status) -> Result<()> {
        call.state = wake_missed(&self.store, &mut call.pins, error).await?;
        Ok(())
    }

    /// Commits when it is the turn of whoever asked. A quiet tenant's write does not wait behind the batches of a busy
    /// one.
    #[expect(clippy::disallowed_methods, reason = "this is the one commit of the requests' writes")]
    pub(crate) async fn commit(&self, share: Option<&Share>, mut txn: Txn) -> Result<Vec<Arc<Event>>, CommitError> {
        let Some(share) = share else { return self.store.commit(txn).await };
        let weight = txn.weight();
        let commit = |is_quiet| {
            txn.overtakes = is_quiet;
            self.store.commit(txn)
        };
        share.write(weight, commit).await
    }
}
