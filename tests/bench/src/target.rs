//! The servers under test.

use std::cell::Cell;
use std::fmt::{self, Display};
use std::path::PathBuf;
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use clap::{Args, ValueEnum};
use serde_json::json;
use warren_harness::{Client, Launch, Server, eventually};

use crate::load::Bench;
use crate::scenario::{Outcome, Scenario};
use crate::{Options, Sizes};

const USER: &str = "bench";

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, ValueEnum)]
pub enum Target {
    /// Warren on its embedded store
    Warren,
    /// The build of --baseline, on its embedded store
    Baseline,
    /// Warren on etcd, from PATH
    WarrenEtcd,
    /// The build of --baseline, on etcd
    BaselineEtcd,
    /// kube-apiserver on etcd, both from PATH
    KubeApiserver,
    /// kcp on its embedded etcd
    Kcp,
    /// The running server of --kubeconfig
    Kubeconfig,
}

impl Display for Target {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.to_possible_value().ok_or(fmt::Error)?.get_name())
    }
}

#[derive(Args)]
#[command(next_help_heading = "Servers")]
pub struct Targets {
    /// The servers to measure [default: kube-apiserver, and all that the flags below give]
    #[arg(long, value_delimiter = ',')]
    target: Vec<Target>,
    /// A release build of warren
    #[arg(long, value_name = "BINARY")]
    warren: Option<PathBuf>,
    /// Another build of warren, such as the last release, to take turns with that one
    #[arg(long, value_name = "BINARY")]
    baseline: Option<PathBuf>,
    /// A kcp binary
    #[arg(long, value_name = "BINARY")]
    kcp: Option<PathBuf>,
    /// An api-syncagent binary, to measure beside the sync agent, which then takes over from it
    #[arg(long, value_name = "BINARY")]
    pub api_syncagent: Option<PathBuf>,
    /// A running server on this machine. Its user must be able to create namespaces, CRDs and workspaces
    #[arg(long, value_name = "FILE", requires = "pid")]
    kubeconfig: Option<PathBuf>,
    /// The processes whose CPU and memory count for --kubeconfig, etcd included
    #[arg(long, value_delimiter = ',', requires = "kubeconfig")]
    pid: Vec<u32>,
}

pub struct Session {
    client: Client,
    pids: Vec<u32>,
    /// If it was started for this session, with the time that it took to be ready.
    server: Option<(Server, Duration)>,
}

impl Targets {
    pub fn chosen(&self) -> Result<Vec<Target>> {
        let missing_flag = |target: &Target| match target {
            Target::Warren | Target::WarrenEtcd => self.warren.is_none().then_some("--warren"),
            Target::Baseline | Target::BaselineEtcd => self.baseline.is_none().then_some("--baseline"),
            Target::KubeApiserver => None,
            Target::Kcp => self.kcp.is_none().then_some("--kcp"),
            Target::Kubeconfig => self.kubeconfig.is_none().then_some("--kubeconfig"),
        };
        let missing: Vec<&str> = self.target.iter().filter_map(missing_flag).collect();
        ensure!(missing.is_empty(), "these targets need {}", missing.join(" and "));
        let wanted = |target: &Target| {
            if self.target.is_empty() { missing_flag(target).is_none() } else { self.target.contains(target) }
        };
        Ok(Target::value_variants().iter().copied().filter(wanted).collect())
    }

    /// A server that we start is new for each run, so that no run pays for another's data.
    pub async fn open(&self, target: Target) -> Result<Session> {
        let path = |flag: &Option<PathBuf>| flag.clone().unwrap_or_default();
        let launch = match target {
            Target::Warren => Launch::warren(path(&self.warren)),
            Target::Baseline => Launch::warren(path(&self.baseline)),
            Target::WarrenEtcd => Launch::warren(path(&self.warren)).own_etcd(),
            Target::BaselineEtcd => Launch::warren(path(&self.baseline)).own_etcd(),
            Target::KubeApiserver => Launch::kube_apiserver(),
            Target::Kcp => Launch::kcp(path(&self.kcp)),
            Target::Kubeconfig => {
                let client = Client::from_kubeconfig(&path(&self.kubeconfig), None).await?;
                return Ok(Session { client, pids: self.pid.clone(), server: None });
            }
        };
        let start = Instant::now();
        let launch = launch.user(USER, &[]).user("sync-agent", &[]).user("hostile", &[]);
        let server = launch.user("front-proxy", &["system:masters"]).start().await?;
        let startup = start.elapsed();
        make_admin(&server.admin(), USER).await?;
        let client = server.user(USER)?;
        eventually("the user's rights", async || client.get("/api/v1/namespaces").await?.expect(200)).await?;
        Ok(Session { client, pids: server.pids(), server: Some((server, startup)) })
    }
}

pub async fn make_admin(client: &Client, user: &str) -> Result<()> {
    let binding = json!({
        "metadata": {"name": format!("{user}-admin")},
        "roleRef": {"apiGroup": "rbac.authorization.k8s.io", "kind": "ClusterRole", "name": "cluster-admin"},
        "subjects": [{"apiGroup": "rbac.authorization.k8s.io", "kind": "User", "name": user}],
    });
    client.post("/apis/rbac.authorization.k8s.io/v1/clusterrolebindings", &binding).await?.ok().map(drop)
}

impl Session {
    pub async fn run(self, scenario: Scenario, sizes: Sizes, options: &Options) -> Result<Outcome> {
        let (api_syncagent, attacks) = (options.targets.api_syncagent.clone(), options.attack.clone());
        let name = format!("bench-{:08x}", rand::random::<u32>());
        let Self { client, pids, server } = self;
        let mut bench = Bench { client, sizes, name, pids, server, api_syncagent, attacks, next_serial: Cell::new(0) };
        let outcome = scenario.run(&mut bench).await;
        match &bench.server {
            Some((server, _)) if outcome.is_err() => eprintln!("\n{}", server.process.log_tail()),
            Some(_) => {}
            None => {
                if let Err(error) = scenario.clean_up(&bench).await {
                    eprintln!("\ncould not remove {}: {error:#}", bench.name);
                }
            }
        }
        outcome
    }
}
