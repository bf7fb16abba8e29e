//! The `--oidc-*` flags: one issuer, without a file.

use std::path::PathBuf;

use anyhow::{Context, Result};
use clap::Args;
use clap::builder::NonEmptyStringValueParser;
use serde_json::json;
use warren_authn::{ALGORITHMS, Config};

use crate::certificates;

const ISSUER: &str = "oidc_issuer_url";

#[derive(Debug, Clone, Args)]
#[command(next_help_heading = "Authentication")]
pub(super) struct OidcFlags {
    /// The OpenID Connect issuer whose ID tokens are accepted
    #[arg(long, value_name = "URL", requires = "oidc_client_id")]
    oidc_issuer_url: Option<String>,
    /// The audience that they must be for
    #[arg(long, value_name = "ID", requires = ISSUER, value_parser = NonEmptyStringValueParser::new())]
    oidc_client_id: Option<String>,
    /// The authorities of the issuer's certificate [default: the system's]
    #[arg(long, value_name = "FILE", requires = ISSUER)]
    pub oidc_ca_file: Option<PathBuf>,
    /// The claim that names the user
    #[arg(long, value_name = "CLAIM", default_value = "sub", requires = ISSUER)]
    #[arg(value_parser = NonEmptyStringValueParser::new())]
    oidc_username_claim: String,
    /// Put before the user's name; - for nothing [default: the issuer and #, unless the claim is email]
    #[arg(long, value_name = "PREFIX", requires = ISSUER, allow_hyphen_values = true)]
    oidc_username_prefix: Option<String>,
    /// The claim that names the groups
    #[arg(long, value_name = "CLAIM", requires = ISSUER)]
    oidc_groups_claim: Option<String>,
    /// Put before each group
    #[arg(long, value_name = "PREFIX", requires = ISSUER)]
    oidc_groups_prefix: Option<String>,
    /// A claim that a token must have, with this value; may be repeated
    #[arg(long, value_name = "CLAIM=VALUE", requires = ISSUER, value_parser = claim_and_value)]
    oidc_required_claim: Vec<(String, String)>,
    /// The algorithms that a token may be signed with
    #[arg(long, value_name = "ALG,...", value_delimiter = ',', default_value = "RS256", value_parser = ALGORITHMS)]
    #[arg(requires = ISSUER)]
    oidc_signing_algs: Vec<String>,
}

fn claim_and_value(text: &str) -> Result<(String, String), &'static str> {
    let (claim, value) = text.split_once('=').filter(|(claim, _)| !claim.is_empty()).ok_or("expected CLAIM=VALUE")?;
    Ok((claim.trim().into(), value.trim().into()))
}

impl OidcFlags {
    pub fn config(&self, reserved: &[String]) -> Result<Config> {
        let Some(url) = &self.oidc_issuer_url else { return Ok(Config::default()) };
        let authority = self.oidc_ca_file.as_deref().map(|path| certificates("--oidc-ca-file", path)).transpose()?;
        let prefix = match self.oidc_username_prefix.as_deref().unwrap_or_default() {
            "-" => String::new(),
            "" if self.oidc_username_claim != "email" => format!("{url}#"),
            prefix => prefix.into(),
        };
        let rules =
            self.oidc_required_claim.iter().map(|(claim, value)| json!({"claim": claim, "requiredValue": value}));
        let entry = json!({
            "issuer": {"url": url, "audiences": [self.oidc_client_id], "certificateAuthority": authority},
            "claimValidationRules": rules.collect::<Vec<_>>(),
            "claimMappings": {
                "username": {"claim": self.oidc_username_claim, "prefix": prefix},
                "groups": {"claim": self.oidc_groups_claim, "prefix": self.oidc_groups_prefix.as_deref().unwrap_or_default()},
            },
        });
        let algorithms: Vec<_> = self.oidc_signing_algs.iter().map(String::as_str).collect();
        Config::of_issuer(entry, &algorithms, reserved).with_context(|| format!("--oidc-issuer-url {url}"))
    }
}
