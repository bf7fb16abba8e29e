//! The etcd backend, on which replicas are equals.
//!
//! A batch is one etcd transaction that holds a nested one for each of ours, and a put of `head`. Every replica follows
//! one watch on the prefix and applies its own writes from that stream too.

mod barrier;
mod follower;
mod markers;
mod members;
mod options;
mod replica;
mod restore;
mod sequencer;

use std::sync::Arc;
use std::sync::atomic::AtomicU64;
use std::time::Duration;

pub(crate) use barrier::Barrier;
use etcd_client::{Compare, CompareOp, GetOptions, KvClient, Txn, TxnOp};
use futures_util::future::BoxFuture;
pub use options::{EtcdOptions, EtcdTls};
pub use restore::raise_versions;
use tokio::task::JoinSet;

use self::members::Members;
use self::replica::{Layout, Replica};
use crate::batch::BackendLink;
use crate::error::describe;
use crate::format::Format;
use crate::hub::Hub;
use crate::{OpenError, Options};

/// The future is boxed so that the backend is compiled here, and not again in each crate that opens a store.
pub(crate) fn start(
    etcd: EtcdOptions,
    options: Options,
    link: BackendLink,
) -> BoxFuture<'static, Result<(Arc<Hub>, Barrier), OpenError>> {
    Box::pin(connect_and_follow(etcd, options, link))
}

async fn connect_and_follow(
    etcd: EtcdOptions,
    options: Options,
    link: BackendLink,
) -> Result<(Arc<Hub>, Barrier), OpenError> {
    let members = Members::connect(&etcd).await?;
    let layout = Layout::new(&etcd.prefix);
    let format = members.ask(|kv| claim(kv, &layout)).await?.ok_or(OpenError::Foreign)?.checked()?;
    let replica = Arc::new(Replica { members, layout, format, options, head: AtomicU64::new(0), fault: link.fault });
    let (loaded, revision) = follower::load(&replica).await?;
    let hub = Hub::start(loaded, &replica.options);

    let mut helpers = JoinSet::new();
    helpers.spawn(follower::follow(Arc::clone(&replica), Arc::clone(&hub), revision));
    let barrier = Barrier::start(Arc::clone(&replica), &mut helpers);
    if !etcd.compaction_interval.is_zero() {
        helpers.spawn(compact(Arc::clone(&replica), etcd.compaction_interval));
    }
    let sequencer = sequencer::run(replica, Arc::clone(&hub), link.writes);
    tokio::spawn(async move {
        sequencer.await;
        helpers.shutdown().await;
    });
    Ok((hub, barrier))
}

/// Marks an empty prefix as ours, or reads the mark. Replicas may do this at the same moment.
async fn claim(mut kv: KvClient, layout: &Layout) -> Result<Option<Format>, etcd_client::Error> {
    let mark = serde_json::to_vec(&Format::NEW).expect("two numbers encode");
    let is_empty = Compare::create_revision(&*layout.all, CompareOp::Equal, 0).with_prefix();
    let puts = [TxnOp::put(&*layout.format, mark, None), TxnOp::put(&*layout.head, "", None)];
    // The comparison reads the whole range, so it is made only where a cheap look finds nothing.
    let any = kv.get(&*layout.all, Some(GetOptions::new().with_prefix().with_keys_only().with_limit(1))).await?;
    if any.kvs().is_empty() {
        kv.txn(Txn::new().when([is_empty]).and_then(puts)).await?;
    }
    let found = kv.get(&*layout.format, None).await?;
    Ok(found.kvs().first().and_then(|mark| serde_json::from_slice(mark.value()).ok()))
}

/// Drops what etcd had one interval ago, as kube-apiserver does.
async fn compact(replica: Arc<Replica>, interval: Duration) {
    loop {
        let revision = replica.head.load(std::sync::atomic::Ordering::Acquire);
        tokio::time::sleep(interval).await;
        match replica.members.kv().compact(revision as i64, None).await {
            Err(error) if !is_compacted(&error) => tracing::warn!(error = describe(&error), "cannot compact etcd"),
            _ => {}
        }
    }
}

fn is_compacted(error: &etcd_client::Error) -> bool {
    matches!(error, etcd_client::Error::GRpcStatus(status) if status.message().contains("has been compacted"))
}
