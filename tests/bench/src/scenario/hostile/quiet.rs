//! The tenant who must not notice. Any error of its own fails the scenario.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use serde_json::json;
use tokio::time::sleep;
use tokio::try_join;
use warren_harness::Client;

use crate::load::percentile;
use crate::tree::{WORKSPACES, workspace};

const MAPS: &str = "/api/v1/namespaces/default/configmaps";
const REVIEWS: &str = "/apis/authentication.k8s.io/v1/selfsubjectreviews";
const STEPS: [&str; 4] = ["create", "get", "delete", "review"];
const REQUEST_PAUSE: Duration = Duration::from_millis(5);
const WORKSPACE_PAUSE: Duration = Duration::from_millis(500);

pub(super) struct Quiet {
    pub workspace: Client,
    /// The attacker may enter root too.
    pub root: Client,
}

#[derive(Default)]
pub(super) struct Observed {
    /// Each of the [`STEPS`] in turn.
    latencies: Vec<Duration>,
    pub slowest_workspace: Duration,
}

impl Observed {
    pub fn add(&mut self, other: Self) {
        self.latencies.extend(other.latencies);
        self.slowest_workspace = self.slowest_workspace.max(other.slowest_workspace);
    }

    pub fn p99(&self) -> f64 {
        p99(self.latencies.iter())
    }

    pub fn p99_by_step(&self) -> String {
        let of_step = |at| p99(self.latencies.iter().skip(at).step_by(STEPS.len()));
        Vec::from_iter((0..STEPS.len()).map(|at| format!("{} {:.1}", STEPS[at], 1000.0 * of_step(at)))).join(", ")
    }
}

fn p99<'a>(latencies: impl Iterator<Item = &'a Duration>) -> f64 {
    let mut sorted = Vec::from_iter(latencies.copied());
    sorted.sort();
    percentile(&sorted, 99)
}

impl Quiet {
    /// Works until `attack` ends. It has a thread of its own, so that the attacker's client is not measured.
    pub async fn beside(&self, attack: impl Future<Output = Result<()>>) -> Result<Observed> {
        let is_over = Arc::new(AtomicBool::new(false));
        let (own, root, ending) = (self.workspace.apart(), self.root.url(), Arc::clone(&is_over));
        let work = async move {
            let root = own.at(&root);
            own.get("/api").await?.expect(200)?;
            let (latencies, slowest_workspace) =
                try_join!(make_requests(&own, &root, &ending), make_workspaces(&own, &ending))?;
            anyhow::Ok(Observed { latencies, slowest_workspace })
        };
        let run = || tokio::runtime::Builder::new_current_thread().enable_all().build()?.block_on(work);
        let observer = tokio::task::spawn_blocking(run);
        let attack = async {
            let outcome = attack.await;
            is_over.store(true, Ordering::Relaxed);
            outcome
        };
        Ok(try_join!(async { observer.await?.context("the quiet tenant got an error") }, attack)?.0)
    }
}

/// Returns the latencies of a create, a get, a delete and a review in root, in turn.
async fn make_requests(own: &Client, root: &Client, is_over: &AtomicBool) -> Result<Vec<Duration>> {
    let map = json!({"metadata": {"name": "probe"}, "data": {"a": "x".repeat(1024)}});
    let (path, mut latencies) = (format!("{MAPS}/probe"), Vec::new());
    while latencies.is_empty() || !is_over.load(Ordering::Relaxed) {
        for step in STEPS {
            let sent = Instant::now();
            match step {
                "create" => own.post(MAPS, &map).await?.expect(201)?,
                "get" => own.get(&path).await?.expect(200)?,
                "delete" => own.delete(&path).await?.expect(200)?,
                _ => root.post(REVIEWS, &json!({})).await?.expect(201)?,
            };
            latencies.push(sent.elapsed());
            sleep(REQUEST_PAUSE).await;
        }
    }
    Ok(latencies)
}

/// Creates and deletes workspaces. Returns the longest time that one took to be Ready.
async fn make_workspaces(own: &Client, is_over: &AtomicBool) -> Result<Duration> {
    let mut slowest = Duration::ZERO;
    while !is_over.load(Ordering::Relaxed) {
        own.apart().get("/api").await.context("on a new connection")?.expect(200)?;
        own.apart().at("").without_token().get("/livez").await.context("a probe")?.expect(200)?;
        let (name, asked) = (format!("w{:08x}", rand::random::<u32>()), Instant::now());
        own.post(WORKSPACES, &workspace(&name)).await?.ok()?;
        let mut watch = own.watch(&format!("{WORKSPACES}?fieldSelector=metadata.name%3D{name}")).await?;
        watch.until(|event| event["object"]["status"]["phase"] == "Ready").await?;
        slowest = slowest.max(asked.elapsed());
        own.delete(&format!("{WORKSPACES}/{name}")).await?.ok()?;
        sleep(WORKSPACE_PAUSE).await;
    }
    Ok(slowest)
}
