//! A provider whose cluster runs tenants' workloads, set up from the example and with the chart's rights.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, ensure};
use kube::config::Kubeconfig;
use serde_json::{Value, json};
use tempfile::TempDir;
use warren_meta::{Object, yaml};

use crate::{Client, Process, Server, eventually, single_context};

const CHART: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../../deploy/warren-sync-agent");
const EXPORT: &str = "/apis/apis.kcp.io/v1alpha2/apiexports/compute";
const BINDINGS: &str = "/apis/apis.kcp.io/v1alpha2/apibindings";

pub struct Hosting {
    pub agent: Process,
    /// The provider's workspace.
    pub provider: Client,
    files: TempDir,
}

impl Hosting {
    /// `kubeconfig` is any that trusts the provider's server. Returns once the export has its claims.
    pub async fn start(
        warren: &Path,
        kubeconfig: &Path,
        provider: Client,
        cluster: &Server,
        flags: &[&str],
    ) -> Result<Self> {
        let files = TempDir::new()?;
        create_all(&provider, include_bytes!("../../../config/examples/compute-export.yaml")).await?;
        let own = agent_token(&provider).await?;
        let mut trust = Kubeconfig::read_from(kubeconfig)?.clusters.swap_remove(0).cluster.unwrap_or_default();
        trust.server = Some(provider.url());
        fs::write(files.path().join("kcp"), single_context(json!(trust), json!({"token": own})).to_string())?;
        let in_cluster = grant_rights(&cluster.admin()).await?;
        fs::write(files.path().join("service"), cluster.kubeconfig_for(&cluster.admin().url(), &in_cluster)?)?;

        let mut command = Command::new(warren);
        command.args(["sync-agent", "--workloads", "--apiexportendpointslice-ref=compute", "--namespace=default"]);
        command.args(["--log-format=console", "--metrics-address=0"]).args(flags);
        command
            .arg("--kcp-kubeconfig")
            .arg(files.path().join("kcp"))
            .arg("--kubeconfig")
            .arg(files.path().join("service"));
        let mut agent = Process::start(command, files.path().join("agent.log"))?;
        agent.ready(async || claims_of(&provider).await).await?;
        Ok(Self { agent, provider, files })
    }

    /// `kcp` and `service` are the agent's kubeconfigs.
    pub fn path(&self, name: &str) -> PathBuf {
        self.files.path().join(name)
    }

    /// Does what `kubectl kcp bind workloads` does, without a process for each tenant.
    pub async fn bind(&self, tenant: &Client) -> Result<()> {
        let (cluster, mut claims) = claims_of(&self.provider).await?;
        for claim in &mut claims {
            (claim["state"], claim["selector"]) = ("Accepted".into(), json!({"matchAll": true}));
        }
        for (path, name, claims) in [("root", "workloads.warren.io", Vec::new()), (&cluster, "compute", claims)] {
            let spec = json!({"reference": {"export": {"path": path, "name": name}}, "permissionClaims": claims});
            let binding = json!({"apiVersion": "apis.kcp.io/v1alpha2", "kind": "APIBinding", "metadata": {"name": name}, "spec": spec});
            tenant.post(BINDINGS, &binding).await?.ok()?;
            let is_bound = async || {
                ensure!(tenant.get(&format!("{BINDINGS}/{name}")).await?.ok()?["status"]["phase"] == "Bound");
                Ok(())
            };
            eventually(name, is_bound).await?;
        }
        Ok(())
    }
}

/// Returns the export's cluster too.
async fn claims_of(provider: &Client) -> Result<(String, Vec<Value>)> {
    let export = provider.get(EXPORT).await?.ok()?;
    let claims = export["spec"]["permissionClaims"].as_array().context("the export claims nothing")?;
    Ok((export.annotation("kcp.io/cluster").unwrap_or_default().into(), claims.clone()))
}

async fn create_all(client: &Client, manifests: &[u8]) -> Result<()> {
    for object in yaml::parse_all(manifests)? {
        let root = if object.api_version() == "v1" { "api" } else { "apis" };
        let place =
            if object.namespace().is_empty() { String::new() } else { format!("/namespaces/{}", object.namespace()) };
        let path = format!("/{root}/{}{place}/{}s", object.api_version(), object.kind().to_lowercase());
        client.post(&path, &object).await?.ok()?;
    }
    Ok(())
}

async fn agent_token(provider: &Client) -> Result<String> {
    let request = json!({"spec": {"expirationSeconds": 86_400}});
    let issued = provider.post("/api/v1/namespaces/default/serviceaccounts/sync-agent/token", &request).await?.ok()?;
    Ok(issued["status"]["token"].text().into())
}

/// Returns the token of the chart's account.
async fn grant_rights(cluster: &Client) -> Result<String> {
    let mut helm = Command::new("helm");
    helm.args(["template", "sync-agent", CHART, "--namespace=default", "--show-only=templates/rbac.yaml"]);
    let rendered = helm.arg("--set=apiExportEndpointSliceName=compute,kcpKubeconfig=kcp,workloads=true").output()?;
    ensure!(rendered.status.success(), "{}", String::from_utf8_lossy(&rendered.stderr));
    create_all(cluster, &rendered.stdout).await?;
    agent_token(cluster).await
}
