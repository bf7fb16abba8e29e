//! The controllers' thread, which runs the loop while this replica leads.

use std::sync::Arc;
use std::thread::{self, JoinHandle};
use std::time::Duration;

use tokio::sync::{Notify, oneshot, watch};
use tokio::time::timeout;
use warren_registry::Epoch;
use warren_store::Store;

use crate::backlog::Backlog;
use crate::election::{Candidate, Election};
use crate::run::Loop;

/// The last checkpoints only save the next start some work, so a stop does not wait long for them.
const STOP_TIMEOUT: Duration = Duration::from_secs(2);

pub struct Running {
    stop: oneshot::Sender<()>,
    thread: JoinHandle<()>,
    backlog: Backlog,
    leadership: watch::Receiver<Option<Epoch>>,
    start_over: Arc<Notify>,
}

impl Running {
    pub fn backlog(&self) -> Backlog {
        self.backlog.clone()
    }

    /// Tells the epoch while this replica runs the controllers. It can stay for a moment after another replica has
    /// taken over, and the epoch's plans are then refused.
    pub fn leadership(&self) -> watch::Receiver<Option<Epoch>> {
        self.leadership.clone()
    }

    /// Makes the controllers anew, so that they take up a changed setting and look over what it affects.
    pub fn start_over(&self) {
        self.start_over.notify_one();
    }

    /// The store must still be open, for the last checkpoints.
    pub async fn stop(self) {
        drop(self.stop);
        let _ = tokio::task::spawn_blocking(|| self.thread.join()).await;
    }
}

pub(crate) fn start(
    store: Store,
    election: Option<Election>,
    new_loop: impl Fn(Epoch) -> Loop + Send + 'static,
) -> std::io::Result<Running> {
    let runtime = tokio::runtime::Builder::new_current_thread().enable_time().build()?;
    let (stop, stopped) = oneshot::channel();
    let backlog = Backlog::new(store.clone(), election.is_none());
    let (leading, leadership) = watch::channel(election.is_none().then_some(Epoch::ENDLESS));
    let published = backlog.clone();
    let start_over = Arc::new(Notify::new());
    let asked_to_start_over = Arc::clone(&start_over);
    let thread = thread::Builder::new().name("controllers".into()).spawn(move || {
        // The loop outlives the future that runs it, so that it can be stopped in order.
        let mut current: Option<Loop> = None;
        let lead = async |current: &mut Option<Loop>, epoch: Epoch| loop {
            *current = None;
            tokio::select! {
                () = current.insert(new_loop(epoch.clone())).run(&published) => return,
                () = asked_to_start_over.notified() => {}
            }
        };
        let mut candidate = election.map(|election| Candidate::new(store.clone(), election));
        let work = async {
            let Some(candidate) = &mut candidate else { return lead(&mut current, Epoch::ENDLESS).await };
            loop {
                let epoch = candidate.win().await;
                leading.send_replace(Some(epoch.clone()));
                tokio::select! {
                    () = lead(&mut current, epoch.clone()) => {}
                    () = candidate.hold(&epoch) => {}
                }
                current = None;
                leading.send_replace(None);
                published.set(None);
                tracing::warn!("this replica has lost its lease, and no longer runs the controllers");
            }
        };
        runtime.block_on(async {
            tokio::select! {
                biased;
                _ = stopped => {}
                () = work => {}
            }
        });
        leading.send_replace(None);
        if let Some(last) = current {
            let _ = runtime.block_on(async { timeout(STOP_TIMEOUT, last.stop()).await });
        }
        if let Some(candidate) = candidate {
            runtime.block_on(candidate.resign());
        }
    })?;
    Ok(Running { stop, thread, backlog, leadership, start_over })
}
