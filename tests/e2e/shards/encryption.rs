//! What one shard encrypts at rest, no other server stores in plain text.

use std::path::Path;

use anyhow::{Result, ensure};
use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::json;
use warren_harness::{Client, Process, eventually, free_port};
use warren_meta::Object;

use super::cluster::cache_server;
use super::migration::{ask, until_phase};
use super::pair::{Credentials, Pair, bind, export_widgets};
use crate::support::{ADMISSION, SECRETS, WIDGETS, condition, widget, yaml};

const PASSWORD: &str = "correct-horse-battery-staple";

/// The flag with which a server encrypts Secrets.
fn encrypting(files: &Credentials) -> Result<String> {
    let key = json!({"name": "a", "secret": BASE64_STANDARD.encode([7; 32])});
    let rule = json!({"resources": ["secrets"], "providers": [{"aesgcm": {"keys": [key]}}, {"identity": {}}]});
    let file =
        json!({"apiVersion": "apiserver.config.k8s.io/v1", "kind": "EncryptionConfiguration", "resources": [rule]});
    std::fs::write(files.path("encryption.json"), file.to_string())?;
    Ok(files.flag("encryption-provider-config", "encryption.json"))
}

async fn create_secret(client: &Client) -> Result<()> {
    let secret = json!({"metadata": {"name": "login"}, "stringData": {"password": PASSWORD}});
    client.post(SECRETS, &secret).await?.ok().map(drop)
}

fn assert_no_password_in(directory: &Path) -> Result<()> {
    let stored = BASE64_STANDARD.encode(PASSWORD);
    for entry in std::fs::read_dir(directory)? {
        let path = entry?.path();
        ensure!(!path.is_file() || !String::from_utf8_lossy(&std::fs::read(&path)?).contains(&stored), "{path:?}");
    }
    Ok(())
}

#[tokio::test]
async fn a_workspace_does_not_move_to_a_shard_that_would_store_its_secrets_in_plain_text() -> Result<()> {
    let files = Credentials::new()?;
    let root = files.shard().flags([encrypting(&files)?]).start().await?;
    let other = files.joining("other", &root, root.port())?.start().await?;
    let mut pair = Pair { root, other, files };
    bind(&pair.top(), "root", "migration.kcp.io").await?;
    let team = pair.workspace(&pair.top(), "team", "root").await?;
    create_secret(&team.client).await?;

    ask(&pair.top(), "first", &team.cluster, "other").await?;
    let path = "/apis/migration.kcp.io/v1alpha1/logicalclustermigrations/first";
    let has_ended = |found: &serde_json::Value| ["Failed", "Completed"].contains(&found["status"]["phase"].text());
    let ended = crate::support::until(&pair.top(), path, has_ended).await?;
    let why = condition(&ended, "Completed")["message"].text();
    assert!(why.contains("the origin encrypts secrets, and the destination would store them in plain text"), "{ended}");
    eventually("the Secret", async || team.client.get(&format!("{SECRETS}/login")).await?.ok()).await?;
    assert_no_password_in(pair.other.root_directory())?;

    pair.other.process.command.arg(encrypting(&pair.files)?);
    pair.other.restart().await?;
    ask(&pair.top(), "second", &team.cluster, "other").await?;
    until_phase(&pair, "second", "Completed").await?;
    pair.client("other", "admin", "root:team").get(&format!("{SECRETS}/login")).await?.ok()?;
    assert_no_password_in(pair.other.root_directory())
}

/// A provider on root, which encrypts, has a policy whose params are a Secret. Returns a consumer on the other shard.
async fn policy_with_a_secret(is_cache_encrypted: bool) -> Result<(Pair, Process, Client)> {
    let (files, port) = (Credentials::new()?, free_port()?);
    let flag = encrypting(&files)?;
    let cache = cache_server(&files, port, is_cache_encrypted.then_some(flag.clone()).as_slice())?;
    let root = files.shard().flags([&files.kubeconfig("cache-kubeconfig", port)?, &flag]).start().await?;
    let other = files.joining("other", &root, port)?.flags((!is_cache_encrypted).then_some(flag)).start().await?;
    let pair = Pair { root, other, files };
    let provider = pair.workspace(&pair.top(), "provider", "root").await?.client;
    let tenant = pair.workspace(&pair.top(), "tenant", "other").await?.client;
    export_widgets(&provider).await?;
    bind(&tenant, "root:provider", "widgets").await?;
    create_secret(&provider).await?;
    let policy = yaml(
        "{metadata: {name: p}, spec: {paramKind: {apiVersion: v1, kind: Secret},
          matchConstraints: {resourceRules: [{operations: [CREATE], apiGroups: [example.com], apiVersions: [v1], resources: [widgets]}]},
          validations: [{expression: '!has(params.data.password)', message: the params have arrived}]}}",
    );
    let applied = yaml(
        "{metadata: {name: p}, spec: {policyName: p, validationActions: [Deny],
          paramRef: {name: login, namespace: default, parameterNotFoundAction: Allow}}}",
    );
    provider.post(&format!("{ADMISSION}/validatingadmissionpolicies"), &policy).await?.ok()?;
    provider.post(&format!("{ADMISSION}/validatingadmissionpolicybindings"), &applied).await?.ok()?;
    Ok((pair, cache, tenant))
}

/// Waits until the policy refuses a Widget, and returns the message.
async fn refusal(tenant: &Client) -> Result<String> {
    let path = format!("{WIDGETS}?dryRun=All");
    eventually("the policy", async || Ok(tenant.post(&path, &widget("a", 1)).await?.expect(422)?.text())).await
}

async fn until_params_arrive(tenant: &Client) -> Result<()> {
    eventually("the params", async || {
        let message = refusal(tenant).await?;
        ensure!(message.contains("the params have arrived"), message);
        Ok(())
    })
    .await
}

#[tokio::test]
async fn a_shard_without_encryption_does_not_mirror_encrypted_params() -> Result<()> {
    let (mut pair, _cache, tenant) = policy_with_a_secret(true).await?;
    let message = refusal(&tenant).await?;
    assert!(message.contains("encrypts secrets, and the shard other would store them in plain text"), "{message}");
    assert_no_password_in(pair.other.root_directory())?;

    pair.other.process.command.arg(encrypting(&pair.files)?);
    pair.other.restart().await?;
    until_params_arrive(&tenant).await?;
    assert_no_password_in(pair.other.root_directory())
}

#[tokio::test]
async fn a_cache_server_without_encryption_does_not_store_encrypted_params() -> Result<()> {
    let (pair, mut cache, tenant) = policy_with_a_secret(false).await?;
    let message = refusal(&tenant).await?;
    assert!(message.contains("encrypts secrets, and the cache server would store them in plain text"), "{message}");
    assert_no_password_in(&pair.files.path("cache"))?;

    cache.command.arg(encrypting(&pair.files)?);
    cache.restart()?;
    until_params_arrive(&tenant).await?;
    assert_no_password_in(&pair.files.path("cache"))
}
