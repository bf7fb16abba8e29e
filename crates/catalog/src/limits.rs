//! The operator's limits on a workspace.

use serde_json::Value;
use warren_meta::Object;
use warren_meta::well_known::annotations::{MAX_BYTES, MAX_WATCHES, MAX_WORKSPACES};

/// The limits as they are set: `None` leaves one to the server's default, and 0 lifts it.
#[derive(Debug, Clone, Copy, Default)]
pub struct Limits {
    pub bytes: Option<usize>,
    pub watches: Option<usize>,
    /// This counts all workspaces below the limited one, at any depth.
    pub workspaces: Option<usize>,
}

impl Limits {
    pub(crate) fn read(logical_cluster: &Value) -> Self {
        let number = |key| logical_cluster.annotation(key).and_then(|max| max.parse().ok());
        Self { bytes: number(MAX_BYTES), watches: number(MAX_WATCHES), workspaces: number(MAX_WORKSPACES) }
    }
}
