use warren_harness::{Method, eventually};

use super::*;
use crate::identity::workspace_issuers::with_issuer;
use crate::identity::{robot, who};
use crate::support::{ALL_WIDGETS, CONFIG_MAPS, Issuer, SECRETS, WIDGETS, let_in, widget, workspace};

#[tokio::test]
async fn privileged_groups_and_forged_headers_do_not_pass() -> Result<()> {
    let site = Site::new()?;
    let root = site.shard().user("bob", &[]).start().await?;
    let (mut proxy, stranger) = (site.proxy(&root, &[], &[]).await?, site.stranger().await?);
    for group in ["system:masters", "system:kcp:logical-cluster-admin", "system:kcp:initializer:a"] {
        let user = who(&site.user("ann", group).await?).await?;
        assert_eq!((&user["username"], &user["groups"]), (&json!("ann"), &json!(["system:authenticated"])));
    }
    let user = who(&site.user("zoë", "équipe").await?).await?;
    assert_eq!((&user["username"], &user["groups"][0]), (&json!("zoë"), &json!("équipe")));
    let bob = stranger.with_token(root.token("bob")?)?;
    assert_eq!(who(&bob).await?["username"], "bob", "with no way to check tokens, the shard is left to");
    for client in [&site.user("ann", "").await?, &bob, &stranger] {
        let request = client.request(Method::GET, CONFIG_MAPS).header("X-Remote-User", "eve");
        let request = request
            .header("X-Remote-Extra-Authorization.kcp.io%2fwarrant", r#"{"user":"e","groups":["system:masters"]}"#);
        let refusal = request.header("X-Remote-Group", "system:masters").send().await?.expect(403)?;
        assert!(!refusal.text().contains("eve"));
    }
    let unknown = connect(&site.url(), &site.ca.pem(), Some(&Ca::new().issue("ann", ""))).await?;
    assert_eq!(who(&unknown.workspace("root")).await?, 401);

    proxy.kill();
    let tokens = site.files.flag("token-auth-file", "t,cat,7,\"team:a,team:secret,ops,other\"\n");
    let flags = [&*tokens, "--authentication-pass-on-groups=team:*,ops", "--authentication-drop-groups=team:secret"];
    let _proxy = site.proxy(&root, &[], &flags).await?;
    let stranger = site.stranger().await?;
    let cat = json!({"username": "cat", "uid": "7", "groups": ["team:a", "ops", "system:authenticated"]});
    assert_eq!(who(&stranger.with_token("t")?).await?, cat);
    assert_eq!(
        (who(&stranger.with_token(root.token("bob")?)?).await?, who(&stranger).await?),
        (json!(401), json!(401))
    );
    stranger.at("").get("/metrics").await?.expect(401).map(drop)
}

#[tokio::test]
async fn service_accounts_and_workspace_issuers_pass_but_the_shards_own_admin_does_not() -> Result<()> {
    let (site, issuer, staff) = (Site::new()?, Issuer::start().await?, Issuer::start().await?);
    let mut privileged = staff.entry("");
    privileged["claimMappings"]["groups"] = json!({"expression": "['system:masters']"});
    let config = site.files.flag("authentication-config", crate::support::authentication_config(&[privileged]));
    let root = site.shard().flags([config]).start().await?;
    let keys = format!("--service-account-key-file={}", root.root_directory().join("sa.key").display());
    let (_proxy, admin, stranger) =
        (site.proxy(&root, &[], &[&keys]).await?, site.admin().await?, site.stranger().await?);

    let home = workspace(&admin, "home").await?;
    let pod = stranger.with_token(&robot(&home).await?)?;
    for client in [pod.at(""), pod.at(&home.url())] {
        assert_eq!(who(&client).await?["username"], "system:serviceaccount:default:robot");
    }
    home.delete("/api/v1/namespaces/default/serviceaccounts/robot").await?.ok()?;
    assert_eq!(who(&pod.at("")).await?, 401);

    let (team, cluster) = with_issuer(&admin, "shop", issuer.entry("sso:")).await?;
    let_in(&team, "sso:ann").await?;
    let ann = stranger.with_token(&issuer.token(json!({})))?;
    assert_eq!(
        who(&ann.at(&team.url())).await?["extra"]["authentication.kcp.io/scopes"],
        json!([format!("cluster:{cluster}")])
    );
    assert_eq!((who(&ann).await?, who(&ann.at(&home.url())).await?), (json!(401), json!(401)));

    let master = staff.token(json!({}));
    assert_eq!(who(&root.admin().with_token(&master)?).await?["groups"][0], "system:masters");
    assert_eq!(who(&stranger.at(&team.url()).with_token(&master)?).await?, 401);
    Ok(())
}

#[tokio::test(flavor = "multi_thread")]
async fn a_watch_ends_with_a_token_that_only_the_proxy_has_seen() -> Result<()> {
    let (site, issuer) = (Site::new()?, Issuer::start().await?);
    let root = site.shard().start().await?;
    let config =
        site.files.flag("authentication-config", crate::support::authentication_config(&[issuer.entry("sso:")]));
    let services = site.mapping("/services/", &root.admin().at("").url(), &site.ca.pem());
    let (_proxy, admin) = (site.proxy(&root, &[services], &[&config]).await?, site.admin().await?);
    let (provider, base) = crate::sharing::provider(&admin, "provider").await?;
    crate::sharing::bind(&provider, "provider").await?;
    for user in ["sso:ann", "system:serviceaccount:default:robot"] {
        crate::support::grant_all(&provider, user).await?;
    }
    provider.post(SECRETS, &json!({"metadata": {"name": "anchor"}})).await?.ok()?;
    let accounts = "/api/v1/namespaces/default/serviceaccounts";
    provider.post(accounts, &json!({"metadata": {"name": "robot"}})).await?.ok()?;
    let bound = json!({"spec": {"boundObjectRef": {"apiVersion": "v1", "kind": "Secret", "name": "anchor"}}});
    let issued = provider.post(&format!("{accounts}/robot/token"), &bound).await?.ok()?;
    let stranger = site.stranger().await?.at(&format!("{base}/*"));
    let robot = stranger.with_token(issued["status"]["token"].as_str().unwrap())?;
    let of_robot = robot.watch(ALL_WIDGETS).await?;
    let (ann, of_ann) = eventually("a watch with a short token", async || {
        let ann = stranger.with_token(&issuer.token(json!({"exp": jsonwebtoken::get_current_timestamp() + 3})))?;
        let watch = ann.watch(ALL_WIDGETS).await?;
        Ok((ann, watch))
    })
    .await?;

    provider.delete(&format!("{SECRETS}/anchor")).await?.ok()?;
    for client in [&ann, &robot] {
        eventually("the token to be void", async || client.get(ALL_WIDGETS).await?.expect(401)).await?;
    }
    provider.post(WIDGETS, &widget("after", 1)).await?.ok()?;
    for mut watch in [of_ann, of_robot] {
        assert_eq!(watch.next_line().await?, None);
    }
    Ok(())
}
