//! The flag for encryption at rest.

use std::path::PathBuf;
use std::sync::Arc;

use anyhow::Result;
use clap::Args;
use warren_encryption::Encryption;
use warren_serving::load;
use warren_store::Cipher;

#[derive(Debug, Args)]
pub(super) struct EncryptionFlags {
    /// An EncryptionConfiguration, which says what is encrypted at rest and with which keys
    #[arg(long, value_name = "FILE", help_heading = "Storage")]
    encryption_provider_config: Option<PathBuf>,
}

impl EncryptionFlags {
    pub fn cipher(&self) -> Result<Option<Arc<dyn Cipher>>> {
        let Some(path) = &self.encryption_provider_config else { return Ok(None) };
        let encryption = load("--encryption-provider-config", path, |text| Encryption::from_config(text.as_bytes()))?;
        Ok(Some(Arc::new(encryption)))
    }
}
