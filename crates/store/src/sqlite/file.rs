//! What the loader's threads do with the file: load clusters, and store checkpoints.

use parking_lot::Mutex;
use rusqlite::params;
use warren_meta::ClusterName;

use super::Database;
use super::load::Cursor;
use super::readers::Readers;
use crate::hub::Hub;
use crate::opening::Found;
use crate::source::Part;
use crate::{Checkpoint, OpenError, Options};

/// Each entry changes two pages somewhere in the file, and writes wait for the commit.
const ENTRIES_PER_COMMIT: usize = 64;

pub(crate) struct File {
    /// The sequencer holds the lock from a commit until it is published. It is `None` once the store has stopped.
    pub(super) database: Mutex<Option<Database>>,
    pub(super) readers: Readers,
    pub(super) options: Options,
}

impl File {
    /// A cluster cannot be written while it sleeps, so this sees no change that is yet to be published.
    pub async fn read(&self, parts: &[Part], mut each: impl FnMut(Found)) -> Result<(), OpenError> {
        const PARTS_PER_TURN: usize = 16;
        for (number, part) in parts.iter().enumerate() {
            let mut cursor = Cursor::over(part);
            while !cursor.is_done() {
                let step = self.readers.with(|connection| cursor.step(connection))?;
                cursor.decode(step, &self.options, &mut each);
                if !cursor.is_done() || number % PARTS_PER_TURN == PARTS_PER_TURN - 1 {
                    // Other loads go first, and then the threads that serve requests.
                    tokio::task::yield_now().await;
                    std::thread::yield_now();
                }
            }
        }
        Ok(())
    }

    pub async fn checkpoint(&self, hub: &Hub, entries: &[(ClusterName, Checkpoint)]) -> Result<(), OpenError> {
        for step in entries.chunks(ENTRIES_PER_COMMIT) {
            {
                let mut database = self.database.lock();
                let database =
                    database.as_mut().ok_or_else(|| OpenError::Unreachable("the store has stopped".into()))?;
                database.checkpoint(hub, step)?;
            }
            tokio::task::yield_now().await;
        }
        Ok(())
    }
}

impl Database {
    fn checkpoint(&mut self, hub: &Hub, entries: &[(ClusterName, Checkpoint)]) -> rusqlite::Result<()> {
        let state = hub.snapshot();
        let entries =
            Vec::from_iter(entries.iter().filter(|(cluster, checkpoint)| state.is_as_at(cluster, checkpoint)));
        let mut shapes = Vec::new();
        let transaction = self.connection.transaction()?;
        {
            let mut put = transaction.prepare_cached("INSERT OR REPLACE INTO directory VALUES(?, ?)")?;
            let mut delete = transaction.prepare_cached("DELETE FROM directory WHERE name = ?")?;
            let mut unmark = transaction.prepare_cached("DELETE FROM unsettled WHERE cluster = ?")?;
            for (cluster, checkpoint) in &entries {
                // Should the commit fail, or only seem to, the next write marks the cluster again.
                self.unsettled.remove(cluster);
                unmark.execute([cluster.as_str()])?;
                match state.entry(cluster) {
                    Some(entry) => {
                        put.execute(params![cluster.as_str(), self.directory.write(entry, *checkpoint, &mut shapes)])?
                    }
                    None => delete.execute([cluster.as_str()])?,
                };
            }
            shapes.iter().try_for_each(|shape| put.execute(params![shape.name, shape.value]).map(drop))?;
        }
        transaction.commit()?;
        shapes.iter().for_each(|shape| drop(self.directory.read(&shape.name, &shape.value)));
        let mut amendment = hub.amend();
        entries.iter().for_each(|(cluster, checkpoint)| amendment.state.set_checkpoint(cluster, Some(*checkpoint)));
        amendment.publish([]);
        self.tidy(false).map(drop)
    }
}
