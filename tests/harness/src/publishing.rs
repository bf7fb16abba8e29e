//! A provider whose export a sync agent fills from a service cluster.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, ensure};
use serde_json::json;
use tempfile::TempDir;
use warren_meta::{Object, yaml};

use crate::{Client, Process, Server, eventually, free_port};

const EXPORT: &str = "/apis/apis.kcp.io/v1alpha2/apiexports/services";
pub const PUBLISHED_RESOURCES: &str = "/apis/syncagent.kcp.io/v1alpha1/publishedresources";

pub struct Publishing {
    /// The provider's workspace.
    pub provider: Client,
    pub files: TempDir,
}

impl Publishing {
    /// `server` must have the user `sync-agent`. `service` is the kubeconfig of the service cluster.
    pub async fn new(server: &Server, provider: Client, service: &str) -> Result<Self> {
        for object in yaml::parse_all(include_bytes!("../../../config/examples/sync-agent-export.yaml"))? {
            let plural = format!("{}s", object["kind"].text().to_lowercase());
            provider.post(&format!("/apis/{}/{plural}", object["apiVersion"].text()), &object).await?.ok()?;
        }
        let publishing = Self { files: TempDir::new()?, provider };
        fs::write(
            publishing.path("kcp"),
            server.kubeconfig_for(&publishing.provider.url(), server.token("sync-agent")?)?,
        )?;
        fs::write(publishing.path("service"), service)?;
        Ok(publishing)
    }

    /// `kcp` and `service` are the kubeconfigs.
    pub fn path(&self, name: &str) -> PathBuf {
        self.files.path().join(name)
    }

    /// Runs the agent. Returns the port of its probes too.
    pub fn start(&self, warren: &Path, flags: &[&str]) -> Result<(Process, u16)> {
        self.start_program(warren, &[&["sync-agent"], flags].concat())
    }

    /// The same for any program that takes api-syncagent's flags after `arguments`.
    pub fn start_program(&self, program: &Path, arguments: &[&str]) -> Result<(Process, u16)> {
        let (mut command, port) = (Command::new(program), free_port()?);
        command.args(arguments).args([
            "--log-format=console",
            "--apiexportendpointslice-ref=services",
            "--namespace=default",
            "--metrics-address=0",
        ]);
        command.arg("--kcp-kubeconfig").arg(self.path("kcp")).arg("--kubeconfig").arg(self.path("service"));
        command.arg(format!("--health-address=127.0.0.1:{port}"));
        Ok((Process::start(command, self.path(&format!("agent-{port}.log")))?, port))
    }

    /// Binds the export once it has this many resources, and accepts all its claims.
    pub async fn bind(&self, tenant: &Client, resources: usize) -> Result<()> {
        let mut export = eventually("the export to be filled", async || {
            let export = self.provider.get(EXPORT).await?.ok()?;
            ensure!(export["spec"]["resources"].items().len() == resources, "it is {export}");
            Ok(export)
        })
        .await?;
        let mut claims = export["spec"]["permissionClaims"].take();
        for claim in claims.as_array_mut().context("the export claims nothing")? {
            (claim["state"], claim["selector"]) = ("Accepted".into(), json!({"matchAll": true}));
        }
        let cluster = export.annotation("kcp.io/cluster").unwrap_or_default();
        let spec = json!({"reference": {"export": {"path": cluster, "name": "services"}}, "permissionClaims": claims});
        let binding = json!({"apiVersion": "apis.kcp.io/v1alpha2", "kind": "APIBinding", "metadata": {"name": cluster}, "spec": spec});
        tenant.post("/apis/apis.kcp.io/v1alpha2/apibindings", &binding).await?.ok()?;
        eventually("the binding", async || {
            let binding = tenant.get(&format!("/apis/apis.kcp.io/v1alpha2/apibindings/{cluster}")).await?.ok()?;
            ensure!(binding["status"]["phase"] == "Bound", "it is {binding}");
            Ok(())
        })
        .await
    }
}
