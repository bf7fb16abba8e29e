//! A write that asks to be admitted.

use std::fmt::Display;

use serde_json::Value;
use warren_apis::Subresource;
use warren_catalog::Api;
use warren_meta::{FieldError, Key, Resource, Result, Status, User};
use warren_store::Snapshot;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Operation {
    Create,
    Update,
    Delete,
}

#[derive(Clone, Copy)]
pub struct Change<'a> {
    pub state: &'a Snapshot,
    pub user: &'a User,
    pub api: &'a Api,
    pub key: &'a Key,
    pub operation: Operation,
    pub subresource: Option<Subresource>,
    /// In the request's version; a Scale for that subresource.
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

    /// False where the objects are a subresource's own, such as a Scale.
    pub(crate) fn is_of_stored_kind(&self) -> bool {
        self.subresource.and_then(Subresource::body).is_none()
    }

    /// The old object, or null.
    pub(crate) fn before(&self) -> &Value {
        self.old.unwrap_or(&Value::Null)
    }

    pub(crate) fn forbidden(&self, why: impl Display) -> Status {
        Status::forbidden(&self.api.kind.resource, &self.key.name, why)
    }

    pub(crate) fn refuse_if_any(&self, errors: &[FieldError]) -> Result<()> {
        let kind = &self.api.kind;
        if errors.is_empty() { Ok(()) } else { Err(Status::invalid(&kind.group, &kind.kind, &self.key.name, errors)) }
    }
}
