//! The embedded backend: a batch is one synced SQLite commit.
//!
//! Rows are keyed by version and have no other index. A write appends a row and deletes the one that it replaces,
//! whose version memory knows.
//!
//! What is deleted or replaced leaves the files. SQLite overwrites it with zeros in the pages that a commit writes
//! anyway, and the log, which still has the earlier pages, is emptied shortly afterwards.

mod disk;
mod load;
mod rewrite;

use std::collections::VecDeque;
use std::fs::OpenOptions;
use std::ops::Range;
use std::os::unix::fs::OpenOptionsExt;
use std::path::Path;
use std::sync::Arc;
use std::thread;
use std::time::{Duration, Instant};

use rusqlite::config::DbConfig::SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE as NO_CHECKPOINT_ON_CLOSE;
use rusqlite::{Connection, ErrorCode, params};
use tokio::time::timeout_at;

pub(crate) use self::disk::Disk;
use self::load::{checksum, load};
use crate::batch::{self, BackendLink, LONG_STEP, Pending};
use crate::format::{Format, encode_value, revision_by_clock};
use crate::hub::Hub;
use crate::txn::Change;
use crate::{Ceiling, CommitError, OpenError, Options, Snapshot, metrics};

/// "Wrrn", which marks the file as ours.
const APPLICATION_ID: i32 = 0x5772_726e;
/// Free pages are handed back to the file system once in this many commits. Every writer waits meanwhile, and also
/// while the log is checkpointed, so both go in small steps.
const COMMITS_PER_VACUUM: u64 = 8;
const PAGES_PER_VACUUM: u32 = 64;
const PAGES_PER_CHECKPOINT: i64 = 256;
/// An idle store goes on with that by itself. It begins this long after an erasure, and pauses between its steps.
const IDLE_VACUUM_DELAY: Duration = Duration::from_millis(500);
const IDLE_VACUUM_PAUSE: Duration = Duration::from_millis(5);
/// How long the log may keep a value that is gone. Commits to a log that has to grow again take longer, so it is not
/// emptied at once.
const LOG_RETENTION: Duration = Duration::from_secs(10);
/// The `user_version` of a file whose free space holds only zeros.
const ZEROED: i64 = 1;

struct Database {
    connection: Connection,
    format: Format,
    revision: u64,
    /// This is set while the log may hold a value that is gone.
    empty_log_at: Option<Instant>,
    /// This is set while the file may have too many free pages.
    vacuum_at: Option<Instant>,
}

pub(crate) fn start(path: &Path, options: &Options, link: BackendLink) -> Result<Arc<Hub>, OpenError> {
    let mut disk = Disk::of(path);
    let mut database = Database::open(path)?;
    let loaded = load(&database.connection, database.format.version_after(database.revision), options)?;
    // After a crash the log may hold a commit that was written but never synced. It is about to be served.
    database.empty_log()?;
    if database.connection.pragma_query_value(None, "user_version", |row| row.get::<_, i64>(0))? != ZEROED {
        database = rewrite::without_free_space(database, path)?;
    }
    database.connection.set_db_config(NO_CHECKPOINT_ON_CLOSE, false)?;
    let hub = Hub::start(loaded, options);
    hub.skip(database.skip_ahead());
    database.measure(&mut disk, &hub);
    let sequencer_hub = Arc::clone(&hub);
    thread::Builder::new().name("sequencer".into()).spawn(move || {
        let BackendLink { mut writes, fault } = link;
        let timer = tokio::runtime::Builder::new_current_thread().enable_time().build().expect("it opens no file");
        let mut waiting = VecDeque::new();
        loop {
            database.empty_log_if_due();
            if waiting.is_empty() {
                let received = match database.empty_log_at.into_iter().chain(database.vacuum_at).min() {
                    Some(due) => timer.block_on(async { timeout_at(due.into(), writes.recv()).await }),
                    None => Ok(writes.blocking_recv()),
                };
                match received {
                    Ok(Some(first)) => waiting.push_back(first),
                    Ok(None) => break,
                    Err(_elapsed) => {
                        database.vacuum_if_due();
                        continue;
                    }
                }
            }
            batch::gather(&mut waiting, &mut writes);
            if disk.is_due() {
                database.measure(&mut disk, &sequencer_hub);
            }
            let (started, revision) = (Instant::now(), database.revision);
            let batch = batch::take(&mut waiting, &sequencer_hub.snapshot(), &sequencer_hub);
            database.commit_or_return(batch, &mut waiting, &mut disk, &sequencer_hub);
            let has_committed = database.revision != revision;
            // A quiet tenant waits for one long step at most, and not also for the checkpoint and the next batch.
            let mut let_overtake = |database: &mut Database, step_started: Instant| {
                if step_started.elapsed() > LONG_STEP {
                    batch::gather(&mut waiting, &mut writes);
                    let small = batch::take_small(&mut waiting, &sequencer_hub.snapshot(), &sequencer_hub);
                    database.commit_or_return(small, &mut waiting, &mut disk, &sequencer_hub);
                }
            };
            if has_committed {
                let_overtake(&mut database, started);
                let started = Instant::now();
                database.tidy_after_commit();
                let_overtake(&mut database, started);
            }
        }
        drop(database);
        drop(fault);
    })?;
    Ok(hub)
}

impl Database {
    fn open(path: &Path) -> Result<Self, OpenError> {
        // It holds Secrets. SQLite gives its log the same mode.
        let size = OpenOptions::new().create(true).append(true).mode(0o600).open(path)?.metadata()?.len();
        let mut log = path.as_os_str().to_owned();
        log.push("-wal");
        // SQLite would delete the log and start afresh.
        if size == 0 && std::fs::metadata(log).is_ok_and(|log| log.len() > 0) {
            return Err(OpenError::DamagedFile("it is empty, but its log is not".into()));
        }
        let connection = Connection::open(path)?;
        // A file that is refused must stay as it is.
        connection.set_db_config(NO_CHECKPOINT_ON_CLOSE, true)?;
        connection.pragma_update(None, "locking_mode", "EXCLUSIVE")?;
        let number = |query: &str| connection.query_row(query, [], |row| row.get::<_, i64>(0));
        let is_new = number("SELECT count(*) FROM sqlite_schema")? == 0;
        if !is_new && number("PRAGMA application_id")? != i64::from(APPLICATION_ID) {
            return Err(OpenError::Foreign);
        }
        if is_new {
            let Format { version, base } = Format::NEW;
            connection.execute_batch(&format!(
                "PRAGMA page_size = 8192; PRAGMA auto_vacuum = INCREMENTAL; PRAGMA journal_mode = WAL;
                 BEGIN;
                 PRAGMA application_id = {APPLICATION_ID};
                 PRAGMA user_version = {ZEROED};
                 CREATE TABLE head(format INTEGER NOT NULL, base INTEGER NOT NULL, revision INTEGER NOT NULL);
                 CREATE TABLE objects(version INTEGER PRIMARY KEY, key TEXT NOT NULL, value BLOB NOT NULL, crc INTEGER NOT NULL);
                 INSERT INTO head VALUES({version}, {base}, 0);
                 COMMIT;"
            ))?;
        }
        let version = number("SELECT format FROM head")? as u32;
        let format = Format { version, base: number("SELECT base FROM head")? as u64 }.checked()?;
        let newest_row = format.revision_of(number("SELECT coalesce(max(version), 0) FROM objects")? as u64);
        let revision = newest_row.max(number("SELECT revision FROM head")? as u64);
        connection
            .execute_batch("PRAGMA synchronous = FULL; PRAGMA fullfsync = ON; PRAGMA journal_size_limit = 16777216")?;
        // SQLite would checkpoint before a commit returns, and so before its answers go out.
        connection.pragma_update(None, "wal_autocheckpoint", 0)?;
        connection.pragma_update(None, "secure_delete", true)?;
        Ok(Self {
            connection,
            format,
            revision,
            empty_log_at: None,
            vacuum_at: Some(Instant::now() + IDLE_VACUUM_DELAY),
        })
    }

    /// The file may be an old copy, and clients may hold versions of the history that was lost with the original. So a
    /// used store goes on from a revision that the clock gives. Returns the versions that are left out.
    fn skip_ahead(&mut self) -> Range<u64> {
        let stored = self.format.version_after(self.revision);
        if self.revision > 0 {
            self.revision = self.revision.max(revision_by_clock());
        }
        stored + 1..self.format.version_after(self.revision)
    }

    /// Tells the ledger how much the disk has room for: what is stored, the file's free pages, and the free space.
    fn measure(&self, disk: &mut Disk, hub: &Hub) {
        let reusable = self.number("freelist_count").and_then(|pages| Ok(pages * self.number("page_size")?));
        let room = disk.measure().map(|free| free.saturating_add(reusable.unwrap_or(0)));
        let mut ledger = hub.ledger.lock();
        ledger.backend_ceiling = room.ok().map(|room| Ceiling::Disk(ledger.memory().saturating_add_signed(room)));
    }

    /// Returns the batch if it is to be judged again, because the disk was full and now has room for deletes.
    fn commit(&mut self, batch: Vec<Pending>, disk: &mut Disk, hub: &Hub) -> Vec<Pending> {
        // Spent even if the commit fails: after a failed sync, it may still be found on disk.
        self.revision += 1;
        let started = Instant::now();
        let written = self.write(&batch, &hub.snapshot());
        let is_full = written.as_ref().is_err_and(|error| error.sqlite_error_code() == Some(ErrorCode::DiskFull));
        if is_full && disk.give_up_ballast() {
            tracing::warn!("the disk is full, so the room that was kept for deleting is now in use");
            self.empty_log_at = Some(started);
            return batch;
        }
        disk.note_written(batch.iter().map(|pending| pending.txn.bytes).sum());
        metrics::embedded(started, written.is_ok());
        let mut changes = batch.iter().flat_map(|pending| &pending.txn.changes);
        if written.is_err() || changes.any(|change| !matches!(change, Change::Create(_))) {
            self.empty_log_at.get_or_insert(started + LOG_RETENTION);
            self.vacuum_at.get_or_insert(started + IDLE_VACUUM_DELAY);
        }
        if let Err(error) = written {
            tracing::error!(%error, "cannot write to the embedded store");
            let told = match error.sqlite_error_code() {
                Some(ErrorCode::DiskFull) => CommitError::DiskFull,
                // If only the sync failed, a crash before the next commit can bring the write back.
                Some(ErrorCode::SystemIoFailure) => CommitError::Unknown(error.to_string()),
                _ => CommitError::Failed(error.to_string()),
            };
            batch.into_iter().for_each(|pending| pending.fail(told.clone()));
            return Vec::new();
        }
        let mut revision = hub.begin();
        let mut version = self.format.version_at(self.revision, 0);
        let mut replies = Vec::with_capacity(batch.len());
        for Pending { txn, reply } in batch {
            replies.push((reply, txn.changes.len()));
            for change in txn.changes {
                match change {
                    Change::Create(draft) | Change::Replace(draft) => revision.put(draft, version),
                    Change::Delete(key) => revision.delete(&key, version),
                }
                version += 1;
            }
        }
        let mut events = hub.publish(revision, self.format.version_after(self.revision)).into_iter();
        for (reply, changes) in replies {
            let _ = reply.send(Ok(events.by_ref().take(changes).collect()));
        }
        Vec::new()
    }

    /// Commits a batch that is not empty. One that is to be judged again goes back to the front of `waiting`.
    fn commit_or_return(&mut self, batch: Vec<Pending>, waiting: &mut VecDeque<Pending>, disk: &mut Disk, hub: &Hub) {
        if !batch.is_empty() {
            self.commit(batch, disk, hub).into_iter().rev().for_each(|pending| waiting.push_front(pending));
        }
    }

    fn tidy_after_commit(&self) {
        if let Err(error) = self.tidy(self.revision.is_multiple_of(COMMITS_PER_VACUUM)) {
            tracing::warn!(%error, "cannot tidy the embedded store");
        }
    }

    fn write(&mut self, batch: &[Pending], state: &Snapshot) -> rusqlite::Result<()> {
        let transaction = self.connection.transaction()?;
        let mut has_newest_row = false;
        {
            let mut insert = transaction.prepare_cached("INSERT INTO objects VALUES(?, ?, ?, ?)")?;
            let mut delete = transaction.prepare_cached("DELETE FROM objects WHERE version = ?")?;
            for (change, position) in batch.iter().flat_map(|pending| &pending.txn.changes).zip(0..) {
                if !matches!(change, Change::Create(_))
                    && let Some(old) = state.get(change.key()).unwrap()
                {
                    delete.execute([old.version() as i64])?;
                }
                if let Some(draft) = change.draft() {
                    let version = self.format.version_at(self.revision, position) as i64;
                    let key = change.key().encode();
                    let value = encode_value(draft, position);
                    insert.execute(params![version, key, value, checksum(version, &key, &value)])?;
                    has_newest_row = true;
                }
            }
        }
        // The newest row tells the revision, which spares most commits a page.
        if !has_newest_row {
            transaction.execute("UPDATE head SET revision = ?", [self.revision as i64])?;
        }
        transaction.commit()
    }

    /// Moves the log's newest pages into the file, and cuts the log to nothing.
    fn empty_log(&self) -> rusqlite::Result<()> {
        self.connection.query_row("PRAGMA wal_checkpoint(TRUNCATE)", [], |_| Ok(()))
    }

    fn empty_log_if_due(&mut self) {
        if self.empty_log_at.take_if(|due| *due <= Instant::now()).is_some()
            && let Err(error) = self.empty_log()
        {
            tracing::warn!(%error, "cannot remove deleted values from the embedded store's log");
            self.empty_log_at = Some(Instant::now() + LOG_RETENTION);
        }
    }

    fn vacuum_if_due(&mut self) {
        let now = Instant::now();
        if self.vacuum_at.take_if(|due| *due <= now).is_none() {
            return;
        }
        match self.tidy(true) {
            Ok(true) => {
                self.vacuum_at = Some(Instant::now() + IDLE_VACUUM_PAUSE);
                // The file shrinks only at a checkpoint.
                self.empty_log_at.get_or_insert(now + LOG_RETENTION);
            }
            Ok(false) => {}
            Err(error) => tracing::warn!(%error, "cannot tidy the embedded store"),
        }
    }

    /// Takes at most one step of tidying, and returns whether it took one. Pages are handed back only while over a
    /// quarter of the file is free.
    fn tidy(&self, may_vacuum: bool) -> rusqlite::Result<bool> {
        // It answers with the pages in the log, and with how many of them are in the file too.
        let pages_left = |row: &rusqlite::Row<'_>| Ok(row.get::<_, i64>(1)? - row.get::<_, i64>(2)?);
        let checkpoint = |pragma: &str| self.connection.prepare_cached(pragma)?.query_row([], pages_left);
        if checkpoint("PRAGMA wal_checkpoint(NOOP)")? >= PAGES_PER_CHECKPOINT {
            checkpoint("PRAGMA wal_checkpoint(PASSIVE)")?;
        } else if may_vacuum && self.number("freelist_count")? > self.number("page_count")? / 4 + 256 {
            self.connection.pragma(None, "incremental_vacuum", PAGES_PER_VACUUM, |_| Ok(()))?;
        } else {
            return Ok(false);
        }
        Ok(true)
    }

    fn number(&self, pragma: &str) -> rusqlite::Result<i64> {
        self.connection.pragma_query_value(None, pragma, |row| row.get(0))
    }
}
