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
use warren_store::Record;

use super::contents::{invalid, is_fixed};
use super::rewrite::Rewrite;

pub(super) struct Delegate<'a> {
    rewrite: &'a Rewrite<'a>,
    /// What each cluster binds, with the schema if the provider is outside the tree.
    bound: HashMap<(ClusterName, Resource), Option<Arc<Definition>>>,
}

impl<'a> Delegate<'a> {
    pub fn new(rewrite: &'a Rewrite<'a>, bindings: &[Arc<Record>]) -> Self {
        let mut bound = HashMap::new();
        for record in bindings {
            let binding = Binding::of(record);
            let export = binding.export(rewrite.state).filter(|export| !rewrite.makes(&export.cluster));
            for each in &binding.resources {
                let schema = export.as_ref().and_then(|export| export.schema(rewrite.state, &each.schema_name));
                let place = (record.key().cluster.clone(), each.stored_as.clone());
                bound.insert(place, schema.and_then(|schema| Definition::of(schema)));
            }
        }
        Self { rewrite, bound }
    }

    pub fn confine(&self, key: &Key, object: &mut Value) -> Result<()> {
        if let Some(kind) = self.kind(key, object)?
            && let Some(error) = kind.validate(object, None, None, &mut Vec::new()).first()
        {
            return Err(invalid(key, error));
        }
        let is = |resource: &Resource| key.resource.is(resource);
        if is(&LOGICAL_CLUSTERS) || is(&WORKSPACES) {
            self.keep_operators_word(key, object);
        }
        self.check(key, object).map_err(|why| {
            let user = &self.rewrite.request.user.name;
            Status::new(403, "Forbidden", format_args!("User {user:?} cannot restore {key}: {why}"))
        })
    }

    /// The kind by whose schema others rely on the object. `None` if that is the tree's own.
    fn kind(&self, key: &Key, object: &Value) -> Result<Option<Arc<Kind>>> {
        let state = self.rewrite.state;
        let version = object["apiVersion"].text();
        if is_fixed(&key.resource) || self.rewrite.target.workspace.as_ref() == Some(key) {
            return Ok(stored_kind(state, key, version));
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

    fn check(&self, key: &Key, object: &Value) -> Result<(), String> {
        let spec = &object["spec"];
        let is = |resource: &Resource| key.resource.is(resource);
        if is(&API_EXPORTS) || is(&CACHED_RESOURCES) {
            let identity = object["status"]["identityHash"].as_str().filter(|identity| !identity.is_empty());
            identity.map_or(Ok(()), |identity| self.owns(identity))
        } else if is(&API_BINDINGS) {
            self.check_binding(key, object)
        } else if is(&ENDPOINT_SLICES) {
            self.may_bind(key, &spec["export"]).map(drop)
        } else if is(&CRDS) || is(&API_RESOURCE_SCHEMAS) {
            check_unreserved(&Resource::new(spec["group"].text(), spec["names"]["plural"].text()))
        } else if is(&WORKSPACE_TYPES) {
            for default in spec["defaultAPIBindings"].items() {
                self.may_bind(key, &json!({"path": default["path"], "name": default["export"]}))?;
            }
            spec["extend"]["with"].items().iter().try_for_each(|base| self.may_use(key, &TypeRef::from_json(base)))
        } else if is(&WORKSPACES) {
            self.may_use(key, &TypeRef::from_json(&spec["type"]))
        } else if is(&LOGICAL_CLUSTERS) {
            let own = object.annotation(annotations::TYPE).and_then(TypeRef::parse);
            own.map_or(Ok(()), |own| self.may_use(key, &own))
        } else {
            Ok(())
        }
    }

    /// Whoever has an export with an identity is served every object of that identity.
    fn owns(&self, identity: &str) -> Result<(), String> {
        let is_proven = self.rewrite.identities.proven.contains(identity);
        is_proven.then_some(()).ok_or_else(|| format!("the archive lacks the key of the identity {identity}"))
    }

    /// A binding's status says whose objects it stores and serves.
    fn check_binding(&self, key: &Key, object: &Value) -> Result<(), String> {
        let binding = Binding::of(&*Record::detached(key, object, 0).map_err(|error| error.message)?);
        let resources = || binding.resources.iter().map(|bound| &bound.stored_as);
        let is_true = match self.may_bind(key, &object["spec"]["reference"]["export"])? {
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
        is_true.then_some(()).ok_or_else(|| "its status is not that of a binding to its export".into())
    }

    /// The export, if it is outside the tree.
    fn may_bind(&self, key: &Key, reference: &Value) -> Result<Option<Arc<Export>>, String> {
        let state = self.rewrite.state;
        let path = reference["path"].text();
        let name = reference["name"].text();
        if self.rewrite.is_inside(path) {
            return Ok(None);
        }
        let export = Export::referred_to(state, &key.cluster, reference);
        let export = export.filter(|export| self.permits(&export.cluster, "bind", &API_EXPORTS, name));
        export.map(Some).ok_or_else(|| format!("no permission to bind to export {path}:{name}"))
    }

    fn may_use(&self, key: &Key, wanted: &TypeRef) -> Result<(), String> {
        let state = self.rewrite.state;
        if self.rewrite.makes(&key.cluster) && self.rewrite.is_inside(&wanted.path) {
            return Ok(());
        }
        let all = WorkspaceType::get(state, &key.cluster, wanted).and_then(|found| found.with_bases(state).ok());
        let may_use = |each: &Arc<WorkspaceType>| self.permits(&each.cluster, "use", &WORKSPACE_TYPES, &each.name);
        let is_allowed = all.is_some_and(|all| all.iter().all(may_use));
        is_allowed.then_some(()).ok_or_else(|| format!("no permission to use the workspace type {wanted}"))
    }

    fn permits(&self, cluster: &ClusterName, verb: &str, resource: &Resource, name: &str) -> bool {
        permits(self.rewrite.state, cluster, &self.rewrite.request.user, &Action::on(verb, resource, name))
    }

    /// Limits and required groups are those of what is replaced, or else the groups are the parent's.
    fn keep_operators_word(&self, key: &Key, object: &mut Value) {
        let state = self.rewrite.state;
        let target = self.rewrite.target;
        let is_operators = |name: &str| {
            use annotations::{CLUSTER, OWNER, PATH, REQUIRED_GROUPS, RESOURCE_BINDINGS, SHARD, TYPE};
            let is_reserved = name.contains("kcp.io/") || name.contains("warren.io/");
            let is_checked = [CLUSTER, OWNER, PATH, RESOURCE_BINDINGS, SHARD, TYPE].contains(&name);
            name == REQUIRED_GROUPS || (key.resource == LOGICAL_CLUSTERS && is_reserved && !is_checked)
        };
        let own = object.map_at(&["metadata", "annotations"]);
        own.retain(|name, _| !is_operators(name));
        let replaced = state.get(key).or_else(|| LogicalCluster::record(state, target.replaced.as_ref()?));
        let parent = target.workspace.as_ref().and_then(|workspace| LogicalCluster::get(state, &workspace.cluster));
        match (replaced, parent.filter(|parent| !parent.required_groups.is_empty())) {
            (Some(replaced), _) => {
                let said = std::mem::take(replaced.metadata().map_at(&["annotations"]));
                own.extend(said.into_iter().filter(|(name, _)| is_operators(name)));
            }
            (None, Some(parent)) => {
                own.insert(annotations::REQUIRED_GROUPS.into(), parent.required_groups.as_str().into());
            }
            (None, None) => {}
        }
    }
}

fn check_unreserved(resource: &Resource) -> Result<(), String> {
    match is_reserved_group(resource.group()) || is_fixed(resource) {
        true => Err(format!("{} is reserved", resource.qualified())),
        false => Ok(()),
    }
}
