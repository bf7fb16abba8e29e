//! Keeps the authority that clients are given in step with the one that the server uses.

use std::convert::Infallible;
use std::path::PathBuf;
use std::time::Duration;

use anyhow::Result;
use tokio::sync::watch;
use warren_controllers::{Running, Settings};
use warren_net::Reloading;
use warren_serving::{Tls, certificates};

use super::admin::Admins;

const INTERVAL: Duration = Duration::from_secs(1);

pub(super) struct Trust {
    tls: Tls,
    root_ca_file: Reloading<Option<String>>,
    /// What the admin's kubeconfig has.
    pub in_kubeconfig: String,
}

impl Trust {
    pub fn load(tls: &Tls, root_ca_file: Option<PathBuf>) -> Result<Self> {
        let root_ca_file = Reloading::new(root_ca_file.iter().cloned().collect(), move || {
            root_ca_file.as_deref().map(|path| certificates("--root-ca-file", path)).transpose()
        })?;
        Ok(Self { tls: tls.clone(), root_ca_file, in_kubeconfig: tls.client_trust() })
    }

    /// What every namespace and every token Secret has.
    pub fn root_ca(&self) -> String {
        Option::clone(&self.root_ca_file.get()).unwrap_or_else(|| self.tls.client_trust())
    }

    pub async fn follow(
        &mut self,
        admins: Option<&Admins>,
        settings: &watch::Sender<Settings>,
        controllers: &Running,
    ) -> Infallible {
        loop {
            tokio::time::sleep(INTERVAL).await;
            let authority = self.tls.client_trust();
            if authority != self.in_kubeconfig {
                if let Some(Err(error)) = admins.map(|admins| admins.replace_authority(&self.in_kubeconfig, &authority))
                {
                    tracing::warn!("the admin's kubeconfig keeps the old authority until the next start: {error:#}");
                }
                self.in_kubeconfig = authority;
            }
            let root_ca = self.root_ca();
            if root_ca != settings.borrow().root_ca {
                settings.send_modify(|settings| settings.root_ca = root_ca);
                controllers.start_over();
            }
        }
    }
}
