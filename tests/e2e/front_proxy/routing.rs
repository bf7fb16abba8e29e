use anyhow::ensure;
use futures_util::future::try_join_all;
use warren_harness::{Method, eventually};

use super::*;
use crate::support::{CONFIG_MAPS, LOGICAL_CLUSTER, WORKSPACES, config_map, until_gone, until_logged, workspace};

#[tokio::test]
async fn a_workspace_is_routable_once_it_is_ready_and_counted() -> Result<()> {
    let site = Site::new()?;
    let root = site.shard().start().await?;
    let (_proxy, admin) = (site.proxy(&root, &[], &[]).await?, site.admin().await?);
    let mut deepest = admin.clone();
    for _ in 0..5 {
        deepest = workspace(&deepest, "a").await?;
        deepest.post(CONFIG_MAPS, &config_map("here")).await?.expect(201)?;
    }
    let logical = admin.workspace("root:a").get(LOGICAL_CLUSTER).await?.ok()?;
    let cluster = logical["metadata"]["annotations"]["kcp.io/cluster"].as_str().unwrap();
    for path in [cluster, &format!("{cluster}:a:a"), "root%3Aa"] {
        admin.workspace(path).get(&format!("{CONFIG_MAPS}/here")).await?.expect(200)?;
    }
    let ann = site.user("ann", "").await?;
    eventually("a home", async || ann.get(&format!("{WORKSPACES}/~")).await?.ok()).await?;
    ann.workspace("user:ann").get(CONFIG_MAPS).await?.expect(200)?;

    let closed = ann.workspace("root:a").get(CONFIG_MAPS).await?.expect(403)?.text();
    for path in ["root:missing", "missing", "root:a:b:c", "*", "system:admin", "Root"] {
        assert_eq!(ann.workspace(path).get(CONFIG_MAPS).await?.text(), closed, "{path}");
    }
    admin.at("").get("/apis").await?.expect(404)?;
    admin.get("/api/%2e%2e/../system:admin/api").await?.expect(400)?;

    let counted = async |count: usize| {
        let wanted = format!("kcp_indexed_logicalclusters{{shard=\"root\"}} {count}\n");
        eventually(&wanted, async || {
            let metrics = admin.at("").get("/metrics").await?.text();
            ensure!(metrics.contains(&wanted), "{metrics}");
            Ok(())
        })
        .await
    };
    counted(7).await?;
    admin.delete(&format!("{WORKSPACES}/a")).await?.ok()?;
    until_gone(&admin, &format!("{WORKSPACES}/a")).await?;
    counted(2).await
}

#[tokio::test]
async fn what_the_index_lacks_is_asked_of_the_shards() -> Result<()> {
    let site = Site::new()?;
    let root = site.shard().start().await?;
    workspace(&workspace(&root.admin(), "a").await?, "b").await?;
    // This user can get objects but not watch across clusters, so its index stays empty.
    let config = crate::support::kubeconfig("", &site.ca.pem(), Some(&site.ca.issue("a", "system:kcp:admin")));
    let flags = [site.files.flag("shards-kubeconfig", config), format!("--root-kubeconfig={}", site.master(&root))];
    let (proxy, admin) = (site.proxy(&root, &[], &[&flags[0], &flags[1]]).await?, site.admin().await?);
    admin.workspace("root:a:b").get(CONFIG_MAPS).await?.expect(200)?;
    admin.workspace("root:a:c").get(CONFIG_MAPS).await?.expect(403)?;
    assert!(admin.at("").get("/metrics").await?.text().contains("kcp_indexed_logicalclusters{shard=\"root\"} 0\n"));
    let complaint = "cannot follow the clusters of the shard root";
    until_logged(&proxy, complaint, 1).await?;
    assert_eq!(proxy.logs().matches(complaint).count(), 1);
    Ok(())
}

#[tokio::test]
async fn watches_pass_unbuffered_and_hold_up_nobody() -> Result<()> {
    let site = Site::new()?;
    let root = site.shard().start().await?;
    let (mut proxy, admin) = (site.proxy(&root, &[], &[]).await?, site.admin().await?);

    // Readers that have stalled, with more unread than a connection's usual window.
    let mut large = config_map("large");
    large["data"]["name"] = json!("x".repeat(900_000));
    let (secluded, lazy) = ("/api/v1/namespaces/kube-system/configmaps", site.admin().await?);
    let team = workspace(&admin, "team").await?;
    let _stalled = try_join_all((0..4).map(async |_| lazy.at(&team.url()).watch(secluded).await)).await?;
    for at in 0..8 {
        large["metadata"]["name"] = json!(format!("large-{at}"));
        team.post(secluded, &large).await?.expect(201)?;
    }

    // More than one connection to a shard can carry.
    let path = format!("{CONFIG_MAPS}?fieldSelector=metadata.name=new");
    let mut watches = try_join_all((0..1050).map(|_| admin.watch(&path))).await?;
    admin.post(CONFIG_MAPS, &config_map("new")).await?.expect(201)?;
    for watch in &mut watches {
        assert!(String::from_utf8_lossy(&watch.next_line().await?.unwrap()).contains("ADDED"));
    }
    watches.truncate(1);
    admin.get(CONFIG_MAPS).await?.expect(200)?;
    drop(_stalled);
    let (status, end) = tokio::join!(proxy.terminate(), watches[0].next_line());
    assert!(status?.success() && end?.is_none(), "the watch must end cleanly");
    Ok(())
}

#[tokio::test]
async fn it_rides_out_its_shard_and_says_when_it_is_ready() -> Result<()> {
    let site = Site::new()?;
    let mut root = site.shard().start().await?;
    root.process.kill();
    let mut proxy = Process::start(site.command(&root, &[])?, site.files.0.path().join("log"))?;
    let admin = site.admin().await?;
    proxy.ready(async || admin.at("").get("/livez").await?.expect(200)).await?;
    assert!(admin.at("").get("/readyz").await?.expect(503)?.text().contains("[-]shards failed"));
    root.restart().await?;
    proxy.ready(async || admin.at("").get("/readyz").await?.expect(200)).await?;
    // It is ready once it knows the shards, which is before it has listed what they hold.
    until_indexed(&admin, 1).await?;

    root.process.kill();
    assert_eq!(admin.get(CONFIG_MAPS).await?.expect(503)?.headers["retry-after"], "1");
    until_logged(&proxy, r#"code=503 user="admin" cause="cannot reach the backend: "#, 1).await?;
    admin.at("").get("/readyz").await?.expect(200)?;
    root.restart().await?;
    workspace(&root.admin(), "team").await?;
    admin.workspace("root:team").get(CONFIG_MAPS).await?.expect(200).map(drop)
}

#[tokio::test]
async fn a_token_can_be_verified_by_the_documents_at_the_proxys_url() -> Result<()> {
    let site = Site::new()?;
    let open = "--authorization-always-allow-paths=/readyz,/.well-known/openid-configuration,/openid/v1/jwks";
    let root = site.shard().flags([open]).start().await?;
    let _proxy = site.proxy(&root, &[], &[]).await?;
    let token = crate::identity::robot(&root.admin()).await?;
    let claims = crate::identity::discovery::verify(&site.stranger().await?.at(""), &token).await?;
    assert_eq!(claims["kubernetes.io"]["clusterName"], "root");
    Ok(())
}

#[tokio::test]
async fn allowed_origins_may_call() -> Result<()> {
    let site = Site::new()?;
    let root = site.shard().start().await?;
    let _proxy = site.proxy(&root, &[], &[r"--cors-allowed-origins=//console\.example(:|$)"]).await?;
    let admin = site.admin().await?;
    let from = |origin, method| admin.request(method, "/api").header("origin", origin).send();
    let allowed = "access-control-allow-origin";
    assert_eq!(
        from("https://console.example", Method::OPTIONS).await?.expect(204)?.headers[allowed],
        "https://console.example"
    );
    assert!(from("https://console.example:8443", Method::GET).await?.expect(200)?.headers.contains_key(allowed));
    assert!(!from("https://console.example.net", Method::GET).await?.headers.contains_key(allowed));
    Ok(())
}
