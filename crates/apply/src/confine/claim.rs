//! A claim gets a volume that is made for it, and does not pick one that exists.

use serde_json::Value;
use warren_meta::Object;

use super::{Confinement, Privilege, Refusal};
use crate::fields::is_set;

impl Confinement {
    /// `place` is what the paths of the claim's fields start with.
    pub(super) fn confine_claim(
        &self,
        claim: &mut Value,
        place: &str,
        existing: Option<&Value>,
    ) -> Result<(), Refusal> {
        // They can name a node, a class or a provisioner.
        self.keep_allowed_annotations(claim);
        let spec = &mut claim["spec"];
        if is_set(&spec["dataSourceRef"]["namespace"]) {
            let field = format_args!("{place}spec.dataSourceRef.namespace");
            return Err(Refusal::new(field, "a source must be in the claim's own namespace"));
        }
        // The original has been told which volume its copy got.
        if existing.is_some_and(|existing| existing["spec"]["volumeName"] == spec["volumeName"]) {
            spec.unset(&["volumeName"]);
        }
        for field in ["volumeName", "selector"].into_iter().filter(|field| is_set(&spec[field])) {
            self.require(Privilege::HostVolumes, format_args!("{place}spec.{field}"))?;
        }
        Ok(())
    }
}
