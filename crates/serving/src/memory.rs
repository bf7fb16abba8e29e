//! `--memory-limit`, from which every other ceiling on memory follows.

use anyhow::{Context, Result};
use clap::Args;
use sysinfo::{ProcessRefreshKind, ProcessesToUpdate, System};
use warren_apis::Quantity;
use warren_budget::MemoryBudget;

/// An idle server needs about two thirds of this.
const LEAST_LIMIT: u64 = 64 << 20;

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
        Ok(budget)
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
