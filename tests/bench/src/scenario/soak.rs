//! Mixed work at a steady pace, with kills. Every acknowledged write is checked after each.

use std::cell::{Cell, RefCell};
use std::collections::BTreeMap;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use futures_util::future::join_all;
use serde_json::json;
use tokio::time::sleep;
use warren_harness::{APPLY_PATCH, Client, eventually};

use super::Outcome;
use crate::load::Bench;
use crate::report::{Fact, Unit};
use crate::tree::{Tree, WORKSPACES, workspace};

const TENANTS: usize = 16;
const NAMES: u32 = 200;
const PAUSE: Duration = Duration::from_millis(40);
/// The share of the time that has kills. One process then runs to the end, so that a leak would show.
const KILLING: f64 = 1.0 / 3.0;
const KILLS: u32 = 20;
const COLLECTIONS: [&str; 2] =
    ["/api/v1/namespaces/default/configmaps", "/apis/example.com/v1/namespaces/default/widgets"];

/// What each object may hold: the last acknowledged write, and one whose answer was lost. `None` is absence.
type Ledger = BTreeMap<String, Vec<Option<String>>>;

struct Tenant {
    client: Client,
    ledger: RefCell<Ledger>,
    acknowledged: Cell<usize>,
}

pub async fn run(bench: &mut Bench) -> Result<Outcome> {
    let (tree, duration) = (Tree::plant(bench).await?, Duration::from_secs(bench.sizes.soak_seconds.get() as u64));
    let numbers = tree.grow(TENANTS, TENANTS).await?.1;
    tree.bind(&tree.export().await?, numbers.clone()).await?;
    let tenant = |number| Tenant { client: tree.child(number), ledger: RefCell::default(), acknowledged: 0.into() };
    let (tenants, mut facts) = (Vec::from_iter(numbers.map(tenant)), Vec::new());
    let (server, _) = bench.server.as_mut().context("the server is not ours to kill")?;
    for _ in 0..KILLS {
        let kill = async {
            sleep(duration.mul_f64(KILLING) / KILLS).await;
            server.process.kill();
        };
        tokio::join!(join_all(tenants.iter().map(Tenant::work_until_it_fails)), kill);
        server.restart().await?;
        join_all(tenants.iter().map(Tenant::check)).await.into_iter().collect::<Result<()>>()?;
    }
    bench.pids = server.pids();
    let start = Instant::now();
    for quarter in 1..=4 {
        let until = start + duration.mul_f64(1.0 - KILLING) * quarter / 4;
        join_all(tenants.iter().map(|tenant| tenant.work(Some(until)))).await.into_iter().collect::<Result<()>>()?;
        let name = format!("memory after {:.0} minutes without a kill", start.elapsed().as_secs_f64() / 60.0);
        facts.push(Fact::new(name, bench.resident_bytes()?, Unit::Bytes));
    }
    join_all(tenants.iter().map(Tenant::check)).await.into_iter().collect::<Result<()>>()?;
    let writes = tenants.iter().map(|tenant| tenant.acknowledged.get()).sum::<usize>() as f64;
    facts.push(Fact::new(format!("acknowledged writes, none lost in {KILLS} kills"), writes, Unit::Count));
    Ok(Outcome { sample: None, facts })
}

impl Tenant {
    async fn work_until_it_fails(&self) {
        let _ = self.work(None).await;
    }

    async fn work(&self, until: Option<Instant>) -> Result<()> {
        while until.is_none_or(|until| Instant::now() < until) {
            let collection = COLLECTIONS[rand::random_range(0..COLLECTIONS.len())];
            let path = format!("{collection}/o{}", rand::random_range(0..NAMES));
            match rand::random_range(0..100) {
                0..50 => self.write(&path, Some(format!("{:0512}", rand::random::<u64>()))).await?,
                50..65 => self.write(&path, None).await?,
                65..95 => self.compare(&path).await?,
                95..97 => drop(self.client.get(collection).await?.expect(200)?),
                97..99 => drop(self.client.watch(collection).await?),
                _ => self.turn_over_a_child().await?,
            }
            sleep(PAUSE).await;
        }
        Ok(())
    }

    async fn write(&self, path: &str, mark: Option<String>) -> Result<()> {
        self.ledger.borrow_mut().entry(path.into()).or_insert_with(|| vec![None]).push(mark.clone());
        let (version, kind) =
            if path.starts_with(COLLECTIONS[0]) { ("v1", "ConfigMap") } else { ("example.com/v1", "Widget") };
        let object = json!({"apiVersion": version, "kind": kind, "metadata": {"name": path.rsplit('/').next(), "annotations": {"mark": mark}}});
        let answer = match mark {
            Some(_) => self.client.patch(&format!("{path}?fieldManager=soak"), APPLY_PATCH, &object).await?,
            None => self.client.delete(path).await?,
        };
        ensure!(answer.status < 300 || (answer.status == 404 && mark.is_none()), answer.unexpected());
        self.ledger.borrow_mut().insert(path.into(), vec![mark]);
        self.acknowledged.update(|count| count + 1);
        Ok(())
    }

    async fn compare(&self, path: &str) -> Result<()> {
        let answer = self.client.get(path).await?;
        let found = if answer.status == 404 {
            None
        } else {
            answer.ok()?["metadata"]["annotations"]["mark"].as_str().map(String::from)
        };
        let allowed = self.ledger.borrow_mut().insert(path.into(), vec![found.clone()]).unwrap_or_else(|| vec![None]);
        // A panic, since errors are expected around a kill.
        assert!(allowed.contains(&found), "{}{path} has lost a write", self.client.url());
        Ok(())
    }

    async fn turn_over_a_child(&self) -> Result<()> {
        let path = format!("{WORKSPACES}/child");
        self.client.delete(&path).await?;
        while self.client.get(&path).await?.status != 404 {
            sleep(PAUSE).await;
        }
        self.client.post(WORKSPACES, &workspace("child")).await?.ok().map(drop)
    }

    async fn check(&self) -> Result<()> {
        eventually("the server", async || self.client.get("/api").await?.expect(200)).await?;
        let paths = Vec::from_iter(self.ledger.borrow().keys().cloned());
        for path in paths {
            self.compare(&path).await?;
        }
        Ok(())
    }
}
