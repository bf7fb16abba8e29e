//! What a feature gate keeps off is refused, with the gate's name.

use serde_json::Value;
use warren_apis::kcp::apis::ApiExportSpec;
use warren_authn::AUTHENTICATION_CONFIGURATIONS;
use warren_meta::well_known::resources::{API_EXPORTS, CACHED_RESOURCES, WORKSPACES};
use warren_meta::{Object, Result};

use crate::cached::virtual_storages;
use crate::change::Change;
use crate::spec::spec_of;
use crate::workspace::FixedSpec;

#[derive(Default)]
pub(crate) struct Gates {
    pub mounts: bool,
    pub migrations: bool,
    pub workspace_authentication: bool,
    pub cached_resources: bool,
}

impl Gates {
    pub fn validate(&self, change: &Change<'_>, new: &Value) -> Result<()> {
        let is_new = change.old.is_none();
        let refuse = |what: &str, gate: &str| {
            Err(change.forbidden(format_args!("{what} needs a server with --feature-gates={gate}=true")))
        };
        if !self.mounts && change.is(&WORKSPACES) && adds(change, new, is_mount)? {
            refuse("spec.mount", "WorkspaceMounts")
        } else if !self.cached_resources && change.is(&CACHED_RESOURCES) && is_new {
            refuse("a CachedResource", "CacheAPIs")
        } else if !self.cached_resources && change.is(&API_EXPORTS) && adds(change, new, has_virtual_storage)? {
            refuse("virtual storage", "CacheAPIs")
        } else if !self.workspace_authentication && change.is(&AUTHENTICATION_CONFIGURATIONS) && is_new {
            refuse("a WorkspaceAuthenticationConfiguration", "WorkspaceAuthentication")
        } else if !self.migrations && change.is(&warren_catalog::MIGRATIONS) && is_new {
            refuse("a LogicalClusterMigration", "LogicalClusterMigration")
        } else {
            Ok(())
        }
    }
}

/// An object that has a feature already may keep it after its gate has been turned off.
fn adds(change: &Change<'_>, new: &Value, has_feature: fn(&Value) -> Result<bool>) -> Result<bool> {
    Ok(has_feature(new)? && !change.old.is_some_and(|old| matches!(has_feature(old), Ok(true))))
}

fn is_mount(workspace: &Value) -> Result<bool> {
    Ok(spec_of::<FixedSpec>(workspace)?.mount.is_some())
}

fn has_virtual_storage(export: &Value) -> Result<bool> {
    // v1alpha1 keeps such resources in an annotation.
    Ok(export.annotation("apis.v1alpha2.kcp.io/resource-schemas").is_some()
        || virtual_storages(&spec_of::<ApiExportSpec>(export)?).next().is_some())
}
