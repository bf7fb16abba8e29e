//! The lengths of a WorkspaceType's lists. Each new workspace looks through those of its type, of its parent's and of
//! all their bases.

use serde_json::Value;
use warren_apis::kcp::tenancy::{TypeLimit, TypeReference, WorkspaceTypeSpec};
use warren_authn::MAX_CONFIGURATIONS;
use warren_meta::well_known::resources::WORKSPACE_TYPES;
use warren_meta::{FieldError, Result};

use crate::change::Change;
use crate::spec::spec_of;

const MAX_REFERENCES: usize = 1000;

pub(crate) fn validate(change: &Change<'_>, new: &Value) -> Result<()> {
    if !change.is(&WORKSPACE_TYPES) {
        return Ok(());
    }
    let new = spec_of::<WorkspaceTypeSpec>(new)?;
    let old = change.old_spec::<WorkspaceTypeSpec>().unwrap_or_default();
    let errors = [
        too_long(
            "spec.authenticationConfigurations",
            &new.authentication_configurations,
            &old.authentication_configurations,
            MAX_CONFIGURATIONS,
        ),
        too_long("spec.defaultAPIBindings", &new.default_api_bindings, &old.default_api_bindings, MAX_REFERENCES),
        too_long("spec.extend.with", bases(&new), bases(&old), MAX_REFERENCES),
        too_long(
            "spec.limitAllowedChildren.types",
            allowed(&new.limit_allowed_children),
            allowed(&old.limit_allowed_children),
            MAX_REFERENCES,
        ),
        too_long(
            "spec.limitAllowedParents.types",
            allowed(&new.limit_allowed_parents),
            allowed(&old.limit_allowed_parents),
            MAX_REFERENCES,
        ),
    ];
    change.refuse_if_any(&Vec::from_iter(errors.into_iter().flatten()))
}

/// A list that is stored already may stay as it is.
fn too_long<T: PartialEq>(path: &str, new: &[T], old: &[T], max: usize) -> Option<FieldError> {
    (new.len() > max && new != old).then(|| FieldError::too_many(path, new.len(), max as u64))
}

fn bases(spec: &WorkspaceTypeSpec) -> &[TypeReference] {
    spec.extend.as_ref().map_or(&[], |extension| &extension.with)
}

fn allowed(limit: &Option<TypeLimit>) -> &[TypeReference] {
    limit.as_ref().map_or(&[], |limit| &limit.types)
}
