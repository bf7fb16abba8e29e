//! What a user wants to do, in RBAC's terms.

use std::fmt::{self, Display};

use serde_json::Value;
use warren_meta::well_known::resources::{API_BINDINGS, API_EXPORTS};
use warren_meta::{Resource, Status, User};

/// Either `resource` or `path` is set.
#[derive(Debug, Clone, Copy, Default)]
pub struct Action<'a> {
    pub verb: &'a str,
    pub group: &'a str,
    /// Only the webhook is told the version, since RBAC has none.
    pub version: &'a str,
    pub resource: &'a str,
    pub subresource: &'a str,
    pub namespace: &'a str,
    pub name: &'a str,
    pub path: Option<&'a str>,
    /// Only the webhook is told these, too.
    pub field_selector: Selector<'a>,
    pub label_selector: Selector<'a>,
}

/// What narrows a list, a watch or the deletion of a collection.
#[derive(Debug, Clone, Copy)]
pub enum Selector<'a> {
    /// As in a URL.
    Text(&'a str),
    /// As in an access review.
    Requirements(&'a [Value]),
}

impl Default for Selector<'_> {
    fn default() -> Self {
        Self::Text("")
    }
}

impl<'a> Action<'a> {
    /// A verb on one cluster-scoped object.
    pub fn on(verb: &'a str, resource: &'a Resource, name: &'a str) -> Self {
        Self { verb, group: resource.group(), resource: resource.plural(), name, ..Self::default() }
    }

    pub fn on_path(verb: &'a str, path: &'a str) -> Self {
        Self { verb, path: Some(path), ..Self::default() }
    }

    /// Whether it changes a status that decides whose data is served to whom.
    pub(crate) fn writes_system_status(&self) -> bool {
        self.subresource == "status"
            && self.verb != "get"
            && [&API_EXPORTS, &API_BINDINGS].contains(&&Resource::new(self.group, self.resource))
    }

    /// The resource with its subresource, as a rule lists it.
    pub(crate) fn rule_resource(&self) -> String {
        let slash = if self.subresource.is_empty() { "" } else { "/" };
        [self.resource, slash, self.subresource].concat()
    }

    pub(crate) fn refusal(&self, user: &User, why: &str) -> Status {
        let colon = if why.is_empty() { "" } else { ": " };
        let message = format_args!("User {:?} cannot {self}{colon}{why}", user.name);
        Status::forbidden(&Resource::new(self.group, self.resource), self.name, message)
    }
}

impl Display for Action<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if let Some(path) = self.path {
            return write!(f, "{} path {path:?}", self.verb);
        }
        let resource = self.rule_resource();
        write!(f, "{} resource {resource:?} in API group {:?} ", self.verb, self.group)?;
        match self.namespace {
            "" => f.write_str("at the cluster scope"),
            namespace => write!(f, "in the namespace {namespace:?}"),
        }
    }
}
