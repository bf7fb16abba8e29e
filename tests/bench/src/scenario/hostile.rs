//! A tenant tries to exhaust a server that has 512 MiB and default flags, while a quiet tenant goes on working.

mod attack;
mod quiet;

use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use futures_util::FutureExt;
use futures_util::future::try_join_all;
use warren_meta::yaml;

use self::attack::{Attack, Attacker};
use self::quiet::{Observed, Quiet};
use super::Outcome;
use crate::load::Bench;
use crate::report::{Fact, Unit};
use crate::target::make_admin;
use crate::tree::tenant;

const MEMORY_LIMIT: u64 = 512 << 20;
const ALONE: Duration = Duration::from_secs(3);
/// The attacks take turns, and then run together for this part of the time.
const TOGETHER: f64 = 0.2;

pub async fn run(bench: &mut Bench) -> Result<Outcome> {
    let (server, _) = bench.server.as_mut().context("the server is not ours to restart")?;
    server.process.command.arg(format!("--memory-limit={MEMORY_LIMIT}"));
    server.restart().await?;
    #[cfg(target_os = "linux")]
    server.process.cap_open_files(1024)?;
    (bench.client, bench.pids) = (server.user("bench")?, server.pids());

    let mut facts = withstand(bench).await?;

    let (server, _) = bench.server.as_mut().context("the server is not ours to restart")?;
    let (peak, _) = server.process.peak_and_program_bytes()?;
    server.restart().await.context("starting with what the attacks left")?;
    let (peak_of_start, _) = server.process.peak_and_program_bytes()?;
    facts.push(Fact::new("peak memory", peak as f64, Unit::Bytes));
    facts.push(Fact::new("peak memory of a restart", peak_of_start as f64, Unit::Bytes));
    ensure!(peak.max(peak_of_start) < MEMORY_LIMIT, "the server took {} MiB", peak.max(peak_of_start) >> 20);
    Ok(Outcome { sample: None, facts })
}

async fn withstand(bench: &Bench) -> Result<Vec<Fact>> {
    let mut attacks: Vec<Attack> =
        yaml::parse_as(include_bytes!("hostile/attacks.yaml")).map_err(anyhow::Error::msg)?;
    attacks.retain(|attack| bench.attacks.is_empty() || bench.attacks.contains(&attack.name));
    ensure!(attacks.len() >= bench.attacks.len(), "--attack names one that attacks.yaml does not have");
    let (server, _) = bench.own_server()?;
    make_admin(&tenant(bench, "hostile").await?, "hostile").await?;
    let home = server.user("hostile")?.workspace("root:hostile").apart();
    let quiet = Quiet { workspace: tenant(bench, "quiet").await?, root: bench.client.clone() };

    let alone = quiet.beside(tokio::time::sleep(ALONE).map(Ok)).await?;
    let mut facts = vec![Fact::new("quiet p99, alone", alone.p99(), Unit::Time)];
    let mut all = Observed::default();
    let mut stage = async |name: &str, attacks: &[Attack], length: Duration| {
        let (attacker, start) = (Attacker::new(home.clone(), length), Instant::now());
        let work = async { try_join_all(attacks.iter().map(|attack| attacker.repeat(attack))).await.map(drop) };
        let seen = quiet.beside(work).await.with_context(|| format!("beside {name}"))?;
        eprint!(
            "\n  {name}: {:.0?}, p99 {:.1} ms ({}), Ready in {:.0?}, peak {} MiB, answers {:?} ",
            start.elapsed(),
            1000.0 * seen.p99(),
            seen.p99_by_step(),
            seen.slowest_workspace,
            server.process.peak_and_program_bytes()?.0 >> 20,
            attacker.answers()
        );
        facts.push(Fact::new(format!("quiet p99, beside {name}"), seen.p99(), Unit::Time));
        all.add(seen);
        anyhow::Ok(())
    };
    let total = Duration::from_secs(bench.sizes.hostile_seconds.get() as u64);
    let turn = total.mul_f64(1.0 - TOGETHER) / attacks.len() as u32;
    for attack in &attacks {
        stage(&attack.name, std::slice::from_ref(attack), turn).await?;
    }
    stage("all together", &attacks, total.mul_f64(TOGETHER)).await?;

    facts.push(Fact::new("quiet p99, throughout", all.p99(), Unit::Time));
    facts.push(Fact::new("slowest new workspace", all.slowest_workspace.as_secs_f64(), Unit::Time));
    Ok(facts)
}
