//! Where a workspace's path leads.

use url::Url;
use warren_meta::ClusterName;

pub(super) enum WorkspaceLocation {
    Cluster(ClusterName),
    /// The workspace is a mount that another server serves.
    Mounted(Box<Url>),
    /// The text ends a sentence about the workspace.
    Unavailable(&'static str),
    /// The URL names no workspace, or one that does not exist.
    Nowhere,
}

impl WorkspaceLocation {
    pub fn cluster(&self) -> Option<&ClusterName> {
        if let Self::Cluster(cluster) = self { Some(cluster) } else { None }
    }
}
