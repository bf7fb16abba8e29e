//! Makes reads linearizable: read the heads from etcd, then wait until this replica has applied them.

use std::sync::Arc;
use std::sync::atomic::Ordering;

use etcd_client::GetOptions;
use tokio::sync::{mpsc, oneshot};
use tokio::task::JoinSet;
use warren_meta::Status;

use super::options::TIMEOUT;
use super::replica::Replica;
use crate::hub::Hub;
use crate::metrics;

type Waiter = oneshot::Sender<Result<u64, String>>;

pub(crate) struct Barrier(mpsc::UnboundedSender<Waiter>);

impl Barrier {
    pub(super) fn start(replica: Arc<Replica>, tasks: &mut JoinSet<()>) -> Self {
        let (sender, mut arrivals) = mpsc::unbounded_channel::<Waiter>();
        tasks.spawn(async move {
            let mut waiters = Vec::new();
            // Requests share a read only if it is sent after they arrived.
            while arrivals.recv_many(&mut waiters, usize::MAX).await > 0 {
                let head = read_head(&replica).await;
                if let Err(cause) = &head {
                    tracing::warn!(cause, "cannot read from etcd");
                }
                waiters.drain(..).for_each(|waiter| drop(waiter.send(head.clone())));
            }
        });
        Self(sender)
    }

    pub async fn pass(&self, hub: &Hub) -> Result<(), Status> {
        let passed = tokio::time::timeout(TIMEOUT, async {
            let (waiter, head) = oneshot::channel();
            self.0.send(waiter).ok()?;
            hub.reach(head.await.ok()?.ok()?).await;
            Some(())
        });
        passed
            .await
            .ok()
            .flatten()
            .ok_or_else(|| Status::unavailable("the server cannot reach its storage").retry_after(1))
    }
}

/// Returns the version of the last batch in etcd.
pub(super) async fn read_head(replica: &Replica) -> Result<u64, String> {
    let applied = replica.head.load(Ordering::Acquire);
    let read = replica
        .members
        .ask(|mut kv| async move { kv.get(&*replica.layout.sweep, Some(GetOptions::new().with_prefix())).await });
    let found = metrics::etcd("get", read).await.map_err(|error| error.to_string())?;
    replica.members.note_term(found.header().map_or(0, |header| header.raft_term()));
    let head = replica.layout.heads_in(found.kvs()).newest as u64;
    if head < applied {
        let fault = format!("etcd went back from revision {applied} to {head}: it was restored or replaced");
        replica.fault.send_replace(Some(fault.clone()));
        return Err(fault);
    }
    Ok(replica.format.version_after(head))
}
