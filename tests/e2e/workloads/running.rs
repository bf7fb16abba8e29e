//! `sync-agent --workloads`, with a real kube-apiserver, kube-controller-manager and kube-scheduler, and the stand-in
//! node. A cluster takes long to start, so each test takes one through several steps.

mod charts;
mod confinement;
mod controllers;
mod faults;
mod streams;

use std::path::Path;

use anyhow::{Context, Result};
use warren_harness::{Client, Hosting, Launch, Server};

use crate::support::*;

/// What the scripts use beside kubectl and Helm.
const FUNCTIONS: &str = include_str!("running/functions.sh");

struct Scene {
    hosting: Hosting,
    server: Server,
    cluster: Server,
    files: Files,
}

/// A user who is the admin of one workspace, and may bind the provider's export.
struct Tenant {
    client: Client,
    kubeconfig: String,
    /// The name of its logical cluster.
    cluster: String,
}

fn with_tenants(launch: Launch) -> Launch {
    launch.user("ann", &["tenants"]).user("bob", &["tenants"]).user("eve", &[])
}

async fn start_cluster() -> Result<Server> {
    Launch::kube_apiserver().node(&[]).start().await
}

impl Scene {
    async fn new(flags: &[&str]) -> Result<Self> {
        Self::on(with_tenants(warren()).start().await?, flags).await
    }

    async fn on(server: Server, flags: &[&str]) -> Result<Self> {
        let cluster = start_cluster().await?;
        let provider = workspace(&server.admin(), "platform").await?;
        let hosting = Hosting::start(Path::new(WARREN), &server.kubeconfig(), provider, &cluster, flags).await?;
        Ok(Self { hosting, server, cluster, files: Files::new() })
    }

    /// Its workspace has its name, and is set up with the one command.
    async fn tenant(&self, name: &str) -> Result<Tenant> {
        let client = hand_over(&self.server, &workspace(&self.server.admin(), name).await?, name).await?;
        let tenant =
            Tenant { kubeconfig: self.kubeconfig(&client, name)?, cluster: cluster_name(&client).await?, client };
        self.run(&tenant, "kubectl kcp bind workloads root:platform:compute").await?;
        Ok(tenant)
    }

    fn kubeconfig(&self, workspace: &Client, user: &str) -> Result<String> {
        let text = self.server.kubeconfig_for(&workspace.url(), self.server.token(user)?)?;
        Ok(self.files.save(&format!("{}.kubeconfig", rand::random::<u32>()), text))
    }

    async fn run(&self, tenant: &Tenant, script: &str) -> Result<String> {
        let outcome = run_as(tenant, &self.cluster, script).await;
        outcome.with_context(|| format!("the agent's log ends with:\n{}", self.hosting.agent.log_tail()))
    }
}

async fn run_as(tenant: &Tenant, cluster: &Server, script: &str) -> Result<String> {
    let Tenant { kubeconfig, cluster: workspace, .. } = tenant;
    let settings =
        format!("export KUBECONFIG={kubeconfig} CLUSTER={} WORKSPACE={workspace}", cluster.kubeconfig().display());
    let path = r#"export PATH="$PWD/target/release:$PATH""#;
    shell(cluster.root_directory(), &[&settings, path, FUNCTIONS, script].join("\n")).await
}
