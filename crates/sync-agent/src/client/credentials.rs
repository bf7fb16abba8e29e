//! A connection that follows its kubeconfig and the files which that names.

use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, anyhow};
use kube::{Client, Config};
use parking_lot::Mutex;
use warren_net::Reloading;

use super::Api;

const CONNECT_TIMEOUT: Duration = Duration::from_secs(5);
/// Many requests get 401 at once, and one reading serves them all.
const REREAD_PAUSE: Duration = Duration::from_millis(500);

#[derive(Clone)]
pub(crate) struct Credentials {
    pub flag: &'static str,
    /// With none, the pod's service account.
    pub kubeconfig: Option<PathBuf>,
    pub server: Option<String>,
    pub authority: Option<PathBuf>,
}

pub(super) struct Connection {
    credentials: Credentials,
    /// With the time at which it was made.
    client: Reloading<Mutex<(Client, Instant)>>,
}

impl Credentials {
    pub fn file(flag: &'static str, path: &Path) -> Self {
        Self { flag, kubeconfig: Some(path.into()), server: None, authority: None }
    }

    pub fn at(&self, server: &str) -> Self {
        Self { server: Some(server.into()), ..self.clone() }
    }

    pub fn url(&self) -> Result<String> {
        Ok(self.config()?.cluster_url.to_string())
    }

    /// Nothing is dialled yet.
    pub fn connect(&self) -> Result<Api> {
        let config = self.config()?;
        let user = config.auth_info;
        let named =
            [user.token_file, user.client_certificate, user.client_key].into_iter().flatten().map(PathBuf::from);
        let files =
            named.chain([self.kubeconfig.clone(), self.authority.clone(), config.root_cert_file].into_iter().flatten());
        let (credentials, runtime) = (self.clone(), tokio::runtime::Handle::current());
        let client = Reloading::new(files.collect(), move || {
            let _entered = runtime.enter();
            Ok(Mutex::new((credentials.client()?, Instant::now())))
        })?;
        Ok(Api::new(Connection { credentials: self.clone(), client }))
    }

    fn config(&self) -> Result<Config> {
        let _ = rustls::crypto::aws_lc_rs::default_provider().install_default();
        let mut config = self.blamed(|| match &self.kubeconfig {
            Some(path) => Ok(Config::try_from(warren_net::read_kubeconfig(path)?)?),
            None => Ok(Config::incluster()?),
        })?;
        if let Some(server) = &self.server {
            let url = if server.contains("://") { server.clone() } else { format!("https://{server}") };
            config.cluster_url = url.parse().with_context(|| format!("invalid URL {server:?}"))?;
        }
        if let Some(file) = &self.authority {
            let pem = std::fs::read(file).with_context(|| file.display().to_string())?;
            let certificates = rustls::pki_types::pem::PemObject::pem_slice_iter(&pem);
            let certificates: Vec<rustls::pki_types::CertificateDer> = certificates.collect::<Result<_, _>>()?;
            anyhow::ensure!(!certificates.is_empty(), "{} holds no certificate", file.display());
            config.root_cert = Some(certificates.iter().map(|one| one.to_vec()).collect());
            config.root_cert_file = None;
        }
        (config.proxy_url, config.connect_timeout, config.default_retry) = (None, Some(CONNECT_TIMEOUT), false);
        Ok(config)
    }

    fn client(&self) -> Result<Client> {
        let config = self.config()?;
        self.blamed(|| Ok(Client::try_from(config)?))
    }

    fn blamed<T>(&self, step: impl FnOnce() -> Result<T>) -> Result<T> {
        step().map_err(|error| match &self.kubeconfig {
            Some(path) => anyhow!("{} {}: {error}", self.flag, path.display()),
            None => anyhow!("{} is needed outside a pod: {error}", self.flag),
        })
    }
}

impl Connection {
    pub fn client(&self) -> Client {
        self.client.get().lock().0.clone()
    }

    /// If the files are unusable just now, the old credentials stay.
    pub fn reread(&self) {
        let current = self.client.get();
        let mut current = current.lock();
        if current.1.elapsed() >= REREAD_PAUSE {
            *current = (self.credentials.client().unwrap_or_else(|_| current.0.clone()), Instant::now());
        }
    }
}
