//! Admission that tenants configure: webhooks and policies.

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
use warren_meta::{ClusterName, Object, Result, Status};

use self::mutation::Reinvocation;
pub(crate) use self::policy::check_access_to_params;
pub use self::policy::type_warnings;
use self::request::Request;
pub(crate) use self::source::{Source, check_lost_provider, own_policies_apply, source};
pub(crate) use self::unapplied::warn_of_unapplied;
use crate::{Admission, Change};

/// For all that mutates one write, and again for all that validates it. It leaves room for the slowest webhook.
const PHASE_TIME: Duration = Duration::from_secs(34);
const MANAGED_FIELDS: [&str; 2] = ["metadata", "managedFields"];

/// Returns whether the object changed.
pub(crate) async fn mutate(
    admission: &Admission,
    change: &Change<'_>,
    source: Source,
    new: Option<&mut Value>,
    warnings: &mut Vec<String>,
) -> Result<bool> {
    let mut request = Request::new(admission, change, source, new.as_deref());
    in_time(async {
        let mut reinvocation = Reinvocation::default();
        loop {
            policy::mutate(&mut request, &mut reinvocation).await?;
            webhook::mutate(&mut request, &mut reinvocation, warnings).await?;
            if !reinvocation.start_second_round() {
                return Ok(());
            }
        }
    })
    .await?;
    let (Some(mut mutated), Some(new)) = (request.into_mutated(), new) else { return Ok(false) };
    deputy::check(change, new, &mutated)?;
    if mutated["metadata"]["managedFields"] != new["metadata"]["managedFields"]
        && let Err(why) = warren_patch::check_managed_fields(&mutated)
    {
        warnings.push(format!(
            ".metadata.managedFields was in an invalid state after admission; this could be caused by an outdated \
             mutating admission controller; please fix your requests: {why}"
        ));
        mutated.set(&MANAGED_FIELDS, new.unset(&MANAGED_FIELDS));
    }
    *new = mutated;
    Ok(true)
}

/// `beside` is a consumer's workspace, whose validating policies judge a bound resource as well as its provider's.
pub(crate) async fn validate(
    admission: &Admission,
    change: &Change<'_>,
    (source, beside): (Option<Source>, Option<ClusterName>),
    new: Option<&Value>,
    warnings: &mut Vec<String>,
) -> Result<()> {
    // Each has a budget of its own, so that a consumer cannot make its provider's policies fail open.
    let request = source.map(|source| Request::new(admission, change, source, new));
    let consumers = beside.map(|cluster| Request::new(admission, change, Source { cluster, may_fail: false }, new));
    in_time(async {
        for request in request.iter().chain(&consumers) {
            policy::validate(request, warnings).await?;
        }
        match &request {
            Some(request) => webhook::validate(request, warnings).await,
            None => Ok(()),
        }
    })
    .await
}

async fn in_time(phase: impl Future<Output = Result<()>>) -> Result<()> {
    tokio::time::timeout(PHASE_TIME, phase).await.map_err(|_| {
        Status::timeout(format_args!("admission did not complete within the limit of {}s", PHASE_TIME.as_secs()))
    })?
}
