//! The lengths of a WorkspaceType's lists. Each new workspace looks through those of its type, of its parent's and of
//! all their bases.

use serde_json::Value;
use warren_authn::MAX_CONFIGURATIONS;
use warren_meta::well_known::resources::WORKSPACE_TYPES;
use warren_meta::{FieldError, Object, Result};

use crate::Change;

const MAX_REFERENCES: usize = 1000;
const LISTS: [(&str, usize); 5] = [
    ("/spec/authenticationConfigurations", MAX_CONFIGURATIONS),
    ("/spec/defaultAPIBindings", MAX_REFERENCES),
    ("/spec/extend/with", MAX_REFERENCES),
    ("/spec/limitAllowedChildren/types", MAX_REFERENCES),
    ("/spec/limitAllowedParents/types", MAX_REFERENCES),
];

/// A list that is stored already may stay as it is.
pub(crate) fn validate(change: &Change<'_>, new: &Value) -> Result<()> {
    if !change.is(&WORKSPACE_TYPES) {
        return Ok(());
    }
    let errors = Vec::from_iter(LISTS.into_iter().filter_map(|(path, max)| {
        let list = new.pointer(path).filter(|list| change.before().pointer(path) != Some(list))?.items();
        (list.len() > max).then(|| FieldError::too_many(path[1..].replace('/', "."), list.len(), max as u64))
    }));
    change.refuse_if_any(&errors)
}
