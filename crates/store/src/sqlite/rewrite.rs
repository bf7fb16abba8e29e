//! Removes the deleted values that a file still has in its free space, because it was written without overwriting them.

use std::fs::{self, File, OpenOptions, Permissions};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::{OpenOptionsExt, PermissionsExt};
use std::path::Path;

use rusqlite::Connection;

use super::{Database, NO_CHECKPOINT_ON_CLOSE, ZEROED};
use crate::{OpenError, Options};

/// Replaces the file with a copy of its rows, whole or not at all. Its log must be empty. If the disk has no room for
/// the copy, the file stays in use and the next start tries again.
pub(super) fn without_free_space(database: Database, path: &Path, options: &Options) -> Result<Database, OpenError> {
    let path = path.canonicalize()?;
    let copy = path.with_added_extension("new");
    if let Err(error) = write_copy(&database.connection, &copy) {
        let _ = fs::remove_file(&copy);
        tracing::warn!(%error, "cannot rewrite {}, so values that were deleted earlier stay in it", path.display());
        return Ok(database);
    }
    // Closing then removes the log, which must not outlive its file.
    database.connection.set_db_config(NO_CHECKPOINT_ON_CLOSE, false)?;
    let Database { connection, directory, unsettled, .. } = database;
    drop(connection);
    fs::rename(&copy, &path)?;
    File::open(path.parent().unwrap_or(&path))?.sync_all()?;
    Ok(Database { directory, unsettled, ..Database::open(&path, options)? })
}

fn write_copy(connection: &Connection, copy: &Path) -> Result<(), OpenError> {
    // A start that was killed may have left a copy, and a journal that SQLite discards beside an empty file.
    let file = OpenOptions::new().create(true).write(true).truncate(true).mode(0o600).open(copy)?;
    file.set_permissions(Permissions::from_mode(0o600))?;
    connection.execute("VACUUM INTO CAST(? AS TEXT)", [copy.as_os_str().as_bytes()])?;
    let finishing = Connection::open(copy)?;
    finishing.execute_batch(&format!("PRAGMA user_version = {ZEROED}; PRAGMA journal_mode = WAL"))?;
    finishing.close().map_err(|(_, error)| error)?;
    Ok(file.sync_all()?)
}
