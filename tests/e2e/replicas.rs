//! Several servers on one etcd.

mod connection;
mod defaults;
mod history;
mod model;
mod recovery;
mod rolling;

use std::fs;

use anyhow::{Context, Result, ensure};
use futures_util::future::try_join_all;
use warren_harness::{Client, EtcdCluster, Relay, Server, Signal, eventually};
use warren_meta::Object;

use crate::support::{CONFIG_MAPS, config_map, warren, workspace};

pub const CONTROLLERS_LEASE: &str =
    "/clusters/system:admin/apis/coordination.k8s.io/v1/namespaces/kube-system/leases/kcp-controllers";

/// Three replicas on three members, with mutual TLS.
struct Fleet {
    replicas: Vec<Server>,
    /// From each replica to each member.
    links: Vec<Vec<Relay>>,
    etcd: EtcdCluster,
}

impl Fleet {
    /// The replicas start at the same moment, on an empty etcd.
    async fn start(flags: &[&str]) -> Result<Self> {
        let mut etcd = EtcdCluster::start().await?;
        fs::write(etcd.file("sa.key"), rcgen::KeyPair::generate()?.serialize_pem())?;
        let shared = [("service-account-private-key-file", "sa.key"), ("root-ca-file", "ca.crt")];
        let shared = shared.map(|(flag, name)| format!("--{flag}={}", etcd.file(name).display()));
        etcd.ready().await?;
        let mut links = Vec::new();
        for _ in 0..3 {
            links.push(try_join_all(etcd.members.iter().map(|member| Relay::start(member.port))).await?);
        }
        let launch = |links: &Vec<Relay>| {
            warren()
                .user("tester", &["system:masters"])
                .flags(etcd.flags(links.iter().map(Relay::port)))
                .flags(["--shard-external-url=https://warren.example"])
                .flags(["--shard-virtual-workspace-url=https://warren.example"])
                .flags(&shared)
                .flags(flags)
                .start()
        };
        Ok(Self { replicas: try_join_all(links.iter().map(launch)).await?, links, etcd })
    }

    /// One for each replica, at root. They outlast restarts.
    fn clients(&self) -> Vec<Client> {
        self.replicas.iter().map(|replica| replica.user("tester").unwrap()).collect()
    }

    /// The replica that holds the lease, as `witness` sees it.
    async fn leader(&self, witness: &Client) -> Result<usize> {
        eventually("a leader", async || {
            let lease = witness.at("").get(CONTROLLERS_LEASE).await?.ok()?;
            let holds =
                |replica: &Server| lease["spec"]["holderIdentity"].text().contains(&format!(":{}_", replica.port()));
            self.replicas.iter().position(holds).ok_or_else(|| anyhow::anyhow!("{lease}"))
        })
        .await
    }
}

async fn until_readiness(client: &Client, status: u16) -> Result<()> {
    eventually("/readyz", async || client.at("").get("/readyz").await?.expect(status).map(drop)).await
}

async fn leads(client: &Client) -> Result<bool> {
    let metrics = client.at("").get("/metrics").await?.expect(200)?.text();
    Ok(metrics.contains(r#"leader_election_master_status{name="kcp-controllers",shard="root"} 1"#))
}

#[tokio::test]
async fn one_replica_runs_the_controllers_and_another_takes_over() -> Result<()> {
    let mut fleet = Fleet::start(&["--leader-election-lease-duration=4s"]).await?;
    let clients = fleet.clients();
    let one_leads = async || {
        let leading = try_join_all(clients.iter().map(leads)).await?;
        ensure!(leading.iter().filter(|leads| **leads).count() == 1, "{leading:?}");
        Ok(())
    };
    eventually("one leader", one_leads).await?;
    for (number, client) in clients.iter().enumerate() {
        workspace(client, &format!("w{number}")).await?.post(CONFIG_MAPS, &config_map("a")).await?.ok()?;
        let next = clients[(number + 1) % 3].workspace(&format!("root:w{number}"));
        next.get(&format!("{CONFIG_MAPS}/a")).await?.ok()?;
    }

    let first = fleet.leader(&clients[0]).await?;
    let other = &clients[(first + 1) % 3];
    fleet.replicas[first].process.signal(Signal::STOP)?;
    workspace(other, "while-paused").await?;
    assert_ne!(fleet.leader(other).await?, first);
    fleet.replicas[first].process.signal(Signal::CONT)?;
    eventually("one leader", one_leads).await?;
    workspace(&clients[first], "afterwards").await.map(drop)
}

#[tokio::test]
async fn readiness_follows_the_way_to_etcd() -> Result<()> {
    let mut fleet = Fleet::start(&[]).await?;
    let clients = fleet.clients();
    let write = async |name: &str| {
        for (number, client) in clients.iter().enumerate() {
            let name = format!("{name}-{number}");
            let create = async || {
                let answer = client.post(CONFIG_MAPS, &config_map(&name)).await?;
                if answer.status == 409 { Ok(()) } else { answer.ok().map(drop) }
            };
            eventually("a write", create).await?;
        }
        anyhow::Ok(())
    };

    fleet.links[0].iter().for_each(Relay::cut);
    until_readiness(&clients[0], 503).await?;
    until_readiness(&clients[1], 200).await?;
    clients[0].at("").get("/livez").await?.expect(200)?;
    assert!(clients[0].at("").get("/metrics").await?.text().contains("etcd_request_errors_total{operation=\"get\"}"));
    // One member is enough, whichever it is.
    fleet.links[0][2].heal();
    until_readiness(&clients[0], 200).await?;
    fleet.links[0].iter().for_each(Relay::heal);

    let deposed = fleet.etcd.leader().await?;
    fleet.etcd.isolate(deposed);
    write("around-a-member").await?;
    eventually("an election", async || (fleet.etcd.leader().await? != deposed).then_some(()).context("it still leads"))
        .await?;
    fleet.etcd.heal();
    fleet.etcd.ready().await?;

    let leader = fleet.etcd.leader().await?;
    fleet.etcd.members[leader].process.kill();
    write("without-a-member").await?;

    fleet.etcd.members[(leader + 1) % 3].process.kill();
    try_join_all(clients.iter().map(|client| until_readiness(client, 503))).await?;
    fleet.etcd.members[(leader + 2) % 3].process.kill();
    let refused = clients[1].get(CONFIG_MAPS).await?.expect(503)?;
    assert_eq!(refused.json()?["message"], "the server cannot reach its storage");

    fleet.etcd.members.iter_mut().try_for_each(|member| member.process.restart())?;
    write("after-the-outage").await?;
    workspace(&clients[2], "team").await?;
    assert_eq!(clients[0].get(CONFIG_MAPS).await?.ok()?["items"].items().len(), 10);
    Ok(())
}
