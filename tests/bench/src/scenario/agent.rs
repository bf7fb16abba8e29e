//! The sync agent: copying objects to kube-apiserver, and bringing their status back.

use std::collections::BTreeMap;
use std::path::Path;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use serde_json::{Value, json};
use warren_harness::{
    Client, Launch, MERGE_PATCH, PUBLISHED_RESOURCES, Process, Publishing, Server, eventually, within,
};
use warren_meta::{Object, yaml};

use super::Outcome;
use crate::load::{Bench, Until};
use crate::report::{Fact, Unit};
use crate::target::make_admin;
use crate::tree::{Tree, tenant};
use crate::usage::Usage;

const TENANTS: usize = 100;
const CLIENTS: usize = 16;
/// api-syncagent holds itself to 5 requests a second.
const PATIENCE: Duration = Duration::from_secs(7200);
const ALL: &str = "/apis/example.com/v1/widgets";
const OWN: &str = "/apis/example.com/v1/namespaces/default/widgets";

pub async fn run(bench: &Bench) -> Result<Outcome> {
    let (server, _) = bench.own_server()?;
    let warren = Path::new(server.process.command.get_program());
    let mut facts = Vec::new();
    if let Some(program) = &bench.api_syncagent {
        let mut scene = Scene::set(bench, server, "api-syncagent", program, &[]).await?;
        // Bringing each status back would take it as long again.
        facts.extend(scene.measure(false).await?);
        facts.push(scene.hand_over_to(warren).await?);
    }
    facts.extend(Scene::set(bench, server, "sync-agent", warren, &["sync-agent"]).await?.measure(true).await?);
    Ok(Outcome { sample: None, facts })
}

/// An agent with a provider, tenants and a service cluster of its own.
struct Scene<'a> {
    bench: &'a Bench,
    name: &'a str,
    agent: Process,
    publishing: Publishing,
    tree: Tree<'a>,
    cluster: Server,
}

impl<'a> Scene<'a> {
    /// Leaves the agent stopped, with all objects still to copy.
    async fn set(bench: &'a Bench, server: &Server, name: &'a str, program: &Path, words: &[&str]) -> Result<Self> {
        let cluster = Launch::kube_apiserver().start().await?;
        let (service, tree) = (cluster.admin(), Tree::plant_in(bench, &tenant(bench, name).await?).await?);
        publish(&service).await?;
        let kubeconfig = cluster.kubeconfig_for(&service.url(), cluster.token("reference-admin")?)?;
        let publishing = Publishing::new(server, tree.parent.clone(), &kubeconfig).await?;
        // api-syncagent needs more rights than the example grants.
        make_admin(&tree.parent, "sync-agent").await?;
        let (mut agent, _) = publishing.start_program(program, words)?;
        for number in tree.grow(8, TENANTS).await?.1 {
            publishing.bind(&tree.child(number), 1).await.with_context(|| agent.log_tail())?;
        }
        agent.kill();
        let scene = Self { bench, name, agent, publishing, tree, cluster };
        let create = async |tenant: Client, name: String| {
            // Random, since the agent compresses what it keeps, and keeps equal values once.
            let payload = String::from_iter((0..64).map(|_| format!("{:016x}", rand::random::<u64>())));
            let metadata = json!({"name": name, "annotations": {"payload": payload}});
            let widget = json!({"apiVersion": "example.com/v1", "kind": "Widget", "metadata": metadata, "spec": {}});
            tenant.post(OWN, &widget).await?.ok()
        };
        scene.for_each_original(create).await.map(|()| scene)
    }

    fn objects(&self) -> usize {
        self.bench.sizes.synced_objects.get()
    }

    async fn for_each_original(&self, work: impl AsyncFn(Client, String) -> Result<Value>) -> Result<()> {
        let one = async |_, serial: usize| {
            work(self.tree.child(serial % TENANTS), format!("o{}", serial % self.objects())).await.map(drop)
        };
        self.bench.drive(CLIENTS, Until::Count(self.objects()), one).await.map(drop)
    }

    async fn measure(&mut self, with_status: bool) -> Result<Vec<Fact>> {
        let start = Instant::now();
        self.agent.restart()?;
        let copies = self.copies(1).await?;
        let fact = |what: &str, value, unit| Fact::new(format!("{}: {what}", self.name), value, unit);
        let mut facts = vec![fact("from its start until all are copied", start.elapsed().as_secs_f64(), Unit::Time)];
        if with_status {
            self.report(&copies, "Up").await?;
            facts.push(fact("until all have a status, and it is back", start.elapsed().as_secs_f64(), Unit::Time));
        }
        let usage = Usage::of(&[self.agent.pid()])?;
        facts.push(fact("CPU", usage.cpu.as_secs_f64(), Unit::Time));
        facts.push(fact("memory", usage.resident_bytes, Unit::Bytes));
        Ok(facts)
    }

    /// Every original changes while no agent runs.
    async fn hand_over_to(&mut self, warren: &Path) -> Result<Fact> {
        let before = self.copies(1).await?;
        self.agent.kill();
        let larger = json!({"spec": {"size": 2}});
        let change =
            async |tenant: Client, name| tenant.patch(&format!("{OWN}/{name}"), MERGE_PATCH, &larger).await?.ok();
        self.for_each_original(change).await?;
        self.agent = self.publishing.start(warren, &[])?.0;
        ensure!(self.copies(2).await? == before, "a copy was made anew");
        self.report(&before, "Kept").await?;
        let left = self.cluster.admin().get(ALL).await?.ok()?["items"].items().len();
        ensure!(left == self.objects(), "there are {left} copies");
        Ok(Fact::new("copies that the sync agent took over, and kept in step", left as f64, Unit::Count))
    }

    /// Their UIDs by URL, once all have this size.
    async fn copies(&self, size: u64) -> Result<BTreeMap<String, String>> {
        let (service, mut copies) = (self.cluster.admin(), BTreeMap::new());
        // A server may end a watch that falls behind.
        let follow = async || {
            let mut watch = service.watch(&format!("{ALL}?resourceVersion=0")).await?;
            while copies.len() < self.objects() {
                let line = watch.next_line().await?.context("the watch ended")?;
                let copy = serde_json::from_slice::<Value>(&line)?["object"].take();
                if copy["spec"]["size"] == size {
                    let url = format!("/apis/example.com/v1/namespaces/{}/widgets/{}", copy.namespace(), copy.name());
                    copies.insert(url, copy.uid().to_owned());
                }
            }
            Ok(())
        };
        within(PATIENCE, "the copies", follow).await.with_context(|| self.agent.log_tail())?;
        Ok(copies)
    }

    /// Gives each copy a status, and waits until the originals have it.
    async fn report(&self, copies: &BTreeMap<String, String>, phase: &str) -> Result<()> {
        let (service, urls, patch) =
            (self.cluster.admin(), Vec::from_iter(copies.keys()), json!({"status": {"phase": phase}}));
        let report = async |_, serial: usize| {
            service
                .patch(&format!("{}/status", urls[serial % self.objects()]), MERGE_PATCH, &patch)
                .await?
                .ok()
                .map(drop)
        };
        self.bench.drive(CLIENTS, Until::Count(self.objects()), report).await?;
        for tenant in (0..TENANTS).map(|number| self.tree.child(number)) {
            let is_back = async || {
                let originals = tenant.get(ALL).await?.ok()?;
                ensure!(originals["items"].items().iter().all(|own| own["status"] == patch["status"]));
                Ok(())
            };
            within(PATIENCE, "the status", is_back).await.with_context(|| self.agent.log_tail())?;
        }
        Ok(())
    }
}

async fn publish(service: &Client) -> Result<()> {
    for crd in [
        &include_bytes!("../../../../deploy/warren-sync-agent/crds/publishedresources.yaml")[..],
        include_bytes!("../../../../config/examples/widgets-crd.yaml"),
    ] {
        service.post("/apis/apiextensions.k8s.io/v1/customresourcedefinitions", &yaml::parse(crd)?).await?.ok()?;
    }
    let mut published: Value = yaml::parse(include_bytes!("../../../../config/examples/published-widgets.yaml"))?;
    published.unset(&["spec", "related"]);
    eventually("the Widgets", async || service.get(ALL).await?.ok()).await?;
    eventually("the publication", async || service.post(PUBLISHED_RESOURCES, &published).await?.ok().map(drop)).await
}
