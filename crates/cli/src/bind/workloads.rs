//! `kcp bind workloads`: the workload kinds, and a provider that runs them.

use std::time::Duration;

use anyhow::{Context, Result};
use clap::Args;
use serde_json::{Value, json};
use warren_apis::kcp::answer_claim;
use warren_apis::workloads::{EXPORT, agent};
use warren_meta::{Object, WorkspacePath, parse_duration};

use super::binding_to;
use crate::api::{Api, BINDINGS};
use crate::claims::edit_binding;
use crate::export::reference;
use crate::session::{Connection, WorkspaceFlag};

#[derive(Debug, Args)]
pub struct BindWorkloads {
    /// The provider's workspace and export, such as `root:platform:compute`
    #[arg(value_name = "PATH:EXPORT", value_parser = reference)]
    export: (WorkspacePath, String),
    /// How long to wait for each binding
    #[arg(long, default_value = "30s", value_parser = parse_duration)]
    timeout: Duration,
    #[command(flatten)]
    target: WorkspaceFlag,
    #[command(flatten)]
    connection: Connection,
}

impl BindWorkloads {
    /// It accepts the claims that running workloads takes, and no other that the export may make. A second run mends
    /// what the first left undone.
    pub async fn run(self) -> Result<()> {
        let session = self.connection.clone().open()?;
        let workspace = session.locate(&self.target)?.path;
        let api = session.connect().await?;
        let (path, export) = &self.export;

        let kinds = self.bound(&api, &workspace, "root", EXPORT).await?;
        let identity = agent::identity_in(&kinds).context("the binding of the workload kinds lists none")?;
        let provider = self.bound(&api, &workspace, path.as_str(), export).await?;
        let name = provider.name();
        let needed = agent::claims(identity);
        let accept = |binding: &mut Value| {
            let key = warren_apis::kcp::claim_key;
            let mut answers = binding["spec"]["permissionClaims"].items().to_vec();
            answers.retain(|answer| needed.iter().all(|claim| key(claim) != key(answer)));
            answers.extend(needed.iter().map(|claim| answer_claim(claim.clone(), "Accepted")));
            binding.set(&["spec", "permissionClaims"], answers);
            Ok(())
        };
        let asked = provider["status"]["exportPermissionClaims"].items();
        if !asked.iter().any(|claim| claim["verbs"].texts().any(|verb| verb == agent::SERVE)) {
            anyhow::bail!(
                "{path}:{export} does not offer to run workloads, so none of its claims was accepted; its provider \
                 must start `warren sync-agent --workloads`, and `kubectl delete apibinding {name}` unbinds it"
            );
        }
        edit_binding(&api, &workspace, name, accept).await?;
        say!("{path}:{export} now runs this workspace's workloads.")?;
        Ok(say!("Its provider can read the workspace's Secrets, and act as its service accounts.")?)
    }

    /// Returns the workspace's binding to an export once it is bound, and makes one if there is none.
    async fn bound(&self, api: &Api, workspace: &WorkspacePath, path: &str, export: &str) -> Result<Value> {
        let wanted = json!({"path": path, "name": export});
        let all = api.get(workspace, BINDINGS).await?;
        let name = match all["items"].items().iter().find(|binding| binding["spec"]["reference"]["export"] == wanted) {
            Some(binding) => binding.name(),
            None => {
                let created = api.create(workspace, BINDINGS, &binding_to(export, path, export)).await;
                created.with_context(|| format!("cannot bind {path}:{export}"))?;
                export
            }
        };
        let url = format!("{BINDINGS}/{name}");
        api.await_phase(workspace, &url, "Bound", self.timeout)
            .await
            .with_context(|| format!("could not bind {name}"))?;
        api.get(workspace, &url).await
    }
}
