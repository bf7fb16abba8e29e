//! What all verbs share: the store, and the checks on the way to it.

use std::sync::Arc;

use warren_admission::Admission;
use warren_authn::Authenticator;
use warren_fairness::Share;
use warren_store::{CommitError, Event, Store, Txn};

pub struct Registry {
    pub store: Store,
    pub admission: Admission,
    /// It issues tokens and answers TokenReviews.
    pub authenticator: Arc<Authenticator>,
    pub serves_homes: bool,
}

impl Registry {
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
