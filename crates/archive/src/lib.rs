//! Takes an archive of a workspace tree from a snapshot, and restores one. It knows no routes.

mod backup;
mod partial;
mod restore;
mod tree;
mod upload;

pub use backup::Backup;
pub use restore::{Objects, Progress, RestoreRequest, Restores, check_tree};
pub use upload::Upload;
