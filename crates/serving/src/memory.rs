//! `--memory-limit`, from which every other ceiling on memory follows.

use std::thread;
use std::time::Duration;

use anyhow::{Context, Result};
use clap::Args;
use mimalloc::sys::mi_option_purge_delay;
use sysinfo::{ProcessRefreshKind, ProcessesToUpdate, System};
use warren_apis::Quantity;
use warren_budget::MemoryBudget;

/// An idle server needs about two thirds of this.
const LEAST_LIMIT: u64 = 64 << 20;

/// Resident memory grows no faster than this, which tells how soon it must be looked at again.
const BYTES_PER_MILLISECOND: u64 = 1 << 20;
/// The process is near its limit within a third of that, or within this much of a large one.
const MAX_MARGIN: u64 = 1 << 30;

#[derive(Debug, Args)]
pub struct MemoryFlags {
    /// The memory that the process stays below, in bytes or as in 512Mi [default: its cgroup's limit, or the machine's]
    #[arg(long, value_name = "QUANTITY", value_parser = parse_limit)]
    memory_limit: Option<u64>,
}

impl MemoryFlags {
    /// Sets the budget of the process, and returns it.
    pub fn install(&self) -> Result<MemoryBudget> {
        let limit = self.memory_limit.or_else(available_memory);
        let budget = MemoryBudget::of(limit.context("cannot tell how much memory there is; set --memory-limit")?);
        budget.install();
        thread::Builder::new().name("memory".into()).spawn(move || stay_below(budget.limit))?;
        Ok(budget)
    }
}

/// The allocator keeps freed memory for some seconds, to use it again. Near the limit it must give that back at once.
/// If half of the margin is gone even so, requests get less.
fn stay_below(limit: u64) -> Option<()> {
    let (own, mut system) = (sysinfo::get_current_pid().ok()?, System::new().ok()?);
    let usual_delay = mimalloc::option_get(mi_option_purge_delay);
    let margin = (limit / 3).min(MAX_MARGIN);
    loop {
        let memory = ProcessRefreshKind::nothing().without_tasks().with_memory();
        system.refresh_processes_specifics(ProcessesToUpdate::Some(&[own]), false, memory);
        let resident = system.process(own)?.memory();
        let room = (limit - margin).saturating_sub(resident);
        mimalloc::option_set(mi_option_purge_delay, if room == 0 { 0 } else { usual_delay });
        if room == 0 {
            mimalloc::collect(true);
        }
        MemoryBudget::set_shortage(resident.saturating_sub(limit - margin / 2));
        thread::sleep(Duration::from_millis((room / BYTES_PER_MILLISECOND).clamp(20, 2000)));
    }
}

fn parse_limit(text: &str) -> Result<u64, String> {
    let quantity = Quantity::parse(text).map_err(|_| "it must be a number of bytes, or a quantity such as 512Mi")?;
    let bytes = u64::try_from(quantity.whole()).ok().filter(|bytes| *bytes >= LEAST_LIMIT);
    bytes.ok_or_else(|| "it must be 64Mi or more".into())
}

fn available_memory() -> Option<u64> {
    let own = sysinfo::get_current_pid().ok()?;
    let mut system = System::new().ok()?;
    system.refresh_memory();
    system.refresh_processes_specifics(ProcessesToUpdate::Some(&[own]), false, ProcessRefreshKind::nothing());
    let of_cgroup = system.process(own).and_then(|process| process.cgroup_limits());
    Some(of_cgroup.map_or(system.total_memory(), |limits| limits.total_memory)).filter(|bytes| *bytes > 0)
}
