//! Clusters that nobody uses leave memory, and come back when somebody does.

mod damage;
mod fetch;
mod hold;
mod past;
mod sleeper;
mod wake;

use std::sync::Arc;

use tokio::runtime::{Builder, Runtime};
use tokio::sync::Semaphore;
use warren_meta::{ClusterName, Status};

pub(crate) use self::damage::Damage;
use self::fetch::Turns;
pub use self::hold::Hold;
pub(crate) use self::hold::Holds;
pub(crate) use self::sleeper::Candidate;
use self::wake::Waking;
use crate::hub::Hub;
use crate::source::Source;
use crate::{Checkpoint, Options};

/// One can go on with small loads while the other is held up by a slow disk.
pub(crate) const LOADER_THREADS: usize = 2;

/// Reads sleeping clusters from the backend.
pub(crate) struct Loader {
    hub: Arc<Hub>,
    source: Source,
    options: Options,
    turns: Turns,
    /// Reads that wake nothing wait here, so that a flood of them neither delays loads nor fills memory.
    private_reads: Semaphore,
    waking: Waking,
}

/// The loader with its threads. Loads never run on a caller's thread, which may have other requests or a lease to serve.
pub(crate) struct Loading {
    loader: Arc<Loader>,
    /// It is `None` only while this is dropped.
    runtime: Option<Runtime>,
}

impl Loading {
    pub fn start(hub: Arc<Hub>, source: Source, options: Options) -> std::io::Result<Self> {
        let runtime =
            Builder::new_multi_thread().worker_threads(LOADER_THREADS).thread_name("loader").enable_time().build()?;
        if let Some(idle_time) = options.idle_time {
            runtime.spawn(sleeper::run(Arc::clone(&hub), idle_time));
        }
        let (turns, private_reads) = (Turns::default(), Semaphore::new(LOADER_THREADS));
        let loader = Arc::new(Loader { hub, source, options, turns, private_reads, waking: Waking::default() });
        Ok(Self { loader, runtime: Some(runtime) })
    }

    /// Starts work on the loader's threads. It goes on even if nobody waits for its outcome.
    pub fn spawn<T, F, W>(&self, work: W) -> impl Future<Output = Result<T, Status>> + use<T, F, W>
    where
        T: Send + 'static,
        F: Future<Output = Result<T, Status>> + Send + 'static,
        W: FnOnce(Arc<Loader>) -> F,
    {
        let task = self.runtime.as_ref().expect("it is not being dropped").spawn(work(Arc::clone(&self.loader)));
        async { task.await.unwrap_or_else(|_| Err(Status::unavailable("the store has stopped"))) }
    }
}

impl Loader {
    pub async fn checkpoint(&self, mut entries: Vec<(ClusterName, Checkpoint)>) -> Result<(), Status> {
        let left_over = std::mem::take(&mut *self.hub.gone.lock());
        let state = self.hub.snapshot();
        let gone = Checkpoint { version: state.version(), ..Checkpoint::default() };
        entries.extend(left_over.into_iter().filter(|cluster| !state.contains(cluster)).map(|cluster| (cluster, gone)));
        drop(state);
        // The entry of a cluster that was damaged at the start is a guess.
        entries.retain(|(cluster, _)| !cluster.is_system() && !self.hub.damage.has(cluster));
        if entries.is_empty() { Ok(()) } else { self.source.checkpoint(&self.hub, &entries).await }
    }
}

impl Drop for Loading {
    fn drop(&mut self) {
        if let Some(runtime) = self.runtime.take() {
            runtime.shutdown_background();
        }
    }
}
