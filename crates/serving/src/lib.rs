//! What a shard and the front-proxy share: the listener, its certificates, mappings, and their flags.

mod authentication;
mod connections;
mod directory;
mod expiry;
mod gates;
mod gather;
mod identity;
mod listener;
pub mod logging;
mod mapping;
mod memory;
mod metered;
mod probes;
mod relay;
mod request_log;
mod response;
mod signals;
mod socket;
mod switch;
mod tls;
mod websocket;

use std::path::Path;

use anyhow::{Context, Result};
pub use authentication::{AuthenticationFlags, static_tokens};
pub use connections::{Connection, Owner};
pub use directory::{Directory, write_private};
pub use gates::Gates;
pub use identity::IdentityHeaders;
pub use listener::{Handler, serve};
pub use mapping::{Mapping, Mappings, refuse_parent_segments, segments};
pub use memory::MemoryFlags;
pub use probes::{Check, Probe};
pub use relay::{Reauthentication, Relay};
pub use request_log::log_request;
pub use response::{Response, failure};
pub use signals::StopSignals;
pub use socket::{listen, raise_file_limit};
pub use switch::asked_protocol;
pub use tls::{Tls, TlsFlags};
use warren_net::ClientAuthority;

/// Reads the text file that a flag names. An error, of `parse` too, names both.
pub fn load<T>(flag: &str, path: &Path, parse: impl FnOnce(&str) -> Result<T>) -> Result<T> {
    let read = || parse(std::fs::read_to_string(path)?.trim_start_matches('\u{feff}'));
    read().with_context(|| format!("{flag} {}", path.display()))
}

/// Like [`load`], for a text that is parsed later.
pub fn load_text(flag: &str, path: &Path) -> Result<String> {
    load(flag, path, |text| Ok(text.into()))
}

/// A PEM file that holds at least one. The metrics then show when they expire.
pub fn certificates(flag: &str, path: &Path) -> Result<String> {
    let pem = load(flag, path, |pem| warren_net::last_certificate(pem).map(|_| pem.to_owned()))?;
    expiry::report_expiry(path, &pem);
    Ok(pem)
}

/// A PEM file of the authorities whose client certificates count.
pub fn client_authority(flag: &str, path: &Path) -> Result<ClientAuthority> {
    load(flag, path, |pem| ClientAuthority::from_pem(pem).inspect(|_| expiry::report_expiry(path, pem)))
}
