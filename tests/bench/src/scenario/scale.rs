//! Whether the cost of an operation grows with what else the server or the workspace holds.

use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use serde_json::{Value, json};
use warren_harness::Client;

use super::Outcome;
use crate::config_map::ConfigMaps;
use crate::load::{Bench, Until};
use crate::report::{Fact, Unit};
use crate::tree::Tree;
use crate::usage::Usage;

const FEW: usize = 1000;
/// Workspaces that are made, bound and deleted for one measurement.
const PROBES: usize = 2000;
const IDLE: Duration = Duration::from_secs(20);

/// The CPU of a get and of a create.
async fn object_costs(bench: &Bench, workspace: &Client) -> Result<Vec<f64>> {
    let maps = ConfigMaps::prepare_in(bench, workspace, FEW).await?;
    let create = bench.measure(maps.fill(bench.sizes.objects.get())).await?;
    let get = bench.timed(bench.sizes.clients.get(), async |_, serial| maps.get(serial % FEW).await.map(drop)).await?;
    Ok(vec![get.cpu_seconds_each, create.cpu_seconds_each])
}

async fn all_costs(bench: &Bench, tree: &Tree<'_>, consumers: &Client) -> Result<Vec<f64>> {
    bench.settle().await?;
    let (create, probes) = tree.grow(bench.sizes.clients.get(), PROBES).await?;
    let bind = tree.bind(consumers, probes.clone()).await?;
    let mut costs = object_costs(bench, &tree.child(probes.start)).await?;
    let delete = tree.fell(probes.start + 1..probes.end).await?;
    tree.fell(probes.start..probes.start + 1).await?;
    costs.extend([bind, create, delete].map(|sample| sample.cpu_seconds_each));
    Ok(costs)
}

fn growth(small: &[f64], large: &[f64], against: &str) -> Vec<Fact> {
    let names = ["get", "create", "bind", "workspace creation", "workspace deletion"];
    let ratios = names.iter().zip(small.iter().zip(large));
    ratios
        .map(|(name, (small, large))| Fact::new(format!("CPU of {name}, {against}"), large / small, Unit::Times))
        .collect()
}

pub async fn many_workspaces(bench: &mut Bench) -> Result<Outcome> {
    let (clients, count) = (bench.sizes.clients.get(), bench.sizes.many_workspaces.get());
    let tree = Tree::plant(bench).await?;
    let consumers = tree.export().await?;
    tree.grow(clients, 10).await?;
    // Series appear with the first request of their kind.
    all_costs(bench, &tree, &consumers).await?;
    let series = bench.metrics().await?.len();
    tree.grow(clients, FEW - 10).await?;
    let small = all_costs(bench, &tree, &consumers).await?;
    let (sample, _) = tree.grow(clients, count.saturating_sub(FEW).max(1)).await?;
    let mut facts = growth(&small, &all_costs(bench, &tree, &consumers).await?, &format!("against {FEW} workspaces"));
    bench.settle().await?;
    let before = Usage::of(&bench.pids)?;
    tokio::time::sleep(IDLE).await;
    let after = Usage::of(&bench.pids)?;
    let (added, probe) = (bench.metrics().await?.len() as f64 - series as f64, tree.child(0));
    facts.extend([
        Fact::new("all memory, for each workspace", after.resident_bytes / count as f64, Unit::Bytes),
        Fact::new("share of a core when idle", (after.cpu - before.cpu).div_duration_f64(IDLE), Unit::Share),
        Fact::new("metric series more than with 10", added, Unit::Count),
    ]);
    let (server, _) = bench.server.as_mut().context("the server is not ours to restart")?;
    server.process.terminate().await?;
    let start = Instant::now();
    server.restart().await?;
    server.user("bench")?.at(&probe.url()).get("/api/v1/namespaces/default").await?.expect(200)?;
    facts.push(Fact::new("restart to ready", start.elapsed().as_secs_f64(), Unit::Time));
    Ok(Outcome { sample: Some(sample), facts })
}

pub async fn crowded_workspace(bench: &Bench) -> Result<Outcome> {
    let binding = |number: usize| {
        let subjects = json!([{"kind": "User", "name": format!("user-{number}")}]);
        json!({"metadata": {"name": format!("b{number}")}, "roleRef": {"kind": "ClusterRole", "name": "view"}, "subjects": subjects})
    };
    let crd = |number: usize| {
        let version =
            json!({"name": "v1", "served": true, "storage": true, "schema": {"openAPIV3Schema": {"type": "object"}}});
        let (group, names) = (format!("g{number}.example.com"), json!({"plural": "things", "kind": "Thing"}));
        json!({"metadata": {"name": format!("things.{group}")}, "spec": {"group": group, "scope": "Cluster", "names": names, "versions": [version]}})
    };
    let crowds: [(_, _, &dyn Fn(usize) -> Value, _); 2] = [
        ("role bindings", "/apis/rbac.authorization.k8s.io/v1/clusterrolebindings", &binding, [10, 1000]),
        ("CRDs", "/apis/apiextensions.k8s.io/v1/customresourcedefinitions", &crd, [5, 500]),
    ];
    let (tree, mut facts) = (Tree::plant(bench).await?, Vec::new());
    for (name, path, object, counts) in crowds {
        let mut costs = Vec::new();
        for count in counts {
            let workspace = tree.child(tree.grow(1, 1).await?.1.start);
            let create = async |_, serial| workspace.post(path, &object(serial)).await?.expect(201).map(drop);
            bench.drive(8, Until::Count(count), create).await?;
            bench.settle().await?;
            costs.push(object_costs(bench, &workspace).await?);
        }
        facts.extend(growth(&costs[0], &costs[1], &format!("{} {name} against {}", counts[1], counts[0])));
    }
    Ok(Outcome { sample: None, facts })
}
