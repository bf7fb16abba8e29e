//! `kcp quickstart`.

use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};
use clap::{Args, ValueEnum, value_parser};
use rand::rngs::StdRng;
use rand::{Rng, SeedableRng};
use serde_json::{Value, json};
use tokio::time::{sleep, timeout};
use warren_meta::{ClusterName, Object, WorkspacePath, names, parse_duration};

use crate::api::{Api, BINDINGS, EXPORTS, SCHEMAS, WORKSPACES, refusal};
use crate::location::{self, Location};
use crate::manifests;
use crate::session::Connection;
use crate::ws::enter::enter;

const LABEL: &str = "kcp.io/quickstart";
const PREFIX_LABEL: &str = "kcp.io/quickstart-prefix";
const COWBOYS: &str = "apis/wildwest.dev/v1alpha1/namespaces/default/cowboys";
const POLL: Duration = Duration::from_millis(100);

#[derive(Debug, Args)]
pub struct Quickstart {
    #[arg(long, default_value = "api-provider")]
    scenario: Scenario,
    /// What the names of the workspaces start with
    #[arg(long, value_name = "PREFIX", default_value = "quickstart")]
    name_prefix: String,
    /// Delete what an earlier run with this prefix made, and all that is in it
    #[arg(long)]
    cleanup: bool,
    /// Go to the consumer, or to the top of the tree, afterwards
    #[arg(long, conflicts_with = "cleanup")]
    enter: bool,
    /// Also create a Cowboy in the consumer
    #[arg(long)]
    with_samples: bool,
    /// How long it may all take
    #[arg(long, default_value = "10m", value_parser = parse_duration)]
    timeout: Duration,
    /// The most levels of the tree
    #[arg(long, value_name = "N", default_value_t = 3, value_parser = value_parser!(u8).range(1..=32))]
    tree_depth: u8,
    /// The number of workspaces in the tree
    #[arg(long, value_name = "N", default_value_t = 50)]
    tree_count: u32,
    /// The same seed gives the same tree; 0 picks one
    #[arg(long, value_name = "N", default_value_t = 0, allow_negative_numbers = true)]
    tree_seed: i64,
    #[command(flatten)]
    connection: Connection,
}

#[derive(Debug, Clone, Copy, ValueEnum)]
enum Scenario {
    /// A provider that exports an API, and a consumer that binds it
    ApiProvider,
    /// A random tree of workspaces
    Workspaces,
}

impl Quickstart {
    pub async fn run(self) -> Result<()> {
        let longest = match self.scenario {
            Scenario::ApiProvider => self.name("provider"),
            Scenario::Workspaces => self.name(&format!("ws-{}", self.tree_count)),
        };
        if let Some(problem) = names::dns_label(&longest).first() {
            bail!("--name-prefix {:?} gives the invalid workspace name {longest:?}: {problem}", self.name_prefix);
        }
        let session = self.connection.clone().open()?;
        let api = session.connect().await?;
        let root = location::resolve(session.server(), &format!(":{}", ClusterName::ROOT))?;
        let inside = format!("{}:{}:", root.path, self.name("org"));
        let is_inside =
            Location::parse(session.server()).is_ok_and(|place| format!("{}:", place.path).starts_with(&inside));
        let work = async {
            if self.cleanup {
                self.clean_up(&api, &root.path).await?;
                return anyhow::Ok(is_inside.then(|| root.path.clone()));
            }
            let org = self.workspace(&api, &root.path, "org", "organization").await?;
            let place = match self.scenario {
                Scenario::ApiProvider => self.share(&api, &org).await?,
                Scenario::Workspaces => self.grow(&api, org).await?,
            };
            let explore = match self.scenario {
                Scenario::ApiProvider => "kubectl get cowboys",
                Scenario::Workspaces => "kubectl ws tree",
            };
            say!("\nQuickstart complete. Try:\n\n    kubectl ws :{place}\n    {explore}\n")?;
            say!("To remove it all:\n\n    kubectl kcp quickstart --cleanup --name-prefix {}\n", self.name_prefix)?;
            Ok(self.enter.then_some(place))
        };
        match timeout(self.timeout, work).await.ok().with_context(|| format!("not done after {:?}", self.timeout))?? {
            Some(path) => enter(session, &api, &root.at(path), false).await,
            None => Ok(()),
        }
    }

    fn name(&self, suffix: &str) -> String {
        format!("{}-{suffix}", self.name_prefix)
    }

    async fn share(&self, api: &Api, org: &WorkspacePath) -> Result<WorkspacePath> {
        let objects = manifests::parse(include_bytes!("quickstart/cowboys.yaml"))?;
        let [schema, export, mut binding, sample] = <[Value; 4]>::try_from(objects).expect("four objects");
        let provider = self.workspace(api, org, "provider", "universal").await?;
        provide(api, &provider, SCHEMAS, &schema).await?;
        provide(api, &provider, EXPORTS, &export).await?;
        let consumer = self.workspace(api, org, "consumer", "universal").await?;
        binding.set(&["spec", "reference", "export", "path"], provider.as_str());
        provide(api, &consumer, BINDINGS, &binding).await?;
        api.await_phase(&consumer, &format!("{BINDINGS}/{}", binding.name()), "Bound", self.timeout).await?;
        if self.with_samples {
            provide(api, &consumer, COWBOYS, &sample).await?;
        }
        Ok(consumer)
    }

    async fn grow(&self, api: &Api, org: WorkspacePath) -> Result<WorkspacePath> {
        let seed = if self.tree_seed == 0 { rand::random_range(1..1_000_000) } else { self.tree_seed };
        say!("Creating {} workspaces, at most {} deep, with --tree-seed {seed}", self.tree_count, self.tree_depth)?;
        let (mut random, mut parents) = (StdRng::seed_from_u64(seed.cast_unsigned()), vec![(org.clone(), 0)]);
        for number in 1..=self.tree_count {
            let (parent, depth) = parents[random.random_range(0..parents.len())].clone();
            let child = self.workspace(api, &parent, &format!("ws-{number}"), "universal").await?;
            if depth + 1 < self.tree_depth {
                parents.push((child, depth + 1));
            }
        }
        Ok(org)
    }

    async fn workspace(&self, api: &Api, parent: &WorkspacePath, suffix: &str, of_type: &str) -> Result<WorkspacePath> {
        let name = self.name(suffix);
        let wanted = json!({
            "apiVersion": "tenancy.kcp.io/v1alpha1",
            "kind": "Workspace",
            "metadata": {"name": name, "labels": {LABEL: "true", PREFIX_LABEL: self.name_prefix}},
            "spec": {"type": {"path": "root", "name": of_type}},
        });
        provide(api, parent, WORKSPACES, &wanted).await?;
        ensure_ours(&api.await_phase(parent, &format!("{WORKSPACES}/{name}"), "Ready", self.timeout).await?)?;
        parent.join(&name).context("workspaces are nested too deeply")
    }

    async fn clean_up(&self, api: &Api, root: &WorkspacePath) -> Result<()> {
        let path = format!("{WORKSPACES}/{}", self.name("org"));
        loop {
            let found = api.get(root, &path).await;
            if refusal(&found) == Some(404) {
                return Ok(say!("Cleanup complete.")?);
            }
            let org = found?;
            ensure_ours(&org)?;
            if !org.is_deleting() {
                api.delete(root, &path, org.uid()).await?;
                say!("Deleting workspace {root}:{} and all that is in it", org.name())?;
            }
            sleep(POLL).await;
        }
    }
}

fn ensure_ours(workspace: &Value) -> Result<()> {
    let name = workspace.name();
    ensure!(
        workspace.label(LABEL) == Some("true"),
        "workspace {name:?} is not from a quickstart; use another --name-prefix"
    );
    Ok(())
}

/// Leaves what an earlier run made, so that a run can be repeated.
async fn provide(api: &Api, workspace: &WorkspacePath, collection: &str, object: &Value) -> Result<()> {
    let subject = format!("{} {:?} in {workspace}", object["kind"].text(), object.name());
    let created = api.create(workspace, collection, object).await;
    if refusal(&created) == Some(409) {
        return Ok(say!("{subject} already exists")?);
    }
    created.with_context(|| format!("cannot create {subject}"))?;
    Ok(say!("{subject} created")?)
}
