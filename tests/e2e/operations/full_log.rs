//! A log on a disk that is full.

use std::fs::File;
use std::process::Command;

use anyhow::Result;
use warren_harness::{Process, free_port};

use super::metric;
use crate::support::{CONFIG_MAPS, Ca, Files, WARREN, config_map, connect, preloadable, until_logged, warren};

fn full_disk() -> Result<File> {
    Ok(File::options().write(true).open("/dev/full")?)
}

#[tokio::test]
async fn a_shard_serves_on_and_counts_the_lost_messages() -> Result<()> {
    let mut server = warren().start().await?;
    server.process.command.stderr(full_disk()?);
    server.restart().await?;
    server.admin().post(CONFIG_MAPS, &config_map("a")).await?.ok()?;
    // Every answer from 500 on is logged.
    let before = metric(&server, "warren_log_errors_total").await?;
    server.admin().get("/metrics").await?.expect(501)?;
    assert_eq!(metric(&server, "warren_log_errors_total").await?, before + 1.0);
    assert!(server.process.terminate().await?.success());

    server.process.command.arg("--token-auth-file=/nowhere");
    server.process.restart()?;
    assert_eq!(server.process.exited().await?.code(), Some(1));
    Ok(())
}

#[tokio::test]
async fn the_log_goes_on_in_a_new_line_when_there_is_room_again() -> Result<()> {
    let files = Files::new();
    let library = preloadable("filling_disk.c", files.0.path()).await?;
    let server = warren().env("LD_PRELOAD", library).flags(["--logging-format=json"]).start().await?;
    crate::support::settled(&server).await?;
    server.process.cap_files(Some(server.process.logs().len() as u64 + 10))?;
    server.admin().get("/metrics").await?.expect(501)?;
    server.process.cap_files(None)?;
    server.admin().get("/metrics").await?.expect(501)?;
    until_logged(&server.process, r#""code":501"#, 1).await?;
    serde_json::from_str::<serde_json::Value>(server.process.logs().lines().last().unwrap())?;
    Ok(())
}

#[tokio::test]
async fn the_other_programs_serve_on() -> Result<()> {
    let (files, ca, server) = (Files::new(), Ca::new(), warren().start().await?);
    let pair = ca.issue("server", "");
    let certificate = files.save("tls.crt", pair.certificate);
    let key = files.save("tls.key", pair.key);
    let kubeconfig = server.kubeconfig().display().to_string();
    let mapping =
        serde_json::json!([{"path": "/clusters/", "proxy_client_cert": certificate, "proxy_client_key": key}]);
    let start = |words: &[&str]| {
        let mut command = Command::new(WARREN);
        command.args(words).current_dir(files.0.path());
        let mut process = Process::start(command, files.0.path().join("log"))?;
        process.command.stderr(full_disk()?);
        process.restart().map(|()| process)
    };

    let proxy = ["front-proxy", &files.flag("mapping-file", mapping), "--shards-kubeconfig", &kubeconfig];
    let cache = ["cache-server", &files.flag("token-auth-file", "t,a,1\n")];
    for program in [&proxy[..], &cache] {
        let port = free_port()?.to_string();
        let serving = ["--bind-address=127.0.0.1", "--secure-port", &port, "--tls-cert-file", &certificate];
        let mut process = start(&[program, &serving, &["--tls-private-key-file", &key]].concat())?;
        let client = connect(&format!("https://127.0.0.1:{port}"), &ca.pem(), None).await?;
        process.ready(async || client.get("/readyz").await?.expect(200)).await?;
        assert!(process.terminate().await?.success());
    }

    // The agent logs that it leads before it renews its lease for the first time.
    let agent = ["sync-agent", "--kubeconfig", &kubeconfig, "--kcp-kubeconfig", &kubeconfig, "--namespace=default"];
    let options = ["--apiexportendpointslice-ref=absent", "--metrics-address=0", "--enable-leader-election"];
    let mut process = start(&[&agent[..], &options].concat())?;
    let renewed = async || {
        let leases = server.admin().get("/apis/coordination.k8s.io/v1/namespaces/default/leases").await?.ok()?;
        let spec = &leases["items"][0]["spec"];
        anyhow::ensure!(spec["renewTime"].as_str() > spec["acquireTime"].as_str(), "{leases}");
        Ok(())
    };
    process.ready(renewed).await?;
    assert!(process.terminate().await?.success());
    Ok(())
}
