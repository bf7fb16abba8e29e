//! What a provider may do through its export's virtual workspace.

use warren_apis::Subresource;
use warren_catalog::{Binding, Claim, Export, binding_to, exports_with_identity};
use warren_meta::well_known::resources::{API_BINDINGS, API_EXPORTS};
use warren_meta::{ClusterName, Resource, User};
use warren_store::Snapshot;

use crate::chain::ceiling_allows;
use crate::denied::Objection;
use crate::{Action, Denied, decide};

pub(crate) fn check_content(state: &Snapshot, user: &User, export: &Export, verb: &str) -> Result<(), Objection> {
    let content = Action { subresource: "content", ..Action::on(verb, &API_EXPORTS, &export.name) };
    // The refusal has the same words as for an export that does not exist.
    decide(state, &export.cluster, user, &content)?.map_err(|_| Denied::NoAccess.into())
}

/// Across consumers, each one's answer to a claim is checked object by object, by the view.
pub(crate) fn check(
    state: &Snapshot,
    user: &User,
    export: &Export,
    consumer: Option<&ClusterName>,
    action: &Action<'_>,
) -> Result<(), Objection> {
    check_content(state, user, export, action.verb)?;
    if action.path.is_some() {
        return Ok(());
    }
    let binding = match consumer {
        Some(consumer) => {
            let record = binding_to(state, consumer, export)?;
            Some(Binding::of(record.ok_or("that workspace has no APIBinding to this export")?))
        }
        None => None,
    };
    let resource = Resource::new(action.group, action.resource);
    let is_read = ["get", "list", "watch"].contains(&action.verb);
    if export.offers(&resource) && binding.as_ref().is_some_and(|binding| binding.bound(&resource).is_none()) {
        return Err("that workspace's APIBinding has not bound this resource".into());
    }
    let claim = export.claim_on(&resource);
    let is_its_own = export.offers(&resource) || (resource == API_BINDINGS && is_read);
    let Some(claim) = claim.filter(|_| !is_its_own) else {
        return Ok(());
    };
    if Subresource::comes_with_claim(action.subresource) {
        check_claim(claim, binding.as_deref(), action.verb)?;
    } else {
        // A claim on service accounts is not one on their tokens. It only selects the accounts.
        let own = export.claim_on_subresource(&resource, action.subresource);
        let own = own.ok_or("a permission claim covers no subresource but status and scale, unless it names one")?;
        check_claim(own, binding.as_deref(), action.verb)?;
        check_claim(claim, binding.as_deref(), "get")?;
    }
    if action.writes_system_status() {
        return Err(Denied::SystemStatus.into());
    }
    let Some(identity) = claim.resource.identity() else { return Ok(()) };
    for provider in exports_with_identity(state, identity) {
        let provider = provider?;
        if provider.has_ceiling && !ceiling_allows(state, &provider, user, action)? {
            return Err(Denied::AboveCeiling.into());
        }
    }
    Ok(())
}

fn check_claim(claim: &Claim, binding: Option<&Binding>, verb: &str) -> Result<(), Objection> {
    if !claim.has_verb(verb) {
        return Err("the export's permission claim does not list this verb".into());
    }
    if binding.is_some_and(|binding| binding.granted(claim, verb).is_none()) {
        return Err("that workspace has not accepted a permission claim with this verb".into());
    }
    Ok(())
}
