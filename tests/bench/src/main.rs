//! Puts the same work on Warren, kube-apiserver and kcp, and compares the cost. Progress goes to standard error, and a
//! Markdown table to standard output.

mod chart;
mod config_map;
mod floor;
mod load;
mod report;
mod scenario;
mod target;
mod tree;
mod usage;

use std::num::NonZeroUsize;
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Context, Result, bail};
use clap::{Args, Parser, ValueEnum};
use tokio::signal::unix::{SignalKind, signal};

use crate::report::Report;
use crate::scenario::Scenario;
use crate::target::{Target, Targets};

/// Puts the same work on Warren, kube-apiserver and kcp, and compares the cost.
#[derive(Parser)]
struct Options {
    /// The scenarios to run [default: all but soak]
    #[arg(long, value_delimiter = ',')]
    scenario: Vec<Scenario>,
    /// The hostile tenant's attacks, by their names in attacks.yaml [default: all]
    #[arg(long, value_delimiter = ',')]
    attack: Vec<String>,
    /// How often each scenario runs on each target
    #[arg(long, default_value = "3")]
    rounds: NonZeroUsize,
    /// Also draw the CPU of each server into this SVG file
    #[arg(long, value_name = "FILE")]
    chart: Option<PathBuf>,
    /// Be the bare server of the floor scenario, with what is in this directory
    #[arg(long, hide = true)]
    floor: Option<PathBuf>,
    #[command(flatten)]
    targets: Targets,
    #[command(flatten)]
    sizes: Sizes,
}

#[derive(Args, Clone, Copy)]
#[command(next_help_heading = "Sizes")]
struct Sizes {
    /// Requests in flight
    #[arg(long, default_value = "64")]
    clients: NonZeroUsize,
    /// How long a scenario is measured if it adds no objects
    #[arg(long, default_value = "5")]
    seconds: NonZeroUsize,
    /// ConfigMaps to create; one client alone creates a quarter as many
    #[arg(long, default_value = "20000")]
    objects: NonZeroUsize,
    /// ConfigMaps in the list
    #[arg(long, default_value = "5000")]
    list_size: NonZeroUsize,
    /// Watchers of one write
    #[arg(long, default_value = "500")]
    watchers: NonZeroUsize,
    /// Workspaces to create under one parent
    #[arg(long, default_value = "10000")]
    workspaces: NonZeroUsize,
    /// The same for kcp, which needs several MiB for each
    #[arg(long, default_value = "100")]
    kcp_workspaces: NonZeroUsize,
    /// Workspaces in the scenarios of scale and of restarts
    #[arg(long, default_value = "100000")]
    many_workspaces: NonZeroUsize,
    /// Parents of 1,000 workspaces each in the scenario of a million
    #[arg(long, default_value = "1000")]
    parents: NonZeroUsize,
    /// ConfigMaps in the memory scenario
    #[arg(long, default_value = "1000000")]
    many_objects: NonZeroUsize,
    /// Watches on which nothing happens
    #[arg(long, default_value = "10000")]
    idle_watches: NonZeroUsize,
    /// Objects for the sync agent to copy
    #[arg(long, default_value = "5000")]
    synced_objects: NonZeroUsize,
    /// Tenants whose workloads the sync agent runs
    #[arg(long, default_value = "1000")]
    releases: NonZeroUsize,
    /// The size of the growth scenario, in percent
    #[arg(long, default_value = "100")]
    growth_percent: NonZeroUsize,
    /// How long the hostile tenant goes on
    #[arg(long, default_value = "600")]
    hostile_seconds: NonZeroUsize,
    /// How long the soak lasts
    #[arg(long, default_value = "1800")]
    soak_seconds: NonZeroUsize,
}

// The floor's server has the allocator that Warren has.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() -> Result<ExitCode> {
    let options = Options::parse();
    match &options.floor {
        Some(directory) => floor::serve(directory).map(|()| ExitCode::SUCCESS),
        None => measure(&options),
    }
}

// One thread, so that the client leaves the other cores to the server.
#[tokio::main(flavor = "current_thread")]
async fn measure(options: &Options) -> Result<ExitCode> {
    let (mut interrupt, mut terminate) = (signal(SignalKind::interrupt())?, signal(SignalKind::terminate())?);
    let mut report = Report::default();
    // Leaving `run` drops, and so stops, the server that it has started.
    tokio::select! {
        outcome = run(options, &mut report) => outcome?,
        _ = interrupt.recv() => bail!("interrupted"),
        _ = terminate.recv() => bail!("terminated"),
    }
    print!("{}", report.markdown(&options.sizes));
    if let Some(path) = &options.chart {
        std::fs::write(path, chart::svg(&report.shares(&options.sizes)))?;
    }
    Ok(if report.has_failures() { ExitCode::FAILURE } else { ExitCode::SUCCESS })
}

async fn run(options: &Options, report: &mut Report) -> Result<()> {
    let targets = options.targets.chosen()?;
    let chosen = |scenario: &&Scenario| {
        (options.scenario.is_empty() && **scenario != Scenario::Soak) || options.scenario.contains(scenario)
    };
    for &scenario in Scenario::value_variants().iter().filter(chosen) {
        // Targets take turns, so that a machine whose speed drifts treats them alike.
        let rounds = if scenario.is_long() { 1 } else { options.rounds.get() };
        for round in 1..=rounds {
            for &target in &targets {
                if report.is_closed(scenario, target) || !scenario.suits(target) {
                    continue;
                }
                eprint!("{} on {target}, round {round} of {rounds}: ", scenario.title(&options.sizes));
                let session = options.targets.open(target).await.with_context(|| format!("starting {target}"))?;
                let workspaces =
                    if target == Target::Kcp { options.sizes.kcp_workspaces } else { options.sizes.workspaces };
                let sizes = Sizes { workspaces, ..options.sizes };
                let outcome = session.run(scenario, sizes, options).await;
                eprintln!("{}", report.add(scenario, target, outcome));
            }
        }
    }
    Ok(())
}
