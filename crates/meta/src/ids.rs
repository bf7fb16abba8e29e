//! How clusters, resources and objects are named.

use std::cmp::Ordering;
use std::fmt::{self, Display};

use smol_str::{SmolStr, format_smolstr};

use crate::names;

/// The permanent name of a logical cluster: `root`, `system:admin`, or a workspace's random one.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub struct ClusterName(SmolStr);

impl ClusterName {
    pub const ROOT: Self = Self(SmolStr::new_inline("root"));
    /// Holds the RBAC that applies in every workspace.
    pub const ADMIN: Self = Self(SmolStr::new_inline("system:admin"));
    /// Holds one CRD for each schema that a binding uses.
    pub const BOUND_CRDS: Self = Self(SmolStr::new_inline("system:bound-crds"));
    /// Holds the objects of a restore until they are put in place.
    pub const STAGING: Self = Self(SmolStr::new_inline("system:staging"));

    pub fn parse(name: &str) -> Option<Self> {
        names::is_dns_label(name.strip_prefix("system:").unwrap_or(name)).then(|| Self(name.into()))
    }

    pub fn as_str(&self) -> &str {
        &self.0
    }

    pub fn is_system(&self) -> bool {
        self.0.starts_with("system:")
    }
}

impl Display for ClusterName {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

/// A workspace's place in the tree, such as `root:org:team`. It may start at any cluster name.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct WorkspacePath(SmolStr);

impl WorkspacePath {
    pub const MAX_DEPTH: usize = 64;

    pub fn parse(path: &str) -> Option<Self> {
        let mut segments = path.split(':');
        let valid = segments.by_ref().take(Self::MAX_DEPTH).all(names::is_dns_label) && segments.next().is_none();
        valid.then(|| Self(path.into()))
    }

    pub fn as_str(&self) -> &str {
        &self.0
    }

    pub fn join(&self, child: &str) -> Option<Self> {
        Self::parse(&format!("{self}:{child}"))
    }

    pub fn parent(&self) -> Option<Self> {
        self.0.rsplit_once(':').map(|(parent, _)| Self(parent.into()))
    }

    /// The last segment.
    pub fn base(&self) -> &str {
        self.0.rsplit(':').next().unwrap_or_default()
    }
}

impl From<&ClusterName> for WorkspacePath {
    fn from(name: &ClusterName) -> Self {
        Self(name.0.clone())
    }
}

impl Display for WorkspacePath {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

/// A resource in all its versions, written `<plural>[.<group>][:<export identity>]`.
#[derive(Debug, Clone, Default, PartialEq, Eq, Hash)]
pub struct Resource(SmolStr);

impl Resource {
    pub const fn from_static(text: &'static str) -> Self {
        Self(SmolStr::new_static(text))
    }

    /// The inverse of [`Resource::as_str`].
    pub fn from_text(text: &str) -> Self {
        Self(text.into())
    }

    pub fn new(group: &str, plural: &str) -> Self {
        Self(if group.is_empty() { plural.into() } else { format_smolstr!("{plural}.{group}") })
    }

    pub fn with_identity(&self, identity: &str) -> Self {
        Self(format_smolstr!("{}:{identity}", self.qualified()))
    }

    /// Stands for the resource under every identity, and under none.
    pub fn with_any_identity(&self) -> Self {
        self.with_identity("*")
    }

    /// Where a restore keeps the resource's objects out of sight. No API can have such a name.
    pub fn staged(&self) -> Self {
        Self(format_smolstr!("~{}", self.0))
    }

    pub fn unstaged(&self) -> Self {
        Self::from_text(self.0.trim_start_matches('~'))
    }

    pub fn has_any_identity(&self) -> bool {
        self.0.ends_with(":*")
    }

    /// Whether it is that resource, under any identity or none.
    pub fn is(&self, resource: &Self) -> bool {
        // Controllers ask this about every write, so it compares without searching for the colon.
        self.0.strip_prefix(resource.as_str()).is_some_and(|rest| rest.is_empty() || rest.starts_with(':'))
    }

    pub fn covers(&self, stored: &Self) -> bool {
        self == stored || (self.has_any_identity() && self.qualified() == stored.qualified())
    }

    pub fn as_str(&self) -> &str {
        &self.0
    }

    /// Plural and group without the identity, as messages name a resource.
    pub fn qualified(&self) -> &str {
        split_at_first(&self.0, b':').0
    }

    pub fn plural(&self) -> &str {
        split_at_first(self.qualified(), b'.').0
    }

    pub fn group(&self) -> &str {
        split_at_first(self.qualified(), b'.').1.unwrap_or_default()
    }

    pub fn identity(&self) -> Option<&str> {
        split_at_first(&self.0, b':').1
    }
}

/// Each request takes its resource apart several times, and on so short a text a plain loop is quicker than a search.
fn split_at_first(text: &str, separator: u8) -> (&str, Option<&str>) {
    match text.bytes().position(|byte| byte == separator) {
        Some(at) => (&text[..at], Some(&text[at + 1..])),
        None => (text, None),
    }
}

/// Orders two names as text. A lookup compares many, and most differ in their first byte, which spares the call that
/// compares them whole.
#[inline]
pub fn compare_names(left: &str, right: &str) -> Ordering {
    match left.as_bytes().first().cmp(&right.as_bytes().first()) {
        Ordering::Equal if !left.is_empty() => left.cmp(right),
        decided => decided,
    }
}

macro_rules! ordered_by_name {
    ($name:ty) => {
        impl Ord for $name {
            #[inline]
            fn cmp(&self, other: &Self) -> Ordering {
                compare_names(&self.0, &other.0)
            }
        }

        impl PartialOrd for $name {
            fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
                Some(self.cmp(other))
            }
        }
    };
}

ordered_by_name!(ClusterName);
ordered_by_name!(Resource);

/// Where one object is stored. The namespace is empty for a cluster-scoped object.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Key {
    pub cluster: ClusterName,
    pub resource: Resource,
    pub namespace: SmolStr,
    pub name: SmolStr,
}

impl Key {
    pub fn new(cluster: &ClusterName, resource: &Resource, namespace: &str, name: &str) -> Self {
        Self { cluster: cluster.clone(), resource: resource.clone(), namespace: namespace.into(), name: name.into() }
    }

    /// Only the name, which comes last, may hold a slash, so no cluster's range contains another's.
    pub fn encode(&self) -> String {
        [self.cluster.as_str(), self.resource.as_str(), &self.namespace, &self.name].join("/")
    }

    pub fn decode(text: &str) -> Option<Self> {
        let mut parts = text.splitn(4, '/');
        let cluster = ClusterName::parse(parts.next()?)?;
        let resource = Resource::from_text(parts.next()?);
        Some(Self { cluster, resource, namespace: parts.next()?.into(), name: parts.next()?.into() })
    }
}

impl Display for Key {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:?}", self.encode())
    }
}
