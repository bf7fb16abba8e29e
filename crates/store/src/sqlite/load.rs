//! Reads clusters' records from the file, and the directory at a start.

use std::collections::HashSet;

use rusqlite::{Connection, ErrorCode};
use warren_meta::ClusterName;

use super::schema::{checksum, collections_of};
use crate::format::decode_value;
use crate::opening::{Found, Opened, Opening, Unreadable};
use crate::snapshot::StoredDirectory;
use crate::source::Part;
use crate::{OpenError, Options};

/// One step reads about so much, in a transaction of its own. A long one would keep the log from being emptied.
const STEP_BYTES: usize = 64 << 10;

/// A row of `objects`, as it is in the file.
pub(super) struct ObjectRow {
    pub version: i64,
    pub key: String,
    pub value: Vec<u8>,
    pub crc: i64,
}

impl ObjectRow {
    /// Takes its columns from the first four. One that is missing or of another type fails the checksum.
    pub fn of(row: &rusqlite::Row<'_>) -> rusqlite::Result<Self> {
        let (key, value, crc) =
            (row.get(1).unwrap_or_default(), row.get(2).unwrap_or_default(), row.get(3).unwrap_or(-1));
        Ok(Self { version: row.get(0)?, key, value, crc })
    }

    pub fn is_whole(&self) -> bool {
        self.crc == checksum(self.version, &self.key, &self.value)
    }

    pub fn decode(&self, cluster: &ClusterName, options: &Options) -> Found {
        let decoded = match self.is_whole() {
            true => decode_value(&self.key, &self.value, options),
            false if self.key.is_empty() => Err(OpenError::Damaged(format!("resourceVersion {}", self.version))),
            false => Err(OpenError::Damaged(self.key.clone())),
        };
        decoded
            .map(|(draft, _)| draft.committed(self.version as u64))
            .map_err(|error| Unreadable { cluster: cluster.clone(), error })
    }
}

/// Reads one part, step by step.
pub(super) struct Cursor<'a> {
    part: &'a Part,
    /// The last place that was read. It is `None` at the end.
    after: Option<(i64, i64)>,
}

impl<'a> Cursor<'a> {
    pub fn over(part: &'a Part) -> Self {
        Self { part, after: Some((*collections_of(part).start(), -1)) }
    }

    pub fn is_done(&self) -> bool {
        self.after.is_none()
    }

    /// Returns the next rows. A damaged page of the file fails only the cluster that needs it.
    pub fn step(&mut self, connection: &Connection) -> Result<Result<Vec<ObjectRow>, Unreadable>, OpenError> {
        match self.read(connection) {
            Err(error) if error.sqlite_error_code() == Some(ErrorCode::DatabaseCorrupt) => {
                let error =
                    OpenError::DamagedFile(format!("the file has a bad page among the rows of {}", self.part.prefix()));
                Ok(Err(Unreadable { cluster: self.part.cluster.clone(), error }))
            }
            rows => Ok(Ok(rows?)),
        }
    }

    fn read(&mut self, connection: &Connection) -> rusqlite::Result<Vec<ObjectRow>> {
        let Some((collection, version)) = self.after.take() else { return Ok(Vec::new()) };
        let mut select = connection.prepare_cached(
            "SELECT version, key, value, crc, collection FROM places LEFT JOIN objects USING(version)
             WHERE (collection, version) > (?, ?) AND collection <= ? ORDER BY collection, version",
        )?;
        let mut rows = select.query([collection, version, *collections_of(self.part).end()])?;
        let (prefix, mut found, mut bytes) = (self.part.prefix(), Vec::new(), 0);
        while let Some(row) = rows.next()? {
            let object = ObjectRow::of(row)?;
            bytes += object.key.len() + object.value.len();
            let place = (row.get(4)?, object.version);
            if object.key.starts_with(&prefix) || !object.is_whole() {
                found.push(object);
            }
            if bytes >= STEP_BYTES {
                self.after = Some(place);
                break;
            }
        }
        Ok(found)
    }

    pub fn decode(&self, step: Result<Vec<ObjectRow>, Unreadable>, options: &Options, mut each: impl FnMut(Found)) {
        match step {
            Ok(rows) => rows.iter().for_each(|row| each(row.decode(&self.part.cluster, options))),
            Err(unreadable) => each(Err(unreadable)),
        }
    }
}

/// Fails if a value of a file without a directory cannot be read.
pub(super) fn check_all(connection: &Connection, options: &Options) -> Result<(), OpenError> {
    let options = Options { indexers: Vec::new(), ..options.clone() };
    let mut select = connection.prepare("SELECT version, key, value, crc FROM objects")?;
    for row in select.query_map([], ObjectRow::of)? {
        row?.decode(&ClusterName::ROOT, &options).map_err(|unreadable| unreadable.error)?;
    }
    Ok(())
}

pub(super) fn unsettled(connection: &Connection) -> rusqlite::Result<HashSet<ClusterName>> {
    let mut select = connection.prepare("SELECT cluster FROM unsettled")?;
    let names = select.query_map([], |row| Ok(ClusterName::parse(row.get_ref(0)?.as_str()?)))?;
    names.filter_map(Result::transpose).collect()
}

/// Makes the first snapshot.
pub(super) fn open(
    connection: &Connection,
    directory: &mut StoredDirectory,
    unsettled: &HashSet<ClusterName>,
    version: u64,
    options: &Options,
) -> Result<Opened, OpenError> {
    let mut opening = Opening::new(options, unsettled.clone());
    let mut select = connection.prepare("SELECT name, entry FROM directory ORDER BY name")?;
    let rows =
        select.query_map([], |row| Ok(directory.read(row.get_ref(0)?.as_str()?, row.get_ref(1)?.as_bytes()?)))?;
    let mut failure = Ok(());
    let wanted = opening.take_directory(rows.map_while(|row| row.map_err(|error| failure = Err(error)).ok()).flatten());
    failure?;

    for cluster in wanted {
        opening.begin(&cluster);
        let part = Part::whole(&cluster);
        let mut cursor = Cursor::over(&part);
        while !cursor.is_done() {
            let (step, mut records) = (cursor.step(connection)?, Vec::new());
            cursor.decode(step, options, |found| records.push(found));
            records.into_iter().try_for_each(|found| opening.put(found).map(drop))?;
        }
        opening.end(&cluster);
    }
    Ok(opening.finish(version, |cluster| !unsettled.contains(cluster)))
}
