//! What waits in the queue.

use std::fmt::{self, Display};

use warren_fairness::Work;
use warren_meta::ClusterName;

use super::Kind;
use crate::client::Id;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Subject {
    Object(Kind),
    /// An Event of the cluster's.
    Event,
    Namespace,
    /// The share that each of a workspace's namespaces has of its quota.
    Quota,
    /// All that a workspace has, once it has come to be served or has ceased to be.
    Workspace,
}

#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub(super) struct Item {
    pub subject: Subject,
    /// It has the workspace's names, with empty parts where the subject has none.
    pub id: Id,
}

impl Item {
    pub fn of_workspace(subject: Subject, workspace: &str) -> Self {
        Self { subject, id: Id::new(workspace, "", "") }
    }
}

impl Work for Item {
    fn cluster(&self) -> ClusterName {
        Work::cluster(&self.id)
    }
}

impl Display for Item {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.subject {
            Subject::Object(kind) => write!(f, "{} {}", kind.resource().kind, self.id),
            other => write!(f, "{other:?} {}", self.id),
        }
    }
}
