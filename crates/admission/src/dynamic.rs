//! Admission that tenants configure: webhooks and policies.

mod configuration;
mod deputy;
mod expression;
mod matching;
mod mutation;
mod policy;
mod request;
mod review;
mod source;
mod unapplied;
mod webhook;

use std::time::Duration;

use serde_json::Value;
use warren_meta::{Object, Result, Status};
use warren_net::egress::Egress;

use self::mutation::Reinvocation;
pub(crate) use self::policy::check_access_to_params;
pub use self::policy::type_warnings;
use self::request::AdmissionRequest;
pub use self::request::{MAX_WARNING_BYTES, MAX_WARNINGS_BYTES};
use self::source::{ConfigurationSource, ValidatingSources};
pub(crate) use self::source::{check_lost_provider, mutating_source, validating_sources};
pub(crate) use self::unapplied::warn_of_unapplied;
use crate::change::Change;

/// The time for all that mutates one write, and again for all that validates it. The slowest webhook fits into it.
const PHASE_TIME: Duration = Duration::from_secs(34);

/// Returns whether the object changed.
pub(crate) async fn mutate(
    egress: &Egress,
    change: &Change<'_>,
    source: ConfigurationSource,
    new: Option<&mut Value>,
    warnings: &mut Vec<String>,
) -> Result<bool> {
    let mut request = AdmissionRequest::new(egress, change, source, new.as_deref())?;
    let outcome = in_time(async {
        let mut reinvocation = Reinvocation::default();
        loop {
            policy::mutate(&mut request, &mut reinvocation).await?;
            webhook::mutate(&mut request, &mut reinvocation, warnings).await?;
            if !reinvocation.start_second_round() {
                return Ok(());
            }
        }
    })
    .await;
    request.check_loaded().and(outcome)?;
    let (Some(mut mutated), Some(new)) = (request.into_mutated(), new) else { return Ok(false) };
    deputy::check(change, new, &mutated)?;
    if mutated.managed_fields() != new.managed_fields()
        && let Err(why) = warren_patch::check_managed_fields(&mutated)
    {
        warnings.push(format!(
            ".metadata.managedFields was in an invalid state after admission; this could be caused by an outdated \
             mutating admission controller; please fix your requests: {why}"
        ));
        mutated.set_managed_fields(new.managed_fields().clone());
    }
    *new = mutated;
    Ok(true)
}

pub(crate) async fn validate(
    egress: &Egress,
    change: &Change<'_>,
    sources: ValidatingSources,
    new: Option<&Value>,
    warnings: &mut Vec<String>,
) -> Result<()> {
    // Each has a budget of its own, so that a consumer cannot make its provider's policies fail open.
    let request = sources.owner.map(|source| AdmissionRequest::new(egress, change, source, new)).transpose()?;
    let consumers = sources.consumer.map(|source| AdmissionRequest::new(egress, change, source, new)).transpose()?;
    let outcome = in_time(async {
        for request in request.iter().chain(&consumers) {
            let verdict = policy::validate(request, warnings).await;
            request.check_loaded().and(verdict)?;
        }
        match &request {
            Some(request) => webhook::validate(request, warnings).await,
            None => Ok(()),
        }
    })
    .await;
    request.iter().try_for_each(AdmissionRequest::check_loaded).and(outcome)
}

async fn in_time(phase: impl Future<Output = Result<()>>) -> Result<()> {
    tokio::time::timeout(PHASE_TIME, phase).await.map_err(|_| {
        Status::timeout(format_args!("admission did not complete within the limit of {}s", PHASE_TIME.as_secs()))
    })?
}
