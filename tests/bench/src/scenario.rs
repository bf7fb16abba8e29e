//! The kinds of work, each in a module.

mod apply;
mod create;
mod fan_out;
mod get;
mod list;
mod update;
mod workspaces;

use anyhow::Result;
use clap::ValueEnum;
use warren_harness::{Client, eventually};

use crate::Sizes;
use crate::load::{Bench, Sample};

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, ValueEnum)]
pub enum Scenario {
    Create,
    CreateOne,
    Update,
    Get,
    List,
    ListSelector,
    Apply,
    Watch,
    Workspaces,
}

pub enum Outcome {
    Measured(Sample),
    Skipped(&'static str),
}

impl Scenario {
    pub fn title(self, sizes: &Sizes) -> String {
        match self {
            Self::Create => "create".into(),
            Self::CreateOne => "create, one client".into(),
            Self::Update => "update".into(),
            Self::Get => "get".into(),
            Self::List => format!("list {}", sizes.list_size),
            Self::ListSelector => format!("list a tenth of {} by label", sizes.list_size),
            Self::Apply => "apply with a CEL rule".into(),
            Self::Watch => format!("one write to {} watchers", sizes.watchers),
            Self::Workspaces => format!("create {} workspaces", sizes.workspaces),
        }
    }

    pub async fn run(self, bench: &Bench) -> Result<Outcome> {
        let sizes = &bench.sizes;
        Ok(Outcome::Measured(match self {
            Self::Create => create::run(bench, sizes.clients.get(), sizes.objects.get()).await?,
            Self::CreateOne => create::run(bench, 1, sizes.objects.get().div_ceil(4)).await?,
            Self::Update => update::run(bench).await?,
            Self::Get => get::run(bench).await?,
            Self::List => list::run(bench, false).await?,
            Self::ListSelector => list::run(bench, true).await?,
            Self::Apply => apply::run(bench).await?,
            Self::Watch => fan_out::run(bench).await?,
            Self::Workspaces => return workspaces::run(bench).await,
        }))
    }

    /// Removes what a run has made, from a server that outlives it. It waits, so that the next run does not pay.
    pub async fn clean_up(self, bench: &Bench) -> Result<()> {
        let (client, name) = (&bench.client, &bench.name);
        match self {
            Self::Workspaces => remove(client, &format!("{}/{name}", workspaces::PATH)).await,
            Self::Apply => remove(client, &apply::definition_path(bench)).await,
            _ => {
                // A server without controllers never empties a namespace, and a large deletion may need several tries.
                let path = format!("/api/v1/namespaces/{name}");
                let empty = async || client.delete(&format!("{path}/configmaps")).await?.expect(200);
                eventually("the ConfigMaps to go", empty).await?;
                client.delete(&path).await.map(drop)
            }
        }
    }
}

async fn remove(client: &Client, path: &str) -> Result<()> {
    client.delete(path).await?;
    eventually(&format!("{path} to go"), async || client.get(path).await?.expect(404).map(drop)).await
}
