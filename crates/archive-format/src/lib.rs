//! The format of archives, and what a server and its commands tell each other about one. It knows no store.

mod lines;
pub mod passphrase;

pub use lines::{Decoder, Encoder, Entry, Origin, Summary};
use serde::{Deserialize, Serialize};

/// The URL below a workspace at which `GET` takes an archive and `POST` restores one.
pub const PATH: &str = "/archive";
/// The header that tells how many objects a backup will have.
pub const OBJECTS_HEADER: &str = "warren-objects";
/// The header of a backup that has objects which the server encrypts at rest.
pub const SEALED_HEADER: &str = "warren-encrypted-at-rest";

/// The answer to a restore that has succeeded.
#[derive(Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Outcome {
    pub workspaces: usize,
    pub objects: usize,
    pub is_clone: bool,
    pub skipped: Vec<String>,
}
