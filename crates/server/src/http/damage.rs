//! What a caller is told when a damaged workspace keeps it from being authorized.
//!
//! The store's refusal names the workspace and one of its objects, which is not for strangers. Whether the caller is one
//! cannot be read from the workspace, and a 403 would be a wrong answer to its own users. So all get a 500.

use warren_authz::is_operator;
use warren_meta::{Status, WorkspacePath};

use super::context::RequestContext;
use super::reading::Reading;
use super::views::may_know_of;

/// Returns the refusal, but without any name that the URL does not have if it is about damage.
pub(super) fn hidden(reading: &Reading<'_>, named: Option<&WorkspacePath>, refusal: Status) -> Status {
    if reading.has_met_damage { without_details(named) } else { refusal }
}

/// The operator gets the store's own words, and so does whoever could look the workspace up in its parent.
pub(super) async fn told_to_caller(reading: &mut Reading<'_>, request: &RequestContext<'_>, refusal: Status) -> Status {
    if !reading.has_met_damage || is_operator(request.caller) {
        return refusal;
    }
    let Some(path) = request.route.workspace() else { return without_details(None) };
    match reading.until_awake(|state| Ok(may_know_of(state, path, request.caller)?)).await {
        Ok(true) => refusal,
        Ok(false) | Err(_) => without_details(Some(path)),
    }
}

fn without_details(named: Option<&WorkspacePath>) -> Status {
    let what = match named {
        Some(path) => format!("workspace {path}, or one that the request depends on,"),
        None => "a workspace that the request depends on".into(),
    };
    Status::internal(format_args!("{what} is damaged; the server's log has the details"))
}
