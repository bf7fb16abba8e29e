//! The Helm chart: installed on a real kube-apiserver, and then run as local processes.

mod kcp_chart;
mod keys;
mod node;

use std::fs;

use anyhow::{Result, ensure};
use serde_json::{Value, json};
use tokio::process::Command;
use warren_harness::{Client, Etcd, Launch, MERGE_PATCH, Server, eventually};
use warren_meta::Object;

use self::node::Node;
use crate::identity::{robot, who};
use crate::replicas::CONTROLLERS_LEASE;
use crate::support::{
    Ca, Files, Issuer, SHARDS, WORKSPACES, check_walk_through, connect, establish, names, until, workspace,
};

const CHART: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../../deploy/warren");
const RELEASE: &str = "demo $CHART --namespace apps --values values.yaml";

/// A Kubernetes cluster without nodes, whose namespace `apps` warns of any pod that is not locked down.
struct Cluster {
    server: Server,
    files: Files,
}

impl Cluster {
    async fn start() -> Result<Self> {
        let server = Launch::kube_apiserver().start().await?;
        let metadata = json!({"name": "apps", "labels": {"pod-security.kubernetes.io/warn": "restricted"}});
        server.admin().post("/api/v1/namespaces", &json!({"metadata": metadata})).await?.ok()?;
        Ok(Self { server, files: Files::new() })
    }

    async fn run(&self, script: &str) -> Result<String> {
        let mut bash = Command::new("bash");
        bash.args(["-euo", "pipefail", "-c", script]).current_dir(self.files.0.path());
        bash.env("HOME", self.files.0.path()).env("KUBECONFIG", self.server.kubeconfig()).env("CHART", CHART);
        let output = bash.output().await?;
        let text = String::from_utf8(output.stdout)?;
        ensure!(output.status.success(), "{script}:\n{text}{}", String::from_utf8_lossy(&output.stderr));
        Ok(text)
    }

    async fn check(&self, values: &Value) -> Result<()> {
        self.files.save("values.yaml", values);
        self.run("helm lint --strict $CHART --values values.yaml").await?;
        let accept = "kubectl apply --dry-run=server --validate=strict --warnings-as-errors --filename -";
        self.run(&format!("helm template {RELEASE} | {accept}")).await.map(drop)
    }

    /// Installs or upgrades, starts the pods, and follows the notes to a kubeconfig.
    async fn deploy(&self, node: &mut Node, values: &Value) -> Result<Client> {
        self.check(values).await?;
        let notes = self.run(&format!("helm upgrade --install {RELEASE}")).await?;
        self.start_pods(node, &notes).await
    }

    async fn start_pods(&self, node: &mut Node, notes: &str) -> Result<Client> {
        node.run_all(&self.server.admin()).await?;
        let commands: Vec<_> = notes.lines().filter(|line| line.starts_with("  ")).collect();
        self.run(&node.localized(&commands.join("\n"))).await?;
        let kubeconfig = self.files.0.path().join("admin.kubeconfig");
        fs::rename(self.files.0.path().join("warren.kubeconfig"), &kubeconfig)?;
        Client::from_kubeconfig(&kubeconfig, None).await
    }
}

#[tokio::test]
async fn one_pod_on_a_volume_serves_and_grows_into_shards() -> Result<()> {
    let (cluster, mut node, issuer, users) = (Cluster::start().await?, Node::new(), Issuer::start().await?, Ca::new());
    let mut values = json!({"authentication": {"jwt": [issuer.entry("sso:")], "clientCA": users.pem()}});
    values["server"] = json!({"resources": {"limits": {"memory": 1 << 30}}});
    values["frontProxy"] = json!({"resources": {"limits": {"memory": "100Mi"}}});
    values["cacheServer"] = json!({"resources": {"limits": {"memory": "0.5Gi"}}});
    let admin = cluster.deploy(&mut node, &values).await?;
    assert_eq!(node.pods(), ["demo-warren-shard-root"]);
    assert!(admin.at("").get("/metrics").await?.text().contains("warren_memory_limit_bytes 1073741824"));
    check_walk_through(cluster.files.0.path(), &admin).await?;
    let account = robot(&admin).await?;

    values["mode"] = json!("sharded");
    cluster.deploy(&mut node, &values).await?;
    // The admin's token, the authority and the key of service accounts are still the same.
    assert_eq!(names(&admin.get(WORKSPACES).await?.ok()?), ["alice", "bob", "provider"]);
    assert_eq!(names(&admin.get(SHARDS).await?.ok()?), ["east", "root"]);
    admin.with_token(&account)?.get("/api").await?.expect(200)?;
    assert_eq!(who(&admin.with_token(&issuer.token(json!({})))?).await?["username"], "sso:ann");
    let authority = fs::read_to_string(cluster.files.0.path().join("warren-ca.crt"))?;
    assert_eq!(who(&connect(&admin.url(), &authority, Some(&users.issue("bob", ""))).await?).await?["username"], "bob");
    Ok(())
}

#[tokio::test]
async fn replicas_on_etcd_serve() -> Result<()> {
    let (cluster, mut node, etcd) = (Cluster::start().await?, Node::new(), Etcd::start().await?);
    let tokens = json!({"master": "x".repeat(20)});
    let values = json!({"mode": "replicated", "etcd": {"servers": [etcd.url()]}, "authentication": {"tokens": tokens}});
    let admin = cluster.deploy(&mut node, &values).await?;
    assert_eq!(node.pods(), ["demo-warren-shard-root"; 3]);
    let master = admin.with_token(tokens["master"].text())?.at("");
    until(&master, CONTROLLERS_LEASE, |lease| lease["spec"]["holderIdentity"].is_string()).await?;
    check_walk_through(cluster.files.0.path(), &admin).await
}

#[tokio::test]
async fn shards_behind_the_proxy_serve_and_can_be_scraped() -> Result<()> {
    let (cluster, mut node, etcd) = (Cluster::start().await?, Node::new(), Etcd::start().await?);
    let tokens = json!({"metrics": "m".repeat(20), "master": "x".repeat(20)});
    let values = json!({"mode": "sharded", "etcd": {"servers": [etcd.url()]}, "replicas": 2, "authentication": {"tokens": tokens}});
    let admin = cluster.deploy(&mut node, &values).await?;
    assert_eq!(node.pods().len(), 7);
    admin.with_token(tokens["master"].text())?.get("/api").await?.expect(401)?;

    // The walk-through reads one shard's endpoint, so its workspaces go to one: not their parent's.
    let unschedulable = json!({"metadata": {"annotations": {"experimental.core.kcp.io/unschedulable": "true"}}});
    admin.patch(&format!("{SHARDS}/root"), MERGE_PATCH, &unschedulable).await?.ok()?;
    check_walk_through(cluster.files.0.path(), &admin).await?;
    workspace(&admin.workspace("root:alice"), "nested").await?;
    assert_eq!(admin.get(&format!("{WORKSPACES}/alice")).await?.ok()?.annotation("core.kcp.io/shard"), Some("east"));

    let authority = fs::read_to_string(cluster.files.0.path().join("warren-ca.crt"))?;
    for service in ["front-proxy", "shard-root", "shard-east"] {
        let url = node.localized(&format!("https://demo-warren-{service}.apps.svc:6443"));
        let scraper = connect(&url, &authority, None).await?.with_token(tokens["metrics"].text())?;
        assert_eq!(scraper.get("/metrics").await?.status, 200, "{service}");
    }
    Ok(())
}

#[tokio::test]
async fn options_are_accepted_and_mistakes_are_named() -> Result<()> {
    let cluster = Cluster::start().await?;
    // Without their owners' schemas, so only the metadata of these kinds is checked.
    for (group, kind) in
        [("cert-manager.io", "Issuer"), ("cert-manager.io", "Certificate"), ("monitoring.coreos.com", "ServiceMonitor")]
    {
        let (plural, schema) =
            (kind.to_lowercase() + "s", json!({"type": "object", "x-kubernetes-preserve-unknown-fields": true}));
        let version = json!({"name": "v1", "served": true, "storage": true, "schema": {"openAPIV3Schema": schema}});
        let spec = json!({"group": group, "scope": "Namespaced", "names": {"kind": kind, "plural": plural}, "versions": [version]});
        establish(&cluster.server.admin(), &json!({"metadata": {"name": format!("{plural}.{group}")}, "spec": spec}))
            .await?;
        eventually("discovery", async || cluster.run(&format!("kubectl get {plural}.{group}")).await).await?;
    }
    let far =
        json!({"name": "far", "etcdServers": ["https://far.example"], "virtualWorkspaceURL": "https://192.0.2.1"});
    let everything = json!({
        "mode": "sharded", "shards": [{"name": "root"}, far], "etcd": {"tlsSecret": "etcd"},
        "externalURL": "https://warren.example", "service": {"type": "LoadBalancer", "port": 443, "annotations": {"a": "b"}},
        "certManager": {"enabled": true}, "serviceMonitor": {"enabled": true, "labels": {"release": "1"}},
        "featureGates": {"WorkspaceMounts": true}, "server": {"extraArgs": ["--oidc-groups-prefix=a: #b"]},
        "extraVolumes": [{"name": "more", "emptyDir": {}}], "extraVolumeMounts": [{"name": "more", "mountPath": "/more"}],
        "podAnnotations": {"a": "b"}, "nodeSelector": {"a": "b"}, "tolerations": [{"operator": "Exists"}],
        "imagePullSecrets": [{"name": "a"}], "persistence": {"storageClass": "fast"},
    });
    cluster.check(&everything).await?;
    let rendered = cluster.run(&format!("helm template {RELEASE}")).await?;
    let objects: Vec<Value> = warren_meta::yaml::parse_all(rendered.as_bytes())?;
    let issued =
        |secret: &str| objects.iter().find(|object| object["spec"]["secretName"] == secret).map(|found| &found["spec"]);
    for workload in objects.iter().filter(|object| object["spec"]["template"].is_object()) {
        for source in workload["spec"]["template"]["spec"]["volumes"][0]["projected"]["sources"].items() {
            let secret = source["secret"]["name"].text();
            assert!(["", "etcd", "demo-warren-tokens"].contains(&secret) || issued(secret).is_some(), "{secret}");
        }
    }
    let serving = issued("demo-warren-serving").unwrap();
    assert!(serving["dnsNames"].texts().any(|name| name == "warren.example"));
    assert_eq!(serving["ipAddresses"], json!(["127.0.0.1", "192.0.2.1"]));

    let ipv6 = json!({"externalURL": "https://[2001:db8::1]:6443", "certManager": {"enabled": true}});
    cluster.check(&ipv6).await?;
    let rendered = cluster.run(&format!("helm template {RELEASE}")).await?;
    assert!(rendered.contains(r#"ipAddresses: ["127.0.0.1","2001:db8::1"]"#), "{rendered}");
    assert!(rendered.contains(r#""--shard-external-url=https://[2001:db8::1]:6443""#), "{rendered}");

    for (values, cause) in [
        (json!({"mode": "replicated"}), "/etcd/servers"),
        (json!({"etcd": {"servers": ["https://etcd.example"]}}), "/etcd/servers"),
        (json!({"replica": 2}), "replica"),
        (json!({"externalURL": "warren.example"}), "/externalURL"),
        (json!({"authentication": {"tokens": {"admin": "short"}}}), "/authentication/tokens/admin"),
        (json!({"mode": "sharded", "shards": [{"name": "east"}]}), "/shards"),
        (json!({"mode": "sharded", "shards": [{"name": "root"}, {"name": "root"}]}), "used twice"),
    ] {
        let refusal = cluster.check(&values).await.unwrap_err().to_string();
        assert!(refusal.contains(cause), "{values}: {refusal}");
    }
    Ok(())
}
