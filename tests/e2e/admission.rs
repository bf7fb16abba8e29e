//! Webhooks, admission policies and conversion webhooks, against a real TLS server on loopback.

mod asleep;
mod bound;
mod consumer;
mod egress;
pub mod policies;

use anyhow::Result;

use crate::differential::Suite;
use crate::support::hook::Hook;

#[tokio::test(flavor = "multi_thread")]
async fn admits_as_kube_apiserver_does() -> Result<()> {
    let (hook, stranger) = (Hook::start().await?, Hook::start().await?);
    Suite::load("admission/cases")?
        .variable("hook", hook.url.as_str())
        .variable("ca", hook.ca_bundle.as_str())
        .variable("otherCa", stranger.ca_bundle.as_str())
        .variable("dead", Hook::dead_url()?)
        .variable("mutatingVersion", "v1")
        .reference_variable("mutatingVersion", "v1beta1")
        .reference_flags(["--feature-gates=MutatingAdmissionPolicy=true"])
        .reference_flags(["--runtime-config=admissionregistration.k8s.io/v1beta1=true"])
        .run()
        .await
}
