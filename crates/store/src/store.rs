//! The handle through which everything else reads, writes and watches.

use std::future::ready;
use std::path::PathBuf;
use std::sync::Arc;

use futures_util::future::Either;
use tokio::sync::{mpsc, oneshot, watch};
use warren_budget::{Charge, Tenant};
use warren_meta::{ClusterName, Key, Status};

use crate::batch::{BackendLink, Pending, Reply};
use crate::check::check_keys;
use crate::hub::Hub;
use crate::limits::{MAX_BYTES, MAX_KEYS};
use crate::sleep::Loading;
use crate::source::Source;
use crate::{
    Checkpoint, CommitError, EtcdOptions, Event, Expired, Hold, OpenError, Options, Pin, Pins, Record, Reservation,
    Scope, Size, Snapshot, Txn, Watch, etcd, sqlite,
};

/// A list keeps its past state between pages if that took a look at this many changes.
const COSTLY_REWIND: usize = 256;

#[derive(Debug, Clone)]
pub enum Backend {
    /// A SQLite file, for one process.
    Embedded(PathBuf),
    Etcd(EtcdOptions),
}

impl Backend {
    /// Gives up the room that is kept for a full disk, if the disk is full. Call it before a start writes any file.
    pub fn make_room_to_start(&self) {
        if let Self::Embedded(path) = self {
            sqlite::Disk::of(path).make_room_to_start();
        }
    }
}

#[derive(Clone)]
pub struct Store(Arc<Inner>);

struct Inner {
    hub: Arc<Hub>,
    writes: mpsc::UnboundedSender<Pending>,
    options: Options,
    barrier: Option<etcd::Barrier>,
    loading: Loading,
    fault: watch::Receiver<Option<String>>,
}

impl Store {
    /// Reads the directory, and the clusters that were written after their last checkpoint. The backend runs until the
    /// last handle is dropped.
    pub async fn open(backend: Backend, options: Options) -> Result<Self, OpenError> {
        let (writes, receiver) = mpsc::unbounded_channel();
        let (fault_sender, fault) = watch::channel(None);
        let link = BackendLink { writes: receiver, fault: fault_sender };
        let (hub, source, barrier) = match backend {
            Backend::Embedded(path) => {
                let (hub, file) = sqlite::start(&path, &options, link)?;
                (hub, Source::Embedded(file), None)
            }
            Backend::Etcd(etcd) => {
                let (hub, replica, barrier) = etcd::start(etcd, options.clone(), link).await?;
                (hub, Source::Etcd(replica), Some(barrier))
            }
        };
        let loading = Loading::start(Arc::clone(&hub), source.clone(), options.clone())?;
        let store = Self(Arc::new(Inner { hub, writes, options, barrier, loading, fault }));
        let keys = check_keys(&store.0.hub, &source, &store.0.options).await;
        drop(source);
        match keys {
            Ok(()) => Ok(store),
            Err(error) => {
                store.close().await;
                Err(error)
            }
        }
    }

    /// Waits until every other handle is gone and the backend has let go of its data.
    pub async fn close(self) {
        let mut fault = self.0.fault.clone();
        drop(self);
        while fault.changed().await.is_ok() {}
    }

    /// Resolves, with the reason, if this process must stop serving.
    pub async fn fault(&self) -> String {
        let mut fault = self.0.fault.clone();
        let reason = fault.wait_for(Option::is_some).await.ok().and_then(|reason| reason.clone());
        reason.unwrap_or_else(|| "the store has stopped".into())
    }

    pub fn snapshot(&self) -> Arc<Snapshot> {
        self.0.hub.snapshot()
    }

    /// A snapshot with every write that any replica had acknowledged when this was called.
    pub async fn barrier(&self) -> Result<Arc<Snapshot>, Status> {
        if let Some(barrier) = &self.0.barrier {
            barrier.pass(&self.0.hub).await?;
        }
        Ok(self.snapshot())
    }

    /// Returns how much more it takes before it is full.
    pub fn room(&self) -> Size {
        self.0.hub.ledger.lock().room(Reservation::outstanding(&self.snapshot()))
    }

    /// Returns a charge for memory that counts like objects that cannot sleep, such as an archive that is about to be restored.
    pub fn charge_memory(&self) -> Charge {
        self.0.options.accounts.resident.of(&Tenant::Operator).charge(0)
    }

    /// Whether storing a record again as it is would change the key that it is encrypted with.
    pub fn has_stale_key(&self, record: &Record) -> bool {
        self.0
            .options
            .cipher
            .as_ref()
            .is_some_and(|cipher| !record.is_sealed_with(&cipher.current_key(record.key()).unwrap_or_default()))
    }

    /// Waits until the snapshot has reached `version`.
    pub async fn reach(&self, version: u64) {
        self.0.hub.reach(version).await;
    }

    /// Submits at once. Resolves to one event for each change, in order, when the transaction is durable and visible.
    /// One that touches a sleeping cluster loads that, and is submitted again.
    pub fn commit(&self, mut txn: Txn) -> impl Future<Output = Result<Vec<Arc<Event>>, CommitError>> + use<> {
        txn.index_and_pack(&self.0.options);
        let (store, mut reply) = (self.clone(), self.submit(txn));
        async move {
            loop {
                match reply.await {
                    Ok(Reply::Done(outcome)) => return outcome,
                    Ok(Reply::Asleep(mut txn, missed)) => {
                        txn.pins.push(store.load(&missed.cluster).await.map_err(CommitError::NotLoadable)?);
                        reply = store.submit(*txn);
                    }
                    Err(_) => return Err(CommitError::Unknown("the store has stopped".into())),
                }
            }
        }
    }

    fn submit(&self, txn: Txn) -> oneshot::Receiver<Reply> {
        let (reply, outcome) = oneshot::channel();
        if txn.is_empty() {
            let _ = reply.send(Reply::Done(Ok(Vec::new())));
        } else if txn.conditions() + txn.limits.len() > MAX_KEYS || txn.bytes > MAX_BYTES {
            Pending { txn, reply }.fail(CommitError::TooLarge);
        } else {
            // A stopped backend drops the reply with the rest.
            let _ = self.0.writes.send(Pending { txn, reply });
        }
        outcome
    }

    /// Wakes a cluster, on a thread of the store's. It is open in every snapshot that is taken while the pin lasts.
    pub fn load(&self, cluster: &ClusterName) -> impl Future<Output = Result<Pin, Status>> + Send + use<> {
        let cluster = cluster.clone();
        match self.0.hub.pin(&cluster) {
            Some(pin) => Either::Left(ready(Ok(pin))),
            None => Either::Right(self.0.loading.spawn(|loader| async move { loader.wake(&cluster).await })),
        }
    }

    /// If the error says that a cluster is not loaded, loads and pins that, so that the caller can try again with a new
    /// snapshot. Any other error is handed back.
    pub async fn load_missed(&self, pins: &mut Pins, error: Status) -> Result<(), Status> {
        let Some(cluster) = error.not_loaded_cluster() else { return Err(error) };
        pins.push(self.load(cluster).await?);
        Ok(())
    }

    /// Calls `read` with the newest snapshot, and again after loading each cluster that it misses.
    pub async fn read<T>(
        &self,
        pins: &mut Pins,
        mut read: impl FnMut(&Arc<Snapshot>) -> Result<T, Status>,
    ) -> Result<(T, Arc<Snapshot>), Status> {
        loop {
            let error = {
                let state = self.snapshot();
                match read(&state) {
                    Ok(value) => return Ok((value, state)),
                    Err(error) => error,
                }
            };
            self.load_missed(pins, error).await?;
        }
    }

    /// Returns a private copy of a snapshot in which these clusters are open, as they were at its version. It wakes only
    /// a cluster of over 4 MiB. The others take memory that nobody counts, so ask for about that much at a time.
    pub async fn peek(&self, state: &Arc<Snapshot>, clusters: &[ClusterName]) -> Result<Arc<Snapshot>, Status> {
        if clusters.iter().all(|cluster| state.is_awake(cluster)) {
            return Ok(Arc::clone(state));
        }
        let (state, clusters) = (Arc::clone(state), clusters.to_vec());
        self.0.loading.spawn(|loader| async move { loader.peek(&state, &clusters).await.map(Arc::new) }).await
    }

    /// Returns the next records that [`Snapshot::scan`] would give if all clusters were awake: 4 MiB at most, and none
    /// at the end. It wakes only a cluster in which the resource may have more than that.
    pub async fn read_on(
        &self,
        state: &Arc<Snapshot>,
        scope: &Scope,
        after: Option<&Key>,
    ) -> Result<Vec<Arc<Record>>, Status> {
        let (state, scope, after) = (Arc::clone(state), scope.clone(), after.cloned());
        self.0.loading.spawn(|loader| async move { loader.read_on(&state, &scope, after).await }).await
    }

    /// Returns the newest snapshot, on which [`Store::peek`] and [`Store::read_on`] do not expire while the hold lasts.
    pub fn hold(&self) -> Hold {
        self.0.hub.hold()
    }

    /// Stores these clusters' entries of the directory, in order, so that a start need not read their records. One that
    /// has changed after its checkpoint's version is left out. Deleted clusters belong here too. When it resolves,
    /// the snapshot shows what was stored.
    ///
    /// On etcd, each call makes every busy cluster write its mark again.
    pub fn checkpoint(
        &self,
        entries: Vec<(ClusterName, Checkpoint)>,
    ) -> impl Future<Output = Result<(), Status>> + Send + use<> {
        self.0.loading.spawn(|loader| async move { loader.checkpoint(entries).await })
    }

    /// The changes to `scope` after a version, and those to `also` from now on, in one order.
    pub fn watch(&self, scope: Scope, after: u64, also: impl IntoIterator<Item = Scope>) -> Watch {
        Watch::new(Arc::clone(&self.0.hub), [scope].into_iter().chain(also).collect(), after)
    }

    /// The changes to all these scopes after a version, in one order.
    pub fn watch_all(&self, scopes: Vec<Scope>, after: u64) -> Watch {
        Watch::new(Arc::clone(&self.0.hub), scopes, after).with_past_of_all()
    }

    /// Every change after a version.
    pub fn changes(&self, after: u64) -> Watch {
        Watch::new(Arc::clone(&self.0.hub), Vec::new(), after)
    }

    /// `scope` as it was at a version that has been reached. Outside `scope` the result is the present.
    pub fn rewind(&self, scope: &Scope, version: u64) -> Result<Arc<Snapshot>, Expired> {
        self.rewind_all(std::slice::from_ref(scope), version)
    }

    pub fn rewind_all(&self, scopes: &[Scope], version: u64) -> Result<Arc<Snapshot>, Expired> {
        self.undo(scopes, version).map(|(past, _)| past)
    }

    /// Does what [`Store::rewind`] does, and keeps the result for a list's next pages. Read only `scope` from it, since
    /// the rest may be stale.
    pub fn rewind_for_pages(&self, scope: &Scope, version: u64) -> Result<Arc<Snapshot>, Expired> {
        let kept = self.0.hub.paged.lock().take(scope, version);
        let (past, cost) = match kept {
            Some(past) => (past, COSTLY_REWIND),
            None => self.undo(std::slice::from_ref(scope), version)?,
        };
        if cost >= COSTLY_REWIND {
            let displaced = self.0.hub.paged.lock().keep(scope, Arc::clone(&past));
            drop(displaced);
        }
        Ok(past)
    }

    /// Also returns the number of changes that it looked at.
    fn undo(&self, scopes: &[Scope], version: u64) -> Result<(Arc<Snapshot>, usize), Expired> {
        let mut cost = 0;
        let (present, history) = self.0.hub.observe(|| ());
        history.check_not_skipped(version)?;
        let mut past = Snapshot::clone(&present);
        if scopes.iter().any(|scope| present.last_change(scope) > version) {
            if version < history.floor() {
                return Err(Expired { asked: version, oldest: history.floor() });
            }
            for event in history
                .after(version)
                .rev()
                .inspect(|_| cost += 1)
                .filter(|event| scopes.iter().any(|scope| scope.contains(event.key())))
            {
                past.replace(event.key(), event.current.as_deref(), event.previous.as_ref(), version);
            }
        }
        past.set_version(version);
        Ok((Arc::new(past), cost))
    }
}
