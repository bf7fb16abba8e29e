//! The endpoints of the export: which workspaces each one serves, and the watches on their objects.

use std::collections::{BTreeMap, HashSet};
use std::sync::Arc;

use anyhow::Result;
use futures_util::future::join_all;
use parking_lot::{Mutex, RwLock};
use serde_json::{Value, json};
use tokio::task::JoinSet;
use warren_apply::Home;
use warren_client::{Api, Change, Detail, Follower};
use warren_meta::Object;

use super::export::covers;
use super::{Item, Kind, Later, Subject, Workloads, in_cluster};
use crate::client::{Cache, Id, Resource};
use crate::publish::problem_of;

pub(super) fn bindings() -> Resource {
    Resource::cluster_scoped("apis.kcp.io", "v1alpha2", "apibindings")
}

/// Dropping a shard's tasks stops them.
pub(super) type ShardTasks = BTreeMap<String, JoinSet<()>>;

pub(super) struct Shard {
    pub url: String,
    pub api: Api,
    /// The export's APIBindings by their workspaces, with nothing left but their names.
    bindings: Cache,
    /// The workspaces that have accepted every claim.
    served: Mutex<HashSet<String>>,
}

#[derive(Default)]
pub(super) struct Shards {
    /// The APIExportEndpointSlice.
    pub slice: Cache,
    by_url: RwLock<BTreeMap<String, Arc<Shard>>>,
}

/// Why a workspace is not served.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Unserved {
    /// It has a binding, which does not accept every claim.
    Unaccepted,
    Unbound,
}

impl Shard {
    pub fn serves(&self, workspace: &str) -> bool {
        self.served.lock().contains(workspace)
    }
}

fn endpoints_of(slice: &Value) -> impl Iterator<Item = &str> {
    slice["status"]["endpoints"].items().iter().map(|endpoint| endpoint["url"].text())
}

impl Shards {
    /// Returns the client of a workspace that was served when its shard last answered.
    pub fn api_of(&self, workspace: &str) -> Option<Api> {
        self.by_url.read().values().find(|shard| shard.serves(workspace)).map(|shard| shard.api.cluster(workspace))
    }

    /// Fails unless the slice and every shard that it lists answer, since any of them may have the workspace.
    pub async fn why_unserved(&self, workspace: &str) -> Result<Unserved> {
        let slice = self.slice.current().await?.all().pop().filter(|slice| problem_of(slice).is_none());
        let slice = slice.ok_or(Later("a valid APIExportEndpointSlice"))?;
        let mut why = Unserved::Unbound;
        for url in endpoints_of(&slice) {
            let shard = self.by_url.read().get(url).cloned().ok_or(Later("a new endpoint"))?;
            if shard.bindings.current().await?.has(&Id::new(workspace, "", "")) {
                why = Unserved::Unaccepted;
            }
        }
        Ok(why)
    }
}

impl Workloads {
    /// Starts the work for new endpoints, and stops that for those which have gone.
    pub(super) fn serve_endpoints(
        self: &Arc<Self>,
        slice: &Value,
        claims: Vec<Value>,
        tasks: &mut ShardTasks,
    ) -> Result<()> {
        let _there = self.agent.sync_thread.enter();
        let is_listed = |url: &String| endpoints_of(slice).any(|listed| listed == url);
        tasks.retain(|url, _| is_listed(url));
        let gone = Vec::from_iter(self.shards.by_url.write().extract_if(.., |url, _| !is_listed(url)));
        for (_, shard) in gone {
            for workspace in shard.served.lock().iter() {
                self.queue.wake(Item::of_workspace(Subject::Workspace, workspace));
            }
        }
        for url in endpoints_of(slice).filter(|url| !self.shards.by_url.read().contains_key(*url)).collect::<Vec<_>>() {
            let (bindings, served) = Default::default();
            let shard = Arc::new(Shard { url: url.into(), api: self.agent.kcp.at(url).connect()?, bindings, served });
            tracing::info!("serving the workspaces at {url}");
            self.shards.by_url.write().insert(url.into(), Arc::clone(&shard));
            let (own, claims) = (Arc::clone(self), claims.clone());
            tasks.entry(url.into()).or_default().spawn(async move { own.follow_shard(&shard, &claims).await });
        }
        Ok(())
    }

    async fn follow_shard(self: &Arc<Self>, shard: &Arc<Shard>, claims: &[Value]) {
        let follower = |resource: &Resource| {
            Follower::new(&shard.api.cluster("*"), &resource.all(), self.check(resource, &shard.url))
        };
        let has_started = Mutex::new(false);
        let binding_changed = |key: &Id| {
            let workspace = key.cluster();
            let is_served = shard.bindings.get(key).iter().any(|binding| binding["isAccepted"] == true);
            let mut served = shard.served.lock();
            let is_news = if is_served { served.insert(workspace.into()) } else { served.remove(workspace) };
            // At the start, the lists below name every object anyway.
            if (is_news || !is_served) && *has_started.lock() {
                self.queue.wake(Item::of_workspace(Subject::Workspace, workspace));
            }
        };
        let objects = async {
            shard.bindings.filled().await;
            *has_started.lock() = true;
            let kinds =
                join_all(Kind::of_tenants().map(|kind| self.follow_kind(shard, kind, follower(kind.resource()))));
            let namespaces =
                follower(&Resource::namespaces()).notice(|namespace| self.wake_namespace(shard, namespace));
            tokio::join!(kinds, namespaces, self.keep_tunnels(shard));
        };
        let file = |binding: &mut Value| summarize(binding, claims);
        tokio::join!(shard.bindings.fill(follower(&bindings()), file, binding_changed), objects);
    }

    async fn follow_kind(&self, shard: &Shard, kind: Kind, follower: Follower) {
        // Of the kinds that are only referred to, the cluster says which objects matter.
        let detail = if kind.referred().is_some() { Detail::Changes } else { Detail::Metadata };
        let visit = |change: Change<'_>| match change {
            Change::Item(object) | Change::Put(object) | Change::Removed(object) => {
                if shard.serves(Id::of(&object).cluster()) {
                    self.wake_for_workspace(kind, &Id::of(&object));
                }
            }
            // A list does not show what was deleted while nobody watched.
            Change::Listed(_) => self.homes_on(shard).iter().for_each(|home| self.wake_all(kind, home)),
            Change::Listing => {}
        };
        follower.run(detail, visit).await;
    }

    fn wake_for_workspace(&self, kind: Kind, id: &Id) {
        let home = Home::of(id);
        let name = if kind == Kind::ConfigMap { in_cluster::config_map_in_cluster(id.name()) } else { id.name() };
        if kind.referred().is_none_or(|referred| self.target.is_referred(referred, &home, name)) {
            self.wake(Subject::Object(kind), &home, name);
        }
    }

    /// With `None`, any of the shard's namespaces may have changed.
    fn wake_namespace(&self, shard: &Shard, namespace: Option<&Value>) {
        let homes = match namespace.map(Id::of) {
            Some(id) => vec![Home { workspace: id.cluster().into(), namespace: id.name().into() }],
            None => self.homes_on(shard),
        };
        for home in &homes {
            self.wake(Subject::Namespace, home, "");
        }
    }

    fn homes_on(&self, shard: &Shard) -> Vec<Home> {
        self.target.homes(None).into_iter().filter(|home| shard.serves(&home.workspace)).collect()
    }

    /// Wakes all that a workspace has on either side.
    pub(super) async fn look_over(&self, workspace: &str) -> Result<()> {
        let homes = self.target.homes(Some(workspace));
        for home in &homes {
            self.wake(Subject::Namespace, home, "");
        }
        let Some(api) = self.shards.api_of(workspace) else { return Ok(()) };
        for kind in Kind::of_tenants() {
            for home in &homes {
                self.wake_all(kind, home);
            }
            if kind.referred().is_some() {
                continue;
            }
            match api
                .list_metadata(&kind.resource().all(), |object| self.wake_for_workspace(kind, &Id::of(object)))
                .await
            {
                // It has not bound the kinds yet, and so has no such object.
                Err(error) if warren_client::refusal(&error) == Some(404) => {}
                outcome => outcome?,
            }
        }
        Ok(())
    }
}

/// Returns the binding's key, and leaves of it only whether it accepts every claim for all objects.
fn summarize(binding: &mut Value, claims: &[Value]) -> Vec<Id> {
    let answers = binding["spec"]["permissionClaims"].items();
    let is_whole = |answer: &&Value| answer["state"] == "Accepted" && answer["selector"]["matchAll"] == true;
    let is_accepted = claims.iter().all(|needed| answers.iter().filter(is_whole).any(|answer| covers(answer, needed)));
    let id = Id::of(binding);
    let metadata =
        json!({"name": id.name(), "annotations": {warren_meta::well_known::annotations::CLUSTER: id.cluster()}});
    *binding = json!({"metadata": metadata, "isAccepted": is_accepted && !binding.is_deleting()});
    vec![Id::new(id.cluster(), "", "")]
}
