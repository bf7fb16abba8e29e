//! Those of time. They pass in one test, side by side, and only their lower bounds are asserted.

use std::time::{Duration, Instant};

use anyhow::ensure;
use futures_util::future::try_join_all;
use tokio::io::AsyncRead;
use tokio::net::{TcpListener, TcpStream};
use warren_harness::{PATIENCE, eventually};

use super::admission::{THINGS_V2, converted_by, webhooks};
use super::identity::objection;
use super::*;
use crate::support::hook::Hook;

/// `work` takes at least this long, and ends with these words.
async fn lasts(what: &str, seconds: u64, words: &str, work: impl Future<Output = Result<String>>) -> Result<()> {
    let start = Instant::now();
    let outcome = tokio::time::timeout(PATIENCE * 2, work).await.with_context(|| format!("{what} never ended"))?;
    let (text, took) = (outcome.with_context(|| what.to_owned())?, start.elapsed());
    ensure!(text.contains(words) && took >= Duration::from_secs(seconds), "{what} ended after {took:?}: {text}");
    Ok(())
}

/// All that the server sends before it hangs up, politely or not.
async fn last_words(mut socket: impl AsyncRead + Unpin) -> Result<String> {
    let mut bytes = Vec::new();
    let _ = socket.read_to_end(&mut bytes).await;
    Ok(String::from_utf8_lossy(&bytes).into_owned())
}

async fn of_clients(server: &Server) -> Result<()> {
    let client = &server.admin();
    let handshake = async { last_words(TcpStream::connect(("127.0.0.1", server.port())).await?).await };
    let head = async { last_words(client.begin(Method::GET, ROLES, "X-Unfinished: a").await?).await };
    let body = async {
        let headers = "Content-Type: application/json\r\nContent-Length: 10\r\nConnection: close\r\n";
        last_words(client.begin(Method::POST, &format!("{ROLES}?timeout=1h"), headers).await?).await
    };
    let watch = async {
        let mut watch = client.watch(&format!("{CONFIG_MAPS}?timeoutSeconds=3")).await?;
        while watch.next_line().await?.is_some() {}
        anyhow::Ok(String::new())
    };
    tokio::try_join!(
        lasts("a handshake", 10, "", handshake),
        lasts("a head", 90, "", head),
        lasts("a request without its body", 60, "did not complete within 60s", body),
        lasts("a watch", 3, "", watch),
    )?;
    Ok(())
}

/// On a server of its own, whose watches can be counted.
async fn of_a_client_that_reads_nothing() -> Result<()> {
    let server = capped(warren()).await?;
    let client = &server.admin();
    for number in 0..20 {
        client.post(CONFIG_MAPS, &sized(&format!("m{number}"), 1_000_000)).await?.ok()?;
    }
    let watches = async || {
        let metrics = client.at("").get("/metrics").await?.text();
        anyhow::Ok(
            metrics
                .lines()
                .find_map(|line| line.strip_prefix("warren_watches "))
                .context("no count")?
                .parse::<u32>()?,
        )
    };
    let stall = async {
        let mut socket = client.begin(Method::GET, &format!("{CONFIG_MAPS}?watch=true"), "").await?;
        socket.read_u8().await?;
        let open = watches().await?;
        eventually("the watch to end", async || {
            ensure!(watches().await? < open, "it is open");
            Ok(String::new())
        })
        .await
    };
    lasts("a stalled watch", 60, "", stall).await
}

/// In a new workspace, creates a ConfigMap that these webhooks judge.
async fn judged(root: &Client, name: &str, kind: &str, hooks: Value) -> Result<Response> {
    let client = workspace(root, name).await?;
    client.post(&format!("{ADMISSION}/{kind}webhookconfigurations"), &hooks).await?.ok()?;
    client.post(CONFIG_MAPS, &config_map("a")).await
}

async fn of_calls(root: &Client) -> Result<()> {
    let (hook, resting) = (Hook::start().await?, Hook::start().await?);
    let hanging = |count: usize, seconds: u64, policy: &str| {
        let settings = json!({"timeoutSeconds": seconds, "failurePolicy": policy});
        webhooks("configmaps", hook.client_config("hang"), count, settings)
    };
    let call =
        async { anyhow::Ok(judged(root, "call", "validating", hanging(1, 5, "Fail")).await?.expect(500)?.text()) };
    let phase =
        async { anyhow::Ok(judged(root, "phase", "mutating", hanging(9, 30, "Ignore")).await?.expect(504)?.text()) };
    // With 32 in flight, they take three turns.
    let turns =
        async { anyhow::Ok(judged(root, "turns", "validating", hanging(65, 3, "Ignore")).await?.expect(201)?.text()) };
    let conversion = async {
        let client = workspace(root, "conversion").await?;
        establish(&client, &converted_by(hook.client_config("hang"))).await?;
        client.request(Method::POST, THINGS).body(JSON, thing("{}")).send().await?.ok()?;
        anyhow::Ok(client.get(&format!("{THINGS_V2}/t")).await?.expect(500)?.text())
    };
    let idle = async {
        let allowing = webhooks("configmaps", resting.client_config("allow"), 1, json!({"timeoutSeconds": 30}));
        judged(root, "idle", "validating", allowing).await?.ok()?;
        eventually("the connection to close", async || {
            ensure!(resting.closed() > 0, "it is open");
            Ok(String::new())
        })
        .await
    };
    tokio::try_join!(
        lasts("a call", 5, "context deadline exceeded", Box::pin(call)),
        lasts("a phase", 34, "within the limit of 34s", Box::pin(phase)),
        lasts("65 validating webhooks", 9, "", Box::pin(turns)),
        lasts("a conversion", 30, "context deadline exceeded", Box::pin(conversion)),
        lasts("an idle connection", 30, "", Box::pin(idle)),
    )?;
    Ok(())
}

/// `hook` is the token webhook, and never answers.
async fn of_the_token_webhook(client: &Client, hook: &Hook) -> Result<()> {
    let tokens = Vec::from_iter((0..96).map(|at| format!("unknown-{at}")));
    let reviews =
        tokens.iter().map(|token| lasts("a review", 10, "the token webhook failed", objection(client, token)));
    let one_too_many = async {
        let mut calls = 0;
        let arrival = eventually("a 65th call", async || {
            calls += hook.take_requests().len();
            ensure!(calls > 64, "{calls} have come");
            Ok(String::new())
        });
        // It has a turn only once another has run out of time, and may never have one.
        lasts("the wait for a turn", 10, "", arrival).await?;
        std::future::pending::<Result<()>>().await
    };
    tokio::select! {
        biased;
        outcome = one_too_many => outcome,
        outcome = try_join_all(reviews) => outcome.map(drop),
    }
}

/// On a server of its own, since the token would go on to the token webhook.
async fn of_a_silent_issuer() -> Result<()> {
    let (files, issuer, silent) = (Files::new(), Issuer::start().await?, TcpListener::bind("127.0.0.1:0").await?);
    let (mut entry, url) = (issuer.entry(""), format!("https://{}", silent.local_addr()?));
    entry["issuer"]["url"] = json!(url);
    let token = issuer.token(json!({"iss": url}));
    let flag = files.flag("authentication-config", authentication_config(&[entry]));
    let fetch = async {
        let server = capped(warren().flags([flag])).await?;
        let client = server.admin();
        objection(&client, &token).await
    };
    lasts("a fetch", 5, "discovery document: context deadline exceeded", fetch).await
}

#[tokio::test(flavor = "multi_thread")]
async fn of_time() -> Result<()> {
    let hook = Hook::start().await?;
    let config = hook.kubeconfig("hang")?;
    let flag = format!("--authentication-token-webhook-config-file={}", config.path().display());
    let server = capped(warren().flags([flag])).await?;
    let client = &server.admin();
    // Boxed, since together they would crowd the test's stack.
    tokio::try_join!(
        Box::pin(of_clients(&server)),
        Box::pin(of_calls(client)),
        Box::pin(of_the_token_webhook(client, &hook)),
        Box::pin(of_a_silent_issuer()),
        Box::pin(of_a_client_that_reads_nothing()),
    )?;
    Ok(())
}
