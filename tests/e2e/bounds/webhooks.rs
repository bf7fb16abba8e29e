//! The calls to a tenant's webhooks, and their answers, count for that tenant.
#![cfg(target_os = "linux")]

use anyhow::{Context, Result};
use futures_util::StreamExt;
use futures_util::stream::FuturesUnordered;
use serde_json::Value;
use warren_harness::Client;

use super::check_peak;
use super::connections::start;
use crate::support::hook::{Hook, configuration};
use crate::support::*;

/// Gives a workspace a validating webhook for each path, whose failures are ignored.
async fn add_webhooks(client: &Client, hook: &Hook, paths: &[&str]) -> Result<()> {
    for (number, path) in paths.iter().enumerate() {
        let mut one = configuration(&format!("hook-{number:02}"), "configmaps", hook.client_config(path));
        one["webhooks"][0]["timeoutSeconds"] = 30.into();
        one["webhooks"][0]["failurePolicy"] = "Ignore".into();
        client.post(VALIDATING_WEBHOOKS, &one).await?.ok()?;
    }
    Ok(())
}

/// Starts many creates, and returns the first answer. The quiet tenant writes while the others wait.
async fn first_answer(loud: &Client, quiet: &Client, count: usize) -> Result<Value> {
    let create = async |number| loud.post(CONFIG_MAPS, &config_map(&format!("held-{number}"))).await;
    let mut creates = FuturesUnordered::from_iter((0..count).map(create));
    let first = creates.next().await.context("there are creates")??;
    quiet.apart().post(CONFIG_MAPS, &config_map("a")).await?.expect(201)?;
    first.expect(429)?.json()
}

#[tokio::test(flavor = "multi_thread")]
async fn calls_that_hang_leave_files_for_others() -> Result<()> {
    let ((server, loud, quiet), hook) = (start().await?, Hook::start().await?);
    server.process.cap_open_files(200)?;
    add_webhooks(&loud, &hook, &["hang"; 4]).await?;
    add_webhooks(&quiet, &hook, &["allow"]).await?;
    let refusal = first_answer(&loud, &quiet, 90).await?;
    assert!(refusal["message"].to_string().contains("64 calls to webhooks"), "{refusal}");
    Ok(())
}

#[tokio::test(flavor = "multi_thread")]
async fn answers_that_wait_for_a_slow_webhook_are_bounded() -> Result<()> {
    let ((server, loud, quiet), hook) = (start().await?, Hook::start().await?);
    add_webhooks(&loud, &hook, &[["hang"].as_slice(), &["rant"; 15]].concat()).await?;
    add_webhooks(&quiet, &hook, &["allow"]).await?;
    let refusal = first_answer(&loud, &quiet, 20).await?;
    assert!(refusal["message"].to_string().contains("--memory-limit"), "{refusal}");
    check_peak(&server)
}
