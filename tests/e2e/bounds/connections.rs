//! Connections, and what they hold, are shed at the cost of whoever holds the most.
#![cfg(target_os = "linux")]

use std::any::Any;

use anyhow::{Result, ensure};
use futures_util::future::join_all;
use serde_json::json;
use tokio::io::AsyncWriteExt;
use tokio::net::TcpStream;
use warren_harness::{Client, Method, Process, Server, eventually, free_port};

use super::check_peak;
use crate::shards::cluster::cache_server;
use crate::shards::pair::Credentials;
use crate::support::websocket::WebSocket;
use crate::support::*;

const FILES: u64 = 200;
const REVIEWS: &str = "/apis/authentication.k8s.io/v1/selfsubjectreviews";

/// Returns the server, and the admins of the workspaces `loud` and `quiet`.
pub(super) async fn start() -> Result<(Server, Client, Client)> {
    let server = capped(warren().user("loud", &[]).user("quiet", &[]).flags(["--memory-limit=256Mi"])).await?;
    let tenant = async |name| hand_over(&server, &workspace(&server.admin(), name).await?, name).await;
    let (loud, quiet) = (tenant("loud").await?.apart(), tenant("quiet").await?.apart());
    Ok((server, loud, quiet))
}

/// Opens more silent connections than the process has files, and then more watches of `path` as `loud`. A watch that
/// `quiet` had before stays open, and new clients are served. Returns that watch.
pub async fn crowd(process: &Process, loud: &Client, quiet: &Client, path: &str) -> Result<warren_harness::Watch> {
    process.cap_open_files(FILES)?;
    let watch = quiet.apart().watch(path).await?;
    let address = quiet.at("").url().replace("https://", "");
    let mut open: Vec<Box<dyn Any>> = Vec::new();
    for kind in ["TCP", "HTTP/2", "watch", "WebSocket"] {
        for _ in 0..FILES {
            let client = loud.apart();
            match kind {
                "TCP" => open.push(Box::new(TcpStream::connect(&address).await?)),
                "HTTP/2" => client.connect().await?,
                "WebSocket" => open.push(Box::new(WebSocket::open(&client, &format!("{path}?watch=true")).await?)),
                _ => open.push(Box::new(client.watch(path).await?)),
            }
            open.push(Box::new(client));
        }
        quiet.apart().at("").without_token().get("/livez").await?.expect(200)?;
        quiet.apart().get(path).await?.expect(200)?;
    }
    Ok(watch)
}

#[tokio::test]
async fn more_connections_than_files_cost_only_their_owner() -> Result<()> {
    let (server, loud, quiet) = start().await?;
    let mut watch = crowd(&server.process, &loud, &quiet, CONFIG_MAPS).await?;
    quiet.post(CONFIG_MAPS, &config_map("later")).await?.ok()?;
    watch.until(|event| event["object"]["metadata"]["name"] == "later").await.map(drop)
}

#[tokio::test]
async fn the_cache_server_sheds_strangers_and_keeps_its_shards() -> Result<()> {
    let (files, port) = (Credentials::new()?, free_port()?);
    let mut process = cache_server(&files, port, &[])?;
    files.kubeconfig("cache-kubeconfig", port)?;
    let shard = Client::from_kubeconfig(&files.path("cache-kubeconfig"), None).await?;
    let shard = shard.at("/services/cache/shards/*/clusters/*");
    process.ready(async || shard.get(EXPORTS).await?.expect(200)).await?;
    process.cap_open_files(FILES)?;
    let mut strangers = Vec::new();
    for _ in 0..2 * FILES {
        strangers.push(shard.apart());
        strangers[strangers.len() - 1].connect().await?;
    }
    shard.apart().at("").without_token().get("/livez").await?.expect(200)?;
    shard.apart().get(EXPORTS).await?.expect(200).map(drop)
}

#[tokio::test]
async fn refusals_that_nobody_reads_are_shed() -> Result<()> {
    let (server, loud, quiet) = start().await?;
    let path = format!("/api/v1/{}", "x".repeat(10_000));
    let leave_unread = async |stranger: Client| {
        let mut unread = Vec::new();
        while unread.len() < 1000 {
            let Ok(answer) = stranger.request(Method::GET, &path).unread().await else { break };
            unread.push(answer);
        }
        (stranger, unread)
    };
    let _open = join_all((0..20).map(|_| leave_unread(loud.without_token().slow_reader()))).await;
    quiet.apart().get(CONFIG_MAPS).await?.expect(200)?;
    let metrics = server.admin().at("").get("/metrics").await?.text();
    assert!(!metrics.contains("warren_connections_shed_total 0"), "nothing was shed");
    check_peak(&server)
}

#[tokio::test]
async fn one_users_load_in_root_is_that_users() -> Result<()> {
    let (server, loud, quiet) = start().await?;
    let (loud, quiet) = (loud.workspace("root"), quiet.workspace("root"));
    let begin = async || {
        loud.begin(Method::POST, REVIEWS, "Content-Type: application/json\r\nTransfer-Encoding: chunked\r\n").await
    };
    let mut open = Vec::new();
    for _ in 0..90 {
        open.push(begin().await?);
    }
    quiet.post(REVIEWS, &json!({})).await?.expect(201)?;

    // A body that is refused gives back what it held, so they are added one by one until the share is full.
    let unending_body = format!("{:x}\r\n{}\r\n", 500_000, " ".repeat(500_000));
    let large = json!({"metadata": {"annotations": {"a": "x".repeat(1_200_000)}}});
    let is_refused = async || {
        let mut socket = begin().await?;
        socket.write_all(unending_body.as_bytes()).await?;
        socket.flush().await?;
        open.push(socket);
        let refusal = loud.apart().post(REVIEWS, &large).await?.expect(429)?.text();
        ensure!(refusal.contains("--memory-limit"), "{refusal}");
        Ok(())
    };
    eventually("the user's share to be used up", is_refused).await?;
    quiet.post(REVIEWS, &json!({})).await?.expect(201)?;
    check_peak(&server)
}

#[tokio::test]
async fn lists_that_nobody_reads_are_reset() -> Result<()> {
    let (server, loud, _) = start().await?;
    loud.post(CONFIG_MAPS, &sized("large", 100_000)).await?.ok()?;
    let reader = loud.slow_reader();
    let mut lists = Vec::new();
    for _ in 0..100 {
        lists.push(reader.request(Method::GET, CONFIG_MAPS).unread().await?);
    }
    let tasks = async || {
        let metrics = server.admin().at("").get("/metrics").await?.text();
        let count = metrics.lines().find_map(|line| line.strip_prefix("warren_tasks ")?.parse::<u32>().ok());
        anyhow::Ok(count.unwrap())
    };
    let with_lists = tasks().await?;
    let are_gone = async || {
        ensure!(tasks().await? + 90 < with_lists);
        Ok(())
    };
    warren_harness::within(std::time::Duration::from_secs(100), "the lists to be reset", are_gone).await?;
    for list in lists {
        assert!(http_body_util::BodyExt::collect(list.into_body()).await.is_err(), "a part passed for the whole");
    }
    Ok(())
}
