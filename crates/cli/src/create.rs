//! `create workspace`.

use std::time::Duration;

use anyhow::{Context, Result, anyhow, bail, ensure};
use clap::Args;
use serde_json::{Value, json};
use warren_meta::{LabelSelector, Object, names};

use crate::api::{WORKSPACES, refusal};
use crate::session::{Session, WorkspaceFlag};
use crate::ws::context;
use crate::ws::enter::{enter, type_of};

const READY_TIMEOUT: Duration = Duration::from_secs(60);

#[derive(Debug, Args)]
pub struct CreateWorkspace {
    /// The new workspace's name
    name: String,
    /// Its WorkspaceType, as `name` or `path:name` [default: what the parent's type says]
    #[arg(long = "type", value_name = "TYPE")]
    type_name: Option<String>,
    /// Go there afterwards
    #[arg(long)]
    enter: bool,
    /// Succeed if it exists already, and let --create-context replace a context
    #[arg(long)]
    ignore_existing: bool,
    /// A label selector for the shards that may hold it
    #[arg(long, value_name = "SELECTOR", value_parser = selector)]
    location_selector: Option<Value>,
    /// Also add a kubeconfig context of this name for it
    #[arg(long, value_name = "NAME")]
    create_context: Option<String>,
    #[command(flatten)]
    target: WorkspaceFlag,
}

impl CreateWorkspace {
    pub async fn run(self, session: Session) -> Result<()> {
        let (name, wanted) = (&self.name, self.manifest()?);
        let parent = session.locate(&self.target)?;
        let place = parent.at(parent.path.join(name).context("workspaces are nested too deeply here")?);
        if let Some(context) = &self.create_context {
            context::check_name(&session, context, self.ignore_existing)
                .map_err(|_| anyhow!("context {context:?} is taken; --ignore-existing replaces it"))?;
        }
        let api = session.connect().await?;
        let url = format!("{WORKSPACES}/{name}");
        let created = api.create(&parent.path, WORKSPACES, &wanted).await;
        let existed = self.ignore_existing && refusal(&created) == Some(409);
        let workspace = if existed { api.get(&parent.path, &url).await? } else { created? };

        let actual = type_of(&workspace).unwrap_or_default();
        if let Some(wanted) = type_of(&wanted).filter(|wanted| existed && *wanted != actual) {
            bail!(
                "workspace {name:?} cannot be created with type {wanted}, it already exists with different type {actual}"
            );
        }
        let subject = format!("Workspace {name:?} (type {actual})");
        let waiting = if workspace["status"]["phase"] == "Ready" { "" } else { " Waiting for it to be ready..." };
        say!("{subject} {}.{waiting}", if existed { "already exists" } else { "created" })?;
        api.await_phase(&parent.path, &url, "Ready", READY_TIMEOUT)
            .await
            .with_context(|| format!("workspace {name:?}"))?;
        say!("{subject} is ready to use.")?;

        match &self.create_context {
            Some(context) => {
                context::create(session.reload()?, context, &place.to_string(), self.ignore_existing, self.enter)
            }
            None if self.enter => enter(session, &api, &place, false).await,
            None => Ok(()),
        }
    }

    fn manifest(&self) -> Result<Value> {
        if let Some(problem) = names::dns_label(&self.name).first() {
            bail!("invalid workspace name {:?}: {problem}", self.name);
        }
        let mut workspace = json!({"apiVersion": "tenancy.kcp.io/v1alpha1", "kind": "Workspace", "metadata": {"name": self.name}, "spec": {}});
        if let Some(type_name) = self.type_name.as_deref().filter(|name| !name.is_empty()) {
            workspace["spec"]["type"] = match type_name.trim_start_matches(':').rsplit_once(':') {
                Some((path, name)) => json!({"path": path, "name": name.to_lowercase()}),
                None => {
                    ensure!(!self.ignore_existing, "--ignore-existing must not be used with non-absolute type path");
                    json!({"name": type_name.to_lowercase()})
                }
            };
        }
        if let Some(selector) = &self.location_selector {
            workspace.set(&["spec", "location", "selector"], selector.clone());
        }
        Ok(workspace)
    }
}

/// From the form on a command line to the form in an object.
fn selector(text: &str) -> Result<Value> {
    LabelSelector::parse(text)?.to_json().context("a location selector cannot compare numbers")
}
