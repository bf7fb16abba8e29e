//! What ten times the objects cost: for each controller, and for paged lists, moves, mirrors and restores.

mod clock;
mod controllers;
mod copies;

use std::time::Duration;

use anyhow::{Context, Result, ensure};

use self::clock::Cpu;
use super::Outcome;
use crate::load::Bench;
use crate::report::{Fact, Unit};

/// The smaller size is measured this often, since it is over quickly. The median counts.
const SMALL_RUNS: usize = 3;

pub async fn run(bench: &mut Bench) -> Result<Outcome> {
    let (server, _) = bench.server.as_mut().context("the server is not ours to restart")?;
    server.process.command.arg("--feature-gates=WorkspaceMounts=true,CacheAPIs=true");
    server.restart().await?;
    (bench.client, bench.pids) = (server.user("bench")?, server.pids());

    let mut growth = Growth { bench, facts: Vec::new(), failures: Vec::new() };
    controllers::run(&mut growth).await?;
    copies::run(&mut growth).await?;
    ensure!(growth.failures.is_empty(), "{}", growth.failures.join("\n"));
    Ok(Outcome { sample: None, facts: growth.facts })
}

struct Growth<'a> {
    bench: &'a Bench,
    facts: Vec<Fact>,
    /// A case that fails does not keep the others from running.
    failures: Vec<String>,
}

impl Growth<'_> {
    /// `most` is the larger number of objects at full size. `work` gets a number, and returns what that many cost.
    async fn compare(&mut self, name: &str, most: usize, work: impl AsyncFn(usize) -> Result<Cpu>) {
        if let Err(error) = self.try_compare(name, most, work).await {
            self.failures.push(format!("{error:#}"));
        }
    }

    async fn try_compare(&mut self, name: &str, most: usize, work: impl AsyncFn(usize) -> Result<Cpu>) -> Result<()> {
        let few = (most * self.bench.sizes.growth_percent.get()).div_ceil(1000);
        let measure = async |count| work(count).await.with_context(|| format!("{name}, with {count}"));
        let mut small = Vec::new();
        for _ in 0..SMALL_RUNS {
            small.push(measure(few).await?);
        }
        let large = measure(few * 10).await?;
        let mut add = |whose: &str, part: fn(&Cpu) -> Duration| {
            small.sort_by_key(part);
            let (small, large) = (part(&small[SMALL_RUNS / 2]), part(&large));
            eprint!("\n  {name}: {whose} {small:.1?} and {large:.1?}, {:.1}× ", large.div_duration_f64(small));
            let title = format!("{name}: {whose} CPU, {} against {few}", few * 10);
            self.facts.push(Fact::new(title, large.div_duration_f64(small), Unit::Times));
        };
        add("the server's", |cpu| cpu.server);
        if !large.controllers.is_zero() {
            add("the controllers'", |cpu| cpu.controllers);
        }
        Ok(())
    }
}
