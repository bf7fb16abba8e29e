//! What a feature gate keeps off is refused, with the gate's name.

use serde_json::Value;
use warren_authn::AUTHENTICATION_CONFIGURATIONS;
use warren_meta::well_known::resources::{API_EXPORTS, CACHED_RESOURCES, WORKSPACES};
use warren_meta::{Object, Result};

use crate::Change;

#[derive(Default)]
pub(crate) struct Gates {
    pub mounts: bool,
    pub migrations: bool,
    pub workspace_authentication: bool,
    pub cached_resources: bool,
}

impl Gates {
    pub fn validate(&self, change: &Change<'_>, new: &Value) -> Result<()> {
        let adds = |has: fn(&Value) -> bool| has(new) && !has(change.before());
        let has_virtual = |export: &Value| {
            export.annotation("apis.v1alpha2.kcp.io/resource-schemas").is_some()
                || export["spec"]["resources"].items().iter().any(|one| one["storage"]["virtual"].is_object())
        };
        let (what, gate) = if !self.mounts
            && change.is(&WORKSPACES)
            && adds(|workspace| workspace["spec"]["mount"].is_object())
        {
            ("spec.mount", "WorkspaceMounts")
        } else if !self.cached_resources && change.is(&CACHED_RESOURCES) && adds(Value::is_object) {
            ("a CachedResource", "CacheAPIs")
        } else if !self.cached_resources && change.is(&API_EXPORTS) && adds(has_virtual) {
            ("virtual storage", "CacheAPIs")
        } else if !self.workspace_authentication && change.is(&AUTHENTICATION_CONFIGURATIONS) && adds(Value::is_object)
        {
            ("a WorkspaceAuthenticationConfiguration", "WorkspaceAuthentication")
        } else if !self.migrations && change.is(&warren_catalog::MIGRATIONS) && adds(Value::is_object) {
            ("a LogicalClusterMigration", "LogicalClusterMigration")
        } else {
            return Ok(());
        };
        Err(change.forbidden(format_args!("{what} needs a server with --feature-gates={gate}=true")))
    }
}
