//! `orphans`: the logical clusters that no Workspace names, on all shards.

use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};
use clap::{Args, Subcommand};
use http::Method;
use serde_json::{Value, json};
use tokio::time::{Instant, sleep};
use warren_meta::well_known::{annotations, labels};
use warren_meta::{ClusterName, Object, WorkspacePath};

use crate::api::{Api, WORKSPACES, refusal};
use crate::print::table;
use crate::session::{Connection, Session};

const SHARDS: &str = "/clusters/root/apis/core.kcp.io/v1alpha1/shards";
const LOGICAL_CLUSTERS: &str = "apis/core.kcp.io/v1alpha1/logicalclusters";
const LOGICAL_CLUSTER: &str = "apis/core.kcp.io/v1alpha1/logicalclusters/cluster";
const TIMEOUT: Duration = Duration::from_secs(60);
const PAUSE: Duration = Duration::from_millis(100);

#[derive(Debug, Args)]
pub struct Orphans {
    #[command(subcommand)]
    action: Option<Action>,
    #[command(flatten)]
    connection: Connection,
}

#[derive(Debug, Subcommand)]
enum Action {
    /// Create a Workspace for an orphan, which opens it and the workspaces below it
    Adopt {
        /// The orphan's cluster name
        cluster: String,
        /// The path of the new Workspace, such as `root:org:team`
        path: String,
    },
    /// Delete an orphan, its content and the workspaces below it
    Purge {
        /// The orphan's cluster name
        cluster: String,
    },
}

struct Shard {
    name: String,
    api: Api,
}

/// An orphan's LogicalCluster, and the shard that holds it.
struct Orphan<'a> {
    shard: &'a Shard,
    cluster: WorkspacePath,
    logical: Value,
}

impl Orphans {
    pub async fn run(self) -> Result<()> {
        let shards = connect_to_shards(&self.connection.open()?).await?;
        match self.action {
            None => list(&shards).await,
            Some(Action::Adopt { cluster, path }) => adopt(&shards, &cluster, &path).await,
            Some(Action::Purge { cluster }) => purge(find(&shards, &cluster).await?).await,
        }
    }
}

/// Each shard is asked at its own address, since none of them, and no front-proxy, lists the clusters of all.
async fn connect_to_shards(session: &Session) -> Result<Vec<Shard>> {
    let api = session.connect().await?;
    let list = api.fetch(SHARDS).await.context("cannot list the Shards in root")?;
    let mut shards = Vec::new();
    for shard in list["items"].items() {
        let url = shard["spec"]["baseURL"].text();
        ensure!(url.starts_with("https://"), "the baseURL of the shard {} is not https", shard.name());
        let api = session.connect_as(&session.context, session.cluster.clone(), url).await?;
        shards.push(Shard { name: shard.name().into(), api });
    }
    Ok(shards)
}

impl Shard {
    async fn orphans(&self) -> Result<Vec<Value>> {
        let url = format!("/clusters/*/{LOGICAL_CLUSTERS}?labelSelector={}", warren_client::escaped(labels::ORPHANED));
        let mut found = Vec::new();
        let keep = |logical: &Value| {
            found.push(logical.clone());
            Ok(())
        };
        let listed = self.api.each(&url, keep).await;
        listed.with_context(|| format!("cannot ask the shard {}, which answers only system:masters", self.name))?;
        Ok(found)
    }

    /// Returns the LogicalCluster at a path or name, if this shard holds it.
    async fn logical_cluster(&self, path: &WorkspacePath) -> Result<Option<Value>> {
        // A get would be told to try again for a cluster that is on another shard.
        let mut found = None;
        let keep = |logical: &Value| {
            let is_at_path = logical.annotation(annotations::PATH) == Some(path.as_str()) && !is_orphan(logical);
            if is_at_path || cluster_of(logical) == path.as_str() {
                found = Some(logical.clone());
            }
            Ok(())
        };
        self.api.each(&format!("/clusters/*/{LOGICAL_CLUSTERS}"), keep).await?;
        Ok(found)
    }
}

fn cluster_of(logical: &Value) -> &str {
    logical.annotation(annotations::CLUSTER).unwrap_or_default()
}

fn is_orphan(logical: &Value) -> bool {
    logical.label(labels::ORPHANED).is_some()
}

fn reason_of(logical: &Value) -> &str {
    if logical.is_deleting() {
        return "Deleting";
    }
    let mut conditions = logical["status"]["conditions"].items().iter();
    conditions.find(|condition| condition["type"] == "NamedByWorkspace").map_or("", |found| found["reason"].text())
}

/// Shows what the shards that answer have, and then fails if any did not.
async fn list(shards: &[Shard]) -> Result<()> {
    let mut rows = vec![["CLUSTER", "SHARD", "FORMER PATH", "REASON"].map(String::from)];
    let mut outcome = Ok(());
    for shard in shards {
        match shard.orphans().await {
            Ok(orphans) => rows.extend(orphans.iter().map(|logical| {
                let path = logical.annotation(annotations::PATH).unwrap_or_default();
                [cluster_of(logical), &shard.name, path, reason_of(logical)].map(String::from)
            })),
            Err(error) => outcome = Err(error),
        }
    }
    match rows.len() {
        1 if outcome.is_ok() => say!("No orphans.")?,
        1 => {}
        _ => table(&rows)?,
    }
    outcome
}

async fn find<'a>(shards: &'a [Shard], name: &str) -> Result<Orphan<'a>> {
    let cluster = ClusterName::parse(name).with_context(|| format!("{name:?} is not the name of a cluster"))?;
    for shard in shards {
        if let Some(logical) = shard.orphans().await?.into_iter().find(|logical| cluster_of(logical) == name) {
            return Ok(Orphan { shard, cluster: (&cluster).into(), logical });
        }
    }
    bail!("{name} is not an orphan on any shard")
}

async fn purge(orphan: Orphan<'_>) -> Result<()> {
    let Orphan { shard, cluster, logical } = orphan;
    // With the version, so that a cluster that has been adopted meanwhile is not deleted.
    let preconditions = json!({"uid": logical.uid(), "resourceVersion": logical["metadata"]["resourceVersion"]});
    let options = json!({"apiVersion": "v1", "kind": "DeleteOptions", "preconditions": preconditions});
    let url = format!("/clusters/{cluster}/{LOGICAL_CLUSTER}");
    shard.api.stream(Method::DELETE, &url, options.to_string().into()).await?;
    let deadline = Instant::now() + TIMEOUT;
    while let Some(left) = shard.orphans().await?.into_iter().find(|other| other.uid() == logical.uid()) {
        if Instant::now() > deadline {
            let mut conditions = left["status"]["conditions"].items().iter();
            let held = conditions.find(|condition| condition["type"] == "WorkspaceContentDeleted");
            let why = held.map_or("", |condition| condition["message"].text());
            bail!("{cluster} is still being deleted after {TIMEOUT:?}. {why}");
        }
        sleep(PAUSE).await;
    }
    Ok(say!("Purged {cluster}.")?)
}

/// The Workspace asks for the cluster, and the cluster is told to accept that very Workspace. Neither alone has any
/// effect, so an adoption that was interrupted can be run again.
async fn adopt(shards: &[Shard], name: &str, path: &str) -> Result<()> {
    let path = WorkspacePath::parse(path.trim_start_matches(':')).context("the path is not a workspace's")?;
    let parent = path.parent().context("the path needs a parent, as in root:team")?;
    let Orphan { shard, cluster, mut logical } = find(shards, name).await?;
    match reason_of(&logical) {
        "Deleting" => bail!("{cluster} is being deleted"),
        "ParentOrphaned" => bail!("{cluster} still has its Workspace; adopt {}", logical["spec"]["owner"]["cluster"]),
        _ => {}
    }
    let mut holder = None;
    for other in shards {
        let is_duplicate = other.name != shard.name && other.logical_cluster(&cluster).await?.is_some();
        ensure!(!is_duplicate, "the shard {} has {cluster} too; this copy can only be purged", other.name);
        if let Some(found) = other.logical_cluster(&parent).await?.filter(|found| !is_orphan(found)) {
            holder = Some((&other.api, cluster_of(&found).to_owned()));
        }
    }
    let (api, parent_cluster) = holder.with_context(|| format!("there is no workspace {parent}"))?;

    let object = format!("{WORKSPACES}/{}", path.base());
    let mut workspace = api.create(&parent, WORKSPACES, &workspace_for(&logical, path.base())).await;
    if refusal(&workspace) == Some(409) {
        workspace = api.get(&parent, &object).await;
    }
    let workspace = workspace?;
    let is_ours = workspace.annotation(annotations::ADOPTS) == Some(name);
    ensure!(is_ours, "the workspace {path} exists; choose another path");
    logical.set_annotation(annotations::ADOPTED_BY, &format!("{parent_cluster}/{}/{}", path.base(), workspace.uid()));
    shard.api.replace(&cluster, LOGICAL_CLUSTER, &logical).await?;

    let deadline = Instant::now() + TIMEOUT;
    while is_orphan(&shard.api.get(&cluster, LOGICAL_CLUSTER).await?) {
        ensure!(Instant::now() < deadline, "{cluster} is still closed after {TIMEOUT:?}; is the cache server up?");
        sleep(PAUSE).await;
    }
    Ok(say!("Adopted {cluster} as {path}.")?)
}

fn workspace_for(logical: &Value, name: &str) -> Value {
    let mut workspace = json!({
        "apiVersion": "tenancy.kcp.io/v1alpha1", "kind": "Workspace",
        "metadata": {"name": name, "annotations": {annotations::ADOPTS: cluster_of(logical)}},
    });
    if let Some((path, name)) = logical.annotation(annotations::TYPE).and_then(|own| own.rsplit_once(':')) {
        workspace["spec"] = json!({"type": {"path": path, "name": name}});
    }
    workspace
}
