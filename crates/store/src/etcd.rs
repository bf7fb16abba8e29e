//! The etcd backend, on which replicas are equals.
//!
//! A batch is one etcd transaction that holds a nested one for each of ours, and a put of the head. Every replica follows
//! one watch on the prefix and applies its own writes from that stream too.

mod barrier;
mod check;
mod connection;
mod follower;
mod load;
mod markers;
mod members;
mod options;
mod pace;
mod pages;
mod ranges;
mod replica;
mod restore;
mod sequencer;
mod source;
mod space;
mod upgrade;

use std::sync::Arc;
use std::{io, thread};

pub(crate) use barrier::Barrier;
pub(crate) use check::inspect;
use etcd_client::{Compare, CompareOp, GetOptions, KvClient, Txn, TxnOp};
pub use options::{EtcdOptions, EtcdQuota, EtcdTls};
pub(crate) use replica::Replica;
pub use restore::raise_versions;
use tokio::sync::oneshot;
use tokio::task::JoinSet;

use self::members::Members;
use self::replica::{Layout, SWEPT};
use self::space::Space;
use crate::batch::BackendLink;
use crate::format::Format;
use crate::hub::Hub;
use crate::{OpenError, Options, Snapshot};

/// The backend has a thread of its own. One commit or barrier passes through several tasks, and among the requests each
/// of them would wait behind a busy tenant's.
pub(crate) async fn start(etcd: EtcdOptions, options: Options, link: BackendLink) -> Opened {
    spawn_thread(etcd, options, link)?.await.expect("the backend answers before its thread ends")
}

type Opened = Result<(Arc<Hub>, Arc<Replica>, Barrier), OpenError>;

fn spawn_thread(etcd: EtcdOptions, options: Options, link: BackendLink) -> io::Result<oneshot::Receiver<Opened>> {
    let (tell, opened) = oneshot::channel();
    let run = async move {
        match connect_and_follow(etcd, options, link).await {
            Err(error) => drop(tell.send(Err(error))),
            Ok((hub, replica, barrier, sequencing)) => {
                drop(tell.send(Ok((hub, replica, barrier))));
                sequencing.await;
            }
        }
    };
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
    thread::Builder::new().name("sequencer".into()).spawn(move || runtime.block_on(run))?;
    Ok(opened)
}

/// The future that it returns commits writes, until the store's last handle is dropped.
async fn connect_and_follow(
    etcd: EtcdOptions,
    options: Options,
    link: BackendLink,
) -> Result<(Arc<Hub>, Arc<Replica>, Barrier, impl Future<Output = ()>), OpenError> {
    let members = Members::connect(&etcd).await?;
    let layout = Layout::new(&etcd.prefix);
    let found = members.ask(|kv| claim(kv, &layout)).await?.ok_or(OpenError::Foreign)?.checked()?;
    let format = Format { base: found.base, ..Format::NEW };
    let replica = Arc::new(Replica::new(members, layout, format, options, link.fault));
    let (loaded, revision) = load::load(&replica, &Snapshot::default()).await?;
    let hub = Hub::start(loaded, &replica.options);

    let mut helpers = JoinSet::new();
    helpers.spawn(follower::follow(Arc::clone(&replica), Arc::clone(&hub), revision));
    let barrier = Barrier::start(Arc::clone(&replica), &mut helpers);
    if !etcd.compaction_interval.is_zero() {
        helpers.spawn(space::compact_periodically(Arc::clone(&replica), etcd.compaction_interval));
    }
    let mut space = Space::new(Arc::clone(&replica), Arc::clone(&hub), &etcd);
    // A start has to write, also to an etcd that it finds full.
    space.tend().await;
    helpers.spawn(space.run());
    // This comes last, so that earlier replicas serve until this one is about to.
    if found.version < format.version {
        upgrade::upgrade(&replica, found).await?;
    }
    let sequencer = sequencer::run(Arc::clone(&replica), Arc::clone(&hub), link.writes);
    Ok((hub, replica, barrier, async move {
        sequencer.await;
        helpers.shutdown().await;
    }))
}

/// Marks an empty prefix as ours, or reads the mark. Replicas may do this at the same moment.
async fn claim(mut kv: KvClient, layout: &Layout) -> Result<Option<Format>, etcd_client::Error> {
    let mark = serde_json::to_vec(&Format::NEW).expect("two numbers encode");
    let is_empty = Compare::create_revision(&*layout.all, CompareOp::Equal, 0).with_prefix();
    let puts = [TxnOp::put(&*layout.format, mark, None), TxnOp::put(&*layout.sweep, SWEPT, None)];
    // The comparison reads the whole range, so it is made only where a cheap look finds nothing.
    let any = kv.get(&*layout.all, Some(GetOptions::new().with_prefix().with_keys_only().with_limit(1))).await?;
    if any.kvs().is_empty() {
        kv.txn(Txn::new().when([is_empty]).and_then(puts)).await?;
    }
    let found = kv.get(&*layout.format, None).await?;
    Ok(found.kvs().first().and_then(|mark| serde_json::from_slice(mark.value()).ok()))
}
