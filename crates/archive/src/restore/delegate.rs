//! Holds the archive of a restorer who is not the operator to that user's rights.
//!
//! Inside the tree it may say anything, as the admin of a new workspace could. What is checked here, on the rewritten
//! objects, is all that counts outside: identities, bindings, types, reserved groups and the operator's annotations.

use std::collections::HashMap;
use std::sync::Arc;

use serde_json::{Value, json};
use warren_admission::is_reserved_group;
use warren_apis::Kind;
use warren_authz::{Action, permits};
use warren_catalog::{Binding, Definition, Export, LogicalCluster, TypeRef, WorkspaceType, stored_kind};
use warren_meta::well_known::annotations;
use warren_meta::well_known::resources::*;
use warren_meta::{ClusterName, Key, Object, Resource, Result, Status};
use warren_store::{Loaded, NotLoaded, Record, Snapshot};

use super::contents::{invalid, is_fixed};
use super::rewrite::Rewrite;

pub(super) struct Delegate<'a> {
    rewrite: &'a Rewrite<'a>,
    /// What each cluster binds, with the schema if the provider is outside the tree.
    bound: HashMap<(ClusterName, Resource), Option<Arc<Definition>>>,
}

/// Why a check has not let an object pass.
enum Objection {
    Refused(String),
    NotLoaded(NotLoaded),
}

impl From<String> for Objection {
    fn from(why: String) -> Self {
        Self::Refused(why)
    }
}

impl From<NotLoaded> for Objection {
    fn from(missed: NotLoaded) -> Self {
        Self::NotLoaded(missed)
    }
}

impl<'a> Delegate<'a> {
    pub fn new(rewrite: &'a Rewrite<'a>, bindings: &[Arc<Record>]) -> Result<Self> {
        let mut bound = HashMap::new();
        for record in bindings {
            let binding = Binding::of(record);
            let export = match &binding.export_cluster {
                Some(cluster) if !rewrite.makes(cluster) => rewrite.reader.read(|state| Ok(binding.export(state)?))?,
                _ => None,
            };
            for each in &binding.resources {
                let schema = match &export {
                    Some(export) => rewrite.schema_of(export, &each.schema_name)?,
                    None => None,
                };
                let place = (record.key().cluster.clone(), each.stored_as.clone());
                bound.insert(place, schema.and_then(|schema| Definition::of(&schema)));
            }
        }
        Ok(Self { rewrite, bound })
    }

    pub fn confine(&self, key: &Key, object: &mut Value) -> Result<()> {
        if let Some(kind) = self.kind(key, object)?
            && let Some(error) = kind.validate(object, None, None, &mut Vec::new()).first()
        {
            return Err(invalid(key, error));
        }
        let is = |resource: &Resource| key.resource.is(resource);
        if is(&LOGICAL_CLUSTERS) || is(&WORKSPACES) {
            self.keep_operators_word(key, object)?;
        }
        self.rewrite.reader.read(|state| match self.check(state, key, object) {
            Ok(()) => Ok(()),
            Err(Objection::NotLoaded(missed)) => Err(missed.into()),
            Err(Objection::Refused(why)) => {
                let user = &self.rewrite.request.user.name;
                Err(Status::new(403, "Forbidden", format_args!("User {user:?} cannot restore {key}: {why}")))
            }
        })
    }

    /// The kind by whose schema others rely on the object. `None` if that is the tree's own.
    fn kind(&self, key: &Key, object: &Value) -> Result<Option<Arc<Kind>>> {
        let version = object["apiVersion"].text();
        if is_fixed(&key.resource) || self.rewrite.target.workspace.as_ref() == Some(key) {
            return self.rewrite.reader.read(|state| Ok(stored_kind(state, key, version)?));
        }
        match self.bound.get(&(key.cluster.clone(), key.resource.clone())) {
            Some(Some(definition)) => {
                let kind = definition.kind(version).filter(|kind| kind.namespaced != key.namespace.is_empty());
                kind.cloned().map(Some).ok_or_else(|| invalid(key, "its provider has no such version or scope"))
            }
            None if key.resource.identity().is_some() => Err(invalid(key, "its workspace does not bind its resource")),
            _ if is_reserved_group(key.resource.group()) => Err(invalid(key, "its group is reserved")),
            _ => Ok(None),
        }
    }

    fn check(&self, state: &Snapshot, key: &Key, object: &Value) -> Result<(), Objection> {
        let spec = &object["spec"];
        let is = |resource: &Resource| key.resource.is(resource);
        if is(&API_EXPORTS) || is(&CACHED_RESOURCES) {
            let identity = object["status"]["identityHash"].as_str().filter(|identity| !identity.is_empty());
            identity.map_or(Ok(()), |identity| self.owns(identity))
        } else if is(&API_BINDINGS) {
            self.check_binding(state, key, object)
        } else if is(&ENDPOINT_SLICES) {
            self.may_bind(state, key, &spec["export"]).map(drop)
        } else if is(&CRDS) || is(&API_RESOURCE_SCHEMAS) {
            check_unreserved(&Resource::new(spec["group"].text(), spec["names"]["plural"].text()))
        } else if is(&WORKSPACE_TYPES) {
            for default in spec["defaultAPIBindings"].items() {
                self.may_bind(state, key, &json!({"path": default["path"], "name": default["export"]}))?;
            }
            spec["extend"]["with"]
                .items()
                .iter()
                .try_for_each(|base| self.may_use(state, key, &TypeRef::from_json(base)))
        } else if is(&WORKSPACES) {
            self.may_use(state, key, &TypeRef::from_json(&spec["type"]))
        } else if is(&LOGICAL_CLUSTERS) {
            let own = object.annotation(annotations::TYPE).and_then(TypeRef::parse);
            own.map_or(Ok(()), |own| self.may_use(state, key, &own))
        } else {
            Ok(())
        }
    }

    /// Whoever has an export with an identity is served every object of that identity.
    fn owns(&self, identity: &str) -> Result<(), Objection> {
        let is_proven = self.rewrite.identities.proven.contains(identity);
        is_proven.then_some(()).ok_or_else(|| format!("the archive lacks the key of the identity {identity}").into())
    }

    /// A binding's status says whose objects it stores and serves.
    fn check_binding(&self, state: &Snapshot, key: &Key, object: &Value) -> Result<(), Objection> {
        let binding = Binding::of(&*Record::detached(key, object, 0).map_err(|error| error.message)?);
        let resources = || binding.resources.iter().map(|bound| &bound.stored_as);
        let is_true = match self.may_bind(state, key, &object["spec"]["reference"]["export"])? {
            Some(export) => {
                let is_unbound = binding.export_cluster.is_none() && binding.resources.is_empty();
                is_unbound || (binding.is_to(&export) && resources().all(|resource| export.offers(resource)))
            }
            None => {
                resources().try_for_each(check_unreserved)?;
                resources().try_for_each(|resource| self.owns(resource.identity().unwrap_or_default()))?;
                binding.export_cluster.iter().all(|cluster| self.rewrite.makes(cluster))
            }
        };
        is_true
            .then_some(())
            .ok_or_else(|| Objection::Refused("its status is not that of a binding to its export".into()))
    }

    /// The export, if it is outside the tree.
    fn may_bind(&self, state: &Snapshot, key: &Key, reference: &Value) -> Result<Option<Arc<Export>>, Objection> {
        let path = reference["path"].text();
        let name = reference["name"].text();
        if self.rewrite.is_inside(path) {
            return Ok(None);
        }
        match Export::referred_to(state, &key.cluster, reference)? {
            Some(export) if self.permits(state, &export.cluster, "bind", &API_EXPORTS, name)? => Ok(Some(export)),
            _ => Err(format!("no permission to bind to export {path}:{name}").into()),
        }
    }

    fn may_use(&self, state: &Snapshot, key: &Key, wanted: &TypeRef) -> Result<(), Objection> {
        if self.rewrite.makes(&key.cluster) && self.rewrite.is_inside(&wanted.path) {
            return Ok(());
        }
        let refusal = || Objection::Refused(format!("no permission to use the workspace type {wanted}"));
        let found = WorkspaceType::get(state, &key.cluster, wanted)?.ok_or_else(refusal)?;
        for each in found.with_bases(state)?.map_err(|_| refusal())? {
            if !self.permits(state, &each.cluster, "use", &WORKSPACE_TYPES, &each.name)? {
                return Err(refusal());
            }
        }
        Ok(())
    }

    fn permits(
        &self,
        state: &Snapshot,
        cluster: &ClusterName,
        verb: &str,
        resource: &Resource,
        name: &str,
    ) -> Loaded<bool> {
        permits(state, cluster, &self.rewrite.request.user, &Action::on(verb, resource, name))
    }

    /// Limits and required groups are those of what is replaced, or else the groups are the parent's.
    fn keep_operators_word(&self, key: &Key, object: &mut Value) -> Result<()> {
        let Rewrite { reader, target, .. } = self.rewrite;
        let is_operators = |name: &str| {
            use annotations::{CLUSTER, OWNER, PATH, REQUIRED_GROUPS, RESOURCE_BINDINGS, SHARD, TYPE};
            let is_reserved = name.contains("kcp.io/") || name.contains("warren.io/");
            let is_checked = [CLUSTER, OWNER, PATH, RESOURCE_BINDINGS, SHARD, TYPE].contains(&name);
            name == REQUIRED_GROUPS || (key.resource == LOGICAL_CLUSTERS && is_reserved && !is_checked)
        };
        let own = object.map_at(&["metadata", "annotations"]);
        own.retain(|name, _| !is_operators(name));
        let replaced = match (reader.get(key)?, &target.replaced) {
            (None, Some(top)) => reader.get(&LogicalCluster::key(top))?,
            (found, _) => found,
        };
        if let Some(replaced) = replaced {
            let said = std::mem::take(replaced.metadata().map_at(&["annotations"]));
            own.extend(said.into_iter().filter(|(name, _)| is_operators(name)));
        } else if let Some(workspace) = &target.workspace {
            let parent = reader.read(|state| Ok(LogicalCluster::get(state, &workspace.cluster)?))?;
            if let Some(parent) = parent.filter(|parent| !parent.required_groups.is_empty()) {
                own.insert(annotations::REQUIRED_GROUPS.into(), parent.required_groups.as_str().into());
            }
        }
        Ok(())
    }
}

fn check_unreserved(resource: &Resource) -> Result<(), Objection> {
    match is_reserved_group(resource.group()) || is_fixed(resource) {
        true => Err(format!("{} is reserved", resource.qualified()).into()),
        false => Ok(()),
    }
}
