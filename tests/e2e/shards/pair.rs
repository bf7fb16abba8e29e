//! Two shards that trust the same certificate and tokens, as an operator would set them up.

use std::fs;
use std::path::PathBuf;

use anyhow::Result;
use serde_json::{Value, json};
use tempfile::TempDir;
use warren_harness::{Client, Launch, Server, eventually, single_context};
use warren_meta::Object;
use warren_net::Authority;

use crate::support::{BINDINGS, EXPORTS, SCHEMAS, WORKSPACES, tenancy, until, until_ready, warren, yaml};

pub const SLICES: &str = "/apis/apis.kcp.io/v1alpha1/apiexportendpointslices";

/// Each token is its user's name.
const TOKENS: &str = "master,master,1,system:masters\nadmin,admin,2,system:kcp:admin\nann,ann,3\n";

/// The certificate, tokens and signing key that all shards have.
pub struct Credentials(TempDir);

impl Credentials {
    pub fn new() -> Result<Self> {
        let files = Self(TempDir::new()?);
        let authority = Authority::generate("shards")?;
        let pair = authority.issue("shard", &["127.0.0.1".into()])?;
        let content = [("ca.crt", &*authority.0.certificate), ("tls.crt", &pair.certificate), ("tls.key", &pair.key)];
        for (name, text) in content.into_iter().chain([("tokens.csv", TOKENS)]) {
            fs::write(files.path(name), text)?;
        }
        fs::write(files.path("sa.key"), rcgen::KeyPair::generate()?.serialize_pem())?;
        Ok(files)
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub fn flag(&self, flag: &str, name: &str) -> String {
        format!("--{flag}={}", self.path(name).display())
    }

    /// A flag with a master's kubeconfig for a port.
    pub fn kubeconfig(&self, flag: &str, port: u16) -> Result<String> {
        let cluster = json!({"server": format!("https://127.0.0.1:{port}"), "certificate-authority": "ca.crt"});
        let config = single_context(cluster, json!({"token": "master"}));
        fs::write(self.path(flag), config.to_string())?;
        Ok(self.flag(flag, flag))
    }

    pub fn serving(&self) -> [String; 3] {
        [("tls-cert-file", "tls.crt"), ("tls-private-key-file", "tls.key"), ("token-auth-file", "tokens.csv")]
            .map(|(flag, name)| self.flag(flag, name))
    }

    pub fn shard(&self) -> Launch {
        let keys =
            ["service-account-private-key-file", "service-account-key-file"].map(|flag| self.flag(flag, "sa.key"));
        warren()
            .flags(self.serving())
            .flags(keys)
            .flags(["--feature-gates=CacheAPIs=true,WorkspaceAuthentication=true,LogicalClusterMigration=true"])
    }

    pub fn joining(&self, name: &str, root: &Server, cache_port: u16) -> Result<Launch> {
        let root = self.kubeconfig("root-shard-kubeconfig-file", root.port())?;
        Ok(self.shard().flags([format!("--shard-name={name}"), root, self.kubeconfig("cache-kubeconfig", cache_port)?]))
    }
}

/// The shards `root` and `other`.
pub struct Pair {
    pub root: Server,
    pub other: Server,
    pub files: Credentials,
}

/// A workspace, as the admin sees it on its shard.
pub struct Placed {
    pub client: Client,
    pub cluster: String,
}

impl Pair {
    /// With the cache inside root.
    pub async fn start() -> Result<Self> {
        let files = Credentials::new()?;
        let root = files.shard().flags([files.kubeconfig("logical-cluster-admin-kubeconfig", 1)?]).start().await?;
        let other = files.joining("other", &root, root.port())?.start().await?;
        Ok(Self { root, other, files })
    }

    pub fn server(&self, shard: &str) -> &Server {
        if shard == "root" { &self.root } else { &self.other }
    }

    pub fn client(&self, shard: &str, user: &str, path: &str) -> Client {
        self.server(shard).admin().with_token(user).unwrap().workspace(path)
    }

    pub fn url(&self, shard: &str) -> String {
        self.server(shard).admin().at("").url()
    }

    pub fn top(&self) -> Client {
        self.client("root", "admin", "root")
    }

    pub async fn workspace(&self, parent: &Client, name: &str, shard: &str) -> Result<Placed> {
        parent.post(WORKSPACES, &workspace_on(name, shard)).await?.ok()?;
        let ready = until_ready(parent, name).await?;
        assert_eq!(ready.annotation("core.kcp.io/shard"), Some(shard));
        let url = ready["spec"]["URL"].text();
        assert!(url.starts_with(&self.url(shard)), "{url}");
        Ok(Placed { client: self.client(shard, "admin", "").at(url), cluster: ready["spec"]["cluster"].text().into() })
    }
}

pub fn workspace_on(name: &str, shard: &str) -> Value {
    tenancy("Workspace", name, json!({"location": {"selector": {"matchLabels": {"name": shard}}}}))
}

pub async fn export_widgets(provider: &Client) -> Result<()> {
    let schema = yaml(
        "{apiVersion: apis.kcp.io/v1alpha1, kind: APIResourceSchema, metadata: {name: v1.widgets.example.com}, spec: {
          group: example.com, scope: Namespaced, names: {plural: widgets, singular: widget, kind: Widget, listKind: WidgetList},
          versions: [{name: v1, served: true, storage: true, schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}]}}",
    );
    provider.post(SCHEMAS, &schema).await?.ok()?;
    provider.post(EXPORTS, &yaml(include_str!("../../../config/examples/widgets-export.yaml"))).await?.ok().map(drop)
}

pub fn binding(path: &str, export: &str) -> Value {
    json!({
        "apiVersion": "apis.kcp.io/v1alpha2", "kind": "APIBinding", "metadata": {"name": export},
        "spec": {"reference": {"export": {"path": path, "name": export}}},
    })
}

/// Tries until the export, and the right to bind it, have reached the consumer's shard.
pub async fn bind(consumer: &Client, path: &str, export: &str) -> Result<()> {
    eventually("the binding", async || consumer.post(BINDINGS, &binding(path, export)).await?.ok()).await?;
    until(consumer, &format!("{BINDINGS}/{export}"), |binding| binding["status"]["phase"] == "Bound").await.map(drop)
}

/// Waits until a slice lists these URLs, in any order.
pub async fn until_listed(client: &Client, slice: &str, mut wanted: Vec<String>) -> Result<Value> {
    wanted.sort();
    until(client, slice, |slice| slice["status"]["endpoints"].items().iter().map(|one| one["url"].text()).eq(&wanted))
        .await
}
