//! How a view spells the names of stored objects, in what it shows and in what it is sent.

use serde_json::Value;
use warren_meta::well_known::resources::{EVENTS, NAMESPACES};
use warren_meta::{Key, Object, Result, Status, group_of};
use warren_store::{Loaded, Snapshot};

use crate::{Flat, find_kind};

/// The fields of both kinds of Event that refer to an object.
const EVENT_REFERENCES: [&str; 3] = ["involvedObject", "regarding", "related"];

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Naming {
    /// Clients know objects by the names under which they are stored.
    Stored,
    /// A namespace or a cluster-scoped object has its cluster in front of its name, as [`Flat`] spells it.
    Flat,
}

impl Naming {
    /// Whether a name in a selector can be looked up in the store as it is.
    pub fn keeps_names(self) -> bool {
        self == Self::Stored
    }

    /// Gives the object that is stored under `key` the names that clients know.
    pub fn to_shown(self, state: &Snapshot, key: &Key, object: &mut Value) -> Loaded<()> {
        if self.keeps_names() {
            return Ok(());
        }
        visit_names(state, key, object, &mut |part, name| {
            *name = match part {
                NamePart::Namespace => Flat::namespace(&key.cluster, name),
                NamePart::ClusterScoped => Flat::name(&key.cluster, name),
            };
            Ok(())
        })
    }

    /// Undoes [`Naming::to_shown`]. It fails unless every name belongs to the cluster of `key`.
    pub fn to_stored(self, state: &Snapshot, key: &Key, object: &mut Value) -> Result<()> {
        if self.keeps_names() {
            return Ok(());
        }
        let mut foreign = None;
        visit_names(state, key, object, &mut |part, name| {
            let real = match part {
                NamePart::Namespace => Flat::real_namespace(state, &key.cluster, name)?.map(String::from),
                NamePart::ClusterScoped => Flat::real_name(&key.cluster, name).map(String::from),
            };
            match real {
                Some(real) => *name = real,
                None => foreign = Some(name.clone()),
            }
            Ok(())
        })?;
        let Some(foreign) = foreign else { return Ok(()) };
        let tenant = Flat::name(&key.cluster, "*");
        Err(Status::bad_request(format_args!("{foreign:?} does not belong to the tenant {tenant:?}")))
    }
}

/// What a name inside an object is the name of.
#[derive(Clone, Copy)]
enum NamePart {
    Namespace,
    ClusterScoped,
}

/// Visits every name in an object that the flat view spells otherwise. Those inside a spec cannot be known.
fn visit_names(
    state: &Snapshot,
    key: &Key,
    object: &mut Value,
    visit: &mut dyn FnMut(NamePart, &mut String) -> Loaded<()>,
) -> Loaded<()> {
    let mut visit_field = |part, holder: &mut Value, field: &str| match holder.get_mut(field) {
        Some(Value::String(name)) if !name.is_empty() => visit(part, name),
        _ => Ok(()),
    };
    let part_named_by = |reference: &Value| -> Loaded<Option<NamePart>> {
        let group = group_of(reference["apiVersion"].text());
        let api = find_kind(state, &key.cluster, group, reference["kind"].text())?.filter(|api| !api.kind.namespaced);
        Ok(api.map(|api| if api.stored_as == NAMESPACES { NamePart::Namespace } else { NamePart::ClusterScoped }))
    };
    if key.resource == EVENTS {
        for field in EVENT_REFERENCES {
            let Some(reference) = object.get_mut(field) else { continue };
            visit_field(NamePart::Namespace, reference, "namespace")?;
            if let Some(part) = part_named_by(reference)? {
                visit_field(part, reference, "name")?;
            }
        }
    }
    let Some(metadata) = object.get_mut("metadata") else { return Ok(()) };
    if key.namespace.is_empty() {
        let part = if key.resource == NAMESPACES { NamePart::Namespace } else { NamePart::ClusterScoped };
        visit_field(part, metadata, "name")?;
        visit_field(NamePart::ClusterScoped, metadata, "generateName")?;
    } else {
        visit_field(NamePart::Namespace, metadata, "namespace")?;
    }
    for owner in metadata.get_mut("ownerReferences").and_then(Value::as_array_mut).into_iter().flatten() {
        if let Some(part) = part_named_by(owner)? {
            visit_field(part, owner, "name")?;
        }
    }
    Ok(())
}
