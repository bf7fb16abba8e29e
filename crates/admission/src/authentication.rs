//! The issuers that tenants configure.

use serde_json::Value;
use warren_authn::{AUTHENTICATION_CONFIGURATIONS, Issuers};
use warren_catalog::off_io_threads;
use warren_meta::Result;

use crate::Change;

/// Only what says where to connect is refused. kcp stores an entry with any other fault, and its clients rely on that,
/// so those get a warning.
pub(crate) fn validate(change: &Change<'_>, new: &Value, warnings: &mut Vec<String>) -> Result<()> {
    let mut errors = Vec::new();
    if change.is(&AUTHENTICATION_CONFIGURATIONS) && new["spec"] != change.before()["spec"] {
        for error in off_io_threads(|| Issuers::of_workspace(&new["spec"]).1) {
            if ["spec.jwt", ".url", ".discoveryURL"].iter().any(|field| error.path.ends_with(field)) {
                errors.push(error);
            } else {
                warnings.push(format!("this issuer will accept no token: {}: {}", error.path, error.message()));
            }
        }
    }
    change.refuse_if_any(&errors)
}
