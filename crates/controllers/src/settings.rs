//! What the controllers are told about their shard.

use std::time::Duration;

use warren_catalog::Limits;
use warren_meta::digest::sha256_hex;

use crate::election::Election;

/// A release must raise this if its controllers would write anything over data that the last release left settled.
const RELEASE_RULES: u32 = 1;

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

impl Settings {
    /// Returns a fingerprint of all that settled data depends on, besides other data. It is stored in checkpoints.
    pub(crate) fn rules(&self) -> u64 {
        let Self {
            shard_name,
            base_url: _,
            external_url,
            virtual_workspace_url,
            lists_export_urls,
            root_ca,
            event_ttl,
            // A write that a limit refuses leaves its cluster unsettled.
            limits: _,
            election: _,
        } = self;
        let ttl = event_ttl.as_millis();
        let urls = format!("{external_url}\n{virtual_workspace_url}\n{lists_export_urls}");
        let digest = sha256_hex(format!("{RELEASE_RULES}\n{shard_name}\n{urls}\n{ttl}\n{root_ca}"));
        u64::from_str_radix(&digest[..16], 16).expect("a digest is hexadecimal")
    }
}
