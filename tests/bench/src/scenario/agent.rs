//! The sync agent: copying objects to kube-apiserver, and bringing their status back.

use std::collections::BTreeSet;
use std::path::Path;
use std::time::Instant;

use anyhow::{Context, Result, ensure};
use serde_json::{Value, json};
use warren_harness::{Client, Launch, MERGE_PATCH, PUBLISHED_RESOURCES, Publishing, eventually};
use warren_meta::{Object, yaml};

use super::Outcome;
use crate::load::{Bench, Until};
use crate::report::{Fact, Unit};
use crate::tree::Tree;
use crate::usage::Usage;

const TENANTS: usize = 100;
const OBJECTS: usize = 5000;
const ALL: &str = "/apis/example.com/v1/widgets";

pub async fn run(bench: &Bench) -> Result<Outcome> {
    let (server, _) = bench.server.as_ref().context("the server was not started here")?;
    let (cluster, tree) = (Launch::kube_apiserver().start().await?, Tree::plant(bench).await?);
    let service = cluster.admin();
    publish(&service).await?;
    let kubeconfig = cluster.kubeconfig_for(&service.url(), cluster.token("reference-admin")?)?;
    let publishing = Publishing::new(server, tree.parent.clone(), &kubeconfig).await?;
    let (mut agent, _) = publishing.start(Path::new(server.process.command.get_program()), &[])?;
    for number in tree.grow(8, TENANTS).await?.1 {
        publishing.bind(&tree.child(number), 1).await.with_context(|| agent.log_tail())?;
    }
    agent.kill();
    let create = async |_, serial: usize| {
        let metadata = json!({"name": format!("o{serial}"), "annotations": {"payload": "x".repeat(1024)}});
        let widget = json!({"apiVersion": "example.com/v1", "kind": "Widget", "metadata": metadata, "spec": {}});
        tree.child(serial % TENANTS)
            .post("/apis/example.com/v1/namespaces/default/widgets", &widget)
            .await?
            .ok()
            .map(drop)
    };
    bench.drive(16, Until::Count(OBJECTS), create).await?;

    let start = Instant::now();
    agent.restart()?;
    let paths = Vec::from_iter(copies(&service).await.with_context(|| agent.log_tail())?);
    let (copied, up) = (start.elapsed(), json!({"status": {"phase": "Up"}}));
    let report =
        async |_, serial: usize| service.patch(&paths[serial % OBJECTS], MERGE_PATCH, &up).await?.ok().map(drop);
    bench.drive(16, Until::Count(OBJECTS), report).await?;
    for tenant in (0..TENANTS).map(|number| tree.child(number)) {
        eventually("the status", async || {
            ensure!(tenant.get(ALL).await?.ok()?["items"].items().iter().all(|own| own["status"] == up["status"]));
            Ok(())
        })
        .await?;
    }
    let (done, usage) = (start.elapsed(), Usage::of(&[agent.pid()])?);
    let facts = vec![
        Fact::new("from the agent's start until all are copied", copied.as_secs_f64(), Unit::Time),
        Fact::new("until all have a status, and it is back", done.as_secs_f64(), Unit::Time),
        Fact::new("the agent's CPU", usage.cpu.as_secs_f64(), Unit::Time),
        Fact::new("the agent's memory", usage.resident_bytes, Unit::Bytes),
    ];
    Ok(Outcome { sample: None, facts })
}

async fn publish(service: &Client) -> Result<()> {
    for crd in [
        &include_bytes!("../../../../deploy/warren-sync-agent/crds/publishedresources.yaml")[..],
        include_bytes!("../../../../config/examples/widgets-crd.yaml"),
    ] {
        service.post("/apis/apiextensions.k8s.io/v1/customresourcedefinitions", &yaml::parse(crd)?).await?.ok()?;
    }
    let mut published: Value = yaml::parse(include_bytes!("../../../../config/examples/published-widgets.yaml"))?;
    published.unset(&["spec", "related"]);
    eventually("the Widgets", async || service.get(ALL).await?.ok()).await?;
    eventually("the publication", async || service.post(PUBLISHED_RESOURCES, &published).await?.ok().map(drop)).await
}

/// The URLs of their status, once all are there.
async fn copies(service: &Client) -> Result<BTreeSet<String>> {
    let mut paths = BTreeSet::new();
    // A server may end a watch that falls behind.
    while paths.len() < OBJECTS {
        let mut watch = service.watch(&format!("{ALL}?resourceVersion=0")).await?;
        while paths.len() < OBJECTS
            && let Some(line) = watch.next_line().await?
        {
            let copy = serde_json::from_slice::<Value>(&line)?["object"].take();
            paths.insert(format!(
                "/apis/example.com/v1/namespaces/{}/widgets/{}/status",
                copy.namespace(),
                copy.name()
            ));
        }
    }
    Ok(paths)
}
