//! Reads the whole file into memory at a start. One thread reads, and the others decode.

use std::sync::Arc;
use std::sync::mpsc::{Receiver, SyncSender, sync_channel};
use std::thread;

use parking_lot::Mutex;
use rusqlite::Connection;

use crate::format::decode_value;
use crate::{OpenError, Options, Snapshot};

/// Few and small chunks are under way, so that a start needs little more memory than the data.
const CHUNK_BYTES: usize = 256 << 10;
const MAX_DECODERS: usize = 8;

/// Version, key, value and checksum.
type Row = (i64, String, Vec<u8>, i64);

/// SQLite checks its own structure, and not what a row holds.
pub(super) fn checksum(version: i64, key: &str, value: &[u8]) -> i64 {
    let mut crc = crc32fast::Hasher::new();
    [&version.to_be_bytes(), key.as_bytes(), value].into_iter().for_each(|part| crc.update(part));
    crc.finalize().into()
}

pub(super) fn load(connection: &Connection, floor: u64, options: &Options) -> Result<Snapshot, OpenError> {
    let state = Mutex::new(Snapshot::default());
    state.lock().set_version(floor);
    let count = thread::available_parallelism().map_or(1, usize::from).min(MAX_DECODERS);
    let (sender, chunks) = sync_channel(count);
    thread::scope(|scope| {
        let start = |chunks: Arc<_>| {
            let state = &state;
            scope.spawn(move || decode(&chunks, state, floor, options))
        };
        let decoders = Vec::from_iter(std::iter::repeat_n(Arc::new(Mutex::new(chunks)), count).map(start));
        let read = read(connection, sender);
        // Last, when the pages are cached. Its verdict explains the other errors, so it comes first.
        let verdict: String = connection.query_row("PRAGMA quick_check(1)", [], |row| row.get(0))?;
        if verdict != "ok" {
            return Err(OpenError::DamagedFile(verdict.lines().last().unwrap_or_default().into()));
        }
        read?;
        decoders.into_iter().try_for_each(|decoder| decoder.join().expect("decoding does not panic"))
    })?;
    Ok(state.into_inner())
}

fn read(connection: &Connection, chunks: SyncSender<Vec<Row>>) -> rusqlite::Result<()> {
    let mut select = connection.prepare("SELECT version, key, value, crc FROM objects")?;
    let mut chunk = Vec::new();
    let mut bytes = 0;
    for row in select.query_map([], |row| Row::try_from(row))? {
        let row = row?;
        bytes += row.2.len();
        chunk.push(row);
        if bytes >= CHUNK_BYTES {
            bytes = 0;
            // Every decoder has failed, and says why.
            let Ok(()) = chunks.send(std::mem::take(&mut chunk)) else { break };
        }
    }
    let _ = chunks.send(chunk);
    Ok(())
}

fn decode(
    chunks: &Mutex<Receiver<Vec<Row>>>,
    state: &Mutex<Snapshot>,
    floor: u64,
    options: &Options,
) -> Result<(), OpenError> {
    let record = |(version, key, value, crc): &Row| match *crc == checksum(*version, key, value) {
        true => Ok(decode_value(key, value, options)?.0.committed(*version as u64)),
        false => Err(OpenError::Damaged(key.clone())),
    };
    for chunk in std::iter::from_fn(|| chunks.lock().recv().ok()) {
        let (records, mut state) = (chunk.iter().map(record).collect::<Result<Vec<_>, _>>()?, state.lock());
        if let Some(twice) = records.into_iter().find_map(|record| state.put(&record, floor).unwrap()) {
            return Err(OpenError::Damaged(twice.key().encode()));
        }
    }
    Ok(())
}
