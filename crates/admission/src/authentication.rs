//! The issuers that tenants configure.

use serde_json::Value;
use warren_authn::{AUTHENTICATION_CONFIGURATIONS, Issuers};
use warren_catalog::off_io_threads;
use warren_meta::Result;

use crate::change::Change;
use crate::spec::spec_of;

/// Only what says where to connect is refused. kcp stores an entry with any other fault, and its clients rely on that,
/// so those get a warning.
pub(crate) fn validate(change: &Change<'_>, new: &Value, warnings: &mut Vec<String>) -> Result<()> {
    if !change.is(&AUTHENTICATION_CONFIGURATIONS) || !change.changes_spec(new)? {
        return Ok(());
    }
    // The authenticator has its own types for the spec, which it shares with the operator's file.
    let spec = spec_of::<Value>(new)?;
    let (_, faults) = off_io_threads(|| Issuers::of_workspace(&spec));
    let mut errors = Vec::new();
    for fault in faults {
        if ["spec.jwt", ".url", ".discoveryURL"].iter().any(|field| fault.path.ends_with(field)) {
            errors.push(fault);
        } else {
            warnings.push(format!("this issuer will accept no token: {}: {}", fault.path, fault.message()));
        }
    }
    change.refuse_if_any(&errors)
}
