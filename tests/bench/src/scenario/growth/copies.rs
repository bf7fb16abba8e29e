//! Work that goes through all objects of a workspace: paged lists, restores, mirrors and moves.

use std::fs;
use std::path::Path;
use std::process::Command;

use anyhow::{Result, ensure};
use serde_json::{Value, json};
use warren_harness::{Client, LocalCluster, MERGE_PATCH, eventually};
use warren_meta::Object;

use super::Growth;
use super::clock::{Clock, Cpu};
use crate::load::{Bench, Until};
use crate::tree::{WORKSPACES, tenant, workspace};

const CONFIG_MAPS: &str = "/api/v1/namespaces/default/configmaps";
const KCP: &str = "/apis/apis.kcp.io/v1alpha2";
const MIGRATIONS: &str = "/apis/migration.kcp.io/v1alpha1/logicalclustermigrations";
const PAGE: usize = 500;

pub(super) async fn run(growth: &mut Growth<'_>) -> Result<()> {
    let bench = growth.bench;
    let only_server = |cpu: Cpu| Cpu { server: cpu.server, ..Cpu::default() };
    let name = "page through a list after half of it changed";
    growth.compare(name, 50_000, async |count| page(bench, count).await.map(only_server)).await;
    growth.compare("restore", 20_000, async |count| restore(bench, count).await.map(only_server)).await;

    let cluster = LocalCluster::start(warren(bench)?).await?;
    let shards = Shards { bench, root: &cluster.admin, pids: servers_of(&cluster)? };
    shards.root.post(&format!("{KCP}/apibindings"), &migration_binding()).await?.ok()?;
    growth.compare("move", 20_000, async |count| shards.migrate(count).await.map(only_server)).await;
    growth.compare("mirror", 10_000, async |count| shards.mirror(count).await.map(only_server)).await;
    Ok(())
}

fn warren(bench: &Bench) -> Result<&Path> {
    Ok(Path::new(bench.own_server()?.0.process.command.get_program()))
}

fn new_name() -> String {
    format!("growth-{:08x}", rand::random::<u32>())
}

async fn times(bench: &Bench, count: usize, request: impl AsyncFn(usize) -> Result<Value>) -> Result<()> {
    let first = bench.next_serial.get();
    let each = async |_, serial| request(serial - first).await.map(drop);
    bench.drive(bench.sizes.clients.get(), Until::Count(count), each).await.map(drop)
}

/// Creates objects that have only a name.
async fn fill(bench: &Bench, workspace: &Client, path: &str, count: usize) -> Result<()> {
    let named = |number| json!({"metadata": {"name": format!("o{number}")}});
    times(bench, count, async |number| workspace.post(path, &named(number)).await?.ok()).await
}

async fn page(bench: &Bench, count: usize) -> Result<Cpu> {
    let workspace = tenant(bench, &new_name()).await?;
    fill(bench, &workspace, CONFIG_MAPS, count).await?;
    let mut list = workspace.get(&format!("{CONFIG_MAPS}?limit=1")).await?.ok()?;
    let change = json!({"data": {"changed": "yes"}});
    let patch = async |half| workspace.patch(&format!("{CONFIG_MAPS}/o{}", half * 2), MERGE_PATCH, &change).await?.ok();
    times(bench, count / 2, patch).await?;
    bench.settle().await?;
    let (mut clock, mut listed) = (Clock::start(&bench.pids)?, 0);
    while let Some(token) = list["metadata"]["continue"].as_str().filter(|token| !token.is_empty()) {
        list = workspace.get(&format!("{CONFIG_MAPS}?limit={PAGE}&continue={token}")).await?.ok()?;
        listed += list["items"].items().len();
    }
    ensure!(listed == count, "the pages had {listed} objects");
    clock.read()
}

async fn restore(bench: &Bench, count: usize) -> Result<Cpu> {
    let (name, directory) = (new_name(), tempfile::tempdir()?);
    fill(bench, &tenant(bench, &name).await?, CONFIG_MAPS, count).await?;
    let run = |arguments: &[&str]| {
        let mut command = Command::new(fs::canonicalize(warren(bench)?)?);
        command.current_dir(&directory).args(arguments).arg("--kubeconfig").arg(bench.own_server()?.0.kubeconfig());
        let output = command.output()?;
        ensure!(output.status.success(), "{command:?}: {}", String::from_utf8_lossy(&output.stderr));
        Ok(())
    };
    run(&["backup", &format!("root:{name}"), "-o", "archive"])?;
    let mut clock = Clock::start(&bench.pids)?;
    run(&["restore", "archive", &format!("root:{name}"), "--replace"])?;
    clock.read_when_settled(bench).await
}

/// Returns the processes of the cluster that are Warren's, so not etcd.
fn servers_of(cluster: &LocalCluster) -> Result<Vec<u32>> {
    let script = cluster.script.pid();
    let children = fs::read_to_string(format!("/proc/{script}/task/{script}/children"))?;
    let is_warren =
        |pid: &&str| fs::read_to_string(format!("/proc/{pid}/comm")).is_ok_and(|name| name.trim() != "etcd");
    children.split_whitespace().filter(is_warren).map(|pid| Ok(pid.parse()?)).collect()
}

fn migration_binding() -> Value {
    kcp_object(
        "APIBinding",
        "migration",
        json!({"reference": {"export": {"path": "root", "name": "migration.kcp.io"}}}),
    )
}

fn kcp_object(kind: &str, name: &str, spec: Value) -> Value {
    json!({"apiVersion": "apis.kcp.io/v1alpha2", "kind": kind, "metadata": {"name": name}, "spec": spec})
}

struct Shards<'a> {
    bench: &'a Bench,
    root: &'a Client,
    pids: Vec<u32>,
}

impl Shards<'_> {
    /// Returns a new workspace on the shard, with its cluster's name.
    async fn workspace(&self, name: &str, shard: &str) -> Result<(Client, String)> {
        let mut object = workspace(name);
        object["spec"]["location"] = json!({"selector": {"matchLabels": {"name": shard}}});
        self.root.post(WORKSPACES, &object).await?.ok()?;
        let client = self.root.workspace(&format!("root:{name}"));
        let ready = async || client.get("/api/v1/namespaces/default").await?.ok();
        let cluster = eventually(name, ready).await?.annotation("kcp.io/cluster").unwrap_or_default().to_owned();
        Ok((client, cluster))
    }

    /// A workspace's ServiceAccounts are mirrored once it has an export, and before that export.
    async fn mirror(&self, count: usize) -> Result<Cpu> {
        let name = new_name();
        let (provider, _) = self.workspace(&name, "root").await?;
        let (consumer, _) = self.workspace(&new_name(), "second").await?;
        fill(self.bench, &provider, "/api/v1/namespaces/default/serviceaccounts", count).await?;
        let reference = json!({"reference": {"export": {"path": format!("root:{name}"), "name": "things"}}});
        let binding = kcp_object("APIBinding", "things", reference);

        let mut clock = Clock::start(&self.pids)?;
        provider.post(&format!("{KCP}/apiexports"), &kcp_object("APIExport", "things", json!({}))).await?.ok()?;
        let is_bound = async || {
            // This is refused until the provider is known there, and again once the binding exists.
            consumer.post(&format!("{KCP}/apibindings"), &binding).await?;
            Ok(consumer.get(&format!("{KCP}/apibindings/things")).await?.json()?["status"]["phase"] == "Bound")
        };
        clock.read_when(is_bound).await
    }

    async fn migrate(&self, count: usize) -> Result<Cpu> {
        let name = new_name();
        let (workspace, cluster) = self.workspace(&name, "root").await?;
        fill(self.bench, &workspace, CONFIG_MAPS, count).await?;
        let migration = json!({
            "apiVersion": "migration.kcp.io/v1alpha1", "kind": "LogicalClusterMigration", "metadata": {"name": name},
            "spec": {"logicalCluster": cluster, "destinationShard": "second"},
        });
        let mut clock = Clock::start(&self.pids)?;
        self.root.post(MIGRATIONS, &migration).await?.ok()?;
        let is_completed = async || {
            let status = self.root.get(&format!("{MIGRATIONS}/{name}")).await?.ok()?["status"].take();
            ensure!(status["phase"] != "Failed", "the move has failed: {status}");
            Ok(status["phase"] == "Completed")
        };
        clock.read_when(is_completed).await
    }
}
