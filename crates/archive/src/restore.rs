//! Restores an archive, whole or not at all.
//!
//! Its objects are checked, rewritten for their new place, and staged where nothing serves them. One guarded write
//! publishes them. From then on the tree is closed, as for a migration, until the staged objects have replaced it.
//! Whoever finds a restore abandoned sweeps it if it was never published, and finishes it if it was.

mod contents;
mod delegate;
mod journal;
mod rewrite;
mod rollout;
mod schemas;
mod target;

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use serde::{Deserialize, Serialize};
use tokio::runtime::Handle;
use warren_authz::is_operator;
use warren_catalog::off_io_threads;
use warren_controllers::{RootContent, Settings, bootstrap};
use warren_meta::{ClusterName, Key, Result, Status, User};
use warren_store::{Draft, Scope, Store};

use self::contents::Contents;
use self::delegate::Delegate;
use self::journal::{Change, Journal, Phase};
use self::rewrite::Rewrite;
use self::target::Target;
use crate::{Entry, Summary};

/// A restore that writes nothing for this long has lost its replica.
const ABANDONED_AFTER: Duration = Duration::from_secs(30);
const MAX_NOTES: usize = 1000;

pub type Objects = BTreeMap<Key, Entry>;
/// Is told each step's name, and how many of how many objects are through it.
pub type Progress<'a> = &'a dyn Fn(&str, usize, usize);

pub struct Request {
    pub user: Arc<User>,
    /// The parent and the name of the workspace to be. `None` for root.
    pub place: Option<(ClusterName, String)>,
    pub may_replace: bool,
    /// Whether to make a clone even if this shard knows of no original.
    pub wants_clone: bool,
}

#[derive(Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Outcome {
    pub workspaces: usize,
    pub objects: usize,
    pub is_clone: bool,
    pub skipped: Vec<String>,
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
    pub fn check(&self, request: &Request) -> Result<()> {
        Target::find(&self.store.snapshot(), request).map(drop)
    }

    /// Blocks until the tree is open.
    pub fn restore(&self, request: &Request, archive: (Summary, Objects), progress: Progress<'_>) -> Result<Outcome> {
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
        request: &Request,
        contents: Contents,
        mut journal: Journal<'_>,
        progress: Progress<'_>,
    ) -> Result<Outcome> {
        let state = self.store.snapshot();
        let target = Target::find(&state, request)?;
        let rewrite = Rewrite::new(&state, &contents, &target, request, &self.settings.shard_name)?;
        let bindings = rewrite.bindings()?;
        // An operator's archive is trusted as the store is. Anybody else's is held to that user's rights.
        let delegate = (!is_operator(&request.user)).then(|| Delegate::new(&rewrite, &bindings));
        let mut skipped = contents.skipped.clone();
        let mut finish = |(key, mut object): (Key, serde_json::Value)| {
            let unknown = contents::normalize(&state, &key, &mut object)?;
            if !unknown.is_empty() && skipped.len() < MAX_NOTES {
                skipped.push(format!("the unknown fields {} of {key}", unknown.join(", ")));
            }
            delegate.iter().try_for_each(|delegate| delegate.confine(&key, &mut object))?;
            Ok::<_, Status>((key, object))
        };
        let top = finish(rewrite.object(&contents.top_key())?)?;
        let workspace = rewrite.workspace().map(&mut finish).transpose()?;

        let (keys, left_out): (Vec<&Key>, _) = contents.keys().partition(|key| rewrite.keeps(key));
        let copies = schemas::missing_copies(&rewrite, &bindings)?;
        let (objects, total) = (keys.len(), keys.len() + copies.len());
        let own = keys.into_iter().map(|key| finish(rewrite.object(key)?));
        let staged = own.chain(copies.into_iter().map(Ok)).map(|found| {
            let (key, object) = found?;
            let draft = Draft::new(journal::staged_key(&key), &object);
            draft.map(Change::put).map_err(|error| contents::invalid(&key, error.message))
        });
        journal.apply(staged, &|done| progress("staging", done, total))?;
        skipped.extend(left_out.into_iter().filter_map(rewrite::why_left_out));

        target.publish(&mut journal, request, top, workspace)?;
        Ok(Outcome { workspaces: rewrite.places.len(), objects, is_clone: rewrite.is_clone, skipped })
    }

    /// Sweeps or finishes the restore that the store holds, if any.
    fn settle(&self, progress: Progress<'_>) -> Result<()> {
        let mut has_replaced_root = false;
        loop {
            let state = Handle::current().block_on(self.store.barrier())?;
            let Some(journal) = Journal::find(&self.store, &state) else { break };
            has_replaced_root |= journal.phase != Phase::Staging && journal.replaced == Some(ClusterName::ROOT);
            match rollout::advance(journal, &state, progress) {
                Err(conflict) if conflict.code == 409 => {}
                other => other?,
            }
        }
        // The archive's root is like that of an older data directory, which a start brings up to date.
        if has_replaced_root {
            Handle::current().block_on(bootstrap(&self.store, &self.settings, &self.root_content))?;
        }
        Ok(())
    }

    /// For a start. The controllers must be running.
    pub fn recover(&self) -> Result<()> {
        off_io_threads(|| self.settle(&|_, _, _| ()))
    }

    /// Takes over a restore that has come to a halt. Never returns.
    pub async fn watch_over(&self) {
        loop {
            let mut changes = self.store.watch(Scope::of(&journal::key()), self.store.snapshot().version(), []);
            if self.store.snapshot().get(&journal::key()).is_none() {
                let _ = changes.next().await;
            } else if tokio::time::timeout(ABANDONED_AFTER, changes.next()).await.is_err()
                && let Err(error) = self.recover()
            {
                tracing::warn!(error = error.message, "cannot go on with a restore");
            }
        }
    }
}
