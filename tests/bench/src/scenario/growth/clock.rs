//! CPU time to the nanosecond, from Linux's scheduler.

use std::collections::HashMap;
use std::fs;
use std::path::PathBuf;
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use warren_harness::PATIENCE;

use crate::load::Bench;

/// A server that uses less than a twentieth of a core for this long may have nothing left to do.
const LULL: Duration = Duration::from_millis(20);

#[derive(Default)]
pub struct Cpu {
    pub server: Duration,
    /// The part of it that the controllers' thread took.
    pub controllers: Duration,
}

pub struct Clock<'a> {
    pids: &'a [u32],
    start: HashMap<PathBuf, Duration>,
    /// It keeps the threads that have ended.
    latest: HashMap<PathBuf, Duration>,
}

impl<'a> Clock<'a> {
    pub fn start(pids: &'a [u32]) -> Result<Self> {
        Ok(Self { pids, start: threads(pids)?, latest: HashMap::new() })
    }

    pub fn read(&mut self) -> Result<Cpu> {
        self.latest.extend(threads(self.pids)?);
        let mut cpu = Cpu::default();
        for (thread, time) in &self.latest {
            let time = time.saturating_sub(self.start.get(thread).copied().unwrap_or_default());
            cpu.server += time;
            if fs::read_to_string(thread.join("comm")).is_ok_and(|name| name.trim() == "controllers") {
                cpu.controllers += time;
            }
        }
        Ok(cpu)
    }

    /// Reads the clock once `is_done`. That is asked only in a lull, and ever more rarely, since asking costs CPU too.
    pub async fn read_when(&mut self, is_done: impl AsyncFn() -> Result<bool>) -> Result<Cpu> {
        let (mut lull, deadline) = (LULL, Instant::now() + PATIENCE);
        loop {
            ensure!(Instant::now() < deadline, "the work was not done in {PATIENCE:?}");
            let before = self.read()?;
            tokio::time::sleep(lull).await;
            let cpu = self.read()?;
            if cpu.server - before.server < lull / 20 {
                if is_done().await? {
                    return Ok(cpu);
                }
                lull = (lull * 2).min(LULL * 16);
            }
        }
    }

    pub async fn read_when_settled(&mut self, bench: &Bench) -> Result<Cpu> {
        self.read_when(async || Ok(bench.gauge("warren_controller_backlog").await? == 0.0)).await
    }
}

fn threads(pids: &[u32]) -> Result<HashMap<PathBuf, Duration>> {
    let mut all = HashMap::new();
    for pid in pids {
        for thread in fs::read_dir(format!("/proc/{pid}/task"))? {
            let thread = thread?.path();
            // The thread may have ended meanwhile.
            let Ok(stat) = fs::read_to_string(thread.join("schedstat")) else { continue };
            all.insert(thread, Duration::from_nanos(stat.split(' ').next().unwrap_or_default().parse()?));
        }
    }
    Ok(all)
}
