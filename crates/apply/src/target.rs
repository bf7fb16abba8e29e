//! One real cluster, with one watch for each kind however many tenants use it.
//!
//! Reads come from those watches, and wait until they show this process's own writes. While a watch is down they fail,
//! so nothing is ever concluded from an outdated cache.

use std::collections::BTreeMap;
use std::sync::Arc;

use anyhow::{Result, bail, ensure};
use futures_util::future::join_all;
use serde_json::{Value, json};
use tokio::sync::Mutex;
use warren_client::{Api, Follower, Report};
use warren_meta::Object;

use crate::copy::visit_templates;
use crate::marks::{APPLIED, NAMESPACE, ORIGINAL, OWNER, WORKSPACE, fingerprint};
use crate::{Cache, Confinement, Home, Id, Privilege, Referred, Resource, hosts, references};

/// The first part of the key under which an object is filed for each of its owners.
const OWNED_BY: &str = "owned by";

/// What a change in the target concerns.
pub enum Noticed<'a> {
    Namespace,
    Object(&'a Resource, &'a str),
    /// An object that names this one has come, changed or gone.
    Reference(Referred, &'a str),
}

pub struct Target {
    api: Api,
    owner: String,
    namespaces: Watched,
    /// By their plurals.
    kinds: BTreeMap<String, Watched>,
    /// It is held from the check of an Ingress's hosts until that is written, since two tenants may ask at once.
    taking_hosts: Mutex<()>,
    may_share_hosts: bool,
    max_workspace_bytes: u64,
}

struct Watched {
    resource: Resource,
    cache: Cache,
}

impl Target {
    /// `owner` marks all that this applies, and is its field manager. Each resource must have its kind.
    pub fn new(
        api: Api,
        owner: &str,
        confinement: &Confinement,
        resources: impl IntoIterator<Item = Resource>,
    ) -> Self {
        let watched = |resource| Watched { resource, cache: Cache::weighed() };
        Self {
            api,
            owner: owner.into(),
            namespaces: watched(Resource::namespaces()),
            kinds: resources.into_iter().map(|resource| (resource.plural.clone(), watched(resource))).collect(),
            taking_hosts: Mutex::default(),
            may_share_hosts: confinement.allowed.contains(&Privilege::SharedHosts),
            max_workspace_bytes: confinement.max_workspace_bytes,
        }
    }

    /// Runs the watches for ever.
    pub async fn follow(
        &self,
        report: &(dyn Fn(&Resource) -> Arc<dyn Report> + Sync),
        noticed: &(dyn Fn(&Home, Noticed<'_>) + Sync),
    ) {
        let follower = |resource: &Resource| {
            let all = Follower::new(&self.api, &resource.all(), report(resource));
            // The provider's own Ingresses have hosts too.
            if resource.kind == "Ingress" { all } else { all.labelled(&format!("{OWNER}={}", self.owner)) }
        };
        let file_namespace = |namespace: &mut Value| {
            let home = namespace.label(WORKSPACE).zip(namespace.label(NAMESPACE));
            Vec::from_iter(home.map(|(workspace, name)| Id::new(workspace, name, "")))
        };
        let Watched { resource, cache } = &self.namespaces;
        let namespaces =
            cache.fill(follower(resource), file_namespace, |key| noticed(&Home::of(key), Noticed::Namespace));
        let kinds = self.kinds.values().map(|Watched { resource, cache }| {
            let follower = follower(resource);
            async move {
                // Only its namespace says whose an object is.
                self.namespaces.cache.filled().await;
                cache
                    .fill(follower, |object| self.file(resource, object), |key| self.tell(resource, key, noticed))
                    .await;
            }
        });
        tokio::join!(namespaces, join_all(kinds));
    }

    /// Returns the keys of an object, and drops what nobody reads.
    fn file(&self, resource: &Resource, object: &mut Value) -> Vec<Id> {
        let mut keys = if resource.kind == "Ingress" { hosts::keys_of(object) } else { Vec::new() };
        if object.label(OWNER) != Some(&self.owner) {
            object.map_at(&[]).retain(|field, _| field == "metadata");
            return keys;
        }
        if matches!(resource.kind.as_str(), "ConfigMap" | "Secret") {
            object.map_at(&[]).retain(|field, _| field != "data" && field != "binaryData");
        }
        // All of a namespace's policies are read for each of its Pods, and only to learn which they select.
        if resource.kind == "NetworkPolicy" {
            object.map_at(&["spec"]).retain(|field, _| field == "podSelector" || field == "policyTypes");
            object.unset(&["metadata", "annotations"]);
        }
        let namespace = object.namespace().to_owned();
        keys.push(Id::new("", &namespace, object.name()));
        keys.extend(references(object).iter().map(|(referred, name)| Id::new(referred.plural(), &namespace, name)));
        keys.extend(
            object.owner_references().items().iter().map(|owner| Id::new(OWNED_BY, &namespace, owner["uid"].text())),
        );
        keys
    }

    fn tell(&self, resource: &Resource, key: &Id, noticed: &dyn Fn(&Home, Noticed<'_>)) {
        let referred = Referred::ALL.into_iter().find(|referred| referred.plural() == key.cluster());
        let what = match referred {
            Some(referred) => Noticed::Reference(referred, key.name()),
            None if key.cluster().is_empty() => Noticed::Object(resource, key.name()),
            None => return,
        };
        if let Some(home) = self.home_of(key.namespace()) {
            noticed(&home, what);
        }
    }

    pub async fn filled(&self) {
        join_all(self.kinds.values().map(|watched| watched.cache.filled())).await;
    }

    pub fn api(&self) -> &Api {
        &self.api
    }

    fn cache(&self, resource: &Resource) -> &Cache {
        &self.kinds.get(&resource.plural).unwrap_or(&self.namespaces).cache
    }

    /// Returns the name of the namespace that stands for a tenant's.
    pub fn name_of(&self, home: &Home) -> String {
        home.name_in_target(&self.owner)
    }

    /// Returns the tenant's namespace that a namespace here stands for.
    pub fn home_of(&self, namespace: &str) -> Option<Home> {
        self.namespaces.cache.keys_of(&Id::new("", "", namespace)).first().map(Home::of)
    }

    /// Returns the tenants' namespaces that have one here: those of one workspace, or all.
    pub fn homes(&self, workspace: Option<&str>) -> Vec<Home> {
        let prefix = workspace.map(|workspace| format!("{workspace}/")).unwrap_or_default();
        self.namespaces.cache.keys_from(&prefix).iter().map(Home::of).collect()
    }

    pub async fn namespace(&self, home: &Home) -> Result<Option<Value>> {
        let name = self.name_of(home);
        Ok(self.namespaces.cache.current().await?.get(&home.id("")).into_iter().find(|found| found.name() == name))
    }

    fn key(&self, first: &str, home: &Home, name: &str) -> Id {
        Id::new(first, &self.name_of(home), name)
    }

    /// Returns an object that has the owner's mark. A ConfigMap or a Secret comes without its data.
    pub async fn get(&self, resource: &Resource, home: &Home, name: &str) -> Result<Option<Value>> {
        Ok(self.cache(resource).current().await?.get(&self.key("", home, name)).pop())
    }

    /// Like [`Target::get`], with all changes of that resource up to this object's last.
    pub async fn get_latest(&self, resource: &Resource, home: &Home, name: &str) -> Result<Option<Value>> {
        let found = self.api.find(&resource.object(&self.name_of(home), name)?).await?;
        if let Some(found) = found.filter(|found| found.label(OWNER) == Some(&self.owner)) {
            self.cache(resource).expect(&found);
        }
        self.get(resource, home, name).await
    }

    /// Says what the watch has shown so far, which is good enough for deciding to look.
    pub fn has(&self, resource: &Resource, home: &Home, name: &str) -> bool {
        self.cache(resource).has(&self.key("", home, name))
    }

    /// Returns the names that the watch has shown so far.
    pub fn names(&self, resource: &Resource, home: &Home) -> Vec<String> {
        let keys = self.cache(resource).keys_from(&format!("/{}/", self.name_of(home)));
        keys.iter().map(|key| key.name().into()).collect()
    }

    /// Returns the names of this kind that objects refer to, as far as the watches have shown.
    pub fn referred_names(&self, referred: Referred, home: &Home) -> Vec<String> {
        let prefix = format!("{}/{}/", referred.plural(), self.name_of(home));
        self.kinds.values().flat_map(|watched| watched.cache.keys_from(&prefix)).map(|key| key.name().into()).collect()
    }

    /// Says what the watches have shown so far. See [`Target::catch_up`].
    pub fn is_referred(&self, referred: Referred, home: &Home, name: &str) -> bool {
        let key = self.key(referred.plural(), home, name);
        self.kinds.values().any(|watched| watched.cache.has(&key))
    }

    /// Fails unless every watch shows all that this process has written.
    pub async fn catch_up(&self) -> Result<()> {
        for watched in self.kinds.values() {
            watched.cache.current().await?;
        }
        Ok(())
    }

    /// Returns the names of the objects of this resource that `owner` owns.
    pub fn dependents(&self, resource: &Resource, owner: &Value) -> Vec<String> {
        let ids = self.cache(resource).ids_under(&Id::new(OWNED_BY, owner.namespace(), owner.uid()));
        ids.iter().map(|id| id.name().into()).collect()
    }

    /// Applies an object with the owner's mark, unless `existing` shows that exactly this was applied last. So what
    /// others change in the target stays, until the tenant changes the object too.
    pub async fn apply(
        &self,
        resource: &Resource,
        home: &Home,
        wanted: Value,
        existing: Option<&Value>,
    ) -> Result<Value> {
        let namespace = self.name_of(home);
        let name = if resource.namespaced { wanted.name().to_owned() } else { namespace.clone() };
        let mut wanted = resource.stamp(wanted, &namespace, &name);
        wanted.set_label(OWNER, &self.owner);
        visit_templates(&mut wanted, &mut |template| template.set_label(OWNER, &self.owner));
        let fingerprint = fingerprint(&wanted);
        if let Some(existing) = existing.filter(|existing| existing.label(APPLIED) == Some(&fingerprint)) {
            return Ok(existing.clone());
        }
        // What confines a tenant has no original, and must be applied whatever the tenant has stored.
        if wanted.label(ORIGINAL).is_some() {
            self.check_room(&home.workspace)?;
        }
        wanted.set_label(APPLIED, &fingerprint);
        let path = resource.path_of(&wanted)?;
        match existing {
            Some(existing) => wanted.set(&["metadata", "uid"], existing.uid()),
            None => self.check_free(&path, &wanted).await?,
        }
        let takes_hosts = resource.kind == "Ingress" && !self.may_share_hosts;
        let _taking = if takes_hosts { Some(self.taking_hosts.lock().await) } else { None };
        if takes_hosts {
            self.check_hosts(resource, home, &wanted).await?;
        }
        let applied = self.api.apply(&path, &self.owner, &wanted).await?;
        self.cache(resource).expect(&applied);
        Ok(applied)
    }

    /// A quota counts objects, but it is their bytes that fill the cluster's etcd and its watchers.
    fn check_room(&self, workspace: &str) -> Result<()> {
        let bytes_in = |home: &Home| {
            let namespace = self.name_of(home);
            self.kinds.values().map(|watched| watched.cache.bytes_in(&namespace)).sum::<u64>()
        };
        let (bytes, most) = (self.homes(Some(workspace)).iter().map(bytes_in).sum::<u64>(), self.max_workspace_bytes);
        ensure!(bytes <= most, "this workspace's objects take more than its {most} bytes in the cluster: delete some");
        Ok(())
    }

    /// An apply would take over whatever has the name, and the watch does not show what others have made.
    async fn check_free(&self, path: &str, wanted: &Value) -> Result<()> {
        // Every namespace gets this account from the cluster.
        if wanted.kind() == "ServiceAccount" && wanted.name() == "default" {
            return Ok(());
        }
        let Some(found) = self.api.find(path).await? else { return Ok(()) };
        let is_own = [OWNER, WORKSPACE, NAMESPACE, ORIGINAL].iter().all(|key| found.label(key) == wanted.label(key));
        ensure!(is_own, "the name is in use in the cluster, for another {}", wanted.kind());
        Ok(())
    }

    async fn check_hosts(&self, resource: &Resource, home: &Home, ingress: &Value) -> Result<()> {
        let cache = self.cache(resource).current().await?;
        let is_foreign = |id: &Id| self.home_of(id.namespace()).is_none_or(|other| other.workspace != home.workspace);
        for host in hosts::hosts_of(ingress) {
            if hosts::rival_keys(host).iter().any(|key| cache.ids_under(key).iter().any(is_foreign)) {
                bail!("the host {host} is in use outside this workspace");
            }
        }
        Ok(())
    }

    /// Sends a merge patch that holds only for the object as it was `seen`.
    pub async fn patch(&self, resource: &Resource, seen: &Value, patch: Value) -> Result<Value> {
        let patched = self.api.patch_seen(&resource.path_of(seen)?, seen, patch).await?;
        self.cache(resource).expect(&patched);
        Ok(patched)
    }

    /// Its dependents go too.
    pub async fn delete(&self, resource: &Resource, seen: &Value) -> Result<()> {
        self.delete_with(resource, seen, json!({})).await
    }

    /// `options` has fields of DeleteOptions.
    pub async fn delete_with(&self, resource: &Resource, seen: &Value, options: Value) -> Result<()> {
        if seen.is_deleting() { Ok(()) } else { self.api.delete_with(&resource.path_of(seen)?, seen, options).await }
    }
}
