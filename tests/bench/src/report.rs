//! The table of results.

use std::collections::BTreeMap;
use std::thread::available_parallelism;

use anyhow::Result;

use crate::Sizes;
use crate::load::Sample;
use crate::scenario::{Outcome, Scenario};
use crate::target::Target;

const HEADER: &str = "| Work | Server | Per second | p50 | p99 | Server CPU each | CPU against kube-apiserver | Memory | Added each |\n\
                      |---|---|--:|--:|--:|--:|--:|--:|--:|\n";

/// A figure that is not about one operation.
pub struct Fact {
    name: String,
    value: f64,
    unit: Unit,
}

#[derive(Clone, Copy)]
pub enum Unit {
    Time,
    Bytes,
    Times,
    Share,
    Count,
}

impl Fact {
    pub fn new(name: impl Into<String>, value: f64, unit: Unit) -> Self {
        Self { name: name.into(), value, unit }
    }
}

impl Unit {
    fn show(self) -> fn(f64) -> String {
        match self {
            Self::Time => time,
            Self::Bytes => bytes,
            Self::Times => |times| format!("{times:.2}×"),
            Self::Share => |share| format!("{:.2}%", 100.0 * share),
            Self::Count => |count| format!("{count:.0}"),
        }
    }
}

#[derive(Default)]
pub struct Report {
    samples: BTreeMap<(Scenario, Target), Vec<Sample>>,
    /// Each round's.
    facts: BTreeMap<(Scenario, Target), Vec<Vec<Fact>>>,
    /// Why a scenario has no figures on a target.
    notes: BTreeMap<(Scenario, Target), String>,
    failed: bool,
}

impl Report {
    /// Returns a line about this run.
    pub fn add(&mut self, scenario: Scenario, target: Target, outcome: Result<Outcome>) -> String {
        self.failed |= outcome.is_err();
        let note = match outcome {
            Ok(Outcome { sample, facts }) => {
                let cost = sample.map(|sample| {
                    format!("{}/s, {} of CPU each", number(sample.per_second), time(sample.cpu_seconds_each))
                });
                let line = Vec::from_iter(
                    cost.into_iter()
                        .chain(facts.iter().map(|fact| format!("{}: {}", fact.name, fact.unit.show()(fact.value)))),
                );
                sample.inspect(|sample| self.samples.entry((scenario, target)).or_default().push(*sample));
                self.facts.entry((scenario, target)).or_default().push(facts);
                return line.join("; ");
            }
            Err(error) => format!("failed: {error:#}"),
        };
        self.samples.remove(&(scenario, target));
        self.facts.remove(&(scenario, target));
        self.notes.insert((scenario, target), note.clone());
        note
    }

    /// Whether further rounds are pointless.
    pub fn is_closed(&self, scenario: Scenario, target: Target) -> bool {
        self.notes.contains_key(&(scenario, target))
    }

    pub fn has_failures(&self) -> bool {
        self.failed
    }

    /// kube-apiserver's CPU in multiples of Warren's, for each scenario that ran on both.
    pub fn shares(&self, sizes: &Sizes) -> Vec<(String, f64)> {
        let share = |((scenario, target), samples): (&(Scenario, Target), &Vec<Sample>)| {
            let reference =
                self.samples.get(&(*scenario, Target::KubeApiserver)).filter(|_| *target == Target::Warren)?;
            Some((scenario.title(sizes), cpu(reference) / cpu(samples)))
        };
        self.samples.iter().filter_map(share).collect()
    }

    pub fn markdown(&self, sizes: &Sizes) -> String {
        let mut text = HEADER.to_owned();
        for ((scenario, target), samples) in &self.samples {
            let column = |value: fn(&Sample) -> f64, unit| Figure::of(samples.iter().map(value)).show(unit);

            let reference = self.samples.get(&(*scenario, Target::KubeApiserver));
            let added: Option<Vec<f64>> = samples.iter().map(|sample| sample.added_bytes_each).collect();
            let cells = [
                scenario.title(sizes),
                target.to_string(),
                column(|sample| sample.per_second, number),
                column(|sample| sample.p50_seconds, time),
                column(|sample| sample.p99_seconds, time),
                column(|sample| sample.cpu_seconds_each, time),
                reference.map(|reference| ratio(cpu(samples), cpu(reference))).unwrap_or_default(),
                column(|sample| sample.resident_bytes, bytes),
                added.map(|added| Figure::of(added).show(bytes)).unwrap_or_default(),
            ];
            text += &format!("| {} |\n", cells.join(" | "));
        }
        text += "\n| Work | Server | Figure | Value |\n|---|---|---|--:|\n";
        for ((scenario, target), rounds) in &self.facts {
            for (at, Fact { name, unit, .. }) in rounds[0].iter().enumerate() {
                let value = Figure::of(rounds.iter().map(|facts| facts[at].value)).show(unit.show());
                text += &format!("| {} | {target} | {name} | {value} |\n", scenario.title(sizes));
            }
        }
        text += &format!(
            "\nRounds: {}. Each figure is their median, and ± is half their range. Clients: {}, or 2 for lists. Cores, \
             shared with the client: {}. Workspaces: {}, or {} on kcp. CPU and resident memory include etcd.\n",
            self.samples.values().map(Vec::len).chain(self.facts.values().map(Vec::len)).max().unwrap_or(0),
            sizes.clients,
            available_parallelism().map_or(1, usize::from),
            sizes.workspaces,
            sizes.kcp_workspaces,
        );
        for ((scenario, target), note) in &self.notes {
            text += &format!("\n- {} on {target}: {}\n", scenario.title(sizes), note.replace('\n', " "));
        }
        text
    }
}

fn cpu(samples: &[Sample]) -> f64 {
    Figure::of(samples.iter().map(|sample| sample.cpu_seconds_each)).median
}

struct Figure {
    median: f64,
    /// Half the range, if there are several values.
    spread: Option<f64>,
}

impl Figure {
    fn of(values: impl IntoIterator<Item = f64>) -> Self {
        let mut values = Vec::from_iter(values);
        values.sort_by(f64::total_cmp);
        let last = values.len() - 1;
        let median = values[last / 2].midpoint(values[values.len() / 2]);
        Self { median, spread: (last > 0).then(|| (values[last] - values[0]) / 2.0) }
    }

    fn show(&self, unit: fn(f64) -> String) -> String {
        match self.spread {
            Some(spread) if self.median != 0.0 => {
                format!("{} ±{:.0}%", unit(self.median), 100.0 * spread / self.median.abs())
            }
            _ => unit(self.median),
        }
    }
}

/// At least three significant digits.
fn number(value: f64) -> String {
    let decimals = [100.0, 10.0].iter().filter(|bound| value.abs() < **bound).count();
    format!("{value:.decimals$}")
}

fn time(seconds: f64) -> String {
    match seconds {
        1.0.. => format!("{} s", number(seconds)),
        0.001.. => format!("{} ms", number(seconds * 1e3)),
        _ => format!("{} µs", number(seconds * 1e6)),
    }
}

fn bytes(count: f64) -> String {
    let kib = count / 1024.0;
    if kib.abs() < 1024.0 { format!("{} KiB", number(kib)) } else { format!("{} MiB", number(kib / 1024.0)) }
}

fn ratio(ours: f64, reference: f64) -> String {
    if ours == 0.0 || reference == 0.0 {
        "too short to tell".into()
    } else if ours < reference {
        format!("1/{}", number(reference / ours))
    } else {
        number(ours / reference)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn figures_show_median_and_spread() {
        assert_eq!(Figure::of([0.003, 0.001, 0.002]).show(time), "2.00 ms ±50%");
        assert_eq!(Figure::of([90.0, 110.0]).show(number), "100 ±10%");
        assert_eq!(Figure::of([51_200.0]).show(bytes), "50.0 KiB");
        assert_eq!([ratio(1.0, 12.0), ratio(3.0, 2.0)], ["1/12.0", "1.50"]);
    }
}
