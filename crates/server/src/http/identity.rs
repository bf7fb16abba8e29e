//! The `Impersonate-*` headers.

use std::sync::Arc;

use http::HeaderMap;
use percent_encoding::percent_decode_str;
use warren_catalog::View;
use warren_meta::{ClusterName, Result, Status, User};
use warren_store::Snapshot;

/// The user as whom the request goes on.
pub(super) fn impersonated(state: &Snapshot, view: &View, user: Arc<User>, headers: &HeaderMap) -> Result<Arc<User>> {
    let mut wanted = User::default();
    for (name, value) in headers {
        let Some(part) = name.as_str().strip_prefix("impersonate-") else { continue };
        let value = str::from_utf8(value.as_bytes())
            .map_err(|_| Status::bad_request(format_args!("the header {name} is not UTF-8")))?;
        match (part, part.strip_prefix("extra-")) {
            ("user", _) if wanted.name.is_empty() => wanted.name = value.into(),
            ("uid", _) if wanted.uid.is_empty() => wanted.uid = value.into(),
            ("group", _) => wanted.groups.push(value.into()),
            (_, Some(key)) => {
                wanted.extra.entry(percent_decode_str(key).decode_utf8_lossy().into()).or_default().push(value.into())
            }
            _ => {}
        }
    }
    if wanted == User::default() {
        return Ok(user);
    }
    if wanted.name.is_empty() {
        return Err(Status::bad_request("groups, a UID or extras cannot be impersonated without a user"));
    }
    // A virtual workspace's rights are granted in the export's workspace, so that is where the new identity counts.
    let cluster = match view {
        View::Cluster(cluster) | View::Schemas { consumer: cluster } => cluster,
        View::Export { export, .. } | View::Flat(export) => &export.cluster,
        View::Duty { duty, .. } => &duty.owner().map_or(ClusterName::ADMIN, |(cluster, _)| cluster),
        View::AllClusters | View::Missing => &ClusterName::ADMIN,
    };
    warren_authz::impersonate(state, cluster, &user, wanted).map(Arc::new)
}
