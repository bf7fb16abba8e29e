//! The kinds of work, each in a module.

mod agent;
mod apply;
mod create;
mod fan_out;
mod flood;
mod footprint;
mod get;
mod growth;
mod hostile;
mod hosting;
mod list;
mod proxy;
mod scale;
mod sleep;
mod soak;
mod update;
mod workloads;
mod workspaces;

use anyhow::Result;
use clap::ValueEnum;
use warren_harness::{Client, eventually};

use crate::load::{Bench, Sample};
use crate::report::Fact;
use crate::target::Target;
use crate::tree::WORKSPACES;
use crate::{Sizes, floor};

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, ValueEnum)]
pub enum Scenario {
    Create,
    CreateOne,
    CreateOnReplicas,
    CreateDeployments,
    Update,
    Get,
    List,
    ListSelector,
    Apply,
    Watch,
    Floor,
    Proxy,
    Start,
    Workspaces,
    WorkspaceOne,
    DeleteWorkspaces,
    Bind,
    BindWorkloads,
    IdleWatches,
    Crowded,
    Growth,
    Flood,
    Hostile,
    SyncAgent,
    RunWorkloads,
    ManyWorkspaces,
    ManyObjects,
    Churn,
    Restarts,
    LargeWorkspace,
    LargerThanMemory,
    Million,
    /// Only when it is named
    Soak,
}

pub struct Outcome {
    pub sample: Option<Sample>,
    pub facts: Vec<Fact>,
}

impl From<Sample> for Outcome {
    fn from(sample: Sample) -> Self {
        Self { sample: Some(sample), facts: Vec::new() }
    }
}

impl Scenario {
    pub fn title(self, sizes: &Sizes) -> String {
        match self {
            Self::Create => "create".into(),
            Self::CreateOne => "create, one client".into(),
            Self::CreateOnReplicas => "create, on two replicas".into(),
            Self::CreateDeployments => "create a Deployment".into(),
            Self::Update => "update".into(),
            Self::Get => "get".into(),
            Self::List => format!("list {}", sizes.list_size),
            Self::ListSelector => format!("list a tenth of {} by label", sizes.list_size),
            Self::Apply => "apply with a CEL rule".into(),
            Self::Watch => format!("one write to {} watchers", sizes.watchers),
            Self::Floor => "get, from a bare server".into(),
            Self::Proxy => "get through the front-proxy, one client".into(),
            Self::Start => "start to ready, empty".into(),
            Self::Workspaces => "create workspaces".into(),
            Self::WorkspaceOne => "create workspaces, one client".into(),
            Self::DeleteWorkspaces => format!("delete {} workspaces", sizes.workspaces),
            Self::Bind => format!("bind one export in {} workspaces", sizes.workspaces),
            Self::BindWorkloads => "bind the workload kinds".into(),
            Self::IdleWatches => format!("{} idle watches", sizes.idle_watches),
            Self::Crowded => "a crowded workspace".into(),
            Self::Growth => "ten times the objects".into(),
            Self::Flood => "a flood from 256 connections".into(),
            Self::Hostile => format!("a hostile tenant for {} s", sizes.hostile_seconds),
            Self::SyncAgent => format!("sync {} objects of 100 tenants", sizes.synced_objects),
            Self::RunWorkloads => format!("run a release for each of {} tenants", sizes.releases),
            Self::Soak => format!("mixed work for {} s", sizes.soak_seconds),
            Self::ManyWorkspaces => format!("{} workspaces", sizes.many_workspaces),
            Self::ManyObjects => format!("{} objects", sizes.many_objects),
            Self::Restarts => "restarts".into(),
            Self::LargeWorkspace => "a sleeping workspace with 100000 objects".into(),
            Self::LargerThanMemory => format!("{} workspaces of 1 MB under 1 GiB", sizes.workspaces),
            Self::Million => format!("{} parents of 1000 workspaces", sizes.parents),
            Self::Churn => format!("create and delete {} workspaces, ten times", sizes.workspaces),
        }
    }

    pub fn suits(self, target: Target) -> bool {
        let is_embedded_warren = matches!(target, Target::Warren | Target::Baseline);
        let is_warren_on_etcd = matches!(target, Target::WarrenEtcd | Target::BaselineEtcd);
        match self {
            Self::CreateOnReplicas => is_warren_on_etcd,
            Self::CreateDeployments => matches!(target, Target::Warren | Target::WarrenEtcd | Target::KubeApiserver),
            Self::Start => target != Target::Kubeconfig,
            Self::Workspaces | Self::WorkspaceOne => target != Target::KubeApiserver,
            Self::DeleteWorkspaces | Self::Bind | Self::ManyObjects | Self::Restarts => {
                is_embedded_warren || is_warren_on_etcd
            }
            Self::Hostile | Self::LargeWorkspace => matches!(target, Target::Warren | Target::WarrenEtcd),
            Self::Floor | Self::BindWorkloads | Self::Growth | Self::LargerThanMemory | Self::Million => {
                target == Target::Warren
            }
            Self::Proxy | Self::IdleWatches => is_embedded_warren,
            _ => !self.is_long() || is_embedded_warren,
        }
    }

    /// These take minutes, and run once.
    pub fn is_long(self) -> bool {
        self >= Self::Crowded
    }

    pub async fn run(self, bench: &mut Bench) -> Result<Outcome> {
        let sizes = bench.sizes;
        match self {
            Self::Create => create::run(bench, sizes.clients.get(), sizes.objects.get()).await.map(Into::into),
            Self::CreateOne => create::run(bench, 1, sizes.objects.get().div_ceil(4)).await.map(Into::into),
            Self::CreateOnReplicas => create::on_two_replicas(bench).await.map(Into::into),
            Self::CreateDeployments => workloads::create_deployments(bench).await.map(Into::into),
            Self::Update => update::run(bench).await.map(Into::into),
            Self::Get => get::run(bench).await.map(Into::into),
            Self::List => list::run(bench, false).await.map(Into::into),
            Self::ListSelector => list::run(bench, true).await.map(Into::into),
            Self::Apply => apply::run(bench).await.map(Into::into),
            Self::Watch => fan_out::run(bench).await.map(Into::into),
            Self::Floor => floor::run(bench).await.map(Into::into),
            Self::Proxy => proxy::run(bench).await,
            Self::Start => footprint::start(bench),
            Self::Workspaces => workspaces::create(bench, sizes.clients.get(), sizes.workspaces.get()).await,
            Self::WorkspaceOne => workspaces::create(bench, 1, sizes.workspaces.get().div_ceil(10)).await,
            Self::DeleteWorkspaces => workspaces::delete(bench).await,
            Self::Bind => workspaces::bind(bench).await,
            Self::BindWorkloads => workloads::bind_workloads(bench).await,
            Self::IdleWatches => footprint::idle_watches(bench).await,
            Self::Crowded => scale::crowded_workspace(bench).await,
            Self::Growth => growth::run(bench).await,
            Self::Flood => flood::run(bench).await,
            Self::Hostile => hostile::run(bench).await,
            Self::SyncAgent => agent::run(bench).await,
            Self::RunWorkloads => hosting::run(bench).await,
            Self::Soak => soak::run(bench).await,
            Self::ManyWorkspaces => scale::many_workspaces(bench).await,
            Self::ManyObjects => footprint::many_objects(bench).await,
            Self::Churn => footprint::churn(bench).await,
            Self::Restarts => sleep::restarts(bench).await,
            Self::LargeWorkspace => sleep::large_workspace(bench).await,
            Self::LargerThanMemory => sleep::larger_than_memory(bench).await,
            Self::Million => sleep::million(bench).await,
        }
    }

    /// Removes what a run has made, from a server that outlives it. It waits, so that the next run does not pay.
    pub async fn clean_up(self, bench: &Bench) -> Result<()> {
        let (client, name) = (&bench.client, &bench.name);
        match self {
            Self::Workspaces | Self::WorkspaceOne => remove(client, &format!("{WORKSPACES}/{name}")).await,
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
