//! The file's tables, and the step from format 1 to format 2.

use std::hash::Hasher;
use std::ops::RangeInclusive;

use rusqlite::{Connection, params};
use siphasher::sip::SipHasher13;
use warren_meta::Key;

use crate::OpenError;
use crate::format::Format;
use crate::source::Part;

/// "Wrrn", which marks the file as ours.
pub(super) const APPLICATION_ID: i32 = 0x5772_726e;
/// The `user_version` of a file whose free space holds only zeros.
pub(super) const ZEROED: i64 = 1;
/// A collection's number has a hash of the resource in these low bits, and one of the cluster above them.
const RESOURCE_BITS: u32 = 20;

/// What format 2 has added.
const DIRECTORY_TABLES: &str = "
    CREATE TABLE places(collection INTEGER, version INTEGER, PRIMARY KEY(collection, version)) WITHOUT ROWID;
    CREATE TABLE directory(name TEXT PRIMARY KEY, entry BLOB NOT NULL) WITHOUT ROWID;
    CREATE TABLE unsettled(cluster TEXT PRIMARY KEY) WITHOUT ROWID;";

pub(super) fn create(connection: &Connection) -> rusqlite::Result<()> {
    let Format { version, base } = Format::NEW;
    connection.execute_batch(&format!(
        "PRAGMA page_size = 8192; PRAGMA auto_vacuum = INCREMENTAL; PRAGMA journal_mode = WAL;
         BEGIN;
         PRAGMA application_id = {APPLICATION_ID};
         PRAGMA user_version = {ZEROED};
         CREATE TABLE head(format INTEGER NOT NULL, base INTEGER NOT NULL, revision INTEGER NOT NULL);
         CREATE TABLE objects(version INTEGER PRIMARY KEY, key TEXT NOT NULL, value BLOB NOT NULL, crc INTEGER NOT NULL);
         {DIRECTORY_TABLES}
         INSERT INTO head VALUES({version}, {base}, 0);
         COMMIT;"
    ))
}

/// Lists where each cluster's rows are, and marks all clusters as unsettled. No object is touched. It is one
/// transaction, so a kill leaves format 1.
pub(super) fn migrate(connection: &mut Connection) -> Result<(), OpenError> {
    let transaction = connection.transaction()?;
    transaction.execute_batch(DIRECTORY_TABLES)?;
    {
        let mut rows = transaction.prepare("SELECT version, key FROM objects")?;
        let mut mark = transaction.prepare("INSERT OR IGNORE INTO unsettled VALUES(?)")?;
        let (mut places, mut last_cluster) = (Vec::new(), None);
        for row in rows.query_map([], |row| <(i64, String)>::try_from(row))? {
            let (version, name) = row?;
            let key = Key::decode(&name).ok_or(OpenError::Damaged(name))?;
            places.push((collection_of(&key), version));
            if last_cluster.as_ref() != Some(&key.cluster) {
                mark.execute([key.cluster.as_str()])?;
                last_cluster = Some(key.cluster);
            }
        }
        places.sort_unstable();
        let mut place = transaction.prepare("INSERT INTO places VALUES(?, ?)")?;
        places
            .into_iter()
            .try_for_each(|(collection, version)| place.execute(params![collection, version]).map(drop))?;
    }
    transaction.execute("UPDATE head SET format = ?", [Format::NEW.version])?;
    Ok(transaction.commit()?)
}

/// Returns the number under which `places` lists an object. Two collections may share one, so readers check the keys.
pub(super) fn collection_of(key: &Key) -> i64 {
    first_of(key.cluster.as_str()) | hash(key.resource.as_str()) & ((1 << RESOURCE_BITS) - 1)
}

pub(super) fn collections_of(part: &Part) -> RangeInclusive<i64> {
    match &part.resource {
        Some(resource) => {
            let only = collection_of(&Key::new(&part.cluster, resource, "", ""));
            only..=only
        }
        None => {
            let first = first_of(part.cluster.as_str());
            first..=first | ((1 << RESOURCE_BITS) - 1)
        }
    }
}

fn first_of(cluster: &str) -> i64 {
    hash(cluster) & !((1 << RESOURCE_BITS) - 1)
}

fn hash(text: &str) -> i64 {
    let mut hasher = SipHasher13::new_with_keys(0, 0);
    hasher.write(text.as_bytes());
    hasher.finish() as i64
}

/// SQLite checks its own structure, and not what a row holds.
pub(super) fn checksum(version: i64, key: &str, value: &[u8]) -> i64 {
    let mut crc = crc32fast::Hasher::new();
    [&version.to_be_bytes(), key.as_bytes(), value].into_iter().for_each(|part| crc.update(part));
    crc.finalize().into()
}
