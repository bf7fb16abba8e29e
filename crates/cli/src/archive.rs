//! `warren backup`, `warren restore` and `warren import`.

mod backup;
mod file;
mod import;
mod progress;
mod restore;

use anyhow::{Context, Result};
pub use backup::Backup;
pub use import::Import;
pub use restore::Restore;
use warren_meta::WorkspacePath;

use crate::print::plain;

/// Always absolute, so that what is replaced never depends on the current workspace.
fn absolute_path(text: &str) -> Result<WorkspacePath> {
    WorkspacePath::parse(text.strip_prefix(':').unwrap_or(text)).context("a path looks like root or root:org:team")
}

fn report_skipped(skipped: &[String]) {
    skipped.iter().for_each(|what| eprintln!("Skipped {}", plain(what)));
}
