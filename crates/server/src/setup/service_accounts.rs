//! The flags and keys for the tokens of service accounts.

use std::path::PathBuf;

use anyhow::{Context, Result};
use clap::Args;
use clap::builder::NonEmptyStringValueParser;
use warren_authn::{ServiceAccounts, SigningKey, VerifyingKey};

use super::directory::{Directory, write_private};
use super::read;

const HEADING: &str = "Authentication";

#[derive(Debug, Args)]
pub(crate) struct ServiceAccountFlags {
    /// The RSA or ECDSA key that signs service account tokens [default: sa.key in the root directory, made at start]
    #[arg(long, visible_alias = "service-account-signing-key-file", value_name = "FILE", help_heading = HEADING)]
    service_account_private_key_file: Option<PathBuf>,
    /// More keys whose tokens are accepted: public, private or certificates; may be repeated
    #[arg(long, value_name = "FILE", help_heading = HEADING)]
    service_account_key_file: Vec<PathBuf>,
    /// The issuer named in new tokens; repeat it to accept others too
    #[arg(long, value_name = "URL", default_value = "https://kcp.default.svc", help_heading = HEADING)]
    #[arg(value_parser = NonEmptyStringValueParser::new())]
    service_account_issuer: Vec<String>,
    /// A token must be for one of these audiences [default: the issuers]
    #[arg(long, value_name = "AUDIENCE,...", value_delimiter = ',', help_heading = HEADING)]
    #[arg(value_parser = NonEmptyStringValueParser::new())]
    api_audiences: Vec<String>,
}

impl ServiceAccountFlags {
    pub fn load(&self, directory: &Directory) -> Result<ServiceAccounts> {
        let mut others = Vec::new();
        for path in &self.service_account_key_file {
            let keys = VerifyingKey::from_pem(&read("--service-account-key-file", path)?);
            others.extend(keys.with_context(|| format!("--service-account-key-file {}", path.display()))?);
        }
        let own = directory.path("sa.key");
        let (what, path) = match &self.service_account_private_key_file {
            Some(path) => ("--service-account-private-key-file", path),
            None => {
                if !own.exists() {
                    write_private(&own, &SigningKey::generate()?)?;
                }
                ("the service account key", &own)
            }
        };
        let signer = SigningKey::from_pem(&read(what, path)?).with_context(|| format!("{what} {}", path.display()))?;
        Ok(ServiceAccounts::new(signer, others, &self.service_account_issuer, &self.api_audiences))
    }
}
