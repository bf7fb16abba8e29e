//! The ways to name etcd, and certificates for it that change while the server runs.

use std::process::Command;

use anyhow::Result;
use warren_harness::{Process, eventually, free_port};

use crate::operations::metric;
use crate::support::{CONFIG_MAPS, Ca, Files, config_map, until_logged, warren};

/// Saves a new authority, and a certificate from it for each end.
fn issue_all(files: &Files) {
    let ca = Ca::new();
    files.save("ca.crt", ca.pem());
    for end in ["etcd", "client"] {
        let pair = ca.issue(end, "");
        files.save(&format!("{end}.crt"), pair.certificate);
        files.save(&format!("{end}.key"), pair.key);
    }
}

/// Starts an etcd in the directory of `files`, and returns its port. It also listens on the Unix socket `etcd:0`.
async fn start_etcd(files: &Files, flags: &[&str]) -> Result<(Process, u16)> {
    let (port, peer) = (free_port()?, format!("http://127.0.0.1:{}", free_port()?));
    let url = format!("https://127.0.0.1:{port}");
    let mut command = Command::new("etcd");
    command.current_dir(files.0.path()).args(["--cert-file=etcd.crt", "--key-file=etcd.key"]).args(flags);
    command.args(["--listen-client-urls", &format!("{url},unix://etcd:0"), "--advertise-client-urls", &url]);
    command.args(["--listen-peer-urls", &peer, "--initial-advertise-peer-urls", &peer]);
    command.args(["--initial-cluster", &format!("default={peer}"), "--quota-backend-bytes=1000000000"]);
    let process = Process::start(command, files.0.path().join("etcd.log"))?;
    until_logged(&process, "client requests on", 2).await?;
    Ok((process, port))
}

#[tokio::test]
async fn a_reconnection_uses_the_renewed_certificate_and_authority() -> Result<()> {
    let files = Files::new();
    issue_all(&files);
    let (mut etcd, port) = start_etcd(&files, &["--client-cert-auth", "--trusted-ca-file=ca.crt"]).await?;
    let flags = [("cafile", "ca.crt"), ("certfile", "client.crt"), ("keyfile", "client.key")];
    let flags = flags.map(|(flag, name)| format!("--etcd-{flag}={}", files.0.path().join(name).display()));
    // With no scheme, the flags ask for TLS.
    let server = warren().flags(flags).flags([format!("--etcd-servers=127.0.0.1:{port}")]).start().await?;
    server.admin().post(CONFIG_MAPS, &config_map("before")).await?.ok()?;
    assert_eq!(metric(&server, "warren_etcd_quota_bytes").await?, 1e9);

    etcd.kill();
    // A killed etcd leaves its socket behind, and cannot bind it again.
    std::fs::remove_file(files.0.path().join("etcd:0"))?;
    issue_all(&files);
    etcd.restart()?;
    eventually("etcd", async || server.admin().get(&format!("{CONFIG_MAPS}/before")).await?.ok()).await.map(drop)
}

#[tokio::test]
async fn etcd_needs_no_authority_if_the_system_trusts_it_or_it_is_on_a_unix_socket() -> Result<()> {
    let files = Files::new();
    issue_all(&files);
    let (_etcd, port) = start_etcd(&files, &[]).await?;
    let by_tls = warren().flags([format!("--etcd-servers=https://127.0.0.1:{port}")]);
    let server = by_tls.env("SSL_CERT_FILE", files.0.path().join("ca.crt")).start().await?;
    server.admin().post(CONFIG_MAPS, &config_map("a")).await?.ok()?;
    let by_socket = format!("--etcd-servers=unix://{}", files.0.path().join("etcd:0").display());
    let server = warren().flags([by_socket.as_str(), "--etcd-prefix=/other"]).start().await?;
    server.admin().post(CONFIG_MAPS, &config_map("a")).await?.ok().map(drop)
}
