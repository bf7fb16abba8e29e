//! The embedded backend: a batch is one synced SQLite commit.
//!
//! Rows are keyed by version. A write appends a row and deletes the one that it replaces, whose version memory knows. A
//! second, narrow table lists the versions of each cluster and resource, for loads.
//!
//! What is deleted or replaced leaves the files. SQLite overwrites it with zeros in the pages that a commit writes
//! anyway, and the log, which still has the earlier pages, is emptied shortly afterwards.

mod check;
mod disk;
mod file;
mod load;
mod readers;
mod rewrite;
mod schema;
mod sequencer;

use std::collections::{HashSet, VecDeque};
use std::fs::OpenOptions;
use std::ops::Range;
use std::os::unix::fs::OpenOptionsExt;
use std::path::Path;
use std::sync::Arc;
use std::thread;
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use rusqlite::config::DbConfig::SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE as NO_CHECKPOINT_ON_CLOSE;
use rusqlite::{Connection, ErrorCode, params};
use warren_meta::ClusterName;

pub(crate) use self::check::inspect;
pub(crate) use self::disk::Disk;
pub(crate) use self::file::File;
use self::readers::{Readers, connect};
use self::schema::{APPLICATION_ID, ZEROED, checksum, collection_of};
use crate::batch::{BackendLink, Pending, Reply};
use crate::format::{Format, encode_value, revision_by_clock};
use crate::hub::Hub;
use crate::snapshot::StoredDirectory;
use crate::txn::Change;
use crate::{Ceiling, CommitError, OpenError, Options, Snapshot, metrics};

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
const PINNED: &str = "a batch pins the clusters that it changes";

struct Database {
    connection: Connection,
    readers: Readers,
    format: Format,
    revision: u64,
    directory: StoredDirectory,
    /// These clusters are known to have their mark in the file.
    unsettled: HashSet<ClusterName>,
    /// This is set while the log may hold a value that is gone.
    empty_log_at: Option<Instant>,
    /// This is set while the file may have too many free pages.
    vacuum_at: Option<Instant>,
}

pub(crate) fn start(path: &Path, options: &Options, link: BackendLink) -> Result<(Arc<Hub>, Arc<File>), OpenError> {
    let mut disk = Disk::of(path);
    let mut database = Database::open(path, options)?;
    if database.format.version < Format::NEW.version {
        // A start that is refused must leave a file that the earlier release still opens.
        load::check_all(&database.connection, options)?;
        tracing::info!("{} goes over to format 2, which earlier releases cannot open", path.display());
        schema::migrate(&mut database.connection)?;
    }
    database.unsettled = load::unsettled(&database.connection)?;
    let version = database.format.version_after(database.revision);
    let opened = load::open(&database.connection, &mut database.directory, &database.unsettled, version, options)?;
    // After a crash the log may hold a commit that was written but never synced. It is about to be served.
    database.empty_log()?;
    if database.connection.pragma_query_value(None, "user_version", |row| row.get::<_, i64>(0))? != ZEROED {
        database = rewrite::without_free_space(database, path, options)?;
    }
    database.connection.set_db_config(NO_CHECKPOINT_ON_CLOSE, false)?;
    database.readers.open(path)?;
    let hub = Hub::start(opened, options);
    hub.skip(database.skip_ahead());
    database.measure(&mut disk, &hub);
    let (readers, options) = (database.readers.clone(), options.clone());
    let file = Arc::new(File { database: Mutex::new(Some(database)), readers, options });
    let (own_hub, own_file) = (Arc::clone(&hub), Arc::clone(&file));
    thread::Builder::new().name("sequencer".into()).spawn(move || sequencer::run(&own_file, disk, &own_hub, link))?;
    Ok((hub, file))
}

impl Database {
    fn open(path: &Path, options: &Options) -> Result<Self, OpenError> {
        // It holds Secrets. SQLite gives its log the same mode.
        let size = OpenOptions::new().create(true).append(true).mode(0o600).open(path)?.metadata()?.len();
        let mut log = path.as_os_str().to_owned();
        log.push("-wal");
        // SQLite would delete the log and start afresh.
        if size == 0 && std::fs::metadata(log).is_ok_and(|log| log.len() > 0) {
            return Err(OpenError::DamagedFile("it is empty, but its log is not".into()));
        }
        let connection = connect(path)?;
        // A file that is refused must stay as it is.
        connection.set_db_config(NO_CHECKPOINT_ON_CLOSE, true)?;
        let number = |query: &str| connection.query_row(query, [], |row| row.get::<_, i64>(0));
        let is_new = number("SELECT count(*) FROM sqlite_schema")? == 0;
        if !is_new && number("PRAGMA application_id")? != i64::from(APPLICATION_ID) {
            return Err(OpenError::Foreign);
        }
        if is_new {
            schema::create(&connection)?;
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
            readers: Readers::default(),
            format,
            revision,
            directory: StoredDirectory::new(options.index_version, format.base),
            unsettled: HashSet::new(),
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
        ledger.backend_ceiling = room.ok().map(|room| Ceiling::Disk(ledger.stored().saturating_add_signed(room)));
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
        let mut revision = hub.amend();
        let mut version = self.format.version_at(self.revision, 0);
        let mut replies = Vec::with_capacity(batch.len());
        for Pending { txn, reply } in batch {
            replies.push((reply, txn.changes.len(), txn.pins));
            for change in txn.changes {
                let applied = match change {
                    Change::Create(draft) | Change::Replace(draft) => revision.put(draft.committed(version)),
                    Change::Delete(key) => revision.delete(&key, version),
                };
                applied.expect(PINNED);
                version += 1;
            }
        }
        let mut events = revision.commit(self.format.version_after(self.revision)).into_iter();
        for (reply, changes, _pins) in replies {
            let _ = reply.send(Reply::Done(Ok(events.by_ref().take(changes).collect())));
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
        let mut marked = Vec::new();
        {
            let mut insert = transaction.prepare_cached("INSERT INTO objects VALUES(?, ?, ?, ?)")?;
            let mut delete = transaction.prepare_cached("DELETE FROM objects WHERE version = ?")?;
            let mut list = transaction.prepare_cached("INSERT INTO places VALUES(?, ?)")?;
            let mut unlist = transaction.prepare_cached("DELETE FROM places WHERE collection = ? AND version = ?")?;
            for (change, position) in batch.iter().flat_map(|pending| &pending.txn.changes).zip(0..) {
                let (cluster, collection) = (&change.key().cluster, collection_of(change.key()));
                if !self.unsettled.contains(cluster) && marked.last() != Some(cluster) {
                    transaction
                        .prepare_cached("INSERT OR IGNORE INTO unsettled VALUES(?)")?
                        .execute([cluster.as_str()])?;
                    marked.push(cluster.clone());
                }
                if !matches!(change, Change::Create(_))
                    && let Some(old) = state.get(change.key()).expect(PINNED)
                {
                    delete.execute([old.version() as i64])?;
                    unlist.execute([collection, old.version() as i64])?;
                }
                if let Some(draft) = change.draft() {
                    let version = self.format.version_at(self.revision, position) as i64;
                    let key = change.key().encode();
                    let value = encode_value(draft, position);
                    insert.execute(params![version, key, value, checksum(version, &key, &value)])?;
                    list.execute([collection, version])?;
                    has_newest_row = true;
                }
            }
        }
        // The newest row tells the revision, which spares most commits a page.
        if !has_newest_row {
            transaction.execute("UPDATE head SET revision = ?", [self.revision as i64])?;
        }
        transaction.commit()?;
        self.unsettled.extend(marked);
        Ok(())
    }

    /// Moves the log's newest pages into the file, and cuts the log to nothing.
    fn empty_log(&self) -> rusqlite::Result<()> {
        self.readers.paused(|| self.connection.query_row("PRAGMA wal_checkpoint(TRUNCATE)", [], |_| Ok(())))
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
            // A load that began before the last commit holds a few pages back, and only those need a pause.
            if checkpoint("PRAGMA wal_checkpoint(PASSIVE)")? > 0 {
                self.readers.paused(|| checkpoint("PRAGMA wal_checkpoint(PASSIVE)"))?;
            }
            // The log starts over only if no load reads from it.
            self.readers.paused(|| ());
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
