//! What the step from one schema of a resource to another does to stored objects.

use std::collections::BTreeSet;

use anyhow::{Result, anyhow};
use serde_json::Value;
use warren_apis::{Kind, crd_from_resource_schema};
use warren_client::json::ensure_whole;
use warren_meta::Object;

use crate::manifests::{defined_by, qualified};

pub struct Upgrade {
    pub resource: String,
    /// A kind for each version, of which there is at least one.
    current: Vec<Kind>,
    new: Vec<Kind>,
    /// The versions that consumers' objects may be stored in.
    stored: BTreeSet<String>,
}

impl Upgrade {
    /// From two APIResourceSchemas.
    pub fn new(current: &Value, new: &Value) -> Result<Self> {
        let kinds = |schema: &Value| {
            Kind::from_crd(&crd_from_resource_schema(schema)).map_err(|errors| anyhow!("{}: {errors:?}", schema.name()))
        };
        Ok(Self { resource: defined_by(new), current: kinds(current)?, new: kinds(new)?, stored: BTreeSet::new() })
    }

    /// Takes note of a consumer.
    pub fn note(&mut self, binding: &Value) {
        for bound in binding["status"]["boundResources"].items() {
            if qualified(bound["resource"].text(), bound["group"].text()) == self.resource {
                self.stored.extend(bound["storageVersions"].texts().map(String::from));
            }
        }
    }

    /// What harms every consumer, whatever its objects hold.
    pub fn api_problems(&self) -> Vec<String> {
        let (current, new) = (&self.current[0], &self.new[0]);
        let dropped = self.stored.iter().filter(|stored| self.new.iter().all(|kind| kind.version != **stored));
        let mut problems: Vec<String> =
            dropped.map(|name| format!("version {name} is dropped, but objects are stored in it")).collect();
        let scope = |kind: &Kind| if kind.namespaced { "Namespaced" } else { "Cluster" };
        for (what, old, new) in [("scope", scope(current), scope(new)), ("kind", &current.kind, &new.kind)] {
            if old != new {
                problems.push(format!("the {what} changes from {old} to {new}"));
            }
        }
        problems
    }

    /// The new versions that objects will pass through, each with the current one that shows what it will be given.
    fn trials(&self) -> impl Iterator<Item = (&Kind, Option<&Kind>)> {
        let served = || self.current.iter().filter(|kind| kind.served);
        self.new.iter().filter(|kind| kind.served || is_storage(kind)).map(move |new| {
            let relabelled = served().min_by_key(|kind| !is_storage(kind)).filter(|_| new.conversion_webhook.is_none());
            (new, served().find(|kind| kind.version == new.version).or(relabelled))
        })
    }

    pub fn versions_to_read(&self) -> Vec<&Kind> {
        let is_needed =
            |kind: &&Kind| self.trials().filter_map(|(_, read)| read).any(|read| read.version == kind.version);
        self.current.iter().filter(is_needed).collect()
    }

    /// New versions that only a webhook can make.
    pub fn untried(&self) -> impl Iterator<Item = &str> {
        self.trials().filter(|(_, read)| read.is_none()).map(|(new, _)| new.version.as_str())
    }

    /// Leaves out what is wrong with the object already, and what [`Upgrade::api_problems`] covers.
    pub fn object_problems(&self, object: &Value, read_as: &Kind) -> Vec<String> {
        if let Err(error) = ensure_whole(object) {
            return vec![format!("cannot be checked: {error}")];
        }
        let mut problems = Vec::new();
        for (new, _) in self.trials().filter(|(_, read)| read.is_some_and(|read| read.version == read_as.version)) {
            let mut found = faults(new, object);
            if !found.is_empty() {
                let before = faults(read_as, object);
                found.retain(|fault| !before.contains(fault));
            }
            problems.extend(found.into_iter().map(|fault| format!("in {}, {fault}", new.version)));
        }
        problems
    }
}

fn is_storage(kind: &Kind) -> bool {
    kind.api_version == kind.storage_api_version
}

fn faults(kind: &Kind, object: &Value) -> Vec<String> {
    let mut object = object.clone();
    object["apiVersion"] = kind.api_version.as_str().into();
    object["kind"] = kind.kind.as_str().into();
    let lost = match kind.normalize(&mut object) {
        Ok(lost) => lost,
        Err(error) => return vec![format!("would be unreadable: {error}")],
    };
    let errors = kind.validate(&object, None, None, &mut Vec::new());
    let errors = errors.iter().map(ToString::to_string).filter(|error| !error.starts_with("metadata.namespace:"));
    let lost = lost.iter().map(|path| format!("would lose {path}"));
    lost.chain(errors.map(|error| format!("would be invalid: {error}"))).collect()
}
