//! One process works at a time. The Lease is used as client-go uses it, so api-syncagent can be the other one.

use std::time::Duration;

use anyhow::{Error, Result, anyhow};
use serde_json::{Value, json};
use tokio::time::{Instant, sleep, timeout, timeout_at};
use warren_client::{Api, Report, refusal};
use warren_meta::{Object, micro_now};

use crate::Agent;
use crate::client::Resource;
use crate::health::Check;

const LEASE_SECONDS: u64 = 15;
/// Shorter than the lease, so that a leader has stopped before another may start.
const RENEW_WITHIN: Duration = Duration::from_secs(10);
const PAUSE: Duration = Duration::from_secs(2);

pub(crate) struct Election {
    api: Api,
    leases: String,
    path: String,
    name: String,
    identity: String,
}

impl Election {
    pub fn new(agent: &Agent) -> Result<Self> {
        let leases = Resource::new("coordination.k8s.io", "v1", "leases");
        let (namespace, name) = (&agent.flags.namespace, format!("syncagent.{}", agent.name));
        let identity = format!("{}_{}", std::env::var("HOSTNAME").unwrap_or_default(), uuid::Uuid::new_v4());
        let (leases, path) = (leases.collection(namespace)?, leases.object(namespace, &name)?);
        // Its own, since the sync thread drives the agent's connections.
        Ok(Self { api: agent.flags.service_credentials().connect()?, leases, path, name, identity })
    }

    /// A process that stands by is ready as long as it can read the lease.
    pub async fn win(&self, check: &Check) {
        let mut seen = (Value::Null, Instant::now());
        loop {
            match self.attempt(&mut seen).await {
                Ok(true) => return tracing::info!("this process leads"),
                Err(error) if refusal(&error) != Some(409) => check.fail(&error.context("the lease")),
                _ => check.pass(),
            }
            sleep(PAUSE).await;
        }
    }

    /// Clocks differ, so a lease expires by how long this process has `seen` it unchanged.
    async fn attempt(&self, seen: &mut (Value, Instant)) -> Result<bool> {
        let Some(mut lease) = self.api.find(&self.path).await? else {
            let lease = json!({"metadata": {"name": self.name}});
            return self.api.create(&self.leases, &self.renewed(lease)).await.map(|_| true);
        };
        let spec = &lease["spec"];
        if seen.0 != *spec {
            *seen = (spec.clone(), Instant::now());
        }
        let lasts = Duration::from_secs(spec["leaseDurationSeconds"].as_u64().unwrap_or(LEASE_SECONDS));
        if !["", &self.identity].contains(&spec["holderIdentity"].text()) && seen.1.elapsed() < lasts {
            return Ok(false);
        }
        lease = self.renewed(lease);
        timeout(RENEW_WITHIN / 4, self.api.replace(&self.path, &lease)).await?.map(|_| true)
    }

    fn renewed(&self, mut lease: Value) -> Value {
        let now = micro_now();
        if lease["spec"]["holderIdentity"] != self.identity {
            let transitions = lease["spec"]["leaseTransitions"].as_u64().map_or(0, |count| count + 1);
            lease["spec"] =
                json!({"holderIdentity": self.identity, "acquireTime": now, "leaseTransitions": transitions});
        }
        lease.set(&["spec", "leaseDurationSeconds"], LEASE_SECONDS);
        lease.set(&["spec", "renewTime"], now);
        lease
    }

    /// Returns once the lease is lost.
    pub async fn keep(&self) -> Error {
        let (mut renewed, mut seen) = (Instant::now(), (Value::Null, Instant::now()));
        loop {
            sleep(PAUSE).await;
            let asked = Instant::now();
            match timeout_at(renewed + RENEW_WITHIN, self.attempt(&mut seen)).await {
                Ok(Ok(true)) => renewed = asked,
                Ok(Ok(false)) => return anyhow!("another process took the lease {}", self.name),
                Ok(Err(error)) if renewed.elapsed() < RENEW_WITHIN => tracing::warn!("the lease: {error:#}"),
                _ => return anyhow!("the lease {} could not be renewed for {RENEW_WITHIN:?}", self.name),
            }
        }
    }

    /// Spares the next leader the wait.
    pub async fn resign(&self) {
        let give_up = async {
            let mut lease = self.api.get(&self.path).await?;
            if lease["spec"]["holderIdentity"] == self.identity {
                lease["spec"]["holderIdentity"] = "".into();
                self.api.replace(&self.path, &lease).await?;
            }
            anyhow::Ok(())
        };
        if !matches!(timeout(PAUSE, give_up).await, Ok(Ok(()))) {
            tracing::warn!("cannot give up the lease, so it has to expire");
        }
    }
}
