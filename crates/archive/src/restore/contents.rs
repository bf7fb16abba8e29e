//! An archive in memory, once it is known to be one tree of well-formed objects. Anybody may have written it.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt::Display;

use serde_json::Value;
use warren_archive_format::{Entry, Summary};
use warren_catalog::{Api, LogicalCluster, stored_kind};
use warren_meta::well_known::resources::{CLUSTER_ROLES, CRDS, LOGICAL_CLUSTERS, WORKSPACES};
use warren_meta::{ClusterName, Key, Object, Resource, Result, Status, WorkspacePath, names};
use warren_store::Snapshot;

pub type Objects = BTreeMap<Key, Entry>;

pub(super) struct Contents {
    pub path: WorkspacePath,
    pub top: ClusterName,
    /// The top's Workspace.
    pub workspace: Option<Value>,
    pub skipped: Vec<String>,
    /// Each cluster after its parent, with the key of its Workspace if that is in the archive.
    pub lineage: Vec<(ClusterName, Option<Key>)>,
    objects: Objects,
}

pub(super) fn invalid(key: &Key, why: impl Display) -> Status {
    Status::new(422, "Invalid", format_args!("the archive's object {key} cannot be restored: {why}"))
}

impl Contents {
    pub fn read((Summary { origin, skipped, .. }, objects): (Summary, Objects)) -> Result<Self> {
        let top = ClusterName::parse(&origin.cluster).filter(|top| !top.is_system());
        let (path, top) = (WorkspacePath::parse(&origin.path).zip(top))
            .ok_or_else(|| Status::bad_request("the archive's origin is not a workspace"))?;
        let mut contents = Self { path, top, workspace: origin.workspace, skipped, lineage: Vec::new(), objects };
        contents.lineage = contents.trace()?;
        let clusters: BTreeSet<_> = contents.lineage.iter().map(|(cluster, _)| cluster).collect();
        for key in contents.keys() {
            let is_schema = key.cluster == ClusterName::BOUND_CRDS && key.resource == CRDS;
            let is_rbac = key.cluster == ClusterName::ADMIN && key.resource.group() == CLUSTER_ROLES.group();
            if !(clusters.contains(&key.cluster) || is_schema || (is_rbac && contents.is_everything())) {
                return Err(invalid(key, "it is outside the archive's tree"));
            }
            if !is_well_formed(key) {
                return Err(invalid(key, "no object can have that key"));
            }
        }
        Ok(contents)
    }

    pub fn is_everything(&self) -> bool {
        self.top == ClusterName::ROOT
    }

    pub fn top_key(&self) -> Key {
        LogicalCluster::key(&self.top)
    }

    pub fn keys(&self) -> impl Iterator<Item = &Key> {
        self.objects.keys()
    }

    /// Under any identity.
    pub fn keys_of<'a>(&'a self, resource: &'a Resource) -> impl Iterator<Item = &'a Key> {
        self.keys().filter(|key| key.resource.is(resource))
    }

    pub fn has(&self, key: &Key) -> bool {
        self.objects.contains_key(key)
    }

    pub fn object(&self, key: &Key) -> Result<Value> {
        let entry = self.objects.get(key).ok_or_else(|| invalid(key, "it is missing"))?;
        let object = entry.object().map_err(|error| invalid(key, error))?;
        if object.name() != key.name || object.namespace() != key.namespace {
            return Err(invalid(key, "it has another name or namespace than its key"));
        }
        if [object.uid(), object["apiVersion"].text(), object["kind"].text()].contains(&"") {
            return Err(invalid(key, "it lacks its apiVersion, kind or UID"));
        }
        Ok(object)
    }

    /// A Workspace that named a cluster outside the archive could later delete it.
    fn trace(&self) -> Result<Vec<(ClusterName, Option<Key>)>> {
        let mut lineage = vec![(self.top.clone(), None)];
        self.object(&self.top_key())?;
        for key in self.keys_of(&LOGICAL_CLUSTERS).filter(|key| self.is_everything() && key.cluster != self.top) {
            if !key.cluster.is_system() && self.object(key)?["spec"]["owner"].is_null() {
                lineage.push((key.cluster.clone(), None));
            }
        }
        let mut unclaimed: BTreeSet<_> = self.keys_of(&LOGICAL_CLUSTERS).cloned().collect();
        unclaimed.retain(|key| key.cluster != ClusterName::ROOT && !key.cluster.is_system());
        lineage.iter().for_each(|(top, _)| drop(unclaimed.take(&LogicalCluster::key(top))));
        let workspaces: Vec<&Key> = self.keys_of(&WORKSPACES).collect();
        let mut next = 0;
        while let Some((parent, _)) = lineage.get(next).cloned() {
            let own = &workspaces[workspaces.partition_point(|key| key.cluster < parent)..];
            for &key in own.iter().take_while(|key| key.cluster == parent) {
                let named = self.object(key)?.unset(&["spec", "cluster"]).unwrap_or_default();
                match ClusterName::parse(named.text()).filter(|child| unclaimed.remove(&LogicalCluster::key(child))) {
                    Some(child) => lineage.push((child, Some(key.clone()))),
                    None if named.is_null() => {}
                    None => return Err(invalid(key, "its cluster is not in the archive, or is another Workspace's")),
                }
            }
            next += 1;
        }
        Ok(lineage)
    }
}

fn is_well_formed(key: &Key) -> bool {
    let Key { resource, namespace, name, .. } = key;
    let is_hash = |identity: &str| !identity.is_empty() && identity.bytes().all(|byte| byte.is_ascii_alphanumeric());
    resource.qualified().split('.').all(|label| names::dns_subdomain(label).is_empty())
        && resource.identity().is_none_or(|identity| is_hash(identity) && !is_fixed(resource))
        && (namespace.is_empty() || names::is_dns_label(namespace))
        && names::path_segment(name).is_empty()
        && (*resource != LOGICAL_CLUSTERS || *key == LogicalCluster::key(&key.cluster))
}

/// Whether every cluster has the resource, whatever identity it is given.
pub(super) fn is_fixed(resource: &Resource) -> bool {
    Api::is_fixed(&Resource::from_text(resource.qualified()))
}

/// Gives an object of a kind that the server itself reads the form that it relies on. Returns the fields that went.
pub(super) fn normalize(state: &Snapshot, key: &Key, object: &mut Value) -> Result<Vec<String>> {
    // Such fields are the server's marks, as on a mirror.
    object.map_at(&["metadata"]).retain(|field, _| !field.contains('/'));
    if !is_fixed(&key.resource) {
        return Ok(Vec::new());
    }
    let kind = stored_kind(state, key, object["apiVersion"].text())?.filter(|kind| {
        let is_stored = kind.stored_as == key.resource && kind.storage_api_version == kind.api_version;
        is_stored && !kind.is_review() && object["kind"] == *kind.kind && kind.namespaced != key.namespace.is_empty()
    });
    let kind = kind.ok_or_else(|| invalid(key, "its resource is not stored with that apiVersion, kind and scope"))?;
    kind.normalize(object).map_err(|why| invalid(key, why))
}
