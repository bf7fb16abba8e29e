//! What one tenant's flood costs a quiet one.

use std::cell::Cell;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use futures_util::future::{try_join, try_join_all};
use serde_json::json;
use tokio::time::{sleep, timeout};
use warren_harness::{Client, Response};

use super::{Outcome, apply};
use crate::config_map::{ConfigMaps, payload};
use crate::load::{Bench, Until};
use crate::report::{Fact, Unit};
use crate::tree::{Tree, WORKSPACES, tenant, workspace};

const CONNECTIONS: usize = 256;
const QUIET_PAUSE: Duration = Duration::from_millis(5);
/// For each connection.
const WATCHES: usize = 20;
const DOOMED: usize = 200;

pub async fn run(bench: &Bench) -> Result<Outcome> {
    let (quiet, loud) = (tenant(bench, "quiet").await?, tenant(bench, "loud").await?);
    let maps = ConfigMaps::prepare_in(bench, &loud, bench.sizes.list_size.get()).await?;
    let costly = "lists.range(300).all(a, lists.range(300).all(b, a + b >= 0))";
    let widgets = apply::define(bench, &loud, costly).await?;
    let widget = json!({"apiVersion": format!("{}/v1", apply::group(bench)), "kind": "Widget", "metadata": {"generateName": "w"}, "spec": {}});
    let clients = Vec::from_iter((0..CONNECTIONS).map(|_| loud.apart()));
    try_join_all(clients.iter().map(|client| client.get("/api"))).await?;
    let (watched, serial) = ("/api/v1/namespaces/default/configmaps", Cell::new(0));
    let create = async |client: &Client, path: &str| {
        let body = format!(
            r#"{{"metadata":{{"generateName":"f"}},"data":{{{}}}}}"#,
            payload(serial.replace(serial.get() + 1))
        );
        served(client.request(warren_harness::Method::POST, path).body(warren_harness::JSON, body).send().await?).await
    };

    let mut facts = vec![Fact::new("quiet p99, alone", probe(bench, &quiet).await?, Unit::Time)];
    let mut measure = async |name: &str, flood: &mut (dyn Future<Output = Result<Vec<()>>> + Unpin)| {
        let p99 = tokio::select! {
            p99 = probe(bench, &quiet) => p99?,
            ended = flood => return ended.and_then(|_| anyhow::bail!("the flood of {name} ended early")),
        };
        facts.push(Fact::new(format!("quiet p99, beside {name}"), p99, Unit::Time));
        Ok(())
    };
    let list = async |client: &Client| served(client.get(&maps.path).await?).await;
    measure("large lists", &mut from_all(&clients, list)).await?;
    measure("writes", &mut from_all(&clients, async |client: &Client| create(client, &maps.path).await)).await?;
    let validate = async |client: &Client| served(client.post(&format!("{widgets}?dryRun=All"), &widget).await?).await;
    measure("costly CEL", &mut from_all(&clients, validate)).await?;

    // Each connection's watches hear every connection's writes.
    let watch = async |client: &Client| {
        let listen = async || {
            let mut watch = client.watch(&format!("{watched}?resourceVersion=0&timeoutSeconds=2")).await?;
            while watch.next_line().await?.is_some() {}
            anyhow::Ok(())
        };
        // A watch that is refused is an error of the flooder's own.
        let _ = try_join(try_join_all((0..WATCHES).map(|_| listen())), create(client, watched)).await;
        Ok(())
    };
    measure("watches", &mut from_all(&clients, watch)).await?;

    // The first of the workspaces holds many objects.
    let tree = Tree::plant_in(bench, &loud).await?;
    let doomed = tree.grow(bench.sizes.clients.get(), bench.sizes.workspaces.get()).await?.1;
    let last = tree.child(doomed.start);
    bench.drive(64, Until::Count(DOOMED * CONNECTIONS), async |_, _| create(&last, watched).await).await?;
    let next = Cell::new(doomed.start);
    let delete = async |client: &Client| {
        let (client, number) = (client.at(&tree.parent.url()), next.replace(next.get() + 1));
        if !doomed.contains(&number) {
            client.post(WORKSPACES, &workspace(&format!("w{number}"))).await?;
        }
        client.delete(&format!("{WORKSPACES}/w{number}")).await.map(drop)
    };
    measure("mass deletion", &mut from_all(&clients, delete)).await?;
    Ok(Outcome { sample: None, facts })
}

fn from_all(
    clients: &[Client],
    work: impl AsyncFn(&Client) -> Result<()> + Copy,
) -> impl Future<Output = Result<Vec<()>>> + Unpin {
    let repeat = move |client| async move {
        loop {
            work(client).await?;
        }
    };
    Box::pin(try_join_all(clients.iter().map(repeat)))
}

/// The flooder does not wait as long as `Retry-After` says.
async fn served(answer: Response) -> Result<()> {
    match answer.status {
        200..300 => {}
        429 => sleep(Duration::from_millis(10)).await,
        _ => return Err(answer.unexpected()),
    }
    Ok(())
}

/// The p99 of a create, a get and a delete in turn. It has a thread of its own, so the flooder's client is not measured.
async fn probe(bench: &Bench, quiet: &Client) -> Result<f64> {
    let (quiet, duration) = (quiet.apart(), Duration::from_secs(bench.sizes.seconds.get() as u64));
    let work = async move {
        let (maps, mut latencies) = ("/api/v1/namespaces/default/configmaps", Vec::new());
        let (map, own) =
            (json!({"metadata": {"name": "probe"}, "data": {"a": "x".repeat(1024)}}), format!("{maps}/probe"));
        quiet.get("/api").await?;
        sleep(duration / 5).await;
        let start = Instant::now();
        while start.elapsed() < duration || !latencies.len().is_multiple_of(3) {
            let sent = Instant::now();
            let answer = match latencies.len() % 3 {
                0 => quiet.post(maps, &map).await?,
                1 => quiet.get(&own).await?,
                _ => quiet.delete(&own).await?,
            };
            latencies.push(sent.elapsed());
            ensure!(answer.status < 300, answer.unexpected());
            sleep(QUIET_PAUSE).await;
        }
        latencies.sort();
        Ok(crate::load::percentile(&latencies, 99))
    };
    let run = || tokio::runtime::Builder::new_current_thread().enable_all().build()?.block_on(work);
    timeout(duration * 20, tokio::task::spawn_blocking(run)).await.context("the quiet tenant is starved")??
}
