//! Driving requests, and measuring them.

use std::cell::Cell;
use std::path::PathBuf;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use futures_util::future::try_join_all;
use warren_harness::{Client, Server, within};

use crate::Sizes;
use crate::usage::Usage;

/// One run of one scenario.
pub struct Bench {
    pub client: Client,
    pub sizes: Sizes,
    /// Of this run's namespace, API group and parent workspace.
    pub name: String,
    pub pids: Vec<u32>,
    /// If it was started for this run, with the time that it took to be ready.
    pub server: Option<(Server, Duration)>,
    pub api_syncagent: Option<PathBuf>,
    pub attacks: Vec<String>,
    pub next_serial: Cell<usize>,
}

#[derive(Clone, Copy)]
pub enum Until {
    Count(usize),
    Elapsed(Duration),
}

#[derive(Clone, Copy)]
pub struct Sample {
    pub per_second: f64,
    pub p50_seconds: f64,
    pub p99_seconds: f64,
    pub cpu_seconds_each: f64,
    pub resident_bytes: f64,
    /// For scenarios whose operations each add an object.
    pub added_bytes_each: Option<f64>,
}

/// In seconds.
pub fn percentile(sorted: &[Duration], percent: usize) -> f64 {
    sorted[(sorted.len() * percent).div_ceil(100) - 1].as_secs_f64()
}

impl Bench {
    /// With the time that its start took.
    pub fn own_server(&self) -> Result<&(Server, Duration)> {
        self.server.as_ref().context("the server was not started here")
    }

    /// Runs `operation` in a loop for each client, and returns the latencies. It is given the client's number and a
    /// serial number that counts from zero over the whole run.
    pub async fn drive(
        &self,
        clients: usize,
        until: Until,
        operation: impl AsyncFn(usize, usize) -> Result<()>,
    ) -> Result<Vec<Duration>> {
        let (start, first) = (Instant::now(), self.next_serial.get());
        let client = async |number| {
            let mut latencies = Vec::new();
            loop {
                let (sent, serial) = (Instant::now(), self.next_serial.get());
                match until {
                    Until::Count(count) if serial - first >= count => return anyhow::Ok(latencies),
                    Until::Elapsed(duration) if sent - start >= duration => return Ok(latencies),
                    _ => self.next_serial.set(serial + 1),
                }
                operation(number, serial).await?;
                latencies.push(sent.elapsed());
            }
        };
        Ok(try_join_all((0..clients).map(client)).await?.concat())
    }

    /// Warms up for a fifth of the set time, then measures for all of it.
    pub async fn timed(&self, clients: usize, operation: impl AsyncFn(usize, usize) -> Result<()>) -> Result<Sample> {
        let duration = Duration::from_secs(self.sizes.seconds.get() as u64);
        self.drive(clients, Until::Elapsed(duration / 5), &operation).await?;
        let sample = self.measure(self.drive(clients, Until::Elapsed(duration), &operation)).await?;
        Ok(Sample { added_bytes_each: None, ..sample })
    }

    /// Of Warren: the lines of its metrics that are series.
    pub async fn metrics(&self) -> Result<Vec<String>> {
        let text = self.client.at("").get("/metrics").await?.expect(200)?.text();
        Ok(text.lines().filter(|line| !line.starts_with('#')).map(String::from).collect())
    }

    pub async fn gauge(&self, name: &str) -> Result<f64> {
        let value = self.metrics().await?.iter().find_map(|line| line.strip_prefix(name)?.trim().parse().ok());
        value.with_context(|| format!("the server has no metric {name}"))
    }

    /// Waits until Warren's controllers have nothing left to do.
    pub async fn settle(&self) -> Result<()> {
        let is_idle = async || {
            ensure!(self.gauge("warren_controller_backlog").await? == 0.0);
            Ok(())
        };
        within(Duration::from_secs(1800), "the controllers to settle", is_idle).await
    }

    pub fn resident_bytes(&self) -> Result<f64> {
        Ok(Usage::of(&self.pids)?.resident_bytes)
    }

    /// `work` gives one latency for each operation.
    pub async fn measure(&self, work: impl Future<Output = Result<Vec<Duration>>>) -> Result<Sample> {
        let (before, start) = (Usage::of(&self.pids)?, Instant::now());
        let mut latencies = work.await?;
        let (elapsed, after) = (start.elapsed(), Usage::of(&self.pids)?);
        ensure!(!latencies.is_empty(), "no operation finished");
        latencies.sort();
        let count = latencies.len() as f64;
        Ok(Sample {
            per_second: count / elapsed.as_secs_f64(),
            p50_seconds: percentile(&latencies, 50),
            p99_seconds: percentile(&latencies, 99),
            cpu_seconds_each: (after.cpu - before.cpu).as_secs_f64() / count,
            resident_bytes: after.resident_bytes,
            added_bytes_each: Some((after.resident_bytes - before.resident_bytes) / count),
        })
    }
}
