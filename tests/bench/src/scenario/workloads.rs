//! The workload kinds: what a Deployment costs to create, and what binding the kinds adds to a workspace.

use std::time::Duration;

use anyhow::{Result, ensure};
use serde_json::{Value, json};
use warren_harness::{Client, eventually};

use super::Outcome;
use crate::load::{Bench, Sample, Until};
use crate::report::{Fact, Unit};
use crate::tree::Tree;

const BINDINGS: &str = "/apis/apis.kcp.io/v1alpha2/apibindings";
/// So few are made and bound well before the first falls asleep.
const WORKSPACES: usize = 500;
/// The gauges of memory follow the writes within this time.
const GAUGE_DELAY: Duration = Duration::from_secs(3);

async fn bind(workspace: &Client) -> Result<()> {
    let spec = json!({"reference": {"export": {"path": "root", "name": "workloads.warren.io"}}});
    let binding = json!({"apiVersion": "apis.kcp.io/v1alpha2", "kind": "APIBinding", "metadata": {"name": "workloads"}, "spec": spec});
    workspace.post(BINDINGS, &binding).await?.expect(201)?;
    let is_bound = async || {
        ensure!(workspace.get(&format!("{BINDINGS}/workloads")).await?.ok()?["status"]["phase"] == "Bound");
        Ok(())
    };
    eventually("the workload kinds", is_bound).await
}

/// It has about what a small chart's Deployment has.
fn deployment(serial: usize) -> Value {
    let labels = json!({"app.kubernetes.io/name": "web", "app.kubernetes.io/instance": format!("release-{serial}")});
    let probe = json!({"httpGet": {"path": "/", "port": "http"}});
    let container = json!({
        "name": "web", "image": "nginx:1.27", "ports": [{"name": "http", "containerPort": 80}],
        "env": [{"name": "MODE", "value": "production"}], "livenessProbe": probe, "readinessProbe": probe,
        "resources": {"requests": {"cpu": "100m", "memory": "128Mi"}},
    });
    let template =
        json!({"metadata": {"labels": labels}, "spec": {"serviceAccountName": "web", "containers": [container]}});
    json!({
        "apiVersion": "apps/v1", "kind": "Deployment", "metadata": {"name": format!("web-{serial}"), "labels": labels},
        "spec": {"replicas": 2, "selector": {"matchLabels": labels}, "template": template},
    })
}

pub async fn create_deployments(bench: &Bench) -> Result<Sample> {
    let (client, count) = (&bench.client, bench.sizes.objects.get().div_ceil(4));
    if client.get("/apis/apps/v1").await?.status == 404 {
        bind(client).await?;
    }
    client.post("/api/v1/namespaces", &json!({"metadata": {"name": bench.name}})).await?.ok()?;
    let path = format!("/apis/apps/v1/namespaces/{}/deployments", bench.name);
    let create = async |_, serial| client.post(&path, &deployment(serial)).await?.expect(201).map(drop);
    let clients = bench.sizes.clients.get();
    bench.drive(clients, Until::Count(count / 10), create).await?;
    bench.measure(bench.drive(clients, Until::Count(count), create)).await
}

pub async fn bind_workloads(bench: &Bench) -> Result<Outcome> {
    let (tree, clients) = (Tree::plant(bench).await?, bench.sizes.clients.get());
    let awake_bytes = async || {
        tokio::time::sleep(GAUGE_DELAY).await;
        bench.gauge("warren_awake_memory_bytes").await
    };
    bind(&tree.parent).await?;
    tree.grow(clients, WORKSPACES).await?;
    let before = awake_bytes().await?;
    bench.next_serial.set(0);
    let bind_child = async |_, serial| bind(&tree.child(serial)).await;
    let sample = bench.measure(bench.drive(clients, Until::Count(WORKSPACES), bind_child)).await?;
    let added = (awake_bytes().await? - before) / WORKSPACES as f64;
    Ok(Outcome { sample: Some(sample), facts: vec![Fact::new("added to an awake workspace", added, Unit::Bytes)] })
}
