//! Which shard holds which workspace, fed by watches.

mod follow;
mod locate;
mod paths;
mod tables;

use std::collections::HashMap;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use anyhow::{Context, Result};
use arc_swap::ArcSwap;
pub(crate) use locate::{WorkspaceLocation, unreachable};
use parking_lot::RwLock;
use tokio::sync::Semaphore;
use tokio::task::JoinSet;
use tokio::time::sleep;
use warren_client::{Api, Credentials, Report};

use self::follow::{Log, RETRY_PAUSE, keep};
use self::tables::{Clusters, Shards, Urls, Workspaces};

const SHARDS: &str = "/clusters/root/apis/core.kcp.io/v1alpha1/shards";
const CLUSTERS: &str = "/clusters/*/apis/core.kcp.io/v1alpha1/logicalclusters";
/// Questions to the shards that requests may have open, since anybody can cause one.
const CONCURRENT_QUESTIONS: usize = 64;

pub(crate) struct Index {
    root: Api,
    credentials: Credentials,
    shards: ArcSwap<Vec<Arc<Shard>>>,
    has_read_shards: AtomicBool,
    log: Arc<Log>,
    questions: Semaphore,
}

pub(crate) struct Shard {
    pub name: String,
    pub urls: Urls,
    pub api: Api,
    clusters: RwLock<Clusters>,
    workspaces: RwLock<Workspaces>,
}

impl Index {
    pub fn new(root: Api, credentials: Credentials) -> Self {
        Self {
            root,
            credentials,
            shards: ArcSwap::default(),
            has_read_shards: AtomicBool::new(false),
            log: Log::new("the Shards in root".into()),
            questions: Semaphore::new(CONCURRENT_QUESTIONS),
        }
    }

    /// It stays ready while shards are down, root too, since the others can still be reached.
    pub fn why_unready(&self) -> Option<String> {
        (!self.has_read_shards.load(Ordering::Acquire)).then(|| match self.log.error() {
            Some(error) => format!("cannot read the Shards: {error}"),
            None => "the Shards have not been read yet".into(),
        })
    }

    /// Each shard's name, and how many clusters it holds.
    pub fn counts(&self) -> Vec<(String, usize)> {
        self.shards.load().iter().map(|shard| (shard.name.clone(), shard.clusters.read().count())).collect()
    }

    pub async fn follow(self: Arc<Self>) {
        let workspaces = loop {
            match self.path_of_workspaces().await {
                Ok(path) => break path,
                Err(error) => self.log.fail(&error),
            }
            sleep(RETRY_PAUSE).await;
        };
        let (table, mut running) = (RwLock::default(), HashMap::new());
        let changed = || {
            self.adopt(&table.read(), &mut running, &workspaces);
            self.has_read_shards.store(true, Ordering::Release);
        };
        keep(&table, &self.root, SHARDS, Arc::clone(&self.log), changed).await;
    }

    /// Across clusters, a bound resource goes by its export's identity.
    async fn path_of_workspaces(&self) -> Result<String> {
        let export = self.root.get("/clusters/root/apis/apis.kcp.io/v1alpha2/apiexports/tenancy.kcp.io").await?;
        let identity = export["status"]["identityHash"].as_str().context("tenancy.kcp.io has no identity yet")?;
        Ok(format!("/clusters/*/apis/tenancy.kcp.io/v1alpha1/workspaces:{identity}"))
    }

    /// Follows the shards that are new or have moved, and lets go of the others.
    fn adopt(&self, wanted: &Shards, running: &mut HashMap<String, (Arc<Shard>, JoinSet<()>)>, workspaces: &str) {
        running.retain(|name, (shard, _)| wanted.0.get(name) == Some(&shard.urls));
        for (name, urls) in &wanted.0 {
            if running.contains_key(name) {
                continue;
            }
            // The master's credentials go with every request.
            let url =
                Some(urls.base.clone()).filter(|url| url.starts_with("https://")).context("its baseURL is not https");
            match url.and_then(|url| self.credentials.at(&url).connect()) {
                Err(error) => tracing::warn!("cannot follow the shard {name}: {error:#}"),
                Ok(api) => {
                    let (clusters, own) = Default::default();
                    let shard =
                        Arc::new(Shard { name: name.clone(), urls: urls.clone(), api, clusters, workspaces: own });
                    let task = JoinSet::from_iter([Arc::clone(&shard).follow(workspaces.into())]);
                    running.insert(name.clone(), (shard, task));
                }
            }
        }
        self.shards.store(Arc::new(running.values().map(|(shard, _)| Arc::clone(shard)).collect()));
    }
}

impl Shard {
    async fn follow(self: Arc<Self>, workspaces: String) {
        let log = |what: &str| Log::new(format!("the {what} of the shard {}", self.name));
        tokio::join!(
            keep(&self.clusters, &self.api, CLUSTERS, log("clusters"), || ()),
            keep(&self.workspaces, &self.api, &workspaces, log("workspaces"), || ()),
        );
    }
}
