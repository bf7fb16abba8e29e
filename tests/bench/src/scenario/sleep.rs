//! Workspaces that sleep: what a restart and a first request cost, and how much more than its memory a server holds.

mod large;
mod million;

use std::fs;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use rand::seq::SliceRandom;
use tokio::try_join;
use warren_harness::{Client, Server, within};

pub use self::large::larger_than_memory;
pub use self::million::million;
use super::Outcome;
use crate::config_map::ConfigMaps;
use crate::load::{Bench, Until, percentile};
use crate::report::{Fact, Unit};
use crate::tree::{Tree, tenant};
use crate::usage::Usage;

const NAMESPACE: &str = "/api/v1/namespaces/default";
const LONG_WAIT: Duration = Duration::from_secs(1800);
/// So many sleeping workspaces get a first request. On etcd, that is long enough to span its garbage collections.
const FIRST_REQUESTS: usize = 10_000;
/// The restart is measured at this size too.
const FEWER_WORKSPACES: usize = 15_000;
const LARGE_WORKSPACE: usize = 100_000;

fn server(bench: &mut Bench) -> Result<&mut Server> {
    Ok(&mut bench.server.as_mut().context("the server is not ours to restart")?.0)
}

/// Kills the server, starts it again, and returns the seconds until it is ready.
async fn restart(bench: &mut Bench) -> Result<f64> {
    let probe = bench.client.at("");
    let server = server(bench)?;
    server.process.kill();
    let start = Instant::now();
    server.process.restart()?;
    // The usual waits pause for a tenth of the time so far.
    while probe.get("/readyz").await.and_then(|answer| answer.expect(200)).is_err() {
        ensure!(start.elapsed() < LONG_WAIT, "the server did not become ready");
        tokio::time::sleep(Duration::from_millis(10)).await;
    }
    let seconds = start.elapsed().as_secs_f64();
    bench.pids = server.pids();
    Ok(seconds)
}

/// Waits until a gauge is 0, unless the server is of a release that lacks it.
async fn await_none(bench: &Bench, gauge: &str) -> Result<()> {
    let is_none = async || {
        let metrics = bench.metrics().await?;
        ensure!(metrics.iter().filter_map(|line| line.strip_prefix(gauge)).all(|value| value.trim() == "0"));
        Ok(())
    };
    within(LONG_WAIT, gauge, is_none).await
}

async fn await_checkpoints(bench: &Bench) -> Result<()> {
    bench.settle().await?;
    await_none(bench, "warren_controller_unsettled_clusters").await
}

/// Returns the p99 of one client's first requests to some of these workspaces, which must all sleep.
async fn first_requests(bench: &Bench, mut workspaces: Vec<Client>) -> Result<Fact> {
    workspaces.shuffle(&mut rand::rng());
    workspaces.truncate(FIRST_REQUESTS);
    bench.next_serial.set(0);
    let get = async |_, serial: usize| workspaces[serial].get(NAMESPACE).await?.expect(200).map(drop);
    let sample = bench.measure(bench.drive(1, Until::Count(workspaces.len()), get)).await?;
    Ok(Fact::new("p99 of the first request to a workspace", sample.p99_seconds, Unit::Time))
}

fn disk_bytes(bench: &Bench) -> Result<f64> {
    let sizes = fs::read_dir(bench.own_server()?.0.root_directory())?.map(|file| Ok(file?.metadata()?.len()));
    Ok(sizes.sum::<Result<u64>>()? as f64)
}

pub async fn restarts(bench: &mut Bench) -> Result<Outcome> {
    if let Some(etcd) = &mut server(bench)?.etcd {
        etcd.process.command.arg(format!("--quota-backend-bytes={}", 8_u64 << 30));
        etcd.restart().await?;
        restart(bench).await?;
    }
    let (clients, all) = (bench.sizes.clients.get(), bench.sizes.many_workspaces.get());
    let (mut facts, mut workspaces) = (Vec::new(), Vec::new());
    for (round, size) in [FEWER_WORKSPACES.min(all / 2), all].into_iter().enumerate() {
        let tree = Tree::plant_as(bench, &bench.client, &format!("parent-{round}")).await?;
        let (_, numbers) = tree.grow(clients, size - workspaces.len()).await?;
        workspaces.extend(numbers.map(|number| tree.child(number)));
        await_checkpoints(bench).await?;
        facts.push(Fact::new(format!("restart with {size}"), restart(bench).await?, Unit::Time));
        bench.settle().await?;
        let own = Usage::of(&bench.pids[..1])?;
        facts.push(Fact::new(format!("the server's memory after it, with {size}"), own.resident_bytes, Unit::Bytes));
    }
    facts.push(first_requests(bench, workspaces).await?);
    Ok(Outcome { sample: None, facts })
}

/// A neighbour creates and gets objects, first alone and then while a large workspace is loaded.
pub async fn large_workspace(bench: &mut Bench) -> Result<Outcome> {
    const ROUNDS: usize = 3;
    let (large, neighbour) = (tenant(bench, "large").await?, tenant(bench, "neighbour").await?);
    ConfigMaps::prepare_in(bench, &large, LARGE_WORKSPACE).await?;
    let path = ConfigMaps::prepare_in(bench, &neighbour, 1).await?.path;
    let (mut waits, mut quiet, mut beside) = (Vec::new(), Vec::new(), Vec::new());
    for _ in 0..ROUNDS {
        await_checkpoints(bench).await?;
        restart(bench).await?;
        let maps = ConfigMaps::at(bench, &neighbour, &path);
        let work =
            async |_, serial| if serial % 2 == 0 { maps.create(serial).await } else { maps.get(0).await.map(drop) };
        quiet.extend(bench.drive(1, Until::Elapsed(Duration::from_secs(1)), work).await?);
        let loaded = tokio::sync::OnceCell::new();
        let start = Instant::now();
        let first = async {
            large.get(NAMESPACE).await?.expect(200)?;
            Ok(loaded.set(start.elapsed())?)
        };
        let meanwhile = async {
            while !loaded.initialized() {
                beside.extend(bench.drive(1, Until::Count(2), work).await?);
            }
            anyhow::Ok(())
        };
        try_join!(first, meanwhile)?;
        waits.extend(loaded.get());
    }
    [&mut waits, &mut quiet, &mut beside].into_iter().for_each(|times| times.sort());
    let facts = vec![
        Fact::new("its first request", percentile(&waits, 50), Unit::Time),
        Fact::new("a neighbour's p99 alone", percentile(&quiet, 99), Unit::Time),
        Fact::new("a neighbour's p99 meanwhile", percentile(&beside, 99), Unit::Time),
    ];
    Ok(Outcome { sample: None, facts })
}
