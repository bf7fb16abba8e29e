//! The place that an archive is restored to, and the write that gives it to the archive.

use std::sync::Arc;

use serde_json::Value;
use warren_authz::{Action, decide, is_operator};
use warren_catalog::{LogicalCluster, Phase, Residence, Shard, View, named_cluster};
use warren_meta::well_known::resources::WORKSPACES;
use warren_meta::{ClusterName, Key, Object, Result, Status, WorkspacePath, names};
use warren_registry::Plan;
use warren_store::{Draft, Record, Snapshot};

use super::journal::{Journal, RestorePhase};
use super::obsolete::Obsolete;
use super::request::{Progress, RestoreRequest};
use super::rollout;
use crate::backup::is_edited;
use crate::reader::Reader;
use crate::tree::{Tree, path_of};

/// The old tree is in use while it is being closed, so any of those writes may meet a conflict.
const PUBLISH_ATTEMPTS: usize = 100;

pub(super) struct RestoreTarget {
    pub path: WorkspacePath,
    /// Where its Workspace goes. `None` for root.
    pub workspace: Option<Key>,
    /// The top of what is there now, and all of that.
    pub replaced: Option<ClusterName>,
    pub tree: Tree,
    /// The parent's LogicalCluster, and the binding by which it has Workspaces.
    foundations: Vec<Arc<Record>>,
}

fn refused(why: impl std::fmt::Display) -> Status {
    Status::new(409, "Conflict", why)
}

impl RestoreTarget {
    pub fn find(reader: &Reader, request: &RestoreRequest) -> Result<Self> {
        let state = reader.state();
        let target = match &request.parent_and_name {
            Some((parent, name)) => {
                let mut target = reader.read(|state| Self::below(state, request, parent, name))?;
                if let Some(top) = &target.replaced {
                    target.tree = Tree::of(reader, top)?;
                }
                target
            }
            None => Self::root(reader, request)?,
        };
        // What a restore has closed is guarded by its journal.
        let is_moved =
            |cluster| Residence::of(state, cluster) == Residence::Moving && !rollout::is_closed(state, cluster);
        if target.tree.clusters.iter().any(is_moved) {
            return Err(Residence::moving());
        }
        match target.tree.elsewhere.first() {
            Some(workspace) => Err(on_another_shard(&path_of(state, workspace))),
            None => Ok(target),
        }
    }

    fn root(reader: &Reader, request: &RestoreRequest) -> Result<Self> {
        let root = ClusterName::ROOT;
        let state = reader.state();
        if !is_operator(&request.user) {
            return Err(Status::new(403, "Forbidden", "only the server's operator may restore root"));
        }
        if Shard::all(state).count() > 1 {
            return Err(refused("root can be restored only where there is one shard"));
        }
        let tree = Tree::of(reader, &root)?;
        let path = WorkspacePath::from(&root);
        if !request.may_replace && (tree.clusters.len() > 1 || state.root().content().any(|record| is_edited(record))) {
            return Err(occupied(&path));
        }
        Ok(Self { path, workspace: None, replaced: Some(root), tree, foundations: Vec::new() })
    }

    /// Leaves the tree for the caller to find.
    fn below(state: &Snapshot, request: &RestoreRequest, parent: &ClusterName, name: &str) -> Result<Self> {
        let path = LogicalCluster::path_of(state, parent).join(name).filter(|_| names::is_dns_label(name));
        let path = path.ok_or_else(|| Status::bad_request(format_args!("no workspace can be named {name:?} there")))?;
        let logical = LogicalCluster::record(state, parent)?.filter(|logical| {
            Residence::told_by(logical) == Residence::Here && LogicalCluster::of(logical).phase == Phase::Ready
        });
        let api = View::Cluster(parent.clone()).api(state, &WORKSPACES, "v1alpha1")?;
        let (logical, api) = (logical.zip(api))
            .ok_or_else(|| refused(format_args!("the parent of {path} is not ready, or cannot have workspaces")))?;
        let key = Key::new(parent, &api.stored_as, "", name);
        let existing = state.get(&key)?;
        for verb in ["create"].into_iter().chain(existing.map(|_| "delete")) {
            decide(state, parent, &request.user, &Action::on(verb, &WORKSPACES, name))?.map_err(|_| {
                Status::forbidden(&WORKSPACES, name, format_args!("User {:?} cannot {verb} it", request.user.name))
            })?;
        }
        if existing.is_some() && !request.may_replace {
            return Err(occupied(&path));
        }
        let replaced = existing.and_then(|workspace| named_cluster(workspace));
        if replaced.iter().any(|top| !Residence::is_own(state, top)) {
            return Err(on_another_shard(path.as_str()));
        }
        let foundations = [Arc::clone(logical)].into_iter().chain(api.source).collect();
        Ok(Self { path, workspace: Some(key), replaced, tree: Tree::default(), foundations })
    }

    /// Closes the old tree, and then makes the one write after which the restore will happen. That closes the new top,
    /// and sets the Workspace.
    pub fn publish(
        &self,
        journal: &mut Journal<'_>,
        request: &RestoreRequest,
        top: (Key, Value),
        workspace: Option<(Key, Value)>,
        progress: Progress<'_>,
    ) -> Result<()> {
        for _ in 0..PUBLISH_ATTEMPTS {
            let store = journal.store;
            let reader = Reader::new(store);
            let state = reader.state();
            let now = Self::find(&reader, request)?;
            if (&now.workspace, &now.replaced) != (&self.workspace, &self.replaced) {
                return Err(refused(format_args!("{} changed while the archive was staged", self.path)));
            }
            // The first look spares the tree an outage. The last is at a tree in which nothing can change any more.
            now.check_finalizers(&reader, journal, workspace.as_ref())?;
            let open = Vec::from_iter(now.tree.clusters.iter().filter(|cluster| !rollout::is_closed(state, cluster)));
            let outcome = if open.is_empty() {
                let mut plan = Plan::for_any_replica(state);
                for record in &now.foundations {
                    plan.guard(record);
                }
                plan.put_verbatim(reader.get(&top.0)?.as_deref(), rollout::closed_copy(top.0.clone(), top.1.clone())?);
                if let Some((key, workspace)) = &workspace {
                    plan.put_verbatim(reader.get(key)?.as_deref(), Draft::new(key.clone(), workspace)?);
                }
                journal.replaced = now.replaced;
                journal.commit(plan, RestorePhase::Closing)
            } else {
                drop(reader);
                let changes = open.iter().map(|cluster| rollout::close_live(store, cluster));
                journal.apply(changes, &|done| progress("closing", done, open.len())).map(drop)
            };
            match outcome {
                Ok(()) if open.is_empty() => return Ok(()),
                Err(error) if error.code != 409 || !journal.is_held() => return Err(error),
                _ => {}
            }
        }
        Err(refused(format_args!("{} keeps changing; try again", self.path)))
    }

    fn check_finalizers(
        &self,
        reader: &Reader,
        journal: &mut Journal<'_>,
        workspace: Option<&(Key, Value)>,
    ) -> Result<()> {
        let mut obsolete = Obsolete::default();
        let clusters = Vec::from_iter(self.tree.clusters.iter().cloned());
        for (at, cluster) in clusters.iter().enumerate() {
            reader.look_ahead(&clusters[at..]);
            reader.read(|state| Ok(obsolete.add_cluster(state, cluster)?))?;
            // Only the names of the stranded count here, and all the records may not fit in memory.
            obsolete.erased.clear();
            obsolete.finalized.clear();
            journal.keep_alive()?;
        }
        if let Some((key, new)) = workspace
            && let Some(old) = reader.get(key)?.filter(|old| old.uid() != new.uid())
        {
            obsolete.add_replaced_workspace(reader.state(), &old);
        }
        obsolete.check()
    }
}

fn occupied(path: &WorkspacePath) -> Status {
    Status::new(409, "AlreadyExists", format_args!("{path} is in use; --replace removes it with all that is below it"))
}

fn on_another_shard(path: &str) -> Status {
    refused(format_args!("{path} is on another shard, and cannot be replaced from here; delete it or move it first"))
}
