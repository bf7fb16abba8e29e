//! Takes an archive of a workspace tree from a snapshot, and restores one. It knows no routes.

mod backup;
mod partial;
mod reader;
mod restore;
mod tree;
mod upload;

pub use backup::Backup;
pub use restore::{Objects, Progress, RestoreRequest, Restores, check_tree};
pub use upload::Upload;
use warren_store::{Record, Term};

/// The store's indexer for this crate.
pub fn index(record: &Record, terms: &mut Vec<Term>) {
    tree::index(record, terms);
    restore::index(record, terms);
}
