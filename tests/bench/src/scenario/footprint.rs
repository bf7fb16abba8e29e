//! What the server needs to start, to hold objects and watches, and after much has come and gone.

use std::fs;
use std::time::Instant;

use anyhow::Result;

use super::Outcome;
use crate::config_map::ConfigMaps;
use crate::load::Bench;
use crate::report::{Fact, Unit};
use crate::tree::Tree;

const CHURN_ROUNDS: usize = 10;

pub fn start(bench: &Bench) -> Result<Outcome> {
    let (_, startup) = bench.own_server()?;
    let facts = vec![
        Fact::new("time", startup.as_secs_f64(), Unit::Time),
        Fact::new("memory", bench.resident_bytes()?, Unit::Bytes),
    ];
    Ok(Outcome { sample: None, facts })
}

pub async fn many_objects(bench: &mut Bench) -> Result<Outcome> {
    let (maps, count) = (ConfigMaps::prepare(bench, 1).await?, bench.sizes.many_objects.get());
    let sample = bench.measure(maps.fill(count - 1)).await?;
    let json = maps.get(count - 1).await?.body.len() as f64 * count as f64;
    let mut facts = vec![Fact::new("all memory, against their JSON", sample.resident_bytes / json, Unit::Times)];
    if let Some((server, _)) = &mut bench.server {
        server.process.terminate().await?;
        let start = Instant::now();
        server.restart().await?;
        facts.push(Fact::new("restart to ready", start.elapsed().as_secs_f64(), Unit::Time));
    }
    Ok(Outcome { sample: Some(sample), facts })
}

/// Rounds with and without the watches take turns, since the machine's speed drifts by more than they cost.
pub async fn idle_watches(bench: &Bench) -> Result<Outcome> {
    let (maps, count) = (ConfigMaps::prepare(bench, 1000).await?, bench.sizes.idle_watches.get());
    let (mut rates, mut each) = ([0.0, 0.0], None);
    for _ in 0..3 {
        rates[0] += bench.measure(maps.fill(bench.sizes.objects.get())).await?.per_second;
        let (before, mut watches) = (bench.resident_bytes()?, Vec::new());
        for number in 0..count {
            watches.push(bench.client.watch(&format!("/api/v1/namespaces/idle-{number}/configmaps")).await?);
        }
        each.get_or_insert((bench.resident_bytes()? - before) / count as f64);
        rates[1] += bench.measure(maps.fill(bench.sizes.objects.get())).await?.per_second;
    }
    let facts = vec![
        Fact::new("memory for each", each.unwrap_or_default(), Unit::Bytes),
        Fact::new("rate of creates elsewhere, against none", rates[1] / rates[0], Unit::Times),
    ];
    Ok(Outcome { sample: None, facts })
}

pub async fn churn(bench: &Bench) -> Result<Outcome> {
    let (server, _) = bench.own_server()?;
    let (tree, mut facts) = (Tree::plant(bench).await?, Vec::new());
    for round in 1..=CHURN_ROUNDS {
        tree.fell(tree.grow(bench.sizes.clients.get(), bench.sizes.workspaces.get()).await?.1).await?;
        bench.settle().await?;
        if [2, CHURN_ROUNDS / 2, CHURN_ROUNDS].contains(&round) {
            let sizes = fs::read_dir(server.root_directory())?.map(|file| Ok(file?.metadata()?.len()));
            let threads = fs::read_dir(format!("/proc/{}/task", server.process.pid()))?.count();
            facts.extend([
                Fact::new(format!("memory after round {round}"), bench.resident_bytes()?, Unit::Bytes),
                Fact::new(format!("disk after round {round}"), sizes.sum::<Result<u64>>()? as f64, Unit::Bytes),
                Fact::new(format!("threads after round {round}"), threads as f64, Unit::Count),
                Fact::new(format!("tasks after round {round}"), bench.gauge("warren_tasks").await?, Unit::Count),
            ]);
        }
    }
    Ok(Outcome { sample: None, facts })
}
