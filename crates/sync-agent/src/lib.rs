//! `warren sync-agent`: offers a service cluster's APIs to workspaces. It is a client of both, and nothing more.
//!
//! A tenant's object is the *original*, and what stands for it in the service cluster is its *copy*. `publish` keeps
//! schemas and the export, `rules` is what a PublishedResource asks for, and `sync` carries that out.
//! `workloads` takes their place where the agent runs tenants' workloads.

mod agent;
mod built_in;
mod client;
mod election;
mod flags;
mod hash;
mod health;
mod metrics;
mod probes;
mod publish;
mod rules;
mod sync;
mod work;
mod workloads;

use std::sync::Arc;

use anyhow::Result;
pub use flags::Flags;
use tokio::runtime::{Builder, Handle};
use warren_client::{Api, Credentials};
use warren_serving::{StopSignals, logging};

use self::agent::Agent;
use self::client::MANAGER;
use self::election::Election;
use self::health::Check;
use self::metrics::Metrics;
use self::sync::Records;

/// Runs until SIGTERM or SIGINT, or until it loses its lease.
pub fn run(flags: Flags) -> logging::Program {
    Box::pin(logging::run(flags.log_format, flags.log_debug, serve(flags)))
}

/// Tenants' objects can keep it busy, and so never hold up the lease or the probes. It mostly waits for servers, and
/// each further thread would have megabytes of heap to itself.
fn start_sync_thread() -> Result<Handle> {
    let runtime = Builder::new_current_thread().enable_all().build()?;
    let handle = runtime.handle().clone();
    std::thread::Builder::new().name("sync".into()).spawn(move || runtime.block_on(std::future::pending::<()>()))?;
    Ok(handle)
}

async fn work(agent: &Arc<Agent>, home: Api, starting: Arc<Check>) -> Result<()> {
    match agent.flags.workloads.is_on {
        true => workloads::run(agent, home, starting).await,
        false => publish::run(agent, home, starting).await,
    }
}

async fn serve(flags: Flags) -> Result<()> {
    let name = flags.agent_name()?;
    let sync_thread = start_sync_thread()?;
    let service = {
        let _there = sync_thread.enter();
        flags.service_credentials().connect()?
    };
    let agent = Arc::new(Agent {
        records: Records::new(service.clone(), name.clone(), flags.namespace.clone()),
        name,
        sync_thread,
        service,
        kcp: Credentials::file(MANAGER, "--kcp-kubeconfig", &flags.kcp_kubeconfig),
        health: Arc::default(),
        metrics: Metrics::new()?,
        flags,
    });
    let home = agent.kcp.connect()?;
    let starting = agent.health.check("", "the start");
    probes::serve(&agent).await?;
    let mut signals = StopSignals::catch()?;
    logging::version();
    let election = agent.flags.enable_leader_election.then(|| Election::new(&agent)).transpose()?;
    let elected = async {
        let Some(election) = &election else { return work(&agent, home, starting).await };
        election.win(&starting).await;
        tokio::select! {
            outcome = work(&agent, home, starting) => outcome,
            lost = election.keep() => Err(lost),
        }
    };
    let outcome = tokio::select! {
        outcome = elected => outcome,
        () = signals.next() => Ok(()),
    };
    if let Some(election) = election.filter(|_| outcome.is_ok()) {
        election.resign().await;
    }
    outcome
}
