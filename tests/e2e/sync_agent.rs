//! `warren sync-agent`. A second Warren is the service cluster, except where Kubernetes' own kinds are needed.

mod confinement;
mod credentials;
mod export;
mod faults;
mod kubernetes;
mod limits;
mod related;
mod takeover;
mod templates;

use std::path::Path;

use anyhow::{Result, ensure};
use serde_json::{Value, json};
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use warren_harness::{Client, MERGE_PATCH, PUBLISHED_RESOURCES, Process, Publishing, Server, eventually};
use warren_meta::Object;

use crate::support::*;

const COPIES: &str = "/apis/example.com/v1/widgets";
const ERROR: &str = "syncagent.warren.io/error";
const FINALIZER: &str = "syncagent.kcp.io/cleanup";

struct Scene {
    agent: Process,
    probes: u16,
    publishing: Publishing,
    server: Server,
    cluster: Server,
    /// The service cluster, as its admin.
    service: Client,
}

fn widgets_crd() -> Value {
    let mut crd = example_crd();
    let properties = &mut crd["spec"]["versions"][0]["schema"]["openAPIV3Schema"]["properties"];
    properties["spec"]["x-kubernetes-preserve-unknown-fields"] = true.into();
    properties["status"]["x-kubernetes-preserve-unknown-fields"] = true.into();
    crd
}

fn publication(name: &str, spec: &str) -> Value {
    let mut spec = yaml(spec);
    spec.map_at(&[]).entry("resource").or_insert(json!({"apiGroup": "example.com", "kind": "Widget"}));
    json!({"apiVersion": "syncagent.kcp.io/v1alpha1", "kind": "PublishedResource", "metadata": {"name": name}, "spec": spec})
}

impl Scene {
    /// With Widgets published by this spec.
    async fn new(spec: &str) -> Result<Self> {
        let cluster =
            warren().user("operator", &["system:kcp:admin"]).user("agent", &["system:kcp:admin"]).start().await?;
        let (service, token) = (cluster.user("operator")?, cluster.token("agent")?.to_owned());
        Self::on(cluster, service, &token, spec).await
    }

    /// `token` is the agent's in that service cluster.
    async fn on(cluster: Server, service: Client, token: &str, spec: &str) -> Result<Self> {
        let server = warren().user("sync-agent", &[]).start().await?;
        establish(&service, &yaml(include_str!("../../deploy/warren-sync-agent/crds/publishedresources.yaml"))).await?;
        establish(&service, &widgets_crd()).await?;
        service.post(PUBLISHED_RESOURCES, &publication("widgets", spec)).await?.ok()?;
        let kubeconfig = cluster.kubeconfig_for(&service.url(), token)?;
        let publishing = Publishing::new(&server, workspace(&server.admin(), "provider").await?, &kubeconfig).await?;
        let (agent, probes) = publishing.start(Path::new(WARREN), &[])?;
        Ok(Self { agent, probes, publishing, server, cluster, service })
    }

    /// With its cluster's name, which is the namespace of its copies.
    async fn tenant(&self, name: &str) -> Result<(Client, String)> {
        let tenant = workspace(&self.server.admin(), name).await?;
        self.publishing.bind(&tenant, 1).await?;
        let cluster = cluster_name(&tenant).await?;
        Ok((tenant, cluster))
    }

    /// The path of this agent's one copy of a tenant's object, once it satisfies `wanted`, and the copy.
    async fn copy(&self, cluster: &str, name: &str, wanted: impl Fn(&Value) -> bool) -> Result<(String, Value)> {
        let is_it = |copy: &&Value| {
            copy.label("syncagent.kcp.io/remote-object-cluster") == Some(cluster)
                && copy.annotation("syncagent.kcp.io/remote-object-name") == Some(name)
                && copy.label("syncagent.kcp.io/agent-name") == Some("services-syncagent")
        };
        let list = until(&self.service, COPIES, |list| list["items"].items().iter().filter(is_it).any(&wanted)).await;
        let list = list.map_err(|error| error.context(self.agent.log_tail()))?;
        let [copy] = Vec::from_iter(list["items"].items().iter().filter(is_it))[..] else { panic!("several: {list}") };
        Ok((format!("/apis/example.com/v1/namespaces/{}/widgets/{}", copy.namespace(), copy.name()), copy.clone()))
    }

    async fn until_ready(&self, is_ready: bool) -> Result<String> {
        eventually("readiness", async || {
            let (mut socket, mut answer) =
                (tokio::net::TcpStream::connect(("127.0.0.1", self.probes)).await?, String::new());
            socket.write_all(b"GET /readyz HTTP/1.0\r\n\r\n").await?;
            socket.read_to_string(&mut answer).await?;
            ensure!(answer.contains(" 200 OK") == is_ready, "{answer}");
            Ok(answer)
        })
        .await
    }

    async fn until_unready_for(&self, cause: &str) -> Result<()> {
        eventually(cause, async || {
            let answer = self.until_ready(false).await?;
            ensure!(answer.contains(cause), "{answer}");
            Ok(())
        })
        .await
    }
}

async fn merge(client: &Client, path: &str, patch: &str) -> Result<Value> {
    client.patch(path, MERGE_PATCH, &yaml(patch)).await?.ok()
}

fn at(name: &str) -> String {
    format!("{WIDGETS}/{name}")
}

async fn until_told(tenant: &Client, path: &str, words: &str) -> Result<Value> {
    until(tenant, path, |object| object.annotation(ERROR).is_some_and(|error| error.contains(words))).await
}

#[tokio::test]
async fn changes_go_down_status_comes_up_and_deletion_goes_one_way() -> Result<()> {
    let scene = Scene::new(
        "{enableWorkspacePaths: true, deletion: {waitForFinalizers: [example.com/backup]}, mutation: {
           spec: [{cel: {path: spec.size, expression: 'value * 10'}}], status: [{delete: {path: status.node}}]}}",
    )
    .await?;
    let (tenant, cluster) = scene.tenant("tenant").await?;
    let mut original = widget("a", 1);
    original["metadata"]["finalizers"] = json!(["example.com/backup", "example.com/other"]);
    original["metadata"]["labels"] = json!({"colour": "red", "syncagent.kcp.io/agent-name": "forged"});
    tenant.post(WIDGETS, &original).await?.ok()?;
    let (path, copy) = scene.copy(&cluster, "a", |copy| copy["spec"]["size"] == 10).await?;
    assert_eq!((copy.namespace(), copy.name()), (&*cluster, "2747cabbb481a433679f-80084bf2fba02475726f"));
    assert_eq!(copy.annotation("syncagent.kcp.io/remote-object-workspace-path"), Some("root:tenant"));
    assert_eq!(
        (copy.label("syncagent.kcp.io/agent-name"), copy.has_finalizer(FINALIZER)),
        (Some("services-syncagent"), false)
    );

    merge(&scene.service, &path, "spec: {own: true}").await?;
    merge(&tenant, &at("a"), "{spec: {size: 2}, metadata: {labels: {colour: null}}}").await?;
    let (_, changed) = scene.copy(&cluster, "a", |copy| copy["spec"] == json!({"size": 20, "own": true})).await?;
    assert_eq!((changed.label("colour"), &changed["metadata"]["generation"]), (None, &json!(3)));
    merge(&scene.service, &format!("{path}/status"), "status: {phase: Up, node: n1, observedGeneration: 3}").await?;
    until(&tenant, &at("a"), |original| original["status"] == json!({"phase": "Up", "observedGeneration": 2})).await?;

    scene.service.delete(&path).await?.ok()?;
    let (_, again) = scene.copy(&cluster, "a", |again| again.uid() != copy.uid()).await?;
    assert!(!tenant.get(&at("a")).await?.ok()?.is_deleting());

    tenant.delete(&at("a")).await?.ok()?;
    merge(&tenant, &at("a"), "spec: {size: 3}").await?;
    scene.copy(&cluster, "a", |held| held["spec"]["size"] == 30 && held.uid() == again.uid()).await?;
    merge(&tenant, &at("a"), &format!("metadata: {{finalizers: [example.com/other, {FINALIZER}]}}")).await?;
    until(&tenant, &at("a"), |original| original["metadata"]["finalizers"] == json!(["example.com/other"])).await?;
    scene.service.get(&path).await?.expect(404).map(drop)
}

#[tokio::test]
async fn nobody_takes_over_anothers_object_and_a_refusal_reaches_the_tenant() -> Result<()> {
    let scene = Scene::new("{naming: {namespace: default, name: $remoteName}}").await?;
    let ((ann, cluster), (bob, _)) = (scene.tenant("ann").await?, scene.tenant("bob").await?);
    let providers = scene.service.post(WIDGETS, &widget("providers", 7)).await?.ok()?;
    ann.post(WIDGETS, &widget("anns", 1)).await?.ok()?;
    let (_, anns) = scene.copy(&cluster, "anns", |_| true).await?;
    for (name, before) in [("anns", &anns), ("providers", &providers)] {
        bob.post(WIDGETS, &widget(name, 9)).await?.ok()?;
        until_told(&bob, &at(name), "is in use").await?;
        bob.delete(&at(name)).await?.ok()?;
        until_gone(&bob, &at(name)).await?;
        assert_eq!(scene.service.get(&at(name)).await?.ok()?, *before);
    }
    let mut nested = widget("nested", 1);
    nested["spec"]["template"] = json!({"metadata": anns["metadata"]});
    bob.post(WIDGETS, &nested).await?.ok()?;
    until_told(&bob, &at("nested"), "is reserved").await?;

    let quota = "/api/v1/namespaces/default/resourcequotas";
    scene
        .service
        .post(quota, &yaml("{metadata: {name: few}, spec: {hard: {count/widgets.example.com: '2'}}}"))
        .await?
        .ok()?;
    bob.post(WIDGETS, &widget("third", 1)).await?.ok()?;
    until_told(&bob, &at("third"), "exceeded quota: few").await?;
    let events = "/api/v1/namespaces/default/events?fieldSelector=reason=ReconcilingError,involvedObject.name=third";
    until(&bob, events, |events| events["items"][0]["message"].text().contains("exceeded quota")).await?;
    scene.service.delete(&format!("{quota}/few")).await?.ok()?;
    until(&bob, &at("third"), |original| original.annotation(ERROR).is_none()).await.map(drop)
}

#[tokio::test]
async fn an_object_that_leaves_the_filter_passes_to_another_agent() -> Result<()> {
    let mut scene =
        Scene::new("{filter: {resource: {matchLabels: {tier: gold}}, namespace: {matchLabels: {served: 'yes'}}}}")
            .await?;
    let (tenant, cluster) = scene.tenant("tenant").await?;
    let mut original = widget("a", 1);
    original.set_label("tier", "gold");
    tenant.post(WIDGETS, &original).await?.ok()?;
    merge(&tenant, "/api/v1/namespaces/default", "metadata: {labels: {served: 'yes'}}").await?;
    let (path, _) = scene.copy(&cluster, "a", |_| true).await?;
    merge(&tenant, "/api/v1/namespaces/default", "metadata: {labels: null}").await?;
    until(&tenant, &at("a"), |original| !original.has_finalizer(FINALIZER)).await?;
    scene.service.get(&path).await?.expect(404)?;
    merge(&tenant, "/api/v1/namespaces/default", "metadata: {labels: {served: 'yes'}}").await?;

    let mut silver =
        publication("silver", "{filter: {resource: {matchLabels: {tier: silver}}}, naming: {namespace: silver}}");
    silver.set_label("agent", "second");
    scene.service.post(PUBLISHED_RESOURCES, &silver).await?.ok()?;
    scene.agent.command.arg("--published-resource-selector=!agent");
    scene.agent.restart()?;
    let _second = scene
        .publishing
        .start(Path::new(WARREN), &["--agent-name=second", "--published-resource-selector=agent=second"])?;
    until(&scene.service, &path, |_| true).await?;
    merge(&tenant, &at("a"), "metadata: {labels: {tier: silver}}").await?;
    until(&tenant, &at("a"), |original| original.annotation("syncagent.warren.io/held-by") == Some("second")).await?;
    until(&scene.service, COPIES, |all| all["items"].items().iter().map(Object::namespace).eq(["silver"])).await?;
    tenant.delete(&at("a")).await?.ok()?;
    until_gone(&tenant, &at("a")).await?;
    assert_eq!(names(&scene.service.get(COPIES).await?.ok()?), [""; 0]);
    Ok(())
}

#[tokio::test]
async fn publications_follow_their_kinds_and_a_wrong_one_stops_only_itself() -> Result<()> {
    let scene = Scene::new("{}").await?;
    let (tenant, cluster) = scene.tenant("tenant").await?;
    let says = async |name: &str, wanted: &str, words: &str| {
        let holds = |found: &Value| {
            let condition = condition(found, wanted);
            condition["status"] == (if words.is_empty() { "True" } else { "False" })
                && condition["message"].text().contains(words)
        };
        until(&scene.service, &format!("{PUBLISHED_RESOURCES}/{name}"), holds).await
    };
    for (name, spec, wanted, words) in [
        ("template", "{naming: {name: '{{ .Nope }}'}}", "Valid", "spec.naming.name: there is no .Nope"),
        ("path", "{mutation: {spec: [{delete: {path: .a}}]}}", "Valid", "spec.mutation.spec[0].delete.path"),
        (
            "cel",
            "{mutation: {status: [{cel: {path: a, expression: '1 +'}}]}}",
            "Valid",
            "spec.mutation.status[0].cel.expression",
        ),
        ("zweimal", "{}", "Published", "widgets offers widgets.example.com already"),
        (
            "gears",
            "{resource: {apiGroup: example.com, kind: Gear}, projection: {group: shop.example.com, kind: Cog, scope: Namespaced, versions: {v1: v2}}}",
            "Published",
            "has no Gear",
        ),
    ] {
        scene.service.post(PUBLISHED_RESOURCES, &publication(name, spec)).await?.ok()?;
        says(name, wanted, words).await?;
    }
    tenant.post(WIDGETS, &widget("a", 1)).await?.ok()?;
    scene.copy(&cluster, "a", |_| true).await?;
    let before = says("widgets", "Ready", "").await?;

    // It has no namespace there, and a status without a subresource.
    let mut gears: Value =
        serde_json::from_str(&widgets_crd().to_string().replace("widget", "gear").replace("Widget", "Gear"))?;
    gears["spec"]["scope"] = "Cluster".into();
    gears["spec"]["versions"][0].unset(&["subresources"]);
    establish(&scene.service, &gears).await?;
    let (other, cogs) =
        (workspace(&scene.server.admin(), "other").await?, "/apis/shop.example.com/v2/namespaces/default/cogs");
    scene.publishing.bind(&other, 2).await?;
    let cog = yaml("{apiVersion: shop.example.com/v2, kind: Cog, metadata: {name: same}}");
    for tenant in [&tenant, &other] {
        eventually("the new kind", async || tenant.post(cogs, &cog).await?.ok()).await?;
    }
    let copies = until(&scene.service, "/apis/example.com/v1/gears", |all| names(all).len() == 2).await?;
    let own = names(&copies).into_iter().find(|name| name.starts_with(&cluster)).unwrap();
    merge(&scene.service, &format!("/apis/example.com/v1/gears/{own}"), "status: {phase: Up}").await?;
    until(&tenant, &format!("{cogs}/same"), |cog| cog["status"]["phase"] == "Up").await?;

    merge(&scene.service, &format!("{CRDS}/widgets.example.com"), "spec: {names: {shortNames: [wd]}}").await?;
    until(&tenant, "/apis/example.com/v1", |served| served["resources"][0]["shortNames"][0] == "wd").await?;
    let path = format!("{PUBLISHED_RESOURCES}/widgets");
    until(&scene.service, &path, |after| {
        after["status"]["resourceSchemaName"] != before["status"]["resourceSchemaName"]
    })
    .await
    .map(drop)
}
