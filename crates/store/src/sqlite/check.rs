//! Reads the whole file for a check, and removes what a check has found unreadable.

use std::path::Path;

use rusqlite::params;
use warren_meta::{ClusterName, Key};

use super::load::{ObjectRow, unsettled};
use super::schema::collection_of;
use super::{Database, NO_CHECKPOINT_ON_CLOSE};
use crate::check::Inspection;
use crate::format::Format;
use crate::{OpenError, Options};

pub(crate) fn inspect(path: &Path, options: &Options, discards: bool) -> Result<Inspection, OpenError> {
    if std::fs::metadata(path)?.len() == 0 {
        return Err(OpenError::Empty);
    }
    let mut database = Database::open(path, options)?;
    let verdict: String = database.connection.query_row("PRAGMA integrity_check(1)", [], |row| row.get(0))?;
    if verdict != "ok" {
        return Err(OpenError::DamagedFile(verdict.lines().last().unwrap_or_default().into()));
    }
    let has_directory = database.format.version == Format::NEW.version;
    let mut inspection = Inspection::default();
    let (mut unreadable, mut misplaced) = (Vec::new(), Vec::new());
    {
        let connection = &database.connection;
        let mut select = connection.prepare("SELECT version, key, value, crc FROM objects")?;
        for row in select.query_map([], ObjectRow::of)? {
            let row = row?;
            let key = Key::decode(&row.key);
            let found = row.decode(key.as_ref().map_or(&ClusterName::ADMIN, |key| &key.cluster), options);
            if !inspection.take(found) {
                unreadable.push(row.version);
            } else if let Some(key) = key.filter(|_| has_directory) {
                let mut place =
                    connection.prepare_cached("SELECT 1 FROM places WHERE collection = ? AND version = ?")?;
                if !place.exists([collection_of(&key), row.version])? {
                    inspection.report(&key.cluster, format!("{key} is not listed among the cluster's objects"));
                    misplaced.push((collection_of(&key), row.version));
                }
            }
        }
        if has_directory {
            let mut select = connection.prepare("SELECT name, entry FROM directory ORDER BY name")?;
            let directory = &mut database.directory;
            let rows = select
                .query_map([], |row| Ok(directory.read(row.get_ref(0)?.as_str()?, row.get_ref(1)?.as_bytes()?)))?;
            let rows = rows.filter_map(Result::transpose).collect::<Result<_, _>>()?;
            inspection.compare(rows, &unsettled(connection)?);
        }
    }
    if discards {
        let transaction = database.connection.transaction()?;
        unreadable.iter().try_for_each(|version| {
            transaction.execute("DELETE FROM objects WHERE version = ?", [version]).map(drop)
        })?;
        // The newest row may be among them.
        transaction.execute("UPDATE head SET revision = ?", [database.revision as i64])?;
        if has_directory {
            transaction.execute("DELETE FROM places WHERE version NOT IN (SELECT version FROM objects)", [])?;
            for (collection, version) in misplaced {
                transaction.execute("INSERT INTO places VALUES(?, ?)", params![collection, version])?;
            }
            for cluster in inspection.faulty_clusters() {
                transaction.execute("INSERT OR IGNORE INTO unsettled VALUES(?)", [cluster.as_str()])?;
            }
        }
        transaction.commit()?;
        database.connection.set_db_config(NO_CHECKPOINT_ON_CLOSE, false)?;
    }
    Ok(inspection)
}
