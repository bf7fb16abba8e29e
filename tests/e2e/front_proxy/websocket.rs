//! Watches over a WebSocket: at a shard, through the proxy, and through a mount of another server.

use std::path::Path;

use anyhow::{Context, ensure};
use base64::prelude::{BASE64_STANDARD, Engine};
use warren_harness::{MERGE_PATCH, single_context};

use super::*;
use crate::support::websocket::WebSocket;
use crate::support::{
    CONFIG_MAPS, WIDGETS, WORKSPACES, config_map, establish, example_crd, example_widget, hand_over, tenancy,
    until_ready, workspace,
};

/// Makes the workspace `root:mounted` stand for a URL.
async fn mount(root: &Client, url: &str) -> Result<()> {
    let mut crd = example_crd();
    crd["spec"]["versions"][0]["schema"]["openAPIV3Schema"]["properties"]["status"]["properties"]["URL"] =
        json!({"type": "string"});
    establish(root, &crd).await?;
    root.post(WIDGETS, &example_widget()).await?.ok()?;
    let status = json!({"status": {"URL": url, "phase": "Ready"}});
    root.patch(&format!("{WIDGETS}/first/status"), MERGE_PATCH, &status).await?.ok()?;
    let reference = json!({"apiVersion": "example.com/v1", "kind": "Widget", "namespace": "default", "name": "first"});
    root.post(WORKSPACES, &tenancy("Workspace", "mounted", json!({"mount": {"ref": reference}}))).await?.ok()?;
    until_ready(root, "mounted").await.map(drop)
}

#[tokio::test]
async fn informers_of_the_fabric8_client_work_on_every_way_in() -> Result<()> {
    let site = Site::new()?;
    let far = site.shard().user("ann", &[]).start().await?;
    let mounted = hand_over(&far, &far.admin(), "ann").await?;
    let identity = site.proxy_ca.issue("mounts", "");
    let flags = [
        format!("--mount-allowed-urls={}", mounted.url()),
        site.files.flag("mount-proxy-ca-file", site.ca.pem()),
        site.files.flag("mount-proxy-client-cert-file", identity.certificate),
        site.files.flag("mount-proxy-client-key-file", identity.key),
    ];
    let root = site.shard().user("ann", &[]).flags(flags).start().await?;
    let team = hand_over(&root, &workspace(&root.admin(), "team").await?, "ann").await?;
    mount(&root.admin(), &mounted.url()).await?;
    let _proxy = site.proxy(&root, &[], &[]).await?;

    let cluster = json!({"server": site.url(), "certificate-authority-data": BASE64_STANDARD.encode(site.ca.pem())});
    let kubeconfig = site.files.save("kubeconfig", single_context(cluster, json!({"token": root.token("ann")?})));
    let tools = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../.tools");
    let mut java = tokio::process::Command::new(tools.join("bin/java"));
    java.current_dir(tools.join("java")).env_clear().env("KUBECONFIG", kubeconfig).kill_on_drop(true);
    java.args(["-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC", "-classpath", ".:*", "Informer"]);
    java.args([team.url(), format!("{}/clusters/root:team", site.url())]);
    java.args([team.workspace("root:mounted").url(), format!("{}/clusters/root:mounted", site.url())]);
    let output = java.output().await.context("cannot run Java; `make tools` installs the client")?;
    ensure!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    assert_eq!(String::from_utf8(output.stdout)?, "added 5\nupdated 200000\ndeleted\nwatching true\n".repeat(4));
    Ok(())
}

#[tokio::test]
async fn the_proxy_closes_a_websocket_when_it_stops_or_its_shard_dies() -> Result<()> {
    let site = Site::new()?;
    let mut root = site.shard().start().await?;
    let (mut proxy, admin) = (site.proxy(&root, &[], &[]).await?, site.admin().await?);
    let path = format!("{CONFIG_MAPS}?watch=true&fieldSelector=metadata.name%3Da");
    let mut socket = WebSocket::open(&admin, &path).await?;
    admin.post(CONFIG_MAPS, &config_map("a")).await?.ok()?;
    assert_eq!(socket.event().await?["type"], "ADDED");
    root.restart().await?;
    assert_eq!(socket.closing().await?, 1011);

    let mut socket = warren_harness::eventually("the shard", async || WebSocket::open(&admin, &path).await).await?;
    assert_eq!(socket.event().await?["type"], "ADDED");
    let (status, code) = tokio::join!(proxy.terminate(), socket.closing());
    assert!(status?.success() && code? == 1000, "the watch must end cleanly");
    Ok(())
}
