//! The connections with which clusters are loaded while the sequencer writes.

use std::path::Path;
use std::sync::Arc;

use parking_lot::{Mutex, RwLock};
use rusqlite::{Connection, OpenFlags};

use crate::OpenError;
use crate::sleep::LOADER_THREADS;

/// With this, the process has the file to itself, its connections share the log's index in memory, and a transaction
/// takes no lock of the system's.
const ONE_PROCESS: &str = "unix-excl";

pub(super) fn connect(path: &Path) -> rusqlite::Result<Connection> {
    Connection::open_with_flags_and_vfs(
        path,
        OpenFlags::SQLITE_OPEN_READ_WRITE | OpenFlags::SQLITE_OPEN_NO_MUTEX,
        ONE_PROCESS,
    )
}

#[derive(Clone, Default)]
pub(super) struct Readers(Arc<RwLock<Vec<Mutex<Connection>>>>);

impl Readers {
    pub fn open(&self, path: &Path) -> rusqlite::Result<()> {
        for _ in 0..LOADER_THREADS {
            self.0.write().push(Mutex::new(connect(path)?));
        }
        Ok(())
    }

    /// The work must be short, and end its transaction.
    pub fn with<T>(&self, work: impl FnOnce(&Connection) -> Result<T, OpenError>) -> Result<T, OpenError> {
        let all = self.0.read();
        let free = all.iter().find_map(Mutex::try_lock).or_else(|| all.first().map(Mutex::lock));
        let connection = free.ok_or_else(|| OpenError::Unreachable("the store has stopped".into()))?;
        work(&connection)
    }

    /// Runs work that needs the whole log, which readers that overlap would never let go of.
    pub fn paused<T>(&self, work: impl FnOnce() -> T) -> T {
        let _all = self.0.write();
        work()
    }

    pub fn close(&self) {
        self.0.write().clear();
    }
}
