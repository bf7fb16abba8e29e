//! Archives of workspace trees: their format, taking one from a snapshot, and restoring one. It knows no routes.

mod backup;
mod format;
mod partial;
pub mod passphrase;
mod restore;
mod tree;
mod upload;

pub use backup::Backup;
pub use format::{Decoder, Encoder, Entry, Origin, Summary};
pub use restore::{Objects, Outcome, Progress, Request, Restores, check_tree};
pub use upload::Upload;

/// The URL below a workspace at which `GET` takes an archive and `POST` restores one.
pub const PATH: &str = "/archive";
/// The header that tells how many objects a backup will have.
pub const OBJECTS_HEADER: &str = "warren-objects";
/// The header of a backup that has objects which the server encrypts at rest.
pub const SEALED_HEADER: &str = "warren-encrypted-at-rest";
