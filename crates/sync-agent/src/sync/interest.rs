//! Which originals must be looked at again when some other object changes.

use std::collections::{BTreeSet, HashMap};

use parking_lot::Mutex;
use serde_json::Value;
use warren_apis::kcp::syncagent::Side;
use warren_meta::Object;

use crate::client::{Id, Resource};
use crate::rules::{Locator, Rules};

/// The resources of one side whose changes matter, beside the published one.
pub(super) fn resources(rules: &Rules, side: Side) -> Vec<Resource> {
    let mut all = Vec::from_iter(rules.related.iter().map(|related| related.resource_on(side).clone()));
    let selects =
        rules.related.iter().any(|one| one.origin == side && matches!(one.namespace, Some(Locator::Selector(_))));
    all.extend((selects || (side == Side::Kcp && rules.namespace_filter.is_some())).then(Resource::namespaces));
    all.sort_by_key(Resource::all);
    all.dedup();
    all
}

#[derive(Default)]
pub(super) struct Interests(Mutex<Table>);

#[derive(Default)]
struct Table {
    /// A subject, and an original that depends on it.
    pairs: BTreeSet<(Id, Id)>,
    subjects: HashMap<Id, Vec<Id>>,
}

fn subject(side: Side, resource: &Resource, object: &Id, name: &str) -> Id {
    let cluster = if side == Side::Kcp { object.cluster() } else { "" };
    Id::new(&format!("{cluster}|{}", resource.name()), object.namespace(), name)
}

impl Interests {
    /// Call it before reading the object. An empty name stands for all in the namespace.
    pub fn add(&self, original: &Id, side: Side, resource: &Resource, (namespace, name): (&str, &str)) {
        let subject = subject(side, resource, &resource.id(original.cluster(), namespace, name), name);
        let mut table = self.0.lock();
        if table.pairs.insert((subject.clone(), original.clone())) {
            table.subjects.entry(original.clone()).or_default().push(subject);
        }
    }

    pub fn clear(&self, original: &Id) {
        let mut table = self.0.lock();
        for subject in table.subjects.remove(original).unwrap_or_default() {
            table.pairs.remove(&(subject, original.clone()));
        }
    }

    /// Without an object, any may have changed.
    pub fn in_change(&self, side: Side, resource: &Resource, object: Option<&Value>) -> Vec<Id> {
        let table = self.0.lock();
        let Some(object) = object else { return table.subjects.keys().cloned().collect() };
        let mut found = Vec::new();
        for subject in [object.name(), ""].map(|name| subject(side, resource, &Id::of(object), name)) {
            let pairs = table.pairs.range((subject.clone(), Id::default())..).take_while(|(own, _)| *own == subject);
            found.extend(pairs.map(|(_, original)| original.clone()));
        }
        found
    }
}
