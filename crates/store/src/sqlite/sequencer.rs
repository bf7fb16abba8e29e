//! The thread that commits to the file, and tidies it in between.

use std::collections::VecDeque;
use std::time::Instant;

use tokio::sync::mpsc::UnboundedReceiver;
use tokio::time::timeout_at;

use super::{Database, Disk, File};
use crate::batch::{self, BackendLink, LONG_STEP, Pending};
use crate::hub::Hub;

const OPEN: &str = "only this thread closes the file";

pub(super) fn run(file: &File, mut disk: Disk, hub: &Hub, BackendLink { mut writes, fault }: BackendLink) {
    let timer = tokio::runtime::Builder::new_current_thread().enable_time().build().expect("it opens no file");
    let mut waiting = VecDeque::new();
    loop {
        let next_tidying = {
            let mut database = file.database.lock();
            let database = database.as_mut().expect(OPEN);
            if waiting.is_empty() {
                database.vacuum_if_due();
            } else {
                commit_next(database, &mut waiting, &mut writes, &mut disk, hub);
            }
            database.empty_log_if_due();
            database.empty_log_at.into_iter().chain(database.vacuum_at).min()
        };
        if waiting.is_empty() {
            let received = match next_tidying {
                Some(due) => timer.block_on(async { timeout_at(due.into(), writes.recv()).await }),
                None => Ok(writes.blocking_recv()),
            };
            match received {
                Ok(Some(first)) => waiting.push_back(first),
                Ok(None) => break,
                Err(_elapsed) => {}
            }
        }
    }
    // The last connection to close empties the log.
    file.readers.close();
    file.database.lock().take();
    drop(fault);
}

fn commit_next(
    database: &mut Database,
    waiting: &mut VecDeque<Pending>,
    writes: &mut UnboundedReceiver<Pending>,
    disk: &mut Disk,
    hub: &Hub,
) {
    batch::gather(waiting, writes);
    if disk.is_due() {
        database.measure(disk, hub);
    }
    let (started, revision) = (Instant::now(), database.revision);
    let (batch, _) = batch::take(waiting, hub);
    database.commit_or_return(batch, waiting, disk, hub);
    let has_committed = database.revision != revision;
    // A quiet tenant waits for one long step at most, and not also for the checkpoint and the next batch.
    let mut let_overtake = |database: &mut Database, step_started: Instant| {
        if step_started.elapsed() > LONG_STEP {
            batch::gather(waiting, writes);
            let (small, _) = batch::take_small(waiting, hub);
            database.commit_or_return(small, waiting, disk, hub);
        }
    };
    if has_committed {
        let_overtake(database, started);
        let started = Instant::now();
        database.tidy_after_commit();
        let_overtake(database, started);
    }
}
