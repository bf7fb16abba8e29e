//! Carries out one publication: its watches, and the queue that they feed.
//!
//! `original` decides what one tenant's object needs, and in which cluster. `site` applies it to that cluster.

mod content;
mod interest;
pub(crate) mod marks;
mod original;
mod pod_security;
mod records;
mod related;
mod site;

use std::collections::HashMap;
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use anyhow::Result;
use parking_lot::Mutex;
use serde_json::Value;
use tokio::task::JoinSet;
use tokio::time::Instant;
use warren_apis::kcp::syncagent::Side;
use warren_client::{Api, Follower, is_transient};
use warren_meta::Object;

use self::interest::Interests;
pub(crate) use self::records::Records;
use self::site::Site;
use crate::Agent;
use crate::client::{Cache, Id, Resource, by_id};
use crate::rules::Rules;
use crate::work::WorkQueue;

/// A workspace's webhooks can make each write there slow.
const AT_ONCE_FOR_A_WORKSPACE: usize = 4;

#[derive(Clone)]
pub(crate) struct Plan {
    name: String,
    pub rules: Arc<Rules>,
    pub originals: Resource,
    copies: Resource,
    has_status: bool,
}

impl Plan {
    /// Both sides are used in the version that the `source` CRD stores, so nothing is converted.
    pub fn new(name: &str, rules: Rules, source: &Value, projected: &Value) -> Self {
        let stored = source["spec"]["versions"].items().iter().position(|one| one["storage"] == true).unwrap_or(0);
        let resource = |crd: &Value| Resource::defined_by(crd, crd["spec"]["versions"][stored]["name"].text());
        Self {
            name: name.into(),
            rules: Arc::new(rules),
            originals: resource(projected),
            copies: resource(source),
            has_status: projected["spec"]["versions"][stored]["subresources"]["status"].is_object(),
        }
    }
}

/// One endpoint of the export.
struct Shard {
    api: Api,
    originals: Cache,
}

struct Syncer {
    agent: Arc<Agent>,
    plan: Plan,
    shards: Vec<Shard>,
    site: Site,
    /// For each related entry, its resource where the original is and where the copy is.
    related: Vec<OnceLock<[Resource; 2]>>,
    interests: Interests,
    /// When each failing original was last told why.
    told: Mutex<HashMap<Id, Instant>>,
    queue: WorkQueue<Id>,
}

/// It runs until the tasks are dropped.
pub(crate) fn start(agent: &Arc<Agent>, plan: Plan, endpoints: &[String]) -> Result<JoinSet<()>> {
    let _there = agent.sync_thread.enter();
    let shard = |url: &String| Ok(Shard { api: agent.kcp.at(url).connect()?, originals: Cache::default() });
    let (interests, told) = Default::default();
    let syncer = Arc::new(Syncer {
        agent: Arc::clone(agent),
        shards: endpoints.iter().map(shard).collect::<Result<_>>()?,
        site: Site::new(agent, plan.copies.clone(), plan.originals.name()),
        related: plan.rules.related.iter().map(|_| OnceLock::new()).collect(),
        queue: WorkQueue::new(AT_ONCE_FOR_A_WORKSPACE),
        plan,
        interests,
        told,
    });
    let Plan { name, rules, originals, copies, .. } = &syncer.plan;
    let follow = |api: &Api, resource: &Resource, place: &str| {
        Follower::new(api, &resource.all(), agent.health.check(name, &format!("{} in {place}", resource.name())))
    };
    let mut tasks = JoinSet::new();
    let mut notice = |api: &Api, side: Side, place: &str| {
        for resource in interest::resources(rules, side) {
            let (own, follower) = (Arc::clone(&syncer), follow(api, &resource, place));
            let changed = move |object: Option<&Value>| {
                own.interests.in_change(side, &resource, object).iter().for_each(|id| own.wake(id));
            };
            tasks.spawn(follower.notice(changed));
        }
    };
    notice(&agent.service, Side::Service, "the service cluster");
    syncer.shards.iter().zip(endpoints).for_each(|(shard, url)| notice(&shard.api.cluster("*"), Side::Kcp, url));
    for (at, url) in endpoints.iter().enumerate() {
        let (own, follower) = (Arc::clone(&syncer), follow(&syncer.shards[at].api.cluster("*"), originals, url));
        tasks.spawn(async move { own.shards[at].originals.fill(follower, by_id, |id| own.wake(id)).await });
    }
    let (own, follower) = (Arc::clone(&syncer), follow(&agent.service, copies, "the service cluster"));
    tasks.spawn(async move { own.site.follow(follower, |id| own.wake(id)).await });
    let own = Arc::clone(&syncer);
    tasks.spawn(async move { own.work().await });
    Ok(tasks)
}

impl Syncer {
    fn wake(&self, id: &Id) {
        self.queue.wake(id.clone());
    }

    async fn work(&self) {
        tokio::join!(self.site.copies.filled(), self.agent.records.filled());
        self.agent.records.holders().iter().for_each(|id| self.wake(id));
        self.queue.run(&self.agent.metrics, |error| !is_transient(error), |id| self.attempt(id)).await;
    }

    async fn attempt(&self, id: Id) -> Result<Option<Duration>> {
        let Err(error) = self.reconcile(&id).await else { return Ok(None) };
        let (publication, object) = (&self.plan.name, id.to_string());
        match is_transient(&error) {
            true => tracing::debug!(publication, object, error = format!("{error:#}"), "will try again"),
            false => tracing::warn!(publication, object, error = format!("{error:#}"), "cannot sync"),
        }
        Err(error)
    }
}
