//! Reading an EncryptionConfiguration. An error names the field, and never a secret.

use std::time::Duration;

use anyhow::{Context, Result, anyhow, bail, ensure};
use base64::prelude::{BASE64_STANDARD, Engine};
use serde::Deserialize;
use serde::de::IgnoredAny;
use warren_meta::parse_duration;

use crate::algorithm::{Algorithm, Secret};
use crate::kms::Kms;
use crate::rules::{Provider, Rule, Rules};

const MAX_NAME_BYTES: usize = 200;
const DEFAULT_KMS_TIMEOUT: Duration = Duration::from_secs(3);

#[derive(Deserialize)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
struct File {
    api_version: String,
    kind: String,
    resources: Vec<RuleEntry>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct RuleEntry {
    resources: Vec<String>,
    providers: Vec<ProviderEntry>,
}

#[derive(Deserialize)]
#[serde(rename_all = "lowercase")]
enum ProviderEntry {
    Identity(IgnoredAny),
    AesGcm(Keys),
    AesCbc(Keys),
    Secretbox(Keys),
    Kms(KmsEntry),
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Keys {
    keys: Vec<KeyEntry>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct KeyEntry {
    name: String,
    secret: String,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
struct KmsEntry {
    api_version: Option<String>,
    name: String,
    endpoint: String,
    timeout: Option<String>,
}

/// `patience` is how long each KMS plugin may take to become healthy.
pub(crate) fn rules(file: &[u8], patience: Duration) -> Result<Rules> {
    let file: File = warren_meta::yaml::parse_as(file)?;
    ensure!(file.kind == "EncryptionConfiguration", "kind: must be EncryptionConfiguration");
    ensure!(file.api_version == "apiserver.config.k8s.io/v1", "apiVersion: must be apiserver.config.k8s.io/v1");
    ensure!(!file.resources.is_empty(), "resources: needs at least one entry");
    let rules = file.resources.into_iter().enumerate();
    let rules = rules.map(|(at, entry)| rule(entry, patience).map_err(|error| anyhow!("resources[{at}].{error:#}")));
    Ok(Rules(rules.collect::<Result<_>>()?))
}

fn rule(entry: RuleEntry, patience: Duration) -> Result<Rule> {
    ensure!(!entry.resources.is_empty(), "resources: needs at least one entry");
    ensure!(!entry.providers.is_empty(), "providers: needs at least one entry");
    for (at, pattern) in entry.resources.iter().enumerate() {
        let name = pattern.strip_prefix("*.").unwrap_or(pattern).trim_end_matches('.');
        let is_valid = ["*.", "*.*"].contains(&pattern.as_str()) || warren_meta::names::dns_subdomain(name).is_empty();
        ensure!(is_valid, "resources[{at}]: must be like secrets, widgets.example.com, *.example.com, *. or *.*");
        ensure!(pattern != "events.events.k8s.io", "resources[{at}]: both kinds of event are stored as events");
    }
    let mut providers = Vec::new();
    for (at, provider) in entry.providers.into_iter().enumerate() {
        let added = match provider {
            ProviderEntry::Identity(_) => Ok(vec![Provider::Identity]),
            ProviderEntry::AesGcm(keys) => local("aesgcm", Algorithm::AesGcm, &[16, 24, 32], keys),
            ProviderEntry::AesCbc(keys) => local("aescbc", Algorithm::AesCbc, &[16, 24, 32], keys),
            ProviderEntry::Secretbox(keys) => local("secretbox", Algorithm::Secretbox, &[32], keys),
            ProviderEntry::Kms(entry) => kms(entry, patience).map(|kms| vec![kms]),
        };
        providers.extend(added.map_err(|error| anyhow!("providers[{at}].{error:#}"))?);
    }
    Ok(Rule { resources: entry.resources, providers })
}

fn local(field: &str, algorithm: Algorithm, sizes: &[usize], Keys { keys }: Keys) -> Result<Vec<Provider>> {
    ensure!(!keys.is_empty(), "{field}.keys: needs at least one entry");
    let providers = keys.into_iter().enumerate().map(|(at, key)| {
        ensure!(
            (1..=MAX_NAME_BYTES).contains(&key.name.len()),
            "{field}.keys[{at}].name: must have 1 to {MAX_NAME_BYTES} bytes"
        );
        let Some(bytes) = BASE64_STANDARD.decode(key.secret.trim()).ok().filter(|bytes| sizes.contains(&bytes.len()))
        else {
            bail!("{field}.keys[{at}].secret: must be base64 of one of these numbers of bytes: {sizes:?}");
        };
        Ok(Provider::Local(format!("{field}:{}", key.name).into(), Secret { algorithm, bytes }))
    });
    providers.collect()
}

fn kms(entry: KmsEntry, patience: Duration) -> Result<Provider> {
    ensure!(entry.api_version.as_deref() == Some("v2"), "kms.apiVersion: only v2 is supported");
    let is_name = (1..=MAX_NAME_BYTES).contains(&entry.name.len()) && !entry.name.contains(':');
    ensure!(is_name, "kms.name: must have 1 to {MAX_NAME_BYTES} bytes and no colon");
    ensure!(entry.endpoint.starts_with("unix://"), "kms.endpoint: must start with unix://");
    let timeout = entry.timeout.as_deref().map_or(Ok(DEFAULT_KMS_TIMEOUT), parse_duration);
    let timeout = timeout.map_err(|why| anyhow!("kms.timeout: {why}"))?;
    Kms::connect(&entry.name, &entry.endpoint, timeout, patience).map(Provider::Kms).context("kms.endpoint")
}
