//! The file of `--authentication-config`.

use anyhow::{Result, anyhow, bail, ensure};
use serde::Deserialize;
use serde_json::Value;
use warren_meta::{FieldError, yaml};

use crate::oidc::spec::{JwtAuthenticator, read};
use crate::{ALGORITHMS, Issuers};

const VERSIONS: [&str; 3] =
    ["apiserver.config.k8s.io/v1", "apiserver.config.k8s.io/v1beta1", "apiserver.config.k8s.io/v1alpha1"];
const KIND: &str = "AuthenticationConfiguration";

#[derive(Default)]
pub struct Config {
    pub issuers: Issuers,
    pub anonymous: Option<Anonymous>,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
struct File {
    api_version: String,
    kind: String,
    jwt: Vec<JwtAuthenticator>,
    anonymous: Option<Anonymous>,
}

#[derive(Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Anonymous {
    enabled: bool,
    conditions: Vec<Condition>,
}

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
struct Condition {
    path: String,
}

impl Anonymous {
    pub fn everywhere(enabled: bool) -> Self {
        Self { enabled, conditions: Vec::new() }
    }

    pub(crate) fn admits(&self, path: &str) -> bool {
        self.enabled && (self.conditions.is_empty() || self.conditions.iter().any(|condition| condition.path == path))
    }
}

impl Config {
    /// `reserved` are the issuers of service account tokens.
    pub fn parse(file: &[u8], reserved: &[String]) -> Result<Self> {
        let document: Value = yaml::parse(file)?;
        let file: File = read(document).map_err(|error| anyhow!(error))?;
        ensure!(file.kind == KIND, "kind: expected {KIND}");
        ensure!(VERSIONS.contains(&&*file.api_version), "apiVersion: expected one of {}", VERSIONS.join(", "));
        ensure!(
            file.anonymous.as_ref().is_none_or(|anonymous| anonymous.enabled || anonymous.conditions.is_empty()),
            "anonymous.conditions: there can be none unless anonymous.enabled is true"
        );
        Ok(Self { anonymous: file.anonymous, ..Self::of_issuers(&file.jwt, &ALGORITHMS, reserved)? })
    }

    /// From one entry of such a file, which the `--oidc-*` flags amount to.
    pub fn of_issuer(entry: Value, algorithms: &[&str], reserved: &[String]) -> Result<Self> {
        Self::of_issuers(&[read(entry).map_err(|error| anyhow!(error))?], algorithms, reserved)
    }

    fn of_issuers(entries: &[JwtAuthenticator], algorithms: &[&str], reserved: &[String]) -> Result<Self> {
        if let Some(at) = entries.iter().position(|entry| reserved.contains(&entry.issuer.url)) {
            bail!("jwt[{at}].issuer.url: this is the issuer of service account tokens");
        }
        let (issuers, errors) = Issuers::compile("jwt", entries, algorithms);
        let describe = |error: &FieldError| format!("{}: {}", error.path, error.message().replace('\n', " "));
        ensure!(errors.is_empty(), "{}", errors.iter().map(describe).collect::<Vec<_>>().join("; "));
        Ok(Self { issuers, anonymous: None })
    }
}
