use anyhow::Result;
use serde_json::json;
use warren_harness::{Launch, eventually};

#[tokio::test]
async fn the_reference_serves_watches_and_survives_a_restart() -> Result<()> {
    let mut server = Launch::kube_apiserver().controllers().user("ann", &[]).start().await?;
    let (admin, maps) = (server.admin(), "/api/v1/namespaces/n/configmaps");
    admin.post("/api/v1/namespaces", &json!({"metadata": {"name": "n"}})).await?.ok()?;
    eventually("the controllers", async || admin.get(&format!("{maps}/kube-root-ca.crt")).await?.ok()).await?;
    assert_eq!(server.user("ann")?.get(maps).await?.status, 403);

    let version = admin.get(maps).await?.ok()?["metadata"]["resourceVersion"].take();
    let mut watch = admin.watch(&format!("{maps}?resourceVersion={}", version.as_str().unwrap())).await?;
    let created = admin.post(maps, &json!({"metadata": {"name": "a"}})).await?.ok()?;
    assert_eq!(watch.next().await?, json!({"type": "ADDED", "object": created}));

    server.restart().await?;
    assert_eq!(server.admin().get(&format!("{maps}/a")).await?.ok()?, created);
    Ok(())
}

#[tokio::test]
async fn a_failed_start_shows_the_log() {
    let error = Launch::kube_apiserver().flags(["--no-such-flag"]).start().await.err().unwrap();
    assert!(error.to_string().contains("unknown flag: --no-such-flag"), "{error}");
}
