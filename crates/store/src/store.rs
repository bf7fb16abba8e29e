//! The handle through which everything else reads, writes and watches.

use std::path::PathBuf;
use std::sync::Arc;

use tokio::sync::{mpsc, oneshot, watch};
use warren_budget::{Charge, Tenant};
use warren_meta::Status;

use crate::batch::{BackendLink, Pending};
use crate::hub::Hub;
use crate::limits::{MAX_BYTES, MAX_KEYS};
use crate::{
    CommitError, EtcdOptions, Event, Expired, OpenError, Options, Record, Reservation, Scope, Size, Snapshot, Txn,
    Watch, etcd, sqlite,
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
    fault: watch::Receiver<Option<String>>,
}

impl Store {
    /// Loads everything. The backend runs until the last handle is dropped.
    pub async fn open(backend: Backend, options: Options) -> Result<Self, OpenError> {
        let (writes, receiver) = mpsc::unbounded_channel();
        let (fault_sender, fault) = watch::channel(None);
        let link = BackendLink { writes: receiver, fault: fault_sender };
        let (hub, barrier) = match backend {
            Backend::Embedded(path) => (sqlite::start(&path, &options, link)?, None),
            Backend::Etcd(etcd) => {
                etcd::start(etcd, options.clone(), link).await.map(|(hub, barrier)| (hub, Some(barrier)))?
            }
        };
        Ok(Self(Arc::new(Inner { hub, writes, options, barrier, fault })))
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

    /// Returns a charge for memory that counts like stored objects, such as an archive that is about to be restored.
    pub fn charge_memory(&self) -> Charge {
        self.0.options.accounts.stored.of(&Tenant::Operator).charge(0)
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
    pub fn commit(&self, mut txn: Txn) -> impl Future<Output = Result<Vec<Arc<Event>>, CommitError>> + use<> {
        let (reply, outcome) = oneshot::channel();
        txn.index_and_seal(&self.0.options);
        if txn.is_empty() {
            let _ = reply.send(Ok(Vec::new()));
        } else if txn.conditions() + txn.limits.len() > MAX_KEYS || txn.bytes > MAX_BYTES {
            Pending { txn, reply }.fail(CommitError::TooLarge);
        } else {
            // A stopped backend drops the reply with the rest.
            let _ = self.0.writes.send(Pending { txn, reply });
        }
        async { outcome.await.unwrap_or_else(|_| Err(CommitError::Unknown("the store has stopped".into()))) }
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

pub struct Hold(Arc<Snapshot>);
impl Hold { pub fn snapshot(&self) -> &Arc<Snapshot> { &self.0 } }
impl Store {
    pub fn load(&self, _cluster: &warren_meta::ClusterName) -> impl Future<Output = Result<crate::Pin, Status>> + Send + use<> { async { todo!() } }
    pub async fn load_missed(&self, _pins: &mut crate::Pins, _error: Status) -> Result<(), Status> { todo!() }
    pub async fn read<T>(&self, _pins: &mut crate::Pins, _read: impl FnMut(&Arc<Snapshot>) -> Result<T, Status>) -> Result<(T, Arc<Snapshot>), Status> { todo!() }
    pub async fn peek(&self, _state: &Arc<Snapshot>, _clusters: &[warren_meta::ClusterName]) -> Result<Arc<Snapshot>, Status> { todo!() }
    pub async fn read_on(&self, _state: &Arc<Snapshot>, _scope: &Scope, _after: Option<&warren_meta::Key>) -> Result<Vec<Arc<Record>>, Status> { todo!() }
    pub fn hold(&self) -> Hold { todo!() }
    pub fn checkpoint(&self, _entries: Vec<(warren_meta::ClusterName, crate::Checkpoint)>) -> impl Future<Output = Result<(), Status>> + Send + use<> { async { todo!() } }
}
