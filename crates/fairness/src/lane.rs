//! The lines in which a workspace's requests wait.

/// A workspace has a line for each, so that its watches and its leader elections outlast its own flood.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Lane {
    Requests,
    Watches,
    Leases,
}

impl Lane {
    /// No workspace can have this name.
    pub(crate) fn key(self) -> &'static str {
        match self {
            Self::Requests => "/requests",
            Self::Watches => "/watches",
            Self::Leases => "/leases",
        }
    }

    pub(crate) fn name(self) -> &'static str {
        &self.key()[1..]
    }
}
