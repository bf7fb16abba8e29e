//! From a path to a shard: by the index, and else by asking, since a watch may lag behind a workspace that is Ready.

use std::sync::Arc;
use std::time::Duration;

use futures_util::StreamExt;
use futures_util::stream::FuturesUnordered;
use serde_json::Value;
use warren_catalog::{Lost, without_home_alias};
use warren_client::refusal;
use warren_meta::well_known::labels;
use warren_meta::{ClusterName, Object, Result, Status, WorkspacePath};

use super::tables::{content_of, mount_url};
use super::{Index, Shard};

/// Mounts that lead to mounts.
const MAX_HOPS: usize = 4;
const QUESTION_TIMEOUT: Duration = Duration::from_secs(3);

pub(crate) enum WorkspaceLocation {
    Cluster(Arc<Shard>, ClusterName),
    /// A mount that leads to another server or is not ready, or a workspace that is lost. Its parent's shard deals with
    /// it, under this path.
    Mount(Arc<Shard>, String),
    Nowhere,
}

impl Index {
    /// `asked` is what follows `/clusters/` in a URL.
    pub async fn locate(&self, asked: &str) -> Result<WorkspaceLocation> {
        let mut path = parse(asked);
        for _ in 0..=MAX_HOPS {
            let Some(current) = path else { break };
            let (place, url) = match self.indexed(&current) {
                Some(found) => found,
                None => Box::pin(self.ask(self.walk(&current))).await?,
            };
            match url.as_deref().and_then(|url| self.own_path(url)) {
                Some(target) => path = parse(target),
                None => return Ok(place),
            }
        }
        Ok(WorkspaceLocation::Nowhere)
    }

    /// Whether a Workspace on another shard has closed the cluster, which its own shard cannot know.
    pub fn is_closed_elsewhere(&self, own: &Shard, cluster: &ClusterName) -> bool {
        self.shards
            .load()
            .iter()
            .any(|shard| shard.name != own.name && shard.workspaces.read().unavailable.contains(cluster))
    }

    pub fn root_shard(&self) -> Option<Arc<Shard>> {
        self.shards.load().iter().min_by_key(|shard| shard.name != "root").cloned()
    }

    /// Bounds a question to the shards, in number and in time.
    async fn ask<T>(&self, question: impl Future<Output = Result<T>>) -> Result<T> {
        let answer = tokio::time::timeout(QUESTION_TIMEOUT, async {
            let _turn = self.questions.acquire().await;
            question.await
        });
        answer.await.unwrap_or_else(|_| Err(unreachable()))
    }

    /// With the URL, for a mount that is ready.
    fn indexed(&self, path: &WorkspacePath) -> Option<(WorkspaceLocation, Option<String>)> {
        if let Some((shard, cluster)) = self.cluster_at(path) {
            return Some((WorkspaceLocation::Cluster(shard, cluster), None));
        }
        let (shard, parent) = self.cluster_at(&path.parent()?)?;
        let url = shard.workspaces.read().mounts.get(&(parent.clone(), path.base().into()))?.clone();
        Some((WorkspaceLocation::Mount(shard, format!("{parent}:{}", path.base())), Some(url)))
    }

    /// Down from the nearest ancestor that is known. What it finds is not kept, so it never races with the watches.
    async fn walk(&self, path: &WorkspacePath) -> Result<(WorkspaceLocation, Option<String>)> {
        const NOWHERE: (WorkspaceLocation, Option<String>) = (WorkspaceLocation::Nowhere, None);
        let lineage: Vec<_> = std::iter::successors(Some(path.clone()), WorkspacePath::parent).collect();
        let known = lineage.iter().enumerate().find_map(|(below, ancestor)| Some((below, self.cluster_at(ancestor)?)));
        let (below, mut found) = match known {
            Some((below, known)) => (below, Some(known)),
            None => {
                (lineage.len() - 1, self.holder(path.as_str().split(':').next().and_then(ClusterName::parse)).await?)
            }
        };
        for child in lineage[..below].iter().rev() {
            let Some((shard, parent)) = found else { return Ok(NOWHERE) };
            let object = format!("/clusters/{parent}/apis/tenancy.kcp.io/v1alpha1/workspaces/{}", child.base());
            let Some(workspace) = shard.find(&object).await? else { return Ok(NOWHERE) };
            if workspace["spec"]["mount"].is_object() || Lost::is_shown_by(&workspace) {
                if child != path {
                    return Ok(NOWHERE);
                }
                return Ok((
                    WorkspaceLocation::Mount(shard, format!("{parent}:{}", path.base())),
                    mount_url(&workspace).map(String::from),
                ));
            }
            found = self.holder(content_of(&workspace)).await?;
        }
        Ok(found.map_or(NOWHERE, |(shard, cluster)| (WorkspaceLocation::Cluster(shard, cluster), None)))
    }

    /// The first shard that has the cluster. That none has is certain only if all have answered.
    async fn holder(&self, cluster: Option<ClusterName>) -> Result<Option<(Arc<Shard>, ClusterName)>> {
        let Some(cluster) = cluster else { return Ok(None) };
        let (shards, object) =
            (self.shards.load_full(), format!("/clusters/{cluster}/apis/core.kcp.io/v1alpha1/logicalclusters/cluster"));
        let mut answers = FuturesUnordered::new();
        for shard in shards.iter() {
            let object = &object;
            answers.push(async move { (shard, shard.find(object).await) });
        }
        let mut outcome = if shards.is_empty() { Err(unreachable()) } else { Ok(None) };
        while let Some((shard, answer)) = answers.next().await {
            match answer {
                Ok(Some(logical)) if logical.label(labels::ORPHANED).is_none() => {
                    return Ok(Some((Arc::clone(shard), cluster)));
                }
                Ok(_) => {}
                Err(status) => outcome = Err(status),
            }
        }
        outcome
    }

    /// The workspace that a mount's URL names, if that is one of these shards'.
    fn own_path<'a>(&self, url: &'a str) -> Option<&'a str> {
        let shards = self.shards.load();
        let mut own = shards.iter().flat_map(|shard| [&shard.urls.base, &shard.urls.external]);
        own.find_map(|own| url.strip_prefix(own.as_str())?.strip_prefix("/clusters/"))
            .map(|path| path.trim_end_matches('/'))
    }
}

impl Shard {
    async fn find(&self, path: &str) -> Result<Option<Value>> {
        match self.api.get(path).await {
            Ok(object) => Ok(Some(object)),
            // For a cluster that a shard does not hold, it answers 403 or 429.
            Err(error) if matches!(refusal(&error), Some(403 | 404 | 429)) => Ok(None),
            Err(_) => Err(unreachable()),
        }
    }
}

pub(crate) fn unreachable() -> Status {
    Status::unavailable("a shard that the request depends on does not answer").retry_after(1)
}

/// The system's clusters are on every shard, and so on none in particular.
fn parse(asked: &str) -> Option<WorkspacePath> {
    WorkspacePath::parse(&without_home_alias(asked)).filter(|_| !asked.starts_with("system:"))
}
