//! Gives each object of an archive the form in which it is staged. Whatever is wrong with one is found here, before
//! any is written.

use serde_json::Value;
use warren_archive_format::Outcome;
use warren_authz::is_operator;
use warren_meta::well_known::resources::LOGICAL_CLUSTERS;
use warren_meta::{ClusterName, Key, Result, Status};
use warren_store::{Draft, Size};

use super::contents::{invalid, normalize};
use super::delegate::Delegate;
use super::journal::{Journal, staged_key};
use super::request::Progress;
use super::rewrite::{Rewrite, clone};
use super::{schemas, versions};
use crate::partial::refuse_partial;

const MAX_NOTES: usize = 1000;
/// What a LogicalCluster grows by at most when it is closed, and when its arrival is noted.
const MARK_BYTES: usize = 256;
const OBJECTS_PER_REPORT: usize = 1000;

pub(super) struct Staging {
    pub drafts: Vec<Draft>,
    /// The most by which the store grows while they are restored.
    pub size: Size,
    /// The top's LogicalCluster and its Workspace, which the write that publishes the restore has.
    pub top: (Key, Value),
    pub workspace: Option<(Key, Value)>,
    pub outcome: Outcome,
}

impl Staging {
    pub fn prepare(rewrite: &Rewrite<'_>, journal: &mut Journal<'_>, progress: Progress<'_>) -> Result<Self> {
        let Rewrite { state, contents, request, .. } = rewrite;
        let bindings = rewrite.bindings()?;
        // An operator's archive is trusted as the store is. Anybody else's is held to that user's rights.
        let delegate = (!is_operator(&request.user)).then(|| Delegate::new(rewrite, &bindings)).transpose()?;
        let mut lost = Vec::new();
        let mut finish = |(key, mut object): (Key, Value)| {
            let unknown = normalize(state, &key, &mut object)?;
            if !unknown.is_empty() && lost.len() < MAX_NOTES {
                lost.push(format!("the unknown fields {} of {key}", unknown.join(", ")));
            }
            delegate.iter().try_for_each(|delegate| delegate.confine(&key, &mut object))?;
            Ok::<_, Status>((key, object))
        };
        let top = finish(rewrite.object(&contents.top_key())?)?;
        let workspace = rewrite.workspace()?.map(&mut finish).transpose()?;

        let (keys, left_out): (Vec<&Key>, Vec<&Key>) = contents.keys().partition(|key| rewrite.keeps(key));
        let outside = workspace.as_ref().map_or(0, |(_, workspace)| workspace.to_string().len());
        let size = text(outside + MARK_BYTES * rewrite.target.tree.clusters.len());
        let mut drafts = Drafts { all: Vec::new(), size, room: journal.store.room() };
        for (done, key) in keys.iter().enumerate() {
            let (key, object) = finish(rewrite.object(key)?)?;
            if !(rewrite.is_clone && clone::is_gone(&key, &object)) {
                drafts.add(&key, &object)?;
            }
            journal.keep_alive()?;
            if done % OBJECTS_PER_REPORT == 0 {
                progress("checking", done, keys.len());
            }
        }
        let objects = drafts.all.len();
        versions::check(rewrite, &bindings, &drafts.all, journal)?;
        schemas::missing_copies(rewrite, &bindings)?.iter().try_for_each(|(key, copy)| drafts.add(key, copy))?;

        let within = |cluster: ClusterName| left_out.iter().filter(move |key| key.cluster == cluster);
        lost.extend(within(ClusterName::ADMIN).map(|key| format!("{key}: only system:masters may write there")));
        if !request.allows_partial {
            refuse_partial("restore", &lost)?;
        }
        // A Shard describes a server, and is no part of the data.
        let shards = within(ClusterName::ROOT).map(|key| format!("the Shard {}: it is not this server", key.name));
        let skipped = contents.skipped.iter().cloned().chain(lost).chain(shards).collect();
        let outcome = Outcome { workspaces: rewrite.clusters.len(), objects, is_clone: rewrite.is_clone, skipped };
        Ok(Self { drafts: drafts.all, size: drafts.size, top, workspace, outcome })
    }
}

struct Drafts {
    all: Vec<Draft>,
    size: Size,
    room: Size,
}

/// Returns the room that so much more JSON takes in objects that exist.
fn text(bytes: usize) -> Size {
    Size { bytes: bytes as i64, memory: bytes as i64 }
}

impl Drafts {
    fn add(&mut self, key: &Key, object: &Value) -> Result<()> {
        let draft = Draft::new(staged_key(key), object).map_err(|error| invalid(key, error.message))?;
        let mut size = draft.record().footprint();
        if key.resource == LOGICAL_CLUSTERS {
            if !draft.has_room_for(MARK_BYTES) {
                return Err(invalid(key, "it is too large to take the marks of a restore"));
            }
            // A second copy keeps the cluster closed until the staged one takes its place.
            size += draft.record().footprint() + text(MARK_BYTES);
        }
        self.size += size;
        if self.size.bytes > self.room.bytes || self.size.memory > self.room.memory {
            let room = self.room.bytes.min(self.room.memory);
            let why = format!("the archive needs more than the {room} bytes that the server has room for");
            return Err(Status::new(507, "InsufficientStorage", why));
        }
        self.all.push(draft);
        Ok(())
    }
}
