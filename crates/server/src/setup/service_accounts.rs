//! The key that signs the tokens of service accounts.

use std::path::PathBuf;

use anyhow::Result;
use clap::Args;
use warren_authn::{AccountKeys, ServiceAccounts, SigningKey};
use warren_net::Reloading;
use warren_serving::{AuthenticationFlags, Directory, load, write_private};

const FLAG: &str = "--service-account-private-key-file";

#[derive(Debug, Args)]
pub(crate) struct ServiceAccountFlags {
    /// The RSA or ECDSA key that signs service account tokens [default: sa.key in the root directory, made at start]
    #[arg(
        long,
        visible_alias = "service-account-signing-key-file",
        value_name = "FILE",
        help_heading = "Authentication"
    )]
    service_account_private_key_file: Option<PathBuf>,
}

impl ServiceAccountFlags {
    pub fn load(&self, shared: &AuthenticationFlags, directory: &Directory) -> Result<ServiceAccounts> {
        let (what, path) = match &self.service_account_private_key_file {
            Some(path) => (FLAG, path.clone()),
            None => {
                let own = directory.path("sa.key", FLAG)?;
                if !own.exists() {
                    write_private(&own, &SigningKey::generate()?)?;
                }
                ("the service account key", own)
            }
        };
        let (flags, files) = (shared.clone(), shared.service_account_key_file.iter().chain([&path]).cloned().collect());
        let keys = Reloading::new(files, move || {
            Ok(AccountKeys::new(load(what, &path, |pem| SigningKey::from_pem(pem.as_bytes()))?, flags.account_keys()?))
        })?;
        Ok(ServiceAccounts::new(keys, &shared.service_account_issuer))
    }
}
