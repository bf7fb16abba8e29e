//! The cache server as a process of its own, and the whole of `make cluster`.

use std::process::Command;

use anyhow::Result;
use serde_json::json;

use warren_harness::{Client, Etcd, LocalCluster, MERGE_PATCH, Process, eventually, free_port};
use warren_meta::Object;

use super::pair::{Credentials, Pair, bind, export_widgets, workspace_on};
use crate::support::{BINDINGS, EXPORTS, WARREN, WIDGETS, WORKSPACES, names, until, until_gone, until_ready, widget};

pub fn cache_server(files: &Credentials, port: u16, flags: &[String]) -> Result<Process> {
    let mut command = Command::new(WARREN);
    command.args(["cache-server", "--bind-address=127.0.0.1", &format!("--secure-port={port}")]);
    command.args(files.serving()).arg(files.flag("root-directory", "cache")).args(flags);
    Process::start(command, files.path("cache.log"))
}

#[tokio::test]
async fn shards_ride_out_the_loss_of_their_cache_server() -> Result<()> {
    let (files, port) = (Credentials::new()?, free_port()?);
    let mut process = cache_server(&files, port, &[])?;
    let root = files.shard().flags([files.kubeconfig("cache-kubeconfig", port)?]).start().await?;
    let other = files.joining("other", &root, port)?.start().await?;
    let pair = Pair { root, other, files };
    let cache = Client::from_kubeconfig(&pair.files.path("cache-kubeconfig"), None).await?;
    let all = cache.at("/services/cache/shards/*/clusters/*");
    cache.without_token().get("/readyz").await?.expect(200)?;
    all.without_token().get(EXPORTS).await?.expect(401)?;
    all.with_token("admin")?.get(EXPORTS).await?.expect(403)?;
    pair.client("root", "master", "").at("/services/cache").get("/feed").await?.expect(404)?;

    let provider = pair.workspace(&pair.top(), "provider", "other").await?.client;
    export_widgets(&provider).await?;
    let tenant = pair.workspace(&pair.top(), "tenant", "root").await?.client;
    bind(&tenant, "root:provider", "widgets").await?;
    let mut binding = tenant.watch(&format!("{BINDINGS}?fieldSelector=metadata.name%3Dwidgets")).await?;
    binding.next().await?;

    assert!(process.terminate().await?.success());
    std::fs::remove_dir_all(pair.files.path("cache"))?;
    tenant.post(WIDGETS, &widget("a", 1)).await?.ok()?;
    bind(&pair.workspace(&pair.top(), "later", "root").await?.client, "root:provider", "widgets").await?;
    let note = json!({"metadata": {"annotations": {"extra.apis.kcp.io/note": "meanwhile"}}});
    provider.patch(&format!("{EXPORTS}/widgets"), MERGE_PATCH, &note).await?.ok()?;
    pair.top().post(WORKSPACES, &workspace_on("waiting", "other")).await?.ok()?;

    process.restart()?;
    assert_eq!(binding.next().await?["object"].annotation("extra.apis.kcp.io/note"), Some("meanwhile"));
    until_ready(&pair.top(), "waiting").await?;
    until(&all, EXPORTS, |list| names(list).contains(&"widgets")).await.map(drop)
}

#[tokio::test]
async fn a_cache_and_a_shard_refuse_each_others_data() -> Result<()> {
    let (files, etcd, port) = (Credentials::new()?, Etcd::start().await?, free_port()?);
    let at = |prefix: &str| [format!("--etcd-servers={}", etcd.url()), format!("--etcd-prefix={prefix}")];
    let shard = files.shard().flags(at("/shard")).start().await?;
    shard.admin().with_token("master")?.at("/services/cache/shards/*/clusters/*").get(EXPORTS).await?.ok()?;

    let mut wrong = cache_server(&files, port, &at("/shard"))?;
    assert!(
        !wrong.exited().await?.success() && wrong.logs().contains("it holds the data of a shard"),
        "{}",
        wrong.logs()
    );
    let error = format!("{:#}", files.shard().flags(at("/shard-cache")).start().await.err().unwrap());
    assert!(error.contains("that of a cache server"), "{error}");
    Ok(())
}

#[tokio::test]
async fn the_local_cluster_serves_and_moves_workspaces_behind_one_address() -> Result<()> {
    let mut cluster = LocalCluster::start(WARREN.as_ref()).await?;
    let root = cluster.admin.clone();
    let mut made = Vec::new();
    for (name, shard) in [("provider", "second"), ("tenant", "root")] {
        root.post(WORKSPACES, &workspace_on(name, shard)).await?.ok()?;
        made.push(until_ready(&root, name).await?);
    }
    let (provider, tenant) = (root.workspace("root:provider"), root.workspace("root:tenant"));
    assert_eq!(made[0]["spec"]["URL"], provider.url());
    export_widgets(&provider).await?;
    bind(&tenant, "root:provider", "widgets").await?;
    let created = tenant.post(WIDGETS, &widget("a", 1)).await?.ok()?;

    bind(&root, "root", "migration.kcp.io").await?;
    super::migration::ask(&root, "move", made[1]["spec"]["cluster"].text(), "second").await?;
    until(&root, &format!("{WORKSPACES}/tenant"), |found| found.annotation("core.kcp.io/shard") == Some("second"))
        .await?;
    let moved = eventually("the widget", async || tenant.get(&format!("{WIDGETS}/a")).await?.ok()).await?;
    assert_eq!(moved.uid(), created.uid());
    root.delete(&format!("{WORKSPACES}/tenant")).await?.ok()?;
    until_gone(&root, &format!("{WORKSPACES}/tenant")).await?;
    assert!(cluster.script.terminate().await?.success());
    assert!(root.get("/api").await.is_err());
    Ok(())
}
