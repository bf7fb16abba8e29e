//! What the controllers are told about their shard.

use std::time::Duration;

use warren_catalog::Limits;

use crate::election::Election;

#[derive(Debug, Clone)]
pub struct Settings {
    pub shard_name: String,
    pub base_url: String,
    pub external_url: String,
    pub virtual_workspace_url: String,
    /// Whether an APIExport's status lists its virtual workspaces.
    pub lists_export_urls: bool,
    /// The certificate authority that is published in every namespace, in PEM.
    pub root_ca: String,
    pub event_ttl: Duration,
    /// The limits of a workspace that has none of its own. They also hold for what the controllers write for it.
    pub limits: Limits,
    /// Without an election, this process runs the controllers whatever others do.
    pub election: Option<Election>,
}
