//! The etcd backend, on which replicas are equals.
//!
//! A batch is one etcd transaction that holds a nested one for each of ours, and a put of `head`. Every replica follows
//! one watch on the prefix and applies its own writes from that stream too.

mod barrier;
mod follower;
mod sequencer;

use std::sync::Arc;
use std::sync::atomic::AtomicU64;
use std::time::Duration;

pub(crate) use barrier::Barrier;
use etcd_client::{
    Certificate, Client, Compare, CompareOp, ConnectOptions, GetOptions, Identity, KvClient, TlsOptions, Txn, TxnOp,
};
use tokio::sync::watch;
use tokio::task::JoinSet;
use warren_meta::Key;

use crate::format::Format;
use crate::hub::Hub;
use crate::store::Link;
use crate::{OpenError, Options};

/// For one call to etcd, and for this replica to catch up with its answer.
const TIMEOUT: Duration = Duration::from_secs(10);

#[derive(Debug, Clone)]
pub struct EtcdOptions {
    pub servers: Vec<String>,
    pub prefix: String,
    pub tls: EtcdTls,
    /// Zero leaves compaction to the operator.
    pub compaction_interval: Duration,
}

/// In PEM.
#[derive(Clone, Default)]
pub struct EtcdTls {
    pub ca: Option<Vec<u8>>,
    pub certificate_and_key: Option<(Vec<u8>, Vec<u8>)>,
}

impl std::fmt::Debug for EtcdTls {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("EtcdTls").finish_non_exhaustive()
    }
}

/// The keys under the prefix.
struct Layout {
    all: String,
    format: String,
    /// Written by every batch, so its revision is the newest.
    head: String,
    objects: String,
}

impl Layout {
    fn new(prefix: &str) -> Self {
        let all = format!("{}/", prefix.trim_end_matches('/'));
        Self { format: format!("{all}format"), head: format!("{all}head"), objects: format!("{all}objects/"), all }
    }

    fn object(&self, key: &Key) -> String {
        self.objects.clone() + &key.encode()
    }
}

/// What this replica's tasks share.
struct Replica {
    client: Client,
    layout: Layout,
    format: Format,
    options: Options,
    /// The revision of `head` that has been applied.
    head: AtomicU64,
    fault: watch::Sender<Option<String>>,
}

impl Replica {
    fn kv(&self) -> KvClient {
        self.client.kv_client().max_decoding_message_size(usize::MAX)
    }
}

pub(crate) async fn start(etcd: EtcdOptions, options: Options, link: Link) -> Result<(Arc<Hub>, Barrier), OpenError> {
    let client = connect(&etcd).await?;
    let layout = Layout::new(&etcd.prefix);
    let format = claim(client.kv_client(), &layout).await?;
    let replica = Arc::new(Replica { client, layout, format, options, head: AtomicU64::new(0), fault: link.fault });
    let (loaded, revision) = follower::load(&replica).await?;
    let hub = Hub::start(loaded, replica.options.retention());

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

async fn connect(etcd: &EtcdOptions) -> Result<Client, etcd_client::Error> {
    let mut options = ConnectOptions::new()
        .with_connect_timeout(Duration::from_secs(3))
        .with_timeout(TIMEOUT)
        // etcd refuses pings that come more often than every 5 seconds.
        .with_keep_alive(Duration::from_secs(6), Duration::from_secs(3))
        .with_keep_alive_while_idle(false)
        // A member that is cut off would otherwise keep a silent watch open.
        .with_require_leader(true);
    if etcd.servers.iter().any(|server| server.starts_with("https://")) {
        let mut tls = TlsOptions::new();
        if let Some(ca) = &etcd.tls.ca {
            tls = tls.ca_certificate(Certificate::from_pem(ca));
        }
        if let Some((certificate, key)) = &etcd.tls.certificate_and_key {
            tls = tls.identity(Identity::from_pem(certificate, key));
        }
        options = options.with_tls(tls);
    }
    Client::connect(&etcd.servers, Some(options)).await
}

/// Marks an empty prefix as ours, or reads the mark. Replicas may do this at the same moment.
async fn claim(mut kv: KvClient, layout: &Layout) -> Result<Format, OpenError> {
    let mark = serde_json::to_vec(&Format::NEW).expect("two numbers encode");
    let is_empty = Compare::create_revision(&*layout.all, CompareOp::Equal, 0).with_prefix();
    let puts = [TxnOp::put(&*layout.format, mark, None), TxnOp::put(&*layout.head, "", None)];
    // The comparison reads the whole range, so it is made only where a cheap look finds nothing.
    let any = kv.get(&*layout.all, Some(GetOptions::new().with_prefix().with_keys_only().with_limit(1))).await?;
    if any.kvs().is_empty() {
        kv.txn(Txn::new().when([is_empty]).and_then(puts)).await?;
    }
    let found = kv.get(&*layout.format, None).await?;
    let format = found.kvs().first().and_then(|mark| serde_json::from_slice::<Format>(mark.value()).ok());
    format.ok_or(OpenError::Foreign)?.checked()
}

/// Drops what etcd had one interval ago, as kube-apiserver does.
async fn compact(replica: Arc<Replica>, interval: Duration) {
    loop {
        let revision = replica.head.load(std::sync::atomic::Ordering::Acquire);
        tokio::time::sleep(interval).await;
        match replica.kv().compact(revision as i64, None).await {
            Err(error) if !is_compacted(&error) => tracing::warn!(%error, "cannot compact etcd"),
            _ => {}
        }
    }
}

fn is_compacted(error: &etcd_client::Error) -> bool {
    matches!(error, etcd_client::Error::GRpcStatus(status) if status.message().contains("has been compacted"))
}
