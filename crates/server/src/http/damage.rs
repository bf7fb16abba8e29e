//! What a caller is told when a damaged workspace keeps it from being authorized.
//!
//! The store's refusal names one of the workspace's objects, which is not for strangers. Whether the caller is one cannot
//! be read from the workspace, and a 403 would be a wrong answer to its own users. So all get a 500.

use warren_meta::{Status, WorkspacePath};

use super::reading::Reading;

/// Returns the refusal. One that is about damage keeps no name but that of the workspace in the URL.
pub(super) fn hidden(reading: &Reading<'_>, named: Option<&WorkspacePath>, refusal: Status) -> Status {
    if !reading.has_met_damage {
        return refusal;
    }
    let what = match named {
        Some(path) => format!("the workspace {path}, or one that the request depends on,"),
        None => "a workspace that the request depends on".into(),
    };
    Status::internal(format_args!("{what} is damaged; the server's log has the details"))
}
