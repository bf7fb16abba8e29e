//! Which shard holds which workspace, fed by watches.

mod follow;
mod locate;
mod tables;

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result};
use arc_swap::ArcSwap;
pub(crate) use locate::{Place, unreachable};
use parking_lot::{Mutex, RwLock};
use tokio::sync::Semaphore;
use tokio::task::JoinSet;
use tokio::time::{sleep, timeout};

use self::follow::{Follower, RETRY_PAUSE};
use self::tables::{Clusters, Shards, Urls, Workspaces};
use crate::api::{Api, Credentials, JSON};

/// Questions to the shards that requests may have open, since anybody can cause one.
const CONCURRENT_QUESTIONS: usize = 64;

pub(crate) struct Index {
    root: Api,
    credentials: Credentials,
    shards: ArcSwap<Vec<Arc<Shard>>>,
    /// `None` once the Shards have been read.
    why_unready: Mutex<Option<String>>,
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
        let why_unready = Some("the Shards have not been read yet".to_owned()).into();
        Self {
            root,
            credentials,
            shards: ArcSwap::default(),
            why_unready,
            questions: Semaphore::new(CONCURRENT_QUESTIONS),
        }
    }

    /// It stays ready while shards are down, root too, since the others can still be reached.
    pub fn why_unready(&self) -> Option<String> {
        self.why_unready.lock().clone()
    }

    /// Each shard's name, and how many clusters it holds.
    pub fn counts(&self) -> Vec<(String, usize)> {
        self.shards.load().iter().map(|shard| (shard.name.clone(), shard.clusters.read().paths.len())).collect()
    }

    pub async fn follow(self: Arc<Self>) {
        let mut log = Log::new("the Shards in root".into());
        let mut report = |outcome: Result<()>| {
            let mut why = self.why_unready.lock();
            *why = why
                .as_ref()
                .and(outcome.as_ref().err())
                .map(|error| format!("cannot read the Shards: {}", error.root_cause()));
            log.note(outcome);
        };
        let workspaces = loop {
            match self.path_of_workspaces().await {
                Ok(path) => break path,
                Err(error) => report(Err(error)),
            }
            sleep(RETRY_PAUSE).await;
            self.root.renew();
        };
        let (table, mut running) = (RwLock::default(), HashMap::new());
        let report = |outcome: Result<()>| {
            if outcome.is_ok() {
                self.adopt(&table.read(), &mut running, &workspaces);
            }
            report(outcome);
        };
        Follower { api: &self.root, path: "/clusters/root/apis/core.kcp.io/v1alpha1/shards", table: &table, report }
            .run()
            .await;
    }

    /// Across clusters, a bound resource goes by its export's identity.
    async fn path_of_workspaces(&self) -> Result<String> {
        let export = self.root.get("/clusters/root/apis/apis.kcp.io/v1alpha2/apiexports/tenancy.kcp.io", JSON);
        let export = timeout(Duration::from_secs(15), export).await.context("no answer")??;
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
            match url.and_then(|url| self.credentials.clone().at(Some(url))) {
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
        let (api, clusters) = (&self.api, "/clusters/*/apis/core.kcp.io/v1alpha1/logicalclusters");
        let [mut one, mut other] =
            ["clusters", "workspaces"].map(|what| Log::new(format!("the {what} of the shard {}", self.name)));
        tokio::join!(
            Follower { api, path: clusters, table: &self.clusters, report: |outcome| one.note(outcome) }.run(),
            Follower { api, path: &workspaces, table: &self.workspaces, report: |outcome| other.note(outcome) }.run(),
        );
    }
}

/// Says once what is wrong, and when it is over.
struct Log {
    what: String,
    error: Option<String>,
}

impl Log {
    fn new(what: String) -> Self {
        Self { what, error: None }
    }

    fn note(&mut self, outcome: Result<()>) {
        let error = outcome.err().map(|error| error.root_cause().to_string());
        match &error {
            _ if error == self.error => {}
            Some(error) => tracing::warn!("cannot follow {}: {error}", self.what),
            None => tracing::info!("following {} again", self.what),
        }
        self.error = error;
    }
}
