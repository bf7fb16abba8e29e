use warren_harness::{MERGE_PATCH, eventually};
use warren_meta::Object;

use super::*;
use crate::identity::workspace_issuers::with_issuer;
use crate::identity::{robot, who};
use crate::shards::pair::workspace_on;
use crate::shards::restores::{copy_of, put_back};
use crate::support::{
    CONFIG_MAPS, Issuer, WIDGETS, WORKSPACES, cluster_name, config_map, establish, example_crd, let_in, tenancy,
    until_ready,
};

/// The shards `root` and `east`, and the proxy.
async fn two_shards(site: &Site) -> Result<(Server, Server, Process)> {
    let key = site.files.flag("service-account-private-key-file", rcgen::KeyPair::generate()?.serialize_pem());
    let root = site.shard().flags([&key]).start().await?;
    let (proxy, master) = (site.proxy(&root, &[], &[]).await?, site.master(&root));
    let joining = [&key, "--shard-name=east", "--root-shard-kubeconfig-file", &master, "--cache-kubeconfig", &master];
    let east = site.shard().flags(joining).start().await?;
    Ok((root, east, proxy))
}

/// Returns a client for it, and its cluster.
async fn place(parent: &Client, name: &str, shard: &str) -> Result<(Client, String)> {
    parent.post(WORKSPACES, &workspace_on(name, shard)).await?.ok()?;
    let ready = until_ready(parent, name).await?;
    Ok((parent.at(ready["spec"]["URL"].text()), ready["spec"]["cluster"].text().into()))
}

async fn until_status(client: &Client, code: u16) -> Result<()> {
    eventually("another answer", async || client.get(CONFIG_MAPS).await?.expect(code).map(drop)).await
}

#[tokio::test]
async fn each_workspace_is_reached_on_its_shard_even_while_the_other_is_down() -> Result<()> {
    let site = Site::new()?;
    let ((mut root, mut east, _proxy), admin) = (two_shards(&site).await?, site.admin().await?);
    let mut chain = vec![admin.clone()];
    for shard in ["east", "root", "east"] {
        let (client, _) = place(chain.last().unwrap(), "a", shard).await?;
        client.post(CONFIG_MAPS, &config_map(shard)).await?.expect(201)?;
        chain.push(client);
    }
    let statuses = async || {
        let answers = futures_util::future::try_join_all(chain.iter().map(|client| client.get(CONFIG_MAPS))).await?;
        anyhow::Ok(answers.iter().map(|answer| answer.status).collect::<Vec<_>>())
    };
    eventually("the index", async || {
        let metrics = admin.at("").get("/metrics").await?.text();
        anyhow::ensure!(["east", "root"].iter().all(|shard| metrics.contains(&format!("{{shard=\"{shard}\"}} 2\n"))));
        Ok(())
    })
    .await?;
    east.process.kill();
    assert_eq!(statuses().await?, [200, 503, 200, 503]);
    east.restart().await?;
    root.process.kill();
    assert_eq!(statuses().await?, [503, 200, 503, 200]);
    Ok(())
}

#[tokio::test]
async fn identities_mounts_and_unavailability_cross_shards() -> Result<()> {
    let (site, issuer) = (Site::new()?, Issuer::start().await?);
    let ((root, _east, _proxy), admin, stranger) =
        (two_shards(&site).await?, site.admin().await?, site.stranger().await?);
    let ((home, cluster), (near, _)) = (place(&admin, "home", "east").await?, place(&admin, "near", "root").await?);

    let (pod, _namesake) = (stranger.with_token(&robot(&home).await?)?, robot(&near).await?);
    assert_eq!((pod.at("").get("/api").await?.status, pod.at(&near.url()).get("/api").await?.status), (200, 403));
    let_in(&near, &format!("system:kcp:serviceaccount:{cluster}:default:robot")).await?;
    pod.at(&near.url()).get("/api").await?.expect(200)?;

    let unschedulable = json!({"metadata": {"annotations": {"experimental.core.kcp.io/unschedulable": "true"}}});
    admin.patch("/apis/core.kcp.io/v1alpha1/shards/root", MERGE_PATCH, &unschedulable).await?.ok()?;
    let (shop, _) = with_issuer(&admin, "shop", issuer.entry("sso:")).await?;
    let_in(&shop, "sso:ann").await?;
    assert_eq!(who(&stranger.at(&shop.url()).with_token(&issuer.token(json!({})))?).await?["username"], "sso:ann");

    let mut crd = example_crd();
    let open = json!({"type": "object", "x-kubernetes-preserve-unknown-fields": true});
    crd["spec"]["versions"] =
        json!([{"name": "v1", "served": true, "storage": true, "schema": {"openAPIV3Schema": open}}]);
    establish(&admin, &crd).await?;
    let widget = json!({"apiVersion": "example.com/v1", "kind": "Widget", "metadata": {"name": "w"}, "status": {"phase": "Ready", "URL": home.url()}});
    admin.post(WIDGETS, &widget).await?.ok()?;
    let reference = json!({"apiVersion": "example.com/v1", "kind": "Widget", "namespace": "default", "name": "w"});
    admin.post(WORKSPACES, &tenancy("Workspace", "mounted", json!({"mount": {"ref": reference}}))).await?.ok()?;
    until_ready(&admin, "mounted").await?;
    let mounted = admin.workspace("root:mounted");
    assert_eq!(mounted.post(CONFIG_MAPS, &config_map("a")).await?.ok()?.annotation("kcp.io/cluster"), Some(&*cluster));
    admin.delete("/apis/example.com/v1/namespaces/default/widgets/w").await?.ok()?;
    until_status(&mounted, 503).await?;

    let master = Client::from_kubeconfig(site.master(&root).as_ref(), None).await?.workspace("root");
    for (status, code) in [("False", 503), ("True", 200)] {
        let condition =
            json!({"type": "WorkspaceLicensed", "status": status, "lastTransitionTime": warren_meta::now()});
        let patch = json!({"status": {"conditions": [condition]}});
        master.patch(&format!("{WORKSPACES}/home/status"), MERGE_PATCH, &patch).await?.ok()?;
        until_status(&home, code).await?;
    }
    Ok(())
}

#[tokio::test]
async fn a_path_never_leads_to_an_earlier_tenants_cluster_after_root_is_put_back() -> Result<()> {
    let site = Site::new()?;
    let ((mut root, mut east, _proxy), admin) = (two_shards(&site).await?, site.admin().await?);
    let copy = copy_of(&mut root).await?;
    until_status(&admin, 200).await?;
    let (team, _) = place(&admin, "team", "east").await?;
    let (app, _) = place(&team, "app", "east").await?;
    // With their shard down, the last that the proxy has heard of those clusters is that they have these paths.
    eventually("the index", async || {
        anyhow::ensure!(admin.at("").get("/metrics").await?.text().contains("{shard=\"east\"} 2\n"));
        Ok(())
    })
    .await?;
    east.process.kill();
    put_back(&mut root, &copy).await?;
    until_status(&app, 403).await?;

    let (_, new_team) = place(&admin, "team", "root").await?;
    assert_eq!(cluster_name(&team).await?, new_team);
    app.get(CONFIG_MAPS).await?.expect(403)?;
    east.restart().await?;
    let (_, new_app) = place(&team, "app", "east").await?;
    assert_eq!(cluster_name(&app).await?, new_app);
    Ok(())
}

#[tokio::test]
async fn a_lost_workspace_says_so_through_the_proxy() -> Result<()> {
    let site = Site::new()?;
    let ((_root, mut east, _proxy), admin) = (two_shards(&site).await?, site.admin().await?);
    let copy = copy_of(&mut east).await?;
    let (lost, _) = place(&admin, "lost", "east").await?;
    put_back(&mut east, &copy).await?;
    eventually("the answer", async || {
        let answer = lost.get(CONFIG_MAPS).await?.expect(503)?.text();
        anyhow::ensure!(answer.contains("is lost"), answer);
        Ok(())
    })
    .await?;
    let stranger = site.stranger().await?;
    let refusal = stranger.workspace("root:nowhere").get(CONFIG_MAPS).await?.status;
    stranger.workspace("root:lost").get(CONFIG_MAPS).await?.expect(refusal).map(drop)
}
