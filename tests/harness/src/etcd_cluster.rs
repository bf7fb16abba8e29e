//! A three-member etcd from `PATH`, which demands client certificates and whose members can be cut off.

use std::fs;
use std::path::PathBuf;
use std::process::Command;

use anyhow::{Result, bail};
use rcgen::{BasicConstraints, CertificateParams, CertifiedIssuer, DnType, IsCa, KeyPair};
use tempfile::TempDir;

use crate::etcd::{get, healthy, url};
use crate::{Process, Relay, eventually, free_port};

pub struct EtcdCluster {
    pub members: Vec<Member>,
    directory: TempDir,
}

pub struct Member {
    pub process: Process,
    /// For clients, with TLS.
    pub port: u16,
    health_port: u16,
    /// What the other members reach it through.
    door: Relay,
}

impl EtcdCluster {
    /// Returns before the members have found each other.
    pub async fn start() -> Result<Self> {
        let mut cluster = Self { members: Vec::new(), directory: TempDir::with_prefix("etcd-")? };
        cluster.write_certificates()?;
        let mut peers = Vec::new();
        for _ in 0..3 {
            let port = free_port()?;
            peers.push((port, Relay::start(port).await?));
        }
        let all: Vec<String> =
            peers.iter().zip(0..).map(|((_, door), n)| format!("m{n}={}", url(door.port()))).collect();
        for (number, (peer_port, door)) in peers.into_iter().enumerate() {
            let (name, port, health_port) = (format!("m{number}"), free_port()?, free_port()?);
            let own = format!("https://127.0.0.1:{port}");
            let mut command = Command::new("etcd");
            command.current_dir(cluster.directory.path());
            command.args(["--name", &name, "--initial-cluster", &all.join(",")]);
            command.args(["--listen-client-urls", &own, "--advertise-client-urls", &own]);
            command.args(["--listen-peer-urls", &url(peer_port), "--initial-advertise-peer-urls", &url(door.port())]);
            command.args(["--listen-metrics-urls", &url(health_port), "--pre-vote"]);
            command.args([
                "--client-cert-auth",
                "--trusted-ca-file=ca.crt",
                "--cert-file=tls.crt",
                "--key-file=tls.key",
            ]);
            let process = Process::start(command, cluster.file(&format!("{name}.log")))?;
            cluster.members.push(Member { process, port, health_port, door });
        }
        Ok(cluster)
    }

    /// `ca.crt`; `tls.crt` and `tls.key`, which serve both ends; or a file of the caller's own.
    pub fn file(&self, name: &str) -> PathBuf {
        self.directory.path().join(name)
    }

    fn write_certificates(&self) -> Result<()> {
        let mut authority = CertificateParams::default();
        authority.distinguished_name.push(DnType::CommonName, "etcd authority");
        authority.is_ca = IsCa::Ca(BasicConstraints::Unconstrained);
        let (authority, key) = (CertifiedIssuer::self_signed(authority, KeyPair::generate()?)?, KeyPair::generate()?);
        let certificate = CertificateParams::new(["127.0.0.1".to_owned()])?.signed_by(&key, &authority)?;
        fs::write(self.file("ca.crt"), authority.pem())?;
        fs::write(self.file("tls.crt"), certificate.pem())?;
        Ok(fs::write(self.file("tls.key"), key.serialize_pem())?)
    }

    /// The flags that reach the members at these ports, which may be those of relays.
    pub fn flags(&self, ports: impl IntoIterator<Item = u16>) -> Vec<String> {
        let servers: Vec<String> = ports.into_iter().map(|port| format!("https://127.0.0.1:{port}")).collect();
        let files = [("cafile", "ca.crt"), ("certfile", "tls.crt"), ("keyfile", "tls.key")];
        let files = files.map(|(flag, name)| format!("--etcd-{flag}={}", self.file(name).display()));
        [format!("--etcd-servers={}", servers.join(","))].into_iter().chain(files).collect()
    }

    /// Waits until every member is healthy.
    pub async fn ready(&mut self) -> Result<()> {
        for Member { process, health_port, .. } in &mut self.members {
            process.ready(async || healthy(*health_port).await).await?;
        }
        Ok(())
    }

    /// All members must be running.
    pub async fn leader(&self) -> Result<usize> {
        eventually("a leader of etcd", async || {
            for (number, member) in self.members.iter().enumerate() {
                if get(member.health_port, "/metrics").await?.contains("\netcd_server_is_leader 1") {
                    return Ok(number);
                }
            }
            bail!("there is none")
        })
        .await
    }

    /// Cuts a member off from the others, but not from clients.
    pub fn isolate(&self, number: usize) {
        // A member's requests carry its own URL.
        let sender = format!("X-Peerurls: {}", url(self.members[number].door.port()));
        self.members.iter().for_each(|member| member.door.cut_those_with(&sender));
        self.members[number].door.cut();
    }

    pub fn heal(&self) {
        self.members.iter().for_each(|member| member.door.heal());
    }
}
