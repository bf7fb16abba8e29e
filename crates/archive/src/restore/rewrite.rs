//! What changes in an object on its way from the archive to the target. For the same place on the same server, nothing.

pub(super) mod clone;
mod identities;
mod references;

use std::collections::{BTreeMap, HashMap, HashSet};
use std::sync::Arc;

use serde_json::{Value, json};
use sha2::{Digest, Sha256};
use warren_authz::is_operator;
use warren_catalog::{LogicalCluster, Shard, TypeRef};
use warren_controllers::{default_binding_name, random_name};
use warren_meta::well_known::resources::*;
use warren_meta::well_known::{TOKEN_SECRET_TYPE, annotations, finalizers};
use warren_meta::{ClusterName, Key, Object, Result, Status, WorkspacePath, now};
use warren_store::{Record, SharedTerm, Snapshot, Term};

use self::identities::Identities;
use super::contents::{Contents, invalid};
use super::request::RestoreRequest;
use super::target::RestoreTarget;
use crate::reader::Reader;

pub(super) struct Rewrite<'a> {
    pub reader: &'a Reader,
    /// The reader's snapshot, for its directory and for the clusters that never sleep.
    pub state: &'a Snapshot,
    pub contents: &'a Contents,
    pub target: &'a RestoreTarget,
    pub request: &'a RestoreRequest,
    shard: &'a str,
    /// Beside a live original, nothing may pass for it: names, UIDs, identities and tokens are all new.
    pub is_clone: bool,
    salt: [u8; 16],
    /// What becomes of each cluster, by its name in the archive.
    pub clusters: BTreeMap<ClusterName, RestoredCluster>,
    /// The names that those clusters get.
    names: HashSet<ClusterName>,
    pub identities: Identities,
}

pub(super) struct RestoredCluster {
    name: ClusterName,
    path: WorkspacePath,
    /// The cluster, name and UID of its Workspace.
    owner: Option<(ClusterName, String, String)>,
}

impl<'a> Rewrite<'a> {
    pub fn new(
        reader: &'a Reader,
        contents: &'a Contents,
        target: &'a RestoreTarget,
        request: &'a RestoreRequest,
        shard: &'a str,
    ) -> Result<Self> {
        if contents.is_everything() != target.workspace.is_none() || (contents.is_everything() && request.wants_clone) {
            return Err(Status::bad_request("an archive of root is restored at root, as it is, and no other is"));
        }
        let state = reader.state();
        let may_be_elsewhere = !request.original_is_gone && may_live_on_another_shard(state, contents, target);
        let is_clone = request.wants_clone
            || (!contents.is_everything() && (may_be_elsewhere || has_live_original(state, contents, target)?));
        let identities = Identities::of(state, contents, is_clone)?;
        let clusters = BTreeMap::new();
        let names = HashSet::new();
        let salt = rand::random();
        let mut rewrite =
            Self { reader, state, contents, target, request, shard, is_clone, salt, clusters, names, identities };
        for (cluster, workspace) in &contents.lineage {
            let restored = rewrite.restored_cluster(cluster, workspace.as_ref())?;
            rewrite.names.insert(restored.name.clone());
            rewrite.clusters.insert(cluster.clone(), restored);
        }
        Ok(rewrite)
    }

    fn restored_cluster(&self, cluster: &ClusterName, workspace: Option<&Key>) -> Result<RestoredCluster> {
        // Others may have granted rights to a name, so only the operator can take one that the target does not have.
        let may_keep = is_operator(&self.request.user) || self.target.tree.clusters.contains(cluster);
        let name = if may_keep && !self.is_clone { cluster.clone() } else { random_name() };
        let Some(key) = workspace else {
            let logical = self.contents.object(&LogicalCluster::key(cluster))?;
            let Some(key) = self.target.workspace.as_ref() else {
                let path = logical.annotation(annotations::PATH).and_then(WorkspacePath::parse);
                return Ok(RestoredCluster { path: path.unwrap_or_else(|| cluster.into()), name, owner: None });
            };
            let uid = self.contents.workspace.as_ref().map(Object::uid).filter(|uid| !uid.is_empty());
            let uid = uid.map_or_else(|| self.fresh_uid(cluster.as_str()), |uid| self.uid(uid));
            let owner = Some((key.cluster.clone(), key.name.to_string(), uid));
            return Ok(RestoredCluster { name, path: self.target.path.clone(), owner });
        };
        let parent = &self.clusters[&key.cluster];
        let path = parent.path.join(&key.name).filter(|path| path.base() == key.name);
        let path = path.ok_or_else(|| invalid(key, "its path would be invalid, or nest too deep"))?;
        let uid = self.uid(self.contents.object(key)?.uid());
        Ok(RestoredCluster { name, path, owner: Some((parent.name.clone(), key.name.to_string(), uid)) })
    }

    /// Whether a cluster of this name is among those being restored.
    pub fn makes(&self, cluster: &ClusterName) -> bool {
        self.names.contains(cluster)
    }

    /// The path of each restored cluster, by the name that it gets.
    pub fn paths(&self) -> HashMap<&ClusterName, &WorkspacePath> {
        self.clusters.values().map(|restored| (&restored.name, &restored.path)).collect()
    }

    pub fn uid(&self, old: &str) -> String {
        if self.is_clone { self.fresh_uid(old) } else { old.into() }
    }

    /// Returns the same UID for the same seed, so that owner references follow without a table.
    fn fresh_uid(&self, seed: &str) -> String {
        let digest = Sha256::new_with_prefix(self.salt).chain_update(seed).finalize();
        uuid::Builder::from_random_bytes(std::array::from_fn(|at| digest[at])).into_uuid().to_string()
    }

    /// Whether the object is restored under its own key.
    pub fn keeps(&self, key: &Key) -> bool {
        match &key.cluster {
            cluster if *cluster == ClusterName::ADMIN => self.request.user.is_master(),
            cluster if *cluster == ClusterName::ROOT && key.resource.is(&SHARDS) => key.name == self.shard,
            cluster => !cluster.is_system(),
        }
    }

    pub fn bindings(&self) -> Result<Vec<Arc<Record>>> {
        let rewritten = self.contents.keys_of(&API_BINDINGS).map(|key| self.object(key));
        rewritten.map(|found| found.and_then(|(key, binding)| Record::detached(&key, &binding, 0))).collect()
    }

    pub fn object(&self, old: &Key) -> Result<(Key, Value)> {
        let mut object = self.contents.object(old)?;
        let Some(restored) = self.clusters.get(&old.cluster) else { return Ok((old.clone(), object)) };
        let mut key =
            Key { cluster: restored.name.clone(), resource: self.identities.resource(&old.resource), ..old.clone() };
        self.metadata(&mut object, &restored.name, &restored.path);
        self.references(&key, &mut object);
        if self.is_clone {
            clone::start_afresh(&key, &mut object);
        }
        match &old.resource {
            resource if *resource == LOGICAL_CLUSTERS => self.logical_cluster(restored, &mut object),
            resource if *resource == SECRETS => self.secret(old, &key, &mut object),
            resource if *resource == API_BINDINGS => {
                self.rebind(&key, &mut object)?;
                if let Some(name) = self.default_binding_name(old, &key, &object)? {
                    object.set(&["metadata", "name"], name.as_str());
                    key.name = name.into();
                }
            }
            _ => {}
        }
        Ok((key, object))
    }

    /// The top's Workspace, for the target's parent.
    pub fn workspace(&self) -> Result<Option<(Key, Value)>> {
        let restored = &self.clusters[&self.contents.top];
        let Some((key, (_, _, uid))) = self.target.workspace.clone().zip(restored.owner.as_ref()) else {
            return Ok(None);
        };
        let mut workspace = self.contents.workspace.clone().filter(Value::is_object).unwrap_or_else(|| {
            let logical = self.contents.object(&self.contents.top_key()).unwrap_or_default();
            let own = logical.annotation(annotations::TYPE).and_then(TypeRef::parse);
            let own = own.map_or(json!({}), |own| json!({"name": own.name, "path": own.path}));
            json!({"metadata": {"creationTimestamp": now()}, "spec": {"type": own}})
        });
        workspace["apiVersion"] = "tenancy.kcp.io/v1alpha1".into();
        workspace["kind"] = "Workspace".into();
        workspace.set(&["spec", "cluster"], self.contents.top.as_str());
        workspace.unset(&["spec", "mount"]);
        self.metadata(&mut workspace, &key.cluster, &LogicalCluster::path_of(self.state, &key.cluster));
        self.references(&key, &mut workspace);
        if self.is_clone {
            clone::start_afresh(&key, &mut workspace);
        }
        workspace.set(&["metadata", "name"], key.name.as_str());
        workspace.set(&["metadata", "uid"], uid.as_str());
        workspace.unset(&["metadata", "namespace"]);
        workspace.add_finalizer(finalizers::WORKSPACE);
        // The garbage collector would delete the whole tree for an owner that is not there.
        let are_owners_there = self.reader.read(|state| {
            let parent = state.open(&key.cluster)?;
            let is_there = |owner: &Value| parent.content().any(|record| owner["uid"] == record.uid());
            Ok(workspace["metadata"]["ownerReferences"].items().iter().take(16).all(is_there))
        })?;
        if !are_owners_there {
            workspace.unset(&["metadata", "ownerReferences"]);
        }
        Ok(Some((key, workspace)))
    }

    fn metadata(&self, object: &mut Value, cluster: &ClusterName, path: &WorkspacePath) {
        object.set_annotation(annotations::CLUSTER, cluster.as_str());
        if object.annotation(annotations::PATH).is_some() {
            object.set_annotation(annotations::PATH, path.as_str());
        }
        if self.is_clone {
            object.set(&["metadata", "uid"], self.uid(object.uid()));
            let owners = object["metadata"].get_mut("ownerReferences").and_then(Value::as_array_mut);
            owners.into_iter().flatten().for_each(|owner| owner.set(&["uid"], self.uid(owner["uid"].text())));
        }
    }

    /// A cluster's place is the one that the tree gives it, whatever the archive claims.
    fn logical_cluster(&self, restored: &RestoredCluster, logical: &mut Value) {
        logical.set_annotation(annotations::SHARD, self.shard);
        logical.unset(&["metadata", "ownerReferences"]);
        if let Some(own) = logical.annotation(annotations::TYPE).and_then(TypeRef::parse) {
            logical.set_annotation(annotations::TYPE, &format!("{}:{}", self.path(&own.path), own.name));
        }
        let Some((cluster, name, uid)) = &restored.owner else { return };
        logical.set_annotation(annotations::PATH, restored.path.as_str());
        let owner = json!({
            "apiVersion": "tenancy.kcp.io/v1alpha1", "resource": "workspaces",
            "cluster": cluster.as_str(), "name": name, "uid": uid,
        });
        logical.set(&["spec", "owner"], owner);
    }

    /// A token names its cluster, so under another name the Secret is emptied, and then filled anew by its controller.
    fn secret(&self, old: &Key, key: &Key, secret: &mut Value) {
        use annotations::ACCOUNT_UID;
        if let Some(identity) = self.identities.new_key_in(old) {
            secret.set(&["data", "key"], identity);
        }
        if secret["type"] == TOKEN_SECRET_TYPE && key.cluster != old.cluster {
            secret.unset(&["data", "token"]);
            if let Some(uid) = secret.annotation(ACCOUNT_UID).filter(|uid| !uid.is_empty()).map(|uid| self.uid(uid)) {
                secret.set_annotation(ACCOUNT_UID, &uid);
            }
        }
    }

    /// A type finds the bindings that it maintains by a name that follows from the cluster's.
    fn default_binding_name(&self, old: &Key, key: &Key, binding: &Value) -> Result<Option<String>> {
        let name = |cluster, binding: &Value| {
            let export = &binding["spec"]["reference"]["export"];
            default_binding_name(cluster, export["path"].text(), export["name"].text())
        };
        let is_default = name(&old.cluster, &self.contents.object(old)?) == old.name;
        let new = name(&key.cluster, binding);
        Ok((is_default && !self.contents.has(&Key { name: new.as_str().into(), ..old.clone() })).then_some(new))
    }
}

/// A shard does not see all that the others hold. Only at the original's own path does it know that none is left.
fn may_live_on_another_shard(state: &Snapshot, contents: &Contents, target: &RestoreTarget) -> bool {
    Shard::all(state).count() > 1 && target.path != contents.path && !target.tree.clusters.contains(&contents.top)
}

/// Whether a cluster's name or a schema's UID is in use outside the tree that is replaced. Both are shard-wide keys.
fn has_live_original(state: &Snapshot, contents: &Contents, target: &RestoreTarget) -> Result<bool> {
    let stays = |cluster: &ClusterName| !target.tree.clusters.contains(cluster);
    for key in contents.keys_of(&API_RESOURCE_SCHEMAS) {
        if state.clusters_under(schema_uid_term(contents.object(key)?.uid()), None).any(stays) {
            return Ok(true);
        }
    }
    Ok(contents.lineage.iter().any(|(cluster, _)| stays(cluster) && state.contains(cluster)))
}

fn schema_uid_term(uid: &str) -> SharedTerm {
    SharedTerm::new(&["has the schema", uid])
}

pub(super) fn index(record: &Record, terms: &mut Vec<Term>) {
    if record.key().resource == API_RESOURCE_SCHEMAS {
        terms.push(schema_uid_term(record.uid()).into());
    }
}
