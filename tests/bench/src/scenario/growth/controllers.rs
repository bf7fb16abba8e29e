//! Runs the cases of `controllers.yaml`, each in a workspace of its own.

use anyhow::{Result, ensure};
use serde::Deserialize;
use serde_json::Value;
use warren_harness::{Client, JSON, MERGE_PATCH, Method};
use warren_meta::{Object, yaml};

use super::Growth;
use super::clock::{Clock, Cpu};
use crate::load::{Bench, Until};
use crate::tree::{WORKSPACES, tenant};

/// Stands for each number below the case's count.
const NUMBER: &str = "$n";

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Case {
    name: String,
    count: usize,
    #[serde(default)]
    given: Vec<Step>,
    measured: Vec<Step>,
    /// A path, and what its answer must contain afterwards.
    then: (String, String),
}

/// A method, a path and a body, or null.
type Step = (String, String, Value);

pub(super) async fn run(growth: &mut Growth<'_>) -> Result<()> {
    let cases: Vec<Case> = yaml::parse_as(include_bytes!("controllers.yaml")).map_err(anyhow::Error::msg)?;
    let bench = growth.bench;
    for case in &cases {
        growth.compare(&case.name, case.count, async |count| measure(bench, case, count).await).await;
    }
    Ok(())
}

async fn measure(bench: &Bench, case: &Case, count: usize) -> Result<Cpu> {
    let name = format!("growth-{:08x}", rand::random::<u32>());
    let mut run = Run { bench, count, workspace: tenant(bench, &name).await?, name, uid: String::new() };
    for step in &case.given {
        run.take(step).await?;
        bench.settle().await?;
    }
    let (mut clock, mut cpu) = (Clock::start(&bench.pids)?, Cpu::default());
    for step in &case.measured {
        run.take(step).await?;
        cpu = clock.read_when_settled(bench).await?;
    }
    let (path, expected) = (run.fill_in(&case.then.0), &case.then.1);
    let answer = run.client(&path).get(&path).await?.text();
    ensure!(answer.contains(expected), "{path} lacks {expected}: {answer:.2000}");
    bench.client.delete(&format!("{WORKSPACES}/{}", run.name)).await?;
    bench.settle().await.map(|()| cpu)
}

struct Run<'a> {
    bench: &'a Bench,
    count: usize,
    workspace: Client,
    name: String,
    /// Of the last object that was created alone.
    uid: String,
}

impl Run<'_> {
    fn fill_in(&self, text: &str) -> String {
        text.replace("$workspace", &self.name)
            .replace("$uid", &self.uid)
            .replace("$last", &(self.count - 1).to_string())
    }

    /// The workspace's own Workspace is in root.
    fn client(&self, path: &str) -> &Client {
        if path.ends_with(&self.name) { &self.bench.client } else { &self.workspace }
    }

    async fn take(&mut self, (method, path, body): &Step) -> Result<()> {
        let method: Method = method.parse()?;
        let path = self.fill_in(path);
        let body = if body.is_null() { String::new() } else { self.fill_in(&body.to_string()) };
        let content_type = if method == Method::PATCH { MERGE_PATCH } else { JSON };
        let send = async |number: usize| {
            let [path, body] = [&path, &body].map(|text| text.replace(NUMBER, &number.to_string()));
            self.client(&path).request(method.clone(), &path).body(content_type, body).send().await?.ok()
        };
        if path.contains(NUMBER) || body.contains(NUMBER) {
            let first = self.bench.next_serial.get();
            let each = async |_, serial| send(serial - first).await.map(drop);
            return self.bench.drive(self.bench.sizes.clients.get(), Until::Count(self.count), each).await.map(drop);
        }
        let answer = send(0).await?;
        if method == Method::POST {
            self.uid = answer.uid().into();
        }
        Ok(())
    }
}
