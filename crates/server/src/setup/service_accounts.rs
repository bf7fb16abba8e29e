//! The key that signs the tokens of service accounts, and the terms on which they are issued.

use std::path::PathBuf;
use std::time::Duration;

use anyhow::{Result, ensure};
use clap::Args;
use url::Url;
use warren_authn::{AccountKeys, KEY_SET_PATH, ServiceAccounts, SigningKey};
use warren_meta::parse_duration;
use warren_net::Reloading;
use warren_serving::{AuthenticationFlags, Directory, load, write_private};

const FLAG: &str = "--service-account-private-key-file";
const OWN_KEY: &str = "sa.key";

#[derive(Debug, Args)]
pub(crate) struct ServiceAccountFlags {
    /// The RSA or ECDSA key that signs service account tokens [default: sa.key in the root directory, made with the data]
    #[arg(
        long,
        visible_alias = "service-account-signing-key-file",
        value_name = "FILE",
        help_heading = "Authentication"
    )]
    service_account_private_key_file: Option<PathBuf>,
    /// The longest time that a requested token lasts, from 1h; 0 sets no limit
    #[arg(long, value_name = "DURATION", default_value = "0", value_parser = lifetime, help_heading = "Authentication")]
    service_account_max_token_expiration: Duration,
    /// Where the discovery document says that the keys are [default: /openid/v1/jwks at --shard-external-url]
    #[arg(long, value_name = "URL", value_parser = key_set_url, help_heading = "Authentication")]
    service_account_jwks_uri: Option<String>,
}

impl ServiceAccountFlags {
    /// Whether the key is to be the root directory's own, and is not there.
    pub fn lacks_key(&self, directory: &Directory) -> Result<bool> {
        Ok(self.service_account_private_key_file.is_none() && !directory.path(OWN_KEY, FLAG)?.exists())
    }

    /// Only a new store gets a key, since the tokens that an earlier key signed would stop working.
    pub fn make_key(directory: &Directory, storage: &str, is_new: bool) -> Result<()> {
        let path = directory.path(OWN_KEY, FLAG)?;
        ensure!(
            is_new,
            "{path} is missing, but {storage} has data, and a new key would void all service account tokens. Put the \
             key back from a copy or from another replica, or name it with {FLAG}. To give those tokens up, make one \
             with: openssl genpkey -algorithm RSA -out {path}",
            path = path.display()
        );
        write_private(&path, &SigningKey::generate()?)
    }

    pub fn load(
        &self,
        shared: &AuthenticationFlags,
        directory: &Directory,
        external_url: &str,
    ) -> Result<ServiceAccounts> {
        let (what, path) = match &self.service_account_private_key_file {
            Some(path) => (FLAG, path.clone()),
            None => ("the service account key", directory.path(OWN_KEY, FLAG)?),
        };
        let (flags, files) = (shared.clone(), shared.service_account_key_file.iter().chain([&path]).cloned().collect());
        let keys = Reloading::new(files, move || {
            Ok(AccountKeys::new(load(what, &path, |pem| SigningKey::from_pem(pem.as_bytes()))?, flags.account_keys()?))
        })?;
        let mut accounts = ServiceAccounts::new(keys, &shared.service_account_issuer);
        accounts.max_lifetime = Some(self.service_account_max_token_expiration).filter(|limit| !limit.is_zero());
        accounts.key_set_url =
            self.service_account_jwks_uri.clone().unwrap_or_else(|| format!("{external_url}{KEY_SET_PATH}"));
        Ok(accounts)
    }
}

fn lifetime(text: &str) -> Result<Duration> {
    let lifetime = parse_duration(text).map_err(anyhow::Error::msg)?;
    ensure!(lifetime.is_zero() || (3600..=1 << 32).contains(&lifetime.as_secs()), "it must be from 1h to 2^32 seconds");
    Ok(lifetime)
}

fn key_set_url(text: &str) -> Result<String> {
    ensure!(Url::parse(text)?.scheme() == "https", "it must start with https://");
    Ok(text.into())
}
