//! A connection that follows its kubeconfig and the files which that names.

use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, anyhow, ensure};
use kube::config::Kubeconfig;
use kube::{Client, Config};
use parking_lot::Mutex;
use warren_meta::well_known::SHARD_BASE;
use warren_net::Reloading;

const CONNECT_TIMEOUT: Duration = Duration::from_secs(5);
/// Many requests get 401 at once, and one reading serves them all.
const REREAD_PAUSE: Duration = Duration::from_millis(500);

#[derive(Clone, Default)]
pub struct Credentials {
    /// The program's name to servers, and so in `managedFields`.
    pub user_agent: &'static str,
    /// Is blamed for errors.
    pub flag: &'static str,
    /// With none, the pod's service account.
    pub kubeconfig: Option<PathBuf>,
    /// In place of the configured ones.
    pub server: Option<String>,
    pub authority: Option<PathBuf>,
    /// For a whole shard: at its root, and as its master if the file has that context.
    pub is_for_shard: bool,
}

pub(crate) struct Connection {
    pub credentials: Credentials,
    /// With the time at which it was made.
    client: Reloading<Mutex<(Client, Instant)>>,
}

/// A URL without the workspace that it leads to.
pub fn server_root(url: &str) -> &str {
    url.split("/clusters/").next().unwrap_or(url).trim_end_matches('/')
}

/// Makes the first of these that the file has its current one.
pub fn prefer_contexts(file: &mut Kubeconfig, names: &[&str]) {
    if let Some(name) = names.iter().find(|name| file.contexts.iter().any(|context| context.name == **name)) {
        file.current_context = Some(name.to_string());
    }
}

/// The certificates of a PEM file, as a client's configuration takes them.
pub fn authorities(bundle: &[u8]) -> Result<Vec<Vec<u8>>> {
    let blocks = pem::parse_many(bundle)?.into_iter().filter(|block| block.tag() == "CERTIFICATE");
    let certificates = Vec::from_iter(blocks.map(pem::Pem::into_contents));
    ensure!(!certificates.is_empty(), "it holds no certificate");
    Ok(certificates)
}

impl Credentials {
    pub fn file(user_agent: &'static str, flag: &'static str, path: &Path) -> Self {
        Self { user_agent, flag, kubeconfig: Some(path.into()), ..Self::default() }
    }

    pub fn at(&self, server: &str) -> Self {
        Self { server: Some(server.into()), ..self.clone() }
    }

    pub fn url(&self) -> Result<String> {
        Ok(self.config()?.cluster_url.to_string())
    }

    pub(crate) fn connection(&self) -> Result<Connection> {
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
        Ok(Connection { credentials: self.clone(), client })
    }

    fn config(&self) -> Result<Config> {
        let _ = rustls::crypto::aws_lc_rs::default_provider().install_default();
        let server =
            self.server.as_ref().map(|url| if url.contains("://") { url.clone() } else { format!("https://{url}") });
        let mut config = self.blamed(|| match &self.kubeconfig {
            Some(path) => self.read(path, server.as_deref()),
            None => Ok(Config::incluster()?),
        })?;
        if let Some(url) = server {
            config.cluster_url = url.parse().with_context(|| format!("invalid URL {url:?}"))?;
        }
        if let Some(file) = &self.authority {
            let read = || authorities(&std::fs::read(file)?);
            (config.root_cert, config.root_cert_file) = (Some(read().context(file.display().to_string())?), None);
        }
        (config.proxy_url, config.connect_timeout, config.default_retry) = (None, Some(CONNECT_TIMEOUT), false);
        Ok(config)
    }

    fn read(&self, path: &Path, server: Option<&str>) -> Result<Config> {
        let mut file = read_kubeconfig(path)?;
        if self.is_for_shard {
            prefer_contexts(&mut file, &[SHARD_BASE]);
            // A file for all shards need not name one.
            for cluster in file.clusters.iter_mut().filter_map(|named| named.cluster.as_mut()) {
                cluster.server = server.or(cluster.server.as_deref().map(server_root)).map(String::from);
            }
        }
        Ok(Config::try_from(file)?)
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

/// Reads the file, and readies TLS for the client that is made from it.
pub fn read_kubeconfig(path: &Path) -> Result<Kubeconfig> {
    let _ = rustls::crypto::aws_lc_rs::default_provider().install_default();
    // The rest of the message quotes the file, which holds credentials.
    Kubeconfig::read_from(path).map_err(|error| anyhow!("{}", error.to_string().lines().next().unwrap_or_default()))
}
