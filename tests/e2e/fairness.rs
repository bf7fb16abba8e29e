//! One tenant against another, and against the operator's limits. `make bench` measures what a flood costs a neighbour.

use std::time::Duration;

use anyhow::Result;
use futures_util::future::join_all;
use serde_json::json;
use tokio::io::AsyncReadExt;
use tokio::task::JoinSet;
use warren_harness::{Client, MERGE_PATCH, Method, Server, eventually};
use warren_meta::Object;

use crate::support::*;

/// The admins of the workspaces `loud` and `quiet`.
async fn tenants(flags: &[&str]) -> Result<(Server, Client, Client)> {
    let server = warren().user("loud", &[]).user("quiet", &[]).flags(flags).start().await?;
    let tenant = async |name| hand_over(&server, &workspace(&server.admin(), name).await?, name).await;
    let (loud, quiet) = (tenant("loud").await?, tenant("quiet").await?.apart());
    Ok((server, loud, quiet))
}

async fn annotate(client: &Client, key: &str, value: &str) -> Result<u16> {
    Ok(client.patch(LOGICAL_CLUSTER, MERGE_PATCH, &json!({"metadata": {"annotations": {key: value}}})).await?.status)
}

#[tokio::test(flavor = "multi_thread")]
async fn a_flood_is_refused_and_its_children_get_no_more_while_others_go_on() -> Result<()> {
    let (server, loud, quiet) = tenants(&[]).await?;
    let mut crd = example_crd();
    let costly = json!([{"rule": "lists.range(200).all(a, lists.range(200).all(b, a + b >= 0))"}]);
    crd["spec"]["versions"][0]["schema"]["openAPIV3Schema"]["x-kubernetes-validations"] = costly;
    let mut flood = JoinSet::new();
    for name in ["one", "two", "three"] {
        let child = workspace(&loud, name).await?;
        establish(&child, &crd).await?;
        for _ in 0..200 {
            let (child, path) = (child.clone(), format!("{WIDGETS}?dryRun=All"));
            flood.spawn(async move {
                loop {
                    let answer = child.post(&path, &example_widget()).await?;
                    if answer.status != 201 {
                        return anyhow::Ok(answer);
                    }
                }
            });
        }
    }
    let refusal = flood.join_next().await.unwrap()??.expect(429)?;
    assert!(refusal.text().contains("more than its share") && refusal.headers.contains_key("retry-after"));

    quiet.post(CONFIG_MAPS, &config_map("mine")).await?.expect(201)?;
    server.admin().at("").apart().get("/readyz").await?.expect(200)?;
    server.admin().apart().workspace("root:loud:one").get(CONFIG_MAPS).await?.expect(200)?;
    let lease = "/apis/coordination.k8s.io/v1/namespaces/default/leases/leader";
    loud.apart().workspace("root:loud:one").put(lease, &json!({"metadata": {"name": "leader"}})).await?.ok()?;
    drop(flood);
    expect_on(&server, "warren top --limit 1", &["WORKSPACE CPU REQUESTS/S", "root:loud:"]).await.map(drop)
}

#[tokio::test]
async fn the_operators_limits_hold_and_only_the_operator_moves_them() -> Result<()> {
    let flags =
        ["--max-bytes-per-workspace=100000", "--max-watches-per-workspace=2", "--max-workspaces-per-workspace=2"];
    let (server, loud, quiet) = tenants(&flags).await?;
    let operator = server.admin().workspace("root:loud");
    let refused = |answer: warren_harness::Response, code, limit: &str| {
        assert!(answer.status == code && answer.text().contains(limit), "{}", answer.text());
    };

    loud.post(CONFIG_MAPS, &sized("first", 50_000)).await?.ok()?;
    refused(loud.post(CONFIG_MAPS, &sized("second", 50_000)).await?, 403, "limit of 100000");
    refused(loud.put(&format!("{CONFIG_MAPS}/first"), &sized("first", 100_000)).await?, 403, "limit of 100000");
    quiet.post(CONFIG_MAPS, &sized("first", 50_000)).await?.ok()?;

    let open = [loud.watch(CONFIG_MAPS).await?, loud.watch(CONFIG_MAPS).await?];
    refused(loud.get(&format!("{CONFIG_MAPS}?watch=true")).await?, 429, "2 watches open");
    drop(open);
    eventually("room for a watch", async || loud.watch(CONFIG_MAPS).await).await?;

    let child = workspace(&loud, "child").await?;
    workspace(&child, "grandchild").await?;
    let third = tenancy("Workspace", "third", json!({}));
    for parent in [&loud, &child] {
        refused(parent.post(WORKSPACES, &third).await?, 403, "root:loud has 2 workspaces below it");
    }

    for key in ["warren.io/max-bytes", "warren.io/max-watches", "warren.io/max-workspaces"] {
        let answers = [annotate(&loud, key, "0").await?, annotate(&operator, key, "many").await?];
        assert_eq!((answers, annotate(&operator, key, "0").await?), ([403, 403], 200), "{key}");
    }
    // Impersonation confines an identity to the workspace.
    let confined = operator
        .request(Method::PATCH, LOGICAL_CLUSTER)
        .header("impersonate-user", "loud")
        .header("impersonate-group", "system:kcp:admin")
        .body(MERGE_PATCH, json!({"metadata": {"annotations": {"warren.io/max-bytes": "1"}}}).to_string());
    refused(confined.send().await?, 403, "set by the server's operator");
    loud.post(CONFIG_MAPS, &sized("second", 50_000)).await?.ok()?;
    child.post(WORKSPACES, &third).await?.ok()?;
    loud.workspace("root").get("/usage").await?.expect(403)?;
    let usage = loud.get("/usage?sortBy=bytes").await?.ok()?;
    assert_eq!(usage["items"][0]["workspace"], "root:loud");
    assert!(usage["items"].items().iter().all(|row| row["workspace"].text().starts_with("root:loud")));
    Ok(())
}

#[tokio::test]
async fn at_the_ceiling_creates_are_refused_and_deletes_work() -> Result<()> {
    let (_server, loud, _) = tenants(&["--max-stored-bytes=2000000"]).await?;
    let child = workspace(&loud, "child").await?;
    child.post(CONFIG_MAPS, &sized("large", 900_000)).await?.ok()?;
    let mut bytes = 1 << 19;
    while bytes > 0 {
        let filler = json!({"metadata": {"generateName": "f"}, "data": {"text": "x".repeat(bytes)}});
        let answer = loud.post(CONFIG_MAPS, &filler).await?;
        if answer.status != 201 {
            assert!(answer.expect(507)?.text().contains("2000000 bytes"));
            bytes /= 2;
        }
    }
    loud.delete(&format!("{WORKSPACES}/child")).await?.ok()?;
    until_gone(&loud, &format!("{WORKSPACES}/child")).await?;
    loud.post(CONFIG_MAPS, &sized("large", 800_000)).await?.ok().map(drop)
}

#[cfg(target_os = "linux")]
#[tokio::test]
async fn slow_senders_stalled_readers_and_resets_hold_bounded_memory() -> Result<()> {
    let server = capped(warren().user("loud", &[])).await?;
    let loud = hand_over(&server, &workspace(&server.admin(), "loud").await?, "loud").await?;
    for number in 0..20 {
        loud.post(CONFIG_MAPS, &sized(&format!("m{number}"), 1_000_000)).await?.ok()?;
    }

    // Together they would be 4 GB.
    let mut readers = Vec::new();
    for _ in 0..200 {
        let mut reader = loud.begin(Method::GET, CONFIG_MAPS, "").await?;
        reader.read_u8().await?;
        readers.push(reader);
    }
    server.admin().get(CONFIG_MAPS).await?.expect(200)?;
    drop(readers);

    let head = format!("Content-Type: application/json\r\nContent-Length: {}\r\n", 3 << 20);
    let mut late = [0; 12];
    eventually("room", async || loud.get("/api").await?.expect(200)).await?;
    loud.begin(Method::POST, &format!("{CONFIG_MAPS}?timeout=100ms"), &head).await?.read_exact(&mut late).await?;
    assert_eq!(&late, b"HTTP/1.1 504");

    for _ in 0..30 {
        join_all((0..100).map(|_| tokio::time::timeout(Duration::from_millis(1), loud.get(CONFIG_MAPS)))).await;
    }
    eventually("room", async || loud.apart().post(CONFIG_MAPS, &config_map("after")).await?.ok().map(drop)).await
}
