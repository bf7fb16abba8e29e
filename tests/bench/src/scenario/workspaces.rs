//! Creating workspaces under one parent. Each is timed from its request until a watch shows it Ready.

use std::cell::RefCell;
use std::collections::HashMap;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use serde::Deserialize;
use serde_json::{Value, json};
use tokio::try_join;
use warren_harness::{Client, eventually};

use super::Outcome;
use crate::config_map::resource_version;
use crate::load::{Bench, Until};

pub const PATH: &str = "/apis/tenancy.kcp.io/v1alpha1/workspaces";

/// When each workspace that is not yet Ready was asked for.
type Pending = RefCell<HashMap<String, Instant>>;

pub async fn run(bench: &Bench) -> Result<Outcome> {
    if bench.client.get("/apis/tenancy.kcp.io/v1alpha1").await?.status == 404 {
        return Ok(Outcome::Skipped("the server has no workspaces"));
    }
    bench.client.post(PATH, &workspace(&bench.name)).await?.ok()?;
    let parent = eventually("the parent workspace", async || {
        let parent = bench.client.get(&format!("{PATH}/{}", bench.name)).await?.ok()?;
        ensure!(parent["status"]["phase"] == "Ready", "it is {}", parent["status"]);
        Ok(bench.client.at(parent["spec"]["URL"].as_str().context("it has no URL")?))
    });
    let parent = parent.await?;
    let version =
        eventually("access to the parent", async || resource_version(&parent.get(PATH).await?.expect(200)?)).await?;

    let (count, pending) = (bench.sizes.workspaces.get(), Pending::default());
    let create = async |_, serial| {
        let name = format!("w{serial}");
        let body = workspace(&name);
        pending.borrow_mut().insert(name, Instant::now());
        parent.post(PATH, &body).await?.expect(201).map(drop)
    };
    let creating = bench.drive(bench.sizes.clients.get(), Until::Count(count), create);
    let sample =
        bench.measure(async { Ok(try_join!(await_ready(&parent, version, &pending, count), creating)?.0) }).await?;

    let last = parent.get(&format!("{PATH}/w{}", count - 1)).await?.ok()?;
    let inside = parent.at(last["spec"]["URL"].as_str().context("a Ready workspace has no URL")?);
    inside.get("/api/v1/namespaces/default").await?.expect(200).context("a Ready workspace cannot be used")?;
    Ok(Outcome::Measured(sample))
}

fn workspace(name: &str) -> Value {
    json!({
        "apiVersion": "tenancy.kcp.io/v1alpha1",
        "kind": "Workspace",
        "metadata": {"name": name},
        "spec": {"type": {"path": "root", "name": "universal"}},
    })
}

#[derive(Deserialize)]
struct Event {
    object: Workspace,
}

#[derive(Deserialize)]
struct Workspace {
    metadata: Metadata,
    status: Option<Status>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Metadata {
    name: String,
    resource_version: String,
}

#[derive(Deserialize)]
struct Status {
    phase: Option<String>,
}

async fn await_ready(parent: &Client, mut version: String, pending: &Pending, count: usize) -> Result<Vec<Duration>> {
    let mut latencies = Vec::with_capacity(count);
    // A server may end a watch that falls behind.
    loop {
        let mut watch = parent.watch(&format!("{PATH}?resourceVersion={version}")).await?;
        while let Some(line) = watch.next_line().await? {
            let unexpected = || format!("unexpected event: {}", String::from_utf8_lossy(&line));
            let Workspace { metadata, status } =
                serde_json::from_slice::<Event>(&line).with_context(unexpected)?.object;
            version = metadata.resource_version;
            if status.and_then(|status| status.phase).is_some_and(|phase| phase == "Ready")
                && let Some(asked) = pending.borrow_mut().remove(&metadata.name)
            {
                latencies.push(asked.elapsed());
                if latencies.len() == count {
                    return Ok(latencies);
                }
                if latencies.len() % count.div_ceil(10) == 0 {
                    eprint!("{}% ", latencies.len() * 100 / count);
                }
            }
        }
    }
}
