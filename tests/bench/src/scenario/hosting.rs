//! `sync-agent --workloads`: many tenants, each with a release of the chart that `helm create` writes.

use std::path::Path;
use std::process::Command;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use serde_json::{Value, json};
use warren_harness::{Client, Hosting, Launch, MERGE_PATCH, within};
use warren_meta::{Object, yaml};

use super::Outcome;
use crate::load::{Bench, Until, percentile};
use crate::report::{Fact, Unit};
use crate::tree::{Tree, tenant};
use crate::usage::Usage;

const CLIENTS: usize = 4;
const CHANGES: usize = 1000;
const PATIENCE: Duration = Duration::from_secs(1800);
const DEPLOYMENT: &str = "/apis/apps/v1/namespaces/default/deployments/web";
const COPIES: &str = "/apis/apps/v1/deployments";
/// Helm keeps about this much in a Secret for each revision of such a release.
const RECORD_BYTES: usize = 8 << 10;

pub async fn run(bench: &Bench) -> Result<Outcome> {
    let (server, _) = bench.own_server()?;
    let cluster = Launch::kube_apiserver().node(&["--files=false"]).start().await?;
    let tree = Tree::plant_in(bench, &tenant(bench, "hosting").await?).await?;
    let warren = Path::new(server.process.command.get_program());
    let mut hosting = Hosting::start(warren, &server.kubeconfig(), tree.parent.clone(), &cluster, &[]).await?;
    let tenants = bench.sizes.releases.get();
    tree.grow(8, tenants).await?;
    let release = release()?;

    let start = Instant::now();
    let install = async |_, serial: usize| {
        let tenant = tree.child(serial % tenants);
        hosting.bind(&tenant).await?;
        for (path, object) in &release {
            tenant.post(path, object).await?.ok()?;
        }
        until_available(&tenant).await
    };
    bench.drive(CLIENTS, Until::Count(tenants), install).await.with_context(|| hosting.agent.log_tail())?;
    let mut facts = vec![Fact::new("until every release is available", start.elapsed().as_secs_f64(), Unit::Time)];
    let usage = Usage::of(&[hosting.agent.pid()])?;
    facts.push(Fact::new("the agent's CPU for each release", usage.cpu.as_secs_f64() / tenants as f64, Unit::Time));

    let delays = time_changes(&tree, tenants, &cluster.admin()).await?;
    facts.push(Fact::new("from a change's request until the cluster has it, p50", percentile(&delays, 50), Unit::Time));
    facts.push(Fact::new("the same, p99", percentile(&delays, 99), Unit::Time));
    facts.push(Fact::new("the agent's peak memory", hosting.agent.peak_and_program_bytes()?.0 as f64, Unit::Bytes));

    // A start lists everything, and the last tenant's change waits for its turn.
    hosting.agent.kill();
    let last = tree.child(tenants - 1);
    last.patch(DEPLOYMENT, MERGE_PATCH, &json!({"spec": {"replicas": 2}})).await?.ok()?;
    let start = Instant::now();
    hosting.agent.restart()?;
    until_available(&last).await?;
    facts.push(Fact::new("from a restart until a change has run", start.elapsed().as_secs_f64(), Unit::Time));
    facts.push(Fact::new("its peak memory after that", hosting.agent.peak_and_program_bytes()?.0 as f64, Unit::Bytes));
    Ok(Outcome { sample: None, facts })
}

/// Returns each object of a release, with the path of its collection.
fn release() -> Result<Vec<(String, Value)>> {
    let directory = tempfile::TempDir::new()?;
    let helm = |arguments: &[&str]| {
        let output = Command::new("helm").args(arguments).current_dir(directory.path()).output()?;
        ensure!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
        Ok(output.stdout)
    };
    helm(&["create", "web"])?;
    let mut objects = yaml::parse_all(&helm(&["template", "web", "./web", "--skip-tests"])?)?;
    objects.retain(Value::is_object);
    let record = json!({"release": "x".repeat(RECORD_BYTES)});
    objects.push(json!({"apiVersion": "v1", "kind": "Secret", "metadata": {"name": "record"}, "stringData": record}));
    let with_path = |object: Value| {
        let root = if object.api_version() == "v1" { "api" } else { "apis" };
        (format!("/{root}/{}/namespaces/default/{}s", object.api_version(), object.kind().to_lowercase()), object)
    };
    Ok(objects.into_iter().map(with_path).collect())
}

async fn until_available(tenant: &Client) -> Result<()> {
    let is_available = async || {
        let deployment = tenant.get(DEPLOYMENT).await?.ok()?;
        ensure!(deployment["status"]["availableReplicas"] == deployment["spec"]["replicas"], "it is {deployment}");
        Ok(())
    };
    within(PATIENCE, "a release", is_available).await
}

/// Changes one tenant's Deployment after another's. Returns the delays in order of length.
async fn time_changes(tree: &Tree<'_>, tenants: usize, cluster: &Client) -> Result<Vec<Duration>> {
    let newest = cluster.get(&format!("{COPIES}?limit=1")).await?.ok()?;
    let mut copies =
        cluster.watch(&format!("{COPIES}?resourceVersion={}", newest["metadata"]["resourceVersion"].text())).await?;
    let mut delays = Vec::new();
    for serial in 0..CHANGES {
        let deadline = 1000 + serial;
        let start = Instant::now();
        let patch = json!({"spec": {"progressDeadlineSeconds": deadline}});
        tree.child(serial % tenants).patch(DEPLOYMENT, MERGE_PATCH, &patch).await?.ok()?;
        loop {
            let event: Value = serde_json::from_slice(&copies.next_line().await?.context("the watch ended")?)?;
            if event["object"]["spec"]["progressDeadlineSeconds"] == deadline {
                break;
            }
        }
        delays.push(start.elapsed());
    }
    delays.sort();
    Ok(delays)
}
