//! Restores an archive, whole or not at all.
//!
//! Its objects are checked and rewritten for their new place. Room is reserved for them, and they are staged where
//! nothing serves them. The old tree is closed, as for a migration, and one guarded write publishes them. The tree
//! opens again when they have replaced it. Whoever finds a restore abandoned undoes it if it was never published, and
//! finishes it if it was.

mod contents;
mod delegate;
mod journal;
mod obsolete;
mod request;
mod rewrite;
mod rollout;
mod schemas;
mod staging;
mod target;
mod versions;

use std::time::Duration;

use tokio::runtime::Handle;
use warren_archive_format::{Outcome, Summary};
use warren_catalog::{Residence, off_io_threads};
use warren_controllers::{RootContent, Settings, bootstrap};
use warren_meta::{ClusterName, Result, Status};
use warren_store::{Record, Scope, Store, Term};

use self::contents::Contents;
pub use self::contents::Objects;
use self::journal::{Journal, RestoreWrite};
pub use self::request::{Progress, RestoreRequest};
use self::rewrite::Rewrite;
use self::staging::Staging;
use self::target::RestoreTarget;
use crate::partial::refuse_partial;
use crate::reader::Reader;

/// A restore that writes nothing for this long has lost its replica.
const ABANDONED_AFTER: Duration = Duration::from_secs(30);

pub(crate) fn index(record: &Record, terms: &mut Vec<Term>) {
    rewrite::index(record, terms);
    rollout::index(record, terms);
}

/// Fails unless the archive is one tree of well-formed objects.
pub fn check_tree(archive: (Summary, Objects)) -> Result<()> {
    let contents = Contents::read(archive)?;
    contents.keys().try_for_each(|key| contents.object(key).map(drop))
}

pub struct Restores {
    pub store: Store,
    pub settings: Settings,
    pub root_content: RootContent,
}

impl Restores {
    /// Finds what is wrong with a request before its archive is read.
    pub fn check(&self, request: &RestoreRequest) -> Result<()> {
        off_io_threads(|| RestoreTarget::find(&Reader::new(&self.store), request).map(drop))
    }

    /// Blocks until the tree is open.
    pub fn restore(
        &self,
        request: &RestoreRequest,
        archive: (Summary, Objects),
        progress: Progress<'_>,
    ) -> Result<Outcome> {
        let published = self.publish(request, Contents::read(archive)?, Journal::begin(&self.store)?, progress);
        let settled = self.settle(progress);
        let outcome = published?;
        let unfinished = |error: Status| {
            let why = format!("the restore is published, and the server keeps trying to finish it: {}", error.message);
            Status::new(error.code, error.reason, why)
        };
        settled.map(|()| outcome).map_err(unfinished)
    }

    fn publish(
        &self,
        request: &RestoreRequest,
        contents: Contents,
        mut journal: Journal<'_>,
        progress: Progress<'_>,
    ) -> Result<Outcome> {
        let reader = Reader::new(&self.store);
        let target = RestoreTarget::find(&reader, request)?;
        // What the archive lacks would be removed with the old tree, and not come back.
        if request.may_replace && target.replaced.is_some() && !request.allows_partial {
            refuse_partial("restored tree", &contents.skipped)?;
        }
        let rewrite = Rewrite::new(&reader, &contents, &target, request, &self.settings.shard_name)?;
        let Staging { drafts, size, top, workspace, outcome } = Staging::prepare(&rewrite, &mut journal, progress)?;
        drop(reader);
        journal.reserve(size)?;
        let total = drafts.len();
        let changes = drafts.into_iter().map(|draft| Ok(RestoreWrite::put(draft)));
        journal.apply(changes, &|done| progress("staging", done, total))?;
        target.publish(&mut journal, request, top, workspace, progress).map(|()| outcome)
    }

    /// Sweeps or finishes the restore that the store holds, if any.
    fn settle(&self, progress: Progress<'_>) -> Result<()> {
        let mut has_closed_root = false;
        loop {
            let state = Handle::current().block_on(self.store.barrier())?;
            let Some(journal) = Journal::find(&self.store, &state) else { break };
            has_closed_root |= Residence::of(&state, &ClusterName::ROOT) == Residence::Moving;
            match rollout::advance(journal, &state, progress) {
                Err(conflict) if conflict.code == 409 => {}
                other => other?,
            }
        }
        // The archive's root is like that of an older data directory, which a start brings up to date.
        if has_closed_root {
            Handle::current().block_on(bootstrap(&self.store, &self.settings, &self.root_content))?;
        }
        Ok(())
    }

    /// Settles a restore at a start, which a failure here must not stop: [`Restores::watch_over`] tries again. The
    /// controllers must be running.
    pub fn recover(&self) {
        if let Err(error) = off_io_threads(|| self.settle(&|_, _, _| ())) {
            tracing::warn!(error = error.message, "cannot go on with a restore yet");
        }
    }

    /// Takes over a restore that has come to a halt. Never returns.
    pub async fn watch_over(&self) {
        loop {
            let mut changes = self.store.watch(Scope::of(&journal::key()), self.store.snapshot().version(), []);
            if journal::record(&self.store.snapshot()).is_none() {
                let _ = changes.next().await;
            } else if tokio::time::timeout(ABANDONED_AFTER, changes.next()).await.is_err() {
                self.recover();
            }
        }
    }
}
