//! A shard reaches the others as kubectl would.

use std::fs;

use anyhow::Result;
use serde_json::json;
use warren_harness::single_context;

use crate::shards::pair::Credentials;
use crate::support::{ForwardProxy, until, until_logged};

#[tokio::test]
async fn a_shard_joins_through_a_proxy_and_follows_its_token_file() -> Result<()> {
    let (files, proxy) = (Credentials::new()?, ForwardProxy::start(None).await?);
    let root = files.shard().start().await?;
    let mut cluster = json!({
        "server": format!("https://0.0.0.0:{}", root.port()), "tls-server-name": "127.0.0.1", "certificate-authority": "ca.crt",
    });
    let user = json!({"token": "stale", "tokenFile": "token"});
    fs::write(files.path("token"), "master\n")?;
    fs::write(files.path("cache"), single_context(cluster.clone(), user).to_string())?;
    // Until this file is mended, the shard cannot register.
    cluster["proxy-url"] = format!("socks5://{}", proxy.address).into();
    fs::write(files.path("root-token"), "wrong\n")?;
    fs::write(files.path("root"), single_context(cluster, json!({"tokenFile": "root-token"})).to_string())?;

    let flags = [files.flag("cache-kubeconfig", "cache"), files.flag("root-shard-kubeconfig-file", "root")];
    let launch = files.shard().flags(flags).flags(["--shard-name=other"]);
    let starting = launch.env("HTTPS_PROXY", &proxy.address).env("NO_PROXY", "0.0.0.0").start();
    let mut connections = Vec::new();
    let mending = async {
        warren_harness::eventually("a first attempt", async || {
            connections.extend(proxy.take_connections());
            connections.first().map(drop).ok_or_else(|| anyhow::anyhow!("none yet"))
        })
        .await?;
        anyhow::Ok(fs::write(files.path("root-token"), "master\n")?)
    };
    let (other, ()) = tokio::try_join!(starting, mending)?;
    let master = root.admin().with_token("master")?;
    until(&master, "/apis/core.kcp.io/v1alpha1/shards/other", |_| true).await?;
    until_logged(&other.process, "reloaded the credentials", 1).await?;
    connections.extend(proxy.take_connections());
    assert!(connections.iter().all(|connection| connection.starts_with("socks ")), "{connections:?}");
    Ok(())
}
