//! What sets one built-in kind apart from the others: a row of facts and a few functions.

use serde_json::Value;

use crate::Subresource;
use crate::check::Change;
use crate::metadata::NameRule;
use crate::table::{BuiltinColumn, CREATED_AT, NAME};
use crate::wire::definitions::Describe;

const ALL_VERBS: &[&str] = &["create", "delete", "deletecollection", "get", "list", "patch", "update", "watch"];

pub(crate) type Paths = &'static [&'static [&'static str]];

/// How a version that is only served relates to the one that is stored.
#[derive(Clone, Copy)]
pub(crate) struct Converted {
    pub stored_version: &'static str,
    pub upgrade: fn(&mut Value),
    pub downgrade: fn(&mut Value),
}

pub(crate) struct Rules {
    pub group: &'static str,
    pub version: &'static str,
    pub converted: Option<Converted>,
    /// Also its name in the table of messages.
    pub message: &'static str,
    pub plural: &'static str,
    pub describe: Describe,
    pub short_names: &'static [&'static str],
    pub categories: &'static [&'static str],
    pub namespaced: bool,
    pub verbs: &'static [&'static str],
    pub subresources: &'static [Subresource],
    pub create_on_update: bool,
    pub unconditional_update: bool,
    pub returns_deleted: bool,
    pub orphans_by_default: bool,
    pub name: NameRule,
    pub qualified_finalizers: bool,
    /// The fields whose changes the generation counts, if the kind has one.
    pub generation_of: Option<Paths>,
    /// Whether validation compiles schemas or expressions, which can take long.
    pub compiles: bool,
    pub default: fn(&mut Value),

    /// An update takes these from the old object, before `prepare` runs.
    pub reset_fields: fn(Option<Subresource>) -> Paths,
    pub prepare: fn(&mut Value, Option<&Value>, Option<Subresource>),
    pub validate: fn(&Change<'_>),
    pub columns: &'static [BuiltinColumn],
    /// Each field with the paths that hold its value, where that is not its own name. The first one set counts.
    pub selectable: &'static [(&'static str, &'static [&'static str])],
}

impl Rules {
    /// What most kinds have.
    pub const fn new(group: &'static str, message: &'static str, plural: &'static str, describe: Describe) -> Self {
        Self {
            group,
            version: "v1",
            converted: None,
            message,
            plural,
            describe,
            short_names: &[],
            categories: &[],
            namespaced: false,
            verbs: ALL_VERBS,
            subresources: &[],
            create_on_update: false,
            unconditional_update: true,
            returns_deleted: false,
            orphans_by_default: false,
            name: NameRule::Subdomain,
            qualified_finalizers: true,
            generation_of: None,
            compiles: false,
            default: |_| {},
            reset_fields: |_| &[],
            prepare: |_, _, _| {},
            validate: |_| {},
            columns: &[NAME, CREATED_AT],
            selectable: &[],
        }
    }
}

/// For kinds whose `/status` takes nothing but the status.
pub(crate) fn status_apart(subresource: Option<Subresource>) -> Paths {
    if subresource.is_some() { &[&["metadata"], &["spec"]] } else { &[&["status"]] }
}

/// For kinds whose `/status` takes the metadata too.
pub(crate) fn status_beside_spec(subresource: Option<Subresource>) -> Paths {
    if subresource.is_some() { &[&["spec"]] } else { &[&["status"]] }
}
