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

/// Always absolute, so that what is replaced never depends on the current workspace.
fn absolute_path(text: &str) -> Result<WorkspacePath> {
    WorkspacePath::parse(text.strip_prefix(':').unwrap_or(text)).context("a path looks like root or root:org:team")
}

fn report_skipped(skipped: &[String]) {
    // An archive is anybody's text, and this is a terminal.
    skipped.iter().for_each(|what| eprintln!("Skipped {}", what.replace(char::is_control, " ")));
}
