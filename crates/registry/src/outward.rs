//! Objects that a view shows elsewhere than where they are kept, or under other names.

use std::sync::Arc;

use serde_json::Value;
use warren_catalog::{Flat, View, find_kind};
use warren_meta::well_known::annotations;
use warren_meta::well_known::resources::{EVENTS, NAMESPACES};
use warren_meta::{ClusterName, Key, Object, Result, Status, group_of};
use warren_store::{Record, Snapshot};

use crate::Call;

/// The fields of both kinds of Event that refer to an object.
const EVENT_REFERENCES: [&str; 3] = ["involvedObject", "regarding", "related"];

#[derive(Clone)]
pub(crate) enum Outward {
    AsStored,
    /// A provider's cached object, as if it were this consumer's.
    In(ClusterName),
    Flat,
}

impl Outward {
    pub fn of(call: &Call) -> Self {
        match call.permit.view.cluster().filter(|_| call.api.cached.is_some()) {
            Some(consumer) => Self::In(consumer.clone()),
            None if call.is_flat => Self::Flat,
            None => Self::AsStored,
        }
    }

    /// The result keeps the stored object's key.
    pub fn show(&self, state: &Snapshot, record: &mut Arc<Record>) -> Result<()> {
        if matches!(self, Self::AsStored) {
            return Ok(());
        }
        let mut object = record.value();
        match self {
            Self::In(consumer) => object.set_annotation(annotations::CLUSTER, consumer.as_str()),
            _ => flatten(state, record.key(), &mut object),
        }
        *record = Record::detached(record.key(), &object, record.version())?;
        Ok(())
    }
}

#[derive(Clone, Copy)]
enum Part {
    Namespace,
    /// Of a cluster-scoped object.
    Name,
}

/// Visits every name in an object that the flat view spells otherwise. Those inside a spec cannot be known.
fn visit_names(state: &Snapshot, key: &Key, object: &mut Value, mut visit: impl FnMut(Part, &mut String)) {
    let mut at = |part, holder: &mut Value, field: &str| match holder.get_mut(field) {
        Some(Value::String(name)) if !name.is_empty() => visit(part, name),
        _ => {}
    };
    let name_part = |reference: &Value| {
        let group = group_of(reference["apiVersion"].text());
        let api = find_kind(state, &key.cluster, group, reference["kind"].text()).filter(|api| !api.kind.namespaced)?;
        Some(if api.stored_as == NAMESPACES { Part::Namespace } else { Part::Name })
    };
    for field in EVENT_REFERENCES.iter().filter(|_| key.resource == EVENTS) {
        let Some(reference) = object.get_mut(field) else { continue };
        at(Part::Namespace, reference, "namespace");
        name_part(reference).inspect(|part| at(*part, reference, "name"));
    }
    let Some(metadata) = object.get_mut("metadata") else { return };
    if key.namespace.is_empty() {
        at(if key.resource == NAMESPACES { Part::Namespace } else { Part::Name }, metadata, "name");
        at(Part::Name, metadata, "generateName");
    } else {
        at(Part::Namespace, metadata, "namespace");
    }
    for owner in metadata.get_mut("ownerReferences").and_then(Value::as_array_mut).into_iter().flatten() {
        name_part(owner).inspect(|part| at(*part, owner, "name"));
    }
}

pub(crate) fn flatten(state: &Snapshot, key: &Key, object: &mut Value) {
    visit_names(state, key, object, |part, name| {
        *name = match part {
            Part::Namespace => Flat::namespace(&key.cluster, name),
            Part::Name => Flat::name(&key.cluster, name),
        }
    });
}

/// The inverse of [`flatten`]. Every such name must be the same tenant's.
pub(crate) fn unflatten(state: &Snapshot, key: &Key, object: &mut Value) -> Result<()> {
    let mut foreign = None;
    visit_names(state, key, object, |part, name| {
        let real = match part {
            Part::Namespace => Flat::real_namespace(state, &key.cluster, name).map(String::from),
            Part::Name => Flat::real_name(&key.cluster, name).map(String::from),
        };
        match real {
            Some(real) => *name = real,
            None => foreign = Some(name.clone()),
        }
    });
    foreign.map_or(Ok(()), |name| {
        Err(Status::bad_request(format_args!(
            "{name:?} does not belong to the tenant {:?}",
            Flat::name(&key.cluster, "*")
        )))
    })
}

impl Call {
    /// Takes a whole object that was sent to the flat view back to its consumer's names.
    pub(crate) fn take_in(&mut self, object: &mut Value) -> Result<()> {
        if !self.is_flat {
            return Ok(());
        }
        if let View::Export { export, consumer: None } = &self.permit.view {
            let name = if object.name().is_empty() { object["metadata"]["generateName"].text() } else { object.name() };
            let consumer = Flat::consumer_of(&self.state, export, name).ok_or_else(|| {
                Status::bad_request(format_args!("{name:?} must start with a consumer's cluster name and a dash"))
            })?;
            let view = View::Export { export: Arc::clone(export), consumer: Some(consumer) };
            *self = Self {
                warnings: std::mem::take(&mut self.warnings),
                share: self.share.take(),
                ..Self::new(Arc::clone(&self.state), self.permit.in_view(&self.state, view)?, true)?
            };
        }
        unflatten(&self.state, &self.key("")?, object)
    }
}
