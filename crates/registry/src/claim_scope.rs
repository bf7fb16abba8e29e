//! What a provider writes under a permission claim stays within the objects that the consumer granted.

use std::sync::Arc;

use serde_json::Value;
use warren_apis::Kind;
use warren_catalog::{Binding, Claim, View, binding_to};
use warren_meta::{Key, Object, Result, Status};
use warren_store::Loaded;

use crate::Call;

impl Call {
    /// The consumer's side of the claim under which this request is made.
    pub(crate) fn accepted_claim(&self) -> Loaded<Option<Arc<Claim>>> {
        let View::Export { export, consumer: Some(consumer), .. } = &self.permit.view else { return Ok(None) };
        let Some(asked) = export.claim_on(&self.permit.resource).filter(|_| self.api.is_claimed) else {
            return Ok(None);
        };
        let binding = binding_to(&self.state, consumer, export)?;
        let Some(binding) = binding.map(|binding| Binding::of(binding)) else { return Ok(None) };
        let own = export.claim_on_subresource(&self.permit.resource, &self.permit.subresource);
        if own.is_some_and(|own| binding.granted(own, self.permit.verb.as_str()).is_none()) {
            return Ok(None);
        }
        Ok(binding.granted(asked, self.verb_on_object().as_str()))
    }
}

/// Adds the labels that the selector asks for.
pub(crate) fn enter(claim: &Claim, new: &mut Value, key: &Key, kind: &Kind) -> Result<()> {
    for (label, wanted) in &claim.labels {
        match new.label(label) {
            None => new.set_label(label, wanted),
            Some(sent) if sent == wanted => {}
            Some(sent) => {
                let why = format!("the label {label} is {sent:?}, and the permission claim covers only {wanted:?}");
                return Err(Status::forbidden(&kind.resource, &key.name, why));
            }
        }
    }
    Ok(())
}

pub(crate) fn check(claim: &Claim, new: &Value, key: &Key, kind: &Kind) -> Result<()> {
    match claim.selects(key, |label| new.label(label)) {
        true => Ok(()),
        false => Err(Status::forbidden(
            &kind.resource,
            &key.name,
            "the object does not match the permission claim's selector",
        )),
    }
}
