//! The connections over which sync agents answer for Pods. An agent only dials out, so it keeps a few open in advance.
//! Each carries one stream, and the agent replaces it as soon as it is taken.

mod replicas;

use std::collections::{HashMap, VecDeque};
use std::pin::pin;
use std::sync::Arc;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use futures_util::FutureExt;
use futures_util::future::select_ok;
use http::request::Parts;
use http::{HeaderValue, StatusCode};
use parking_lot::Mutex;
use tokio::sync::Notify;
use tokio::task::JoinSet;
use tokio::time::{sleep, timeout};
use warren_apis::workloads::agent::{TUNNEL_IDLE_SECONDS, TUNNEL_PROTOCOL};
use warren_catalog::Export;
use warren_meta::{ClusterName, Result, SmolStr, Status};
use warren_net::{Channel, Switch, name_protocol};
use warren_serving::{Connection, Response, asked_protocol};

pub(crate) use self::replicas::Replicas;

/// The path on which a replica hands one of its tunnels to another.
const RELAY_PREFIX: &str = "/services/tunnels/";
/// A newer tunnel of the same export takes the place of the oldest.
const MAX_IDLE: usize = 64;
/// An agent needs far less than this to replace a tunnel.
const PATIENCE: Duration = Duration::from_secs(5);
const BUFFER_BYTES: usize = 32 << 10;

/// The export whose agent is at the other end.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub(super) struct Runner {
    cluster: ClusterName,
    name: SmolStr,
}

impl Runner {
    pub fn of(export: &Export) -> Self {
        Self { cluster: export.cluster.clone(), name: export.name.clone() }
    }

    /// Returns the one that another replica's request names, if this is the path of such a request.
    pub fn in_relay_path(path: &str) -> Option<Self> {
        let (cluster, name) = path.strip_prefix(RELAY_PREFIX)?.split_once('/')?;
        Some(Self { cluster: ClusterName::parse(cluster)?, name: name.into() })
    }

    fn relay_path(&self) -> String {
        format!("{RELAY_PREFIX}{}/{}", self.cluster, self.name)
    }
}

pub(crate) struct Tunnels {
    idle: Arc<Idle>,
    /// It is `None` where the store has no other replicas.
    replicas: Option<Replicas>,
}

#[derive(Default)]
struct Idle {
    /// Each tunnel has a number, and the newest is last.
    by_runner: Mutex<HashMap<Runner, VecDeque<(u64, Channel)>>>,
    next_number: AtomicU64,
    has_grown: Notify,
}

/// Dropping it closes a tunnel that is still idle.
struct Place {
    idle: Arc<Idle>,
    runner: Runner,
    number: u64,
}

impl Drop for Place {
    fn drop(&mut self) {
        self.idle.change(&self.runner, |tunnels| tunnels.retain(|(number, _)| *number != self.number));
    }
}

impl Tunnels {
    pub fn new(replicas: Option<Replicas>) -> Self {
        Self { idle: Arc::default(), replicas }
    }

    /// Answers an agent that opens a tunnel.
    pub(super) async fn accept(&self, runner: Runner, head: &Parts, connection: &Connection) -> Result<Response> {
        check_protocol(head)?;
        if let Some(replicas) = &self.replicas {
            replicas.announce(connection).await?;
        }
        let (kept, joined) = tokio::io::duplex(BUFFER_BYTES);
        let number = self.idle.add(&runner, Box::new(kept));
        let place = Place { idle: Arc::clone(&self.idle), runner, number };
        let mut expiry = JoinSet::new();
        expiry.spawn(async move {
            let _place = place;
            sleep(Duration::from_secs(TUNNEL_IDLE_SECONDS)).await;
        });
        // The connection pays for the tunnel's buffers, so they must not outlast it.
        Ok(switch_to(Box::new(joined), expiry))
    }

    /// Answers another replica, which has a client for this agent.
    pub(super) async fn hand_over(&self, runner: &Runner, head: &Parts) -> Result<Response> {
        check_protocol(head)?;
        Ok(switch_to(timeout(PATIENCE, self.idle.take(runner)).await.map_err(|_| not_connected())?, ()))
    }

    /// Returns a tunnel of this replica if there is one, and otherwise the first that any replica gets.
    pub(super) async fn take(&self, runner: &Runner) -> Result<Channel> {
        let own = self.idle.take(runner).map(Ok).boxed();
        let others = self.replicas.iter().flat_map(|replicas| replicas.ask_each(runner.relay_path()));
        match timeout(PATIENCE, select_ok([own].into_iter().chain(others))).await {
            Ok(Ok((tunnel, _))) => Ok(tunnel),
            _ => Err(not_connected()),
        }
    }
}

impl Idle {
    fn add(&self, runner: &Runner, tunnel: Channel) -> u64 {
        let number = self.next_number.fetch_add(1, Relaxed);
        self.change(runner, |tunnels| {
            if tunnels.len() == MAX_IDLE {
                tunnels.pop_front();
            }
            tunnels.push_back((number, tunnel));
        });
        self.has_grown.notify_waiters();
        number
    }

    /// The newest is the least likely to have died in silence.
    async fn take(&self, runner: &Runner) -> Channel {
        loop {
            let mut grown = pin!(self.has_grown.notified());
            grown.as_mut().enable();
            if let Some((_, tunnel)) = self.change(runner, VecDeque::pop_back) {
                return tunnel;
            }
            grown.await;
        }
    }

    fn change<T>(&self, runner: &Runner, change: impl FnOnce(&mut VecDeque<(u64, Channel)>) -> T) -> T {
        let mut all = self.by_runner.lock();
        let mut tunnels = all.remove(runner).unwrap_or_default();
        let outcome = change(&mut tunnels);
        if !tunnels.is_empty() {
            all.insert(runner.clone(), tunnels);
        }
        outcome
    }
}

fn check_protocol(head: &Parts) -> Result<()> {
    if asked_protocol(head.version, &head.uri, &head.headers).is_some_and(|asked| asked == TUNNEL_PROTOCOL) {
        return Ok(());
    }
    Err(Status::bad_request(format_args!("a tunnel needs HTTP/1.1 and Upgrade: {TUNNEL_PROTOCOL}")))
}

fn switch_to(channel: Channel, held: impl Send + 'static) -> Response {
    let mut response = Response::default();
    *response.status_mut() = StatusCode::SWITCHING_PROTOCOLS;
    name_protocol(response.headers_mut(), HeaderValue::from_static(TUNNEL_PROTOCOL));
    response.extensions_mut().insert(Switch::to(channel, held));
    response
}

fn not_connected() -> Status {
    Status::unavailable("the sync agent of the cluster that runs this pod is not connected")
}
