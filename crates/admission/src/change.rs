//! A write that asks to be admitted.

use std::fmt::Display;

use serde::de::DeserializeOwned;
use serde_json::Value;
use warren_apis::Subresource;
use warren_catalog::Api;
use warren_meta::{FieldError, Key, Resource, Result, Status, User};
use warren_store::{Record, Snapshot};

use crate::spec::spec_of;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Operation {
    Create,
    Update,
    Delete,
    /// A request to `exec`, `attach` or `portforward`, whose object is its options.
    Connect,
}

#[derive(Clone, Copy)]
pub struct Change<'a> {
    pub state: &'a Snapshot,
    pub user: &'a User,
    pub api: &'a Api,
    pub key: &'a Key,
    pub operation: Operation,
    pub subresource: Option<Subresource>,
    /// The old object is in the request's version, and is a Scale for that subresource.
    pub old: Option<&'a Value>,
    pub dry_run: bool,
    /// Builds the request's CreateOptions, UpdateOptions or DeleteOptions.
    pub options: &'a (dyn Fn() -> Value + Sync),
}

impl Change<'_> {
    /// kcp's groups are reserved, so the name alone tells its kinds, whatever identity they are bound with.
    pub(crate) fn is(&self, resource: &Resource) -> bool {
        self.api.kind.resource == *resource
    }

    /// Whether the objects are of the resource's own kind, and not of a subresource's, such as a Scale.
    pub(crate) fn is_of_stored_kind(&self) -> bool {
        self.subresource.and_then(Subresource::body).is_none()
    }

    /// Returns the old object, or null.
    pub(crate) fn before(&self) -> &Value {
        self.old.unwrap_or(&Value::Null)
    }

    /// Returns `None` for a create, and if the old spec cannot be read. A write that repairs an object is thus checked
    /// as if all that it says were new.
    pub(crate) fn old_spec<T: DeserializeOwned + Default>(&self) -> Option<T> {
        spec_of(self.old?).ok()
    }

    /// Whether the write changes any field of the spec, even one that no type names.
    pub(crate) fn changes_spec(&self, new: &Value) -> Result<bool> {
        Ok(self.old_spec::<Value>().unwrap_or_default() != spec_of::<Value>(new)?)
    }

    /// Returns the refusal for a change that `rule` may have forbidden, if that could be read.
    pub(crate) fn unreadable_rule(&self, rule: &Record) -> Status {
        let Key { cluster, resource, name, .. } = rule.key();
        let place = if *cluster == self.key.cluster { "" } else { " in the provider's workspace" };
        self.forbidden(format_args!(
            "{} {name:?}{place} cannot be read, and refuses all that it might judge until it is repaired or deleted",
            resource.qualified()
        ))
    }

    pub(crate) fn forbidden(&self, why: impl Display) -> Status {
        Status::forbidden(&self.api.kind.resource, &self.key.name, why)
    }

    pub(crate) fn refuse_if_any(&self, errors: &[FieldError]) -> Result<()> {
        let kind = &self.api.kind;
        if errors.is_empty() { Ok(()) } else { Err(Status::invalid(&kind.group, &kind.kind, &self.key.name, errors)) }
    }
}
