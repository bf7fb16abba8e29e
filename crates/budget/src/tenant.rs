//! Who pays for work.

use warren_meta::WorkspacePath;

#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub enum Tenant {
    /// The server's admins, and other shards.
    Operator,
    Workspace(WorkspacePath),
}

impl Tenant {
    /// Its place among tenants, from the top. Root stands beside its children. All trees without a parent, which are
    /// mostly homes, stand below one name, since anybody who can make users can make those.
    pub fn lineage(&self) -> impl Iterator<Item = &str> {
        let (first, rest) = match self {
            Self::Operator => (Some("/operator"), None),
            Self::Workspace(path) => match (path.as_str(), path.as_str().strip_prefix("root:")) {
                ("root", _) => (Some("/root"), None),
                (_, Some(below)) => (None, Some(below)),
                (path, None) => (Some("/others"), Some(path.strip_prefix("user:").unwrap_or(path))),
            },
        };
        first.into_iter().chain(rest.into_iter().flat_map(|rest| rest.split(':')))
    }
}
