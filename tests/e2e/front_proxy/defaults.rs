//! A proxy with no flag for tokens, and a shard that lacks a flag for the proxy's headers.

use warren_harness::Method;

use super::*;
use crate::identity::{robot, who};
use crate::support::{CONFIG_MAPS, certified, grant, let_in, master};

#[tokio::test]
async fn the_token_of_a_user_in_a_dropped_group_passes_on_no_path() -> Result<()> {
    let site = Site::new()?;
    // The second does not even trust the proxy.
    for launch in [site.shard(), warren().flags(site.common_flags())] {
        let root = launch.user("boss", &["system:masters"]).user("bob", &["dev"]).start().await?;
        let fallback = site.mapping("/", &root.admin().at("").url(), &site.ca.pem());
        let _proxy = site.proxy(&root, &[fallback], &[]).await?;
        let stranger = site.stranger().await?;
        let kubeconfig = crate::support::yaml(&std::fs::read_to_string(root.kubeconfig())?);
        let shard_admin = kubeconfig["users"][1]["user"]["token"].as_str().unwrap();
        for token in [shard_admin, root.token("boss")?] {
            for prefix in ["/clusters/root", ""] {
                let client = stranger.with_token(token)?.at(prefix);
                let request = client.request(Method::GET, CONFIG_MAPS);
                let answer = request.header("X-Warren-Group-Filter", r#"{"dropped":[],"passed":[]}"#).send().await?;
                assert!(answer.expect(401)?.text().contains("does not pass on the group system:masters"));
            }
        }
        assert_eq!(who(&stranger.with_token(root.token("bob")?)?).await?["groups"][0], "dev");
        master(&root).await?.get(CONFIG_MAPS).await?.ok()?;
    }
    Ok(())
}

#[tokio::test]
async fn metrics_need_a_login_and_a_right_in_root() -> Result<()> {
    let site = Site::new()?;
    let mut root = site.shard().user("bob", &[]).user("boss", &["system:masters"]).start().await?;
    let _proxy = site.proxy(&root, &[], &[]).await?;
    let stranger = site.stranger().await?;
    let scrape = async |client: &Client| anyhow::Ok(client.at("").get("/metrics").await?.status);
    assert_eq!([scrape(&stranger).await?, scrape(&stranger.with_token("wrong")?).await?], [401, 401]);
    assert_eq!(scrape(&stranger.with_token(root.token("boss")?)?).await?, 403);

    let ann = site.user("ann", "").await?;
    let readers = [
        ("ann", ann.clone()),
        ("bob", stranger.with_token(root.token("bob")?)?),
        ("system:serviceaccount:default:robot", stranger.with_token(&robot(&root.admin()).await?)?),
    ];
    for (name, client) in &readers {
        assert_eq!(scrape(client).await?, 403, "{name}");
        grant(&root.admin(), name, json!({"verbs": ["get"], "nonResourceURLs": ["/metrics"]})).await?;
        assert_eq!(scrape(client).await?, 200, "{name}");
    }
    root.process.kill();
    assert_eq!([scrape(&ann).await?, scrape(&site.user("eve", "").await?).await?], [200, 503]);
    let metrics = ann.at("").get("/metrics").await?.text();
    assert!(metrics.contains("warren_certificate_expiration_timestamp_seconds{"), "{metrics}");
    Ok(())
}

#[tokio::test]
async fn a_user_of_another_workspace_is_never_taken_for_a_local_one() -> Result<()> {
    const ROBOT: &str = "system:serviceaccount:default:robot";
    let site = Site::new()?;
    let trusting = [
        &site.files.flag("requestheader-client-ca-file", site.proxy_ca.pem()),
        "--requestheader-username-headers=X-Remote-User",
        "--requestheader-group-headers=X-Remote-Group",
    ];
    for prefix in [None, Some("--requestheader-extra-headers-prefix=X-Other-")] {
        let root = warren().flags(site.common_flags()).flags(trusting).flags(prefix).start().await?;
        let proxy = certified(&root, &site.proxy_ca.issue("front-proxy", "")).await?;
        let ask = async |user: &str, extra: Option<(&str, &str)>| {
            let mut request = proxy.request(Method::GET, "/api").header("X-Remote-User", user);
            if let Some((key, value)) = extra {
                request = request.header(&format!("X-Remote-Extra-authentication.kcp.io%2F{key}"), value);
            }
            request.send().await
        };
        for user in [ROBOT, "ann"] {
            let_in(&root.admin(), user).await?;
        }
        ask("ann", None).await?.expect(200)?;
        for (user, extra) in
            [(ROBOT, Some(("cluster-name", "other"))), (ROBOT, None), ("ann", Some(("scopes", "cluster:other")))]
        {
            let refusal = ask(user, extra).await?.expect(401)?.text();
            assert!(refusal.contains("--requestheader-extra-headers-prefix"), "{refusal}");
        }
    }
    Ok(())
}

#[cfg(target_os = "linux")]
#[tokio::test]
async fn more_connections_than_the_proxy_has_files_cost_only_their_owner() -> Result<()> {
    let site = Site::new()?;
    let root = site.shard().start().await?;
    let proxy = site.proxy(&root, &[], &[]).await?;
    for user in ["loud", "quiet"] {
        crate::support::grant_all(&root.admin(), user).await?;
    }
    let (loud, quiet) = (site.user("loud", "").await?, site.user("quiet", "").await?);
    let mut watch = crate::bounds::connections::crowd(&proxy, &loud, &quiet, CONFIG_MAPS).await?;
    quiet.post(CONFIG_MAPS, &crate::support::config_map("later")).await?.ok()?;
    watch.until(|event| event["object"]["metadata"]["name"] == "later").await.map(drop)
}
