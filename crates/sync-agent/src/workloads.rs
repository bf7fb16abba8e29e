//! `--workloads`: one cluster runs the workloads of every workspace that binds the export.
//!
//! An *original* is a tenant's object, and its *copy* is in the cluster. What the cluster makes from a copy, such as a
//! Deployment's Pods, gets a *mirror* in the workspace.
//!
//! The cluster's side is cached. Of the workspaces nothing is kept: a watch only names what has changed, and each step
//! reads its object anew. So no tenant can fill the agent's memory with objects that the cluster has not taken, and
//! nothing is deleted unless its workspace says at that moment that the original is gone. Nothing gets a finalizer, so
//! neither an agent that is away nor a withdrawn claim can hold up a deletion.

mod assigned;
mod events;
mod export;
mod flags;
mod in_cluster;
mod item;
mod kind;
mod marks;
mod mirror;
mod namespace;
mod object;
mod original;
mod pod;
mod quota;
mod referred;
mod shard;
mod status;
mod streams;
mod tenant;
mod tokens;

use std::sync::Arc;
use std::time::Duration;

use anyhow::{Error, Result};
use warren_apply::{Cache, Confinement, Home, Noticed, Target, isolation};
use warren_client::{Api, Report, is_transient};

pub(crate) use self::flags::WorkloadFlags;
use self::in_cluster::Address;
use self::item::{Item, Subject};
use self::kind::Kind;
use self::quota::WorkspaceQuota;
use self::shard::Shards;
use self::streams::OpenStreams;
use crate::Agent;
use crate::client::Resource;
use crate::health::Check;
use crate::work::WorkQueue;

/// It is returned by a step that has to wait for another, which is no fault of the tenant's.
#[derive(Debug, thiserror::Error)]
#[error("waiting for {0}")]
struct Later(&'static str);

fn is_passing(error: &Error) -> bool {
    // A new quota refuses everything until the cluster has counted what it limits.
    is_transient(error) || error.is::<Later>() || error.to_string().contains("status unknown for quota")
}

struct Workloads {
    agent: Arc<Agent>,
    target: Target,
    /// The cluster's Events in tenants' namespaces.
    events: Cache,
    shards: Shards,
    confinement: Confinement,
    quota: WorkspaceQuota,
    /// Where Pods reach their workspaces.
    address: Address,
    streams: OpenStreams,
    /// A workspace has one item running at a time, so that no two steps race for its namespaces, its quota, or an
    /// object that both refer to.
    queue: WorkQueue<Item>,
}

pub(crate) async fn run(agent: &Arc<Agent>, home: Api, check: Arc<Check>) -> Result<()> {
    agent.metrics.leader.set(1);
    let flags = &agent.flags.workloads;
    let confinement = flags.confinement(&agent.flags.pod_security);
    let workloads = Arc::new(Workloads {
        agent: Arc::clone(agent),
        target: Target::new(
            agent.service.clone(),
            &agent.name,
            &confinement,
            Kind::ALL.map(|kind| kind.resource().clone()),
        ),
        events: Cache::default(),
        shards: Shards::default(),
        confinement,
        quota: WorkspaceQuota::new(&flags.workspace_quota),
        address: flags.address(&agent.kcp.url()?)?,
        streams: OpenStreams::default(),
        queue: WorkQueue::new(1),
    });
    let mut tasks = tokio::task::JoinSet::new();
    let own = Arc::clone(&workloads);
    tasks.spawn_on(async move { own.sync().await }, &agent.sync_thread);
    tokio::select! {
        () = workloads.follow_export(home, check) => Ok(()),
        Some(ended) = tasks.join_next() => Ok(ended?),
    }
}

impl Workloads {
    fn check(&self, resource: &Resource, place: &str) -> Arc<dyn Report> {
        self.agent.health.check("", &format!("{} in {place}", resource.name()))
    }

    async fn sync(&self) {
        let report = |resource: &Resource| self.check(resource, "the service cluster");
        let noticed = |home: &Home, noticed: Noticed<'_>| self.wake_for_cluster(home, noticed);
        let work = async {
            self.target.filled().await;
            tokio::join!(
                self.follow_events(),
                self.queue.run(&self.agent.metrics, |error| !is_passing(error), |item| self.attempt(item))
            );
        };
        tokio::join!(self.target.follow(&report, &noticed), work);
    }

    fn wake(&self, subject: Subject, home: &Home, name: &str) {
        self.queue.wake(Item { subject, id: home.id(name) });
    }

    fn wake_for_cluster(&self, home: &Home, noticed: Noticed<'_>) {
        match noticed {
            Noticed::Namespace => self.wake(Subject::Namespace, home, ""),
            Noticed::Reference(referred, name) => {
                let kind = Kind::from(referred);
                if self.target.is_referred(referred, home, name) != self.target.has(kind.resource(), home, name) {
                    self.wake(Subject::Object(kind), home, name);
                }
            }
            Noticed::Object(resource, name) => match Kind::named(&resource.kind) {
                Some(Kind::ResourceQuota) => self.queue.wake(Item::of_workspace(Subject::Quota, &home.workspace)),
                Some(Kind::NetworkPolicy) if isolation::is_own_policy(name) => self.wake(Subject::Namespace, home, ""),
                Some(Kind::NetworkPolicy) => {
                    self.wake(Subject::Object(Kind::NetworkPolicy), home, name);
                    // Their labels say which policies select them.
                    self.wake_all(Kind::Pod, home);
                }
                Some(kind) => self.wake(Subject::Object(kind), home, name),
                None => {}
            },
        }
    }

    /// Wakes what the cluster has, or needs, of this kind.
    fn wake_all(&self, kind: Kind, home: &Home) {
        let needed = kind.referred().map(|referred| self.target.referred_names(referred, home));
        for name in self.target.names(kind.resource(), home).into_iter().chain(needed.into_iter().flatten()) {
            self.wake(Subject::Object(kind), home, &name);
        }
    }

    async fn attempt(&self, item: Item) -> Result<Option<Duration>> {
        let home = Home::of(&item.id);
        let outcome = match item.subject {
            Subject::Object(kind) => Box::pin(self.sync_object(kind, &home, item.id.name())).await,
            Subject::Event => Box::pin(self.sync_event(&home, item.id.name())).await.map(|()| None),
            Subject::Namespace => Box::pin(self.sync_namespace(&home)).await,
            Subject::Quota => Box::pin(self.share_quota(&home.workspace)).await.map(|()| None),
            Subject::Workspace => Box::pin(self.look_over(&home.workspace)).await.map(|()| None),
        };
        match &outcome {
            Ok(_) => {}
            Err(error) if is_passing(error) => {
                tracing::debug!(object = item.to_string(), error = format!("{error:#}"), "will try again");
            }
            Err(error) => tracing::warn!(object = item.to_string(), error = format!("{error:#}"), "cannot sync"),
        }
        outcome
    }
}
