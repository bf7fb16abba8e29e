//! The workspaces under one parent: making, binding and deleting them. Each is timed until a watch shows it done.

use std::cell::{Cell, RefCell};
use std::collections::HashMap;
use std::ops::Range;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use memchr::memmem;
use serde::Deserialize;
use serde_json::{Value, json};
use tokio::sync::Notify;
use tokio::try_join;
use warren_harness::{Client, MERGE_PATCH, eventually};

use crate::config_map::resource_version;
use crate::load::{Bench, Sample, Until};

pub const WORKSPACES: &str = "/apis/tenancy.kcp.io/v1alpha1/workspaces";
const BINDINGS: &str = "/apis/apis.kcp.io/v1alpha2/apibindings";
const EXPORTS: &str = "/apis/apis.kcp.io/v1alpha2/apiexports";

/// Its workspaces are named after numbers.
pub struct Tree<'a> {
    bench: &'a Bench,
    pub parent: Client,
    next: Cell<usize>,
}

/// Objects whose watch events tell when work on them is done.
struct Awaited<'a> {
    client: &'a Client,
    path: &'a str,
    /// What such an event holds.
    mark: &'a str,
}

pub fn workspace(name: &str) -> Value {
    let spec = json!({"type": {"path": "root", "name": "universal"}});
    json!({"apiVersion": "tenancy.kcp.io/v1alpha1", "kind": "Workspace", "metadata": {"name": name}, "spec": spec})
}

impl<'a> Tree<'a> {
    pub async fn plant(bench: &'a Bench) -> Result<Self> {
        Self::plant_in(bench, &bench.client).await
    }

    pub async fn plant_in(bench: &'a Bench, above: &Client) -> Result<Self> {
        Self::plant_as(bench, above, &bench.name).await
    }

    pub async fn plant_as(bench: &'a Bench, above: &Client, name: &str) -> Result<Self> {
        above.post(WORKSPACES, &workspace(name)).await?.ok()?;
        let parent = eventually("the parent workspace", async || {
            let parent = above.get(&format!("{WORKSPACES}/{name}")).await?.ok()?;
            ensure!(parent["status"]["phase"] == "Ready", "it is {}", parent["status"]);
            let parent = bench.client.at(parent["spec"]["URL"].as_str().context("it has no URL")?);
            parent.get(WORKSPACES).await?.expect(200)?;
            Ok(parent)
        });
        Ok(Self { bench, parent: parent.await?, next: Cell::new(0) })
    }

    pub fn child(&self, number: usize) -> Client {
        self.parent.at(&format!("{}:w{number}", self.parent.url()))
    }

    /// One client waits for each workspace before it asks for the next.
    pub async fn grow(&self, clients: usize, count: usize) -> Result<(Sample, Range<usize>)> {
        let numbers = self.next.get()..self.next.get() + count;
        self.next.set(numbers.end);
        let create =
            async |number| self.parent.post(WORKSPACES, &workspace(&format!("w{number}"))).await?.expect(201).map(drop);
        let ready = Awaited { client: &self.parent, path: WORKSPACES, mark: r#""phase":"Ready""# };
        let sample = self.each(clients, numbers.clone(), ready, create).await?;
        let usable = async || self.child(numbers.end - 1).get("/api/v1/namespaces/default").await?.expect(200);
        eventually("a Ready workspace to be usable", usable).await?;
        Ok((sample, numbers))
    }

    pub async fn fell(&self, numbers: Range<usize>) -> Result<Sample> {
        let delete = async |number| self.parent.delete(&format!("{WORKSPACES}/w{number}")).await?.ok().map(drop);
        let gone = Awaited { client: &self.parent, path: WORKSPACES, mark: r#""type":"DELETED""# };
        let sample = self.each(self.bench.sizes.clients.get(), numbers.clone(), gone, delete).await?;
        ensure!(
            self.child(numbers.start).get("/api/v1/namespaces").await?.status != 200,
            "a deleted workspace answers"
        );
        Ok(sample)
    }

    /// Makes the parent export Widgets, and gives the export's virtual workspace.
    pub async fn export(&self) -> Result<Client> {
        let export = json!({"apiVersion": "apis.kcp.io/v1alpha2", "kind": "APIExport", "metadata": {"name": "widgets"}, "spec": self.offer("v1").await?});
        let export = self.parent.post(EXPORTS, &export).await?.ok()?;
        let cluster =
            export["metadata"]["annotations"]["kcp.io/cluster"].as_str().context("the export names no cluster")?;
        let consumers = self.parent.at(&format!("/services/apiexport/{cluster}/widgets/clusters/*"));
        eventually("the export", async || consumers.get("/apis/example.com/v1/widgets").await?.expect(200)).await?;
        Ok(consumers)
    }

    /// Creates a schema, and gives the spec of an export that offers it.
    async fn offer(&self, prefix: &str) -> Result<Value> {
        let name = format!("{prefix}.widgets.example.com");
        let schema = json!({"type": "object", "properties": {"spec": {"type": "object", "properties": {prefix: {"type": "string"}}}}});
        let spec = json!({
            "group": "example.com", "scope": "Namespaced",
            "names": {"plural": "widgets", "singular": "widget", "kind": "Widget", "listKind": "WidgetList"},
            "versions": [{"name": "v1", "served": true, "storage": true, "schema": schema}],
        });
        let schema = json!({"apiVersion": "apis.kcp.io/v1alpha1", "kind": "APIResourceSchema", "metadata": {"name": name}, "spec": spec});
        self.parent.post("/apis/apis.kcp.io/v1alpha1/apiresourceschemas", &schema).await?.ok()?;
        Ok(json!({"resources": [{"group": "example.com", "name": "widgets", "schema": name, "storage": {"crd": {}}}]}))
    }

    pub async fn bind(&self, consumers: &Client, numbers: Range<usize>) -> Result<Sample> {
        let spec = json!({"reference": {"export": {"path": format!("root:{}", self.bench.name), "name": "widgets"}}});
        let bind = async |number| {
            let binding = json!({"apiVersion": "apis.kcp.io/v1alpha2", "kind": "APIBinding", "metadata": {"name": format!("w{number}")}, "spec": spec});
            self.child(number).post(BINDINGS, &binding).await?.expect(201).map(drop)
        };
        let bound = Awaited { client: consumers, path: BINDINGS, mark: r#""phase":"Bound""# };
        let sample = self.each(self.bench.sizes.clients.get(), numbers.clone(), bound, bind).await?;
        self.child(numbers.start).get("/apis/example.com/v1/widgets").await?.expect(200)?;
        Ok(sample)
    }

    /// The time until a new schema has reached these consumers.
    pub async fn upgrade(&self, consumers: &Client, numbers: Range<usize>) -> Result<f64> {
        let (patch, first) = (json!({"spec": self.offer("v2").await?}), numbers.start);
        let change = async |number| match number == first {
            true => self.parent.patch(&format!("{EXPORTS}/widgets"), MERGE_PATCH, &patch).await?.ok().map(drop),
            false => Ok(()),
        };
        let (upgraded, count) =
            (Awaited { client: consumers, path: BINDINGS, mark: "v2.widgets.example.com" }, numbers.len());
        Ok(count as f64 / self.each(2, numbers, upgraded, change).await?.per_second)
    }

    async fn each(
        &self,
        clients: usize,
        numbers: Range<usize>,
        awaited: Awaited<'_>,
        ask: impl AsyncFn(usize) -> Result<()>,
    ) -> Result<Sample> {
        let version = resource_version(&awaited.client.get(&format!("{}?limit=1", awaited.path)).await?.expect(200)?)?;
        let (pending, done, first) = (RefCell::default(), Notify::new(), self.bench.next_serial.get());
        let ask = async |_, serial| {
            let number = numbers.start + serial - first;
            HashMap::insert(&mut pending.borrow_mut(), format!("w{number}"), Instant::now());
            ask(number).await?;
            if clients == 1 {
                done.notified().await;
            }
            Ok(())
        };
        let (asking, count) = (self.bench.drive(clients, Until::Count(numbers.len()), ask), numbers.len());
        self.bench.measure(async { Ok(try_join!(awaited.all(version, &pending, count, &done), asking)?.0) }).await
    }
}

#[derive(Deserialize)]
struct Event {
    object: Object,
}

#[derive(Deserialize)]
struct Object {
    metadata: Metadata,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Metadata {
    name: String,
    resource_version: String,
}

impl Awaited<'_> {
    async fn all(
        &self,
        mut version: String,
        pending: &RefCell<HashMap<String, Instant>>,
        count: usize,
        done: &Notify,
    ) -> Result<Vec<Duration>> {
        let (mut latencies, mark) = (Vec::with_capacity(count), memmem::Finder::new(self.mark));
        // A server may end a watch that falls behind.
        loop {
            let mut watch = self.client.watch(&format!("{}?resourceVersion={version}", self.path)).await?;
            while let Some(line) = watch.next_line().await? {
                if mark.find(&line).is_none() && !line.starts_with(br#"{"type":"ERROR""#) {
                    continue;
                }
                let unexpected = || format!("unexpected event: {}", String::from_utf8_lossy(&line));
                let metadata = serde_json::from_slice::<Event>(&line).with_context(unexpected)?.object.metadata;
                version = metadata.resource_version;
                let Some(asked) = pending.borrow_mut().remove(&metadata.name) else { continue };
                latencies.push(asked.elapsed());
                done.notify_one();
                if latencies.len() == count {
                    return Ok(latencies);
                }
                if count >= 5000 && latencies.len() % count.div_ceil(4) == 0 {
                    eprint!("{}% ", latencies.len() * 100 / count);
                }
            }
        }
    }
}

/// A new workspace in root.
pub async fn tenant(bench: &Bench, name: &str) -> Result<Client> {
    bench.client.post(WORKSPACES, &workspace(name)).await?.ok()?;
    let tenant = bench.client.workspace(&format!("root:{name}"));
    eventually(name, async || tenant.get("/api/v1/namespaces/default").await?.expect(200)).await.map(|_| tenant)
}
