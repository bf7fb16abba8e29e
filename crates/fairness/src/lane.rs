//! The lines in which a workspace's requests wait.

/// Each user of a workspace has a line for each, so that its watches and its leader elections outlast its own flood.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum Lane {
    Requests,
    Watches,
    Leases,
}
