//! The key that signs the tokens of service accounts.

use std::path::PathBuf;

use anyhow::{Result, ensure};
use clap::Args;
use warren_authn::{AccountKeys, ServiceAccounts, SigningKey};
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

    pub fn load(&self, shared: &AuthenticationFlags, directory: &Directory) -> Result<ServiceAccounts> {
        let (what, path) = match &self.service_account_private_key_file {
            Some(path) => (FLAG, path.clone()),
            None => ("the service account key", directory.path(OWN_KEY, FLAG)?),
        };
        let (flags, files) = (shared.clone(), shared.service_account_key_file.iter().chain([&path]).cloned().collect());
        let keys = Reloading::new(files, move || {
            Ok(AccountKeys::new(load(what, &path, |pem| SigningKey::from_pem(pem.as_bytes()))?, flags.account_keys()?))
        })?;
        Ok(ServiceAccounts::new(keys, &shared.service_account_issuer))
    }
}
