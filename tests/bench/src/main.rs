//! Puts the same work on Warren, kube-apiserver and kcp, and compares the cost. Progress goes to standard error, and a
//! Markdown table to standard output.

mod config_map;
mod load;
mod report;
mod scenario;
mod target;
mod usage;

use std::num::NonZeroUsize;
use std::process::ExitCode;

use anyhow::{Context, Result, bail};
use clap::{Args, Parser, ValueEnum};
use tokio::signal::unix::{SignalKind, signal};

use crate::report::Report;
use crate::scenario::Scenario;
use crate::target::Targets;

/// Puts the same work on Warren, kube-apiserver and kcp, and compares the cost.
#[derive(Parser)]
struct Options {
    /// The scenarios to run [default: all]
    #[arg(long, value_delimiter = ',')]
    scenario: Vec<Scenario>,
    /// How often each scenario runs on each target
    #[arg(long, default_value = "3")]
    rounds: NonZeroUsize,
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
}

// One thread, so that the client leaves the other cores to the server.
#[tokio::main(flavor = "current_thread")]
async fn main() -> Result<ExitCode> {
    let options = Options::parse();
    let (mut interrupt, mut terminate) = (signal(SignalKind::interrupt())?, signal(SignalKind::terminate())?);
    let mut report = Report::default();
    // Leaving `run` drops, and so stops, the server that it has started.
    tokio::select! {
        outcome = run(&options, &mut report) => outcome?,
        _ = interrupt.recv() => bail!("interrupted"),
        _ = terminate.recv() => bail!("terminated"),
    }
    print!("{}", report.markdown(&options.sizes));
    Ok(if report.has_failures() { ExitCode::FAILURE } else { ExitCode::SUCCESS })
}

async fn run(options: &Options, report: &mut Report) -> Result<()> {
    let targets = options.targets.chosen()?;
    let chosen = |scenario: &&Scenario| options.scenario.is_empty() || options.scenario.contains(scenario);
    for &scenario in Scenario::value_variants().iter().filter(chosen) {
        // Targets take turns, so that a machine whose speed drifts treats them alike.
        for round in 1..=options.rounds.get() {
            for &target in &targets {
                if report.is_closed(scenario, target) {
                    continue;
                }
                eprint!("{} on {target}, round {round} of {}: ", scenario.title(&options.sizes), options.rounds);
                let session = options.targets.open(target).await.with_context(|| format!("starting {target}"))?;
                let outcome = session.run(scenario, options.sizes).await;
                eprintln!("{}", report.add(scenario, target, outcome));
            }
        }
    }
    Ok(())
}
