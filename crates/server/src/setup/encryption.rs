//! The flags for encryption at rest, and the reloading of its configuration.

use std::convert::Infallible;
use std::future::pending;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result};
use clap::{ArgAction, Args};
use prometheus::{IntCounterVec, PullingGauge, register_int_counter_vec};
use tokio::task::spawn_blocking;
use tokio::time::{Instant, sleep};
use warren_encryption::Encryption;
use warren_net::Reloading;
use warren_serving::load_text;
use warren_store::{Cipher, Store};

const FLAG: &str = "--encryption-provider-config";
const POLL_INTERVAL: Duration = Duration::from_millis(500);
/// A refused file may become acceptable, once objects are rewritten or a plugin is back.
const RETRY_INTERVAL: Duration = Duration::from_secs(30);

#[derive(Debug, Args)]
pub(super) struct EncryptionFlags {
    /// An EncryptionConfiguration, which says what is encrypted at rest and with which keys
    #[arg(long, value_name = "FILE", help_heading = "Storage")]
    encryption_provider_config: Option<PathBuf>,
    /// Take up changes of that file without a restart
    #[arg(long, value_name = "BOOL", default_value_t = false, action = ArgAction::Set, num_args = 0..=1)]
    #[arg(require_equals = true, default_missing_value = "true", help_heading = "Storage")]
    encryption_provider_config_automatic_reload: bool,
}

/// It is empty if nothing is encrypted.
#[derive(Default)]
pub(super) struct EncryptionAtRest {
    keys: Option<Arc<Encryption>>,
    followed: Option<FollowedFile>,
}

struct FollowedFile {
    text: Reloading<String>,
    /// The text that the keys were first made from.
    first: Arc<String>,
    reloads: IntCounterVec,
}

impl EncryptionFlags {
    pub fn load(&self) -> Result<EncryptionAtRest> {
        let reloads = self.encryption_provider_config_automatic_reload;
        let Some(path) = self.encryption_provider_config.clone() else {
            anyhow::ensure!(!reloads, "{FLAG}-automatic-reload needs {FLAG}");
            return Ok(EncryptionAtRest::default());
        };
        let name = format!("{FLAG} {}", path.display());
        let text = Reloading::new(Vec::from_iter(reloads.then(|| path.clone())), move || load_text(FLAG, &path))?;
        let first = text.get();
        let keys = Arc::new(Encryption::from_config(first.as_bytes()).context(name)?);
        let observed = Arc::clone(&keys);
        let failing = Box::new(move || observed.kms_faults().len() as f64);
        let gauge =
            PullingGauge::new("warren_kms_plugins_failing", "KMS plugins that failed their last check", failing);
        prometheus::register(Box::new(gauge?))?;
        let followed = if reloads { Some(FollowedFile { text, first, reloads: reload_counter()? }) } else { None };
        Ok(EncryptionAtRest { keys: Some(keys), followed })
    }
}

fn reload_counter() -> Result<IntCounterVec> {
    let name = "apiserver_encryption_config_controller_automatic_reloads_total";
    let reloads = register_int_counter_vec!(name, "Attempts to take up a changed configuration", &["status"])?;
    // An alert can see a rise only in a series that was there before.
    reloads.with_label_values(&["failure"]);
    Ok(reloads)
}

impl EncryptionAtRest {
    pub fn keys(&self) -> Option<Arc<Encryption>> {
        self.keys.clone()
    }

    pub fn cipher(&self) -> Option<Arc<dyn Cipher>> {
        self.keys().map(|keys| keys as _)
    }

    /// Takes up each change of the file, if the flag asks for that. `stores` returns those that use the keys.
    pub async fn follow(&self, stores: &(dyn Fn() -> Vec<Store> + Sync)) -> Infallible {
        let (Some(keys), Some(file)) = (&self.keys, &self.followed) else { return pending().await };
        let mut tried = Arc::clone(&file.first);
        let mut retry_at = None;
        loop {
            sleep(POLL_INTERVAL).await;
            let text = file.text.get();
            if text == tried && retry_at.is_none_or(|at| Instant::now() < at) {
                continue;
            }
            tried = Arc::clone(&text);
            let outcome = reload(Arc::clone(keys), text, stores()).await;
            match &outcome {
                Ok(()) => tracing::info!("the changed {FLAG} is in use"),
                Err(error) => tracing::warn!("cannot use the changed {FLAG}, so the previous one stays: {error:#}"),
            }
            file.reloads.with_label_values(&[if outcome.is_ok() { "success" } else { "failure" }]).inc();
            retry_at = outcome.is_err().then(|| Instant::now() + RETRY_INTERVAL);
        }
    }
}

async fn reload(keys: Arc<Encryption>, text: Arc<String>, stores: Vec<Store>) -> Result<()> {
    spawn_blocking(move || keys.reload(text.as_bytes(), &stores)).await?
}
