//! The place that an archive is restored to, and the write that gives it to the archive.

use std::sync::Arc;

use serde_json::Value;
use warren_authz::{Action, decide, is_operator};
use warren_catalog::{LogicalCluster, Phase as ClusterPhase, Residence, Shard, View};
use warren_meta::well_known::resources::WORKSPACES;
use warren_meta::{ClusterName, Key, Result, Status, WorkspacePath, names};
use warren_store::{Draft, Record, Snapshot, Txn};

use super::journal::{Change, Journal, Phase};
use super::{Request, rollout};
use crate::backup::is_edited;
use crate::tree::{Tree, cluster_of, path_of};

const PUBLISH_ATTEMPTS: usize = 10;

pub(super) struct Target {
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

impl Target {
    pub fn find(state: &Snapshot, request: &Request) -> Result<Self> {
        let target = match &request.place {
            Some((parent, name)) => Self::below(state, request, parent, name)?,
            None => Self::root(state, request)?,
        };
        target.tree.check_settled(state)?;
        match target.tree.elsewhere.first() {
            Some(workspace) => Err(on_another_shard(&path_of(state, workspace))),
            None => Ok(target),
        }
    }

    fn root(state: &Snapshot, request: &Request) -> Result<Self> {
        let (root, tree) = (ClusterName::ROOT, Tree::of(state, &ClusterName::ROOT));
        if !is_operator(&request.user) {
            return Err(Status::new(403, "Forbidden", "only the server's operator may restore root"));
        }
        if Shard::all(state).count() > 1 {
            return Err(refused("root can be restored only where there is one shard"));
        }
        let path = WorkspacePath::from(&root);
        if !request.may_replace && (tree.clusters.len() > 1 || state.content(&root).any(|record| is_edited(record))) {
            return Err(occupied(&path));
        }
        Ok(Self { path, workspace: None, replaced: Some(root), tree, foundations: Vec::new() })
    }

    fn below(state: &Snapshot, request: &Request, parent: &ClusterName, name: &str) -> Result<Self> {
        let path = LogicalCluster::path_of(state, parent).join(name).filter(|_| names::is_dns_label(name));
        let path = path.ok_or_else(|| Status::bad_request(format_args!("no workspace can be named {name:?} there")))?;
        let logical = LogicalCluster::record(state, parent).filter(|logical| {
            Residence::told_by(logical) == Residence::Here && LogicalCluster::of(logical).phase == ClusterPhase::Ready
        });
        let api = View::Cluster(parent.clone()).api(state, &WORKSPACES, "v1alpha1");
        let (logical, api) = (logical.zip(api))
            .ok_or_else(|| refused(format_args!("the parent of {path} is not ready, or cannot have workspaces")))?;
        let key = Key::new(parent, &api.stored_as, "", name);
        let existing = state.get(&key);
        for verb in ["create"].into_iter().chain(existing.map(|_| "delete")) {
            decide(state, parent, &request.user, &Action::on(verb, &WORKSPACES, name)).map_err(|_| {
                Status::forbidden(&WORKSPACES, name, format_args!("User {:?} cannot {verb} it", request.user.name))
            })?;
        }
        if existing.is_some() && !request.may_replace {
            return Err(occupied(&path));
        }
        let replaced = existing.and_then(|workspace| cluster_of(workspace));
        if replaced.iter().any(|top| LogicalCluster::own_record(state, top).is_none()) {
            return Err(on_another_shard(path.as_str()));
        }
        let tree = replaced.as_ref().map(|top| Tree::of(state, top)).unwrap_or_default();
        let foundations = [Arc::clone(logical)].into_iter().chain(api.source).collect();
        Ok(Self { path, workspace: Some(key), replaced, tree, foundations })
    }

    /// The one write after which the restore will happen: it closes the old top and the new, and sets the Workspace.
    pub fn publish(
        &self,
        journal: &mut Journal<'_>,
        request: &Request,
        top: (Key, Value),
        workspace: Option<(Key, Value)>,
    ) -> Result<()> {
        let mut outcome = Ok(());
        for _ in 0..PUBLISH_ATTEMPTS {
            let state = journal.store.snapshot();
            let now = Self::find(&state, request)?;
            if (&now.workspace, &now.replaced) != (&self.workspace, &self.replaced) {
                return Err(refused(format_args!("{} changed while the archive was staged", self.path)));
            }
            let mut txn = Txn::default();
            now.foundations.iter().for_each(|record| txn.guard(record));
            let old = now.replaced.iter().filter_map(|old| LogicalCluster::record(&state, old));
            let old = old.filter(|old| *old.key() != top.0).map(|old| (old.key().clone(), old.value()));
            for (key, logical) in old.chain([top.clone()]) {
                rollout::close(key, logical)?.add_to(&mut txn, &state);
            }
            if let Some((key, workspace)) = &workspace {
                Change::put(Draft::new(key.clone(), workspace)?).add_to(&mut txn, &state);
            }
            journal.replaced = now.replaced;
            outcome = journal.commit(txn, Phase::Closing);
            if !outcome.as_ref().is_err_and(|error| error.code == 409) {
                break;
            }
        }
        outcome
    }
}

fn occupied(path: &WorkspacePath) -> Status {
    Status::new(409, "AlreadyExists", format_args!("{path} is in use; --replace removes it with all that is below it"))
}

fn on_another_shard(path: &str) -> Status {
    refused(format_args!("{path} is on another shard, and cannot be replaced from here; delete it or move it first"))
}
