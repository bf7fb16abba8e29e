//! One shard, or the cache, is put back from an older copy, and the others are not.

use anyhow::{Result, ensure};
use serde_json::json;
use warren_harness::{Client, MERGE_PATCH, Server, eventually, free_port};
use warren_meta::Object;

use super::cluster::cache_server;
use super::migration::{ask, until_phase};
use super::pair::{Credentials, Pair, bind, binding, export_widgets};
use crate::support::{
    BINDINGS, CLUSTER_ROLE_BINDINGS, CONFIG_MAPS, DirectoryCopy, EXPORTS, LOGICAL_CLUSTER, WORKSPACES, cluster_name,
    condition, config_map, expect_on, grant_all, master, names, role_binding, settled, shell, until, until_gone,
    until_logged, until_ready, warren, workspace,
};

const DATA: &str = "/api/v1/namespaces/default/configmaps/data";

pub async fn copy_of(server: &mut Server) -> Result<DirectoryCopy> {
    server.process.terminate().await?;
    let copy = DirectoryCopy::of(server.root_directory())?;
    server.restart().await.map(|()| copy)
}

pub async fn put_back(server: &mut Server, copy: &DirectoryCopy) -> Result<()> {
    server.process.terminate().await?;
    copy.put_back()?;
    server.restart().await
}

async fn until_code(client: &Client, path: &str, code: u16) -> Result<String> {
    eventually(path, async || Ok(client.get(path).await?.expect(code)?.text())).await
}

/// Runs `warren orphans` as a master, and returns the words of each line.
async fn orphans(pair: &Pair, arguments: &str) -> Result<Vec<String>> {
    let kubeconfig = pair.files.path("root-shard-kubeconfig-file");
    let script = format!("target/release/warren orphans --kubeconfig {} {arguments}", kubeconfig.display());
    let output = shell(pair.root.root_directory(), &script).await?;
    Ok(output.lines().map(|line| line.split_whitespace().collect::<Vec<_>>().join(" ")).collect())
}

async fn until_orphans(pair: &Pair, wanted: &[String]) -> Result<()> {
    eventually("the orphans", async || {
        let lines = orphans(pair, "").await?;
        ensure!(lines.len() == wanted.len() + 1 && wanted.iter().all(|line| lines.contains(line)), "{lines:?}");
        Ok(())
    })
    .await
}

/// Root is put back to before `root:team` and `root:team:app` were made on the other shard. Returns their clusters.
async fn lose_two_workspaces(pair: &mut Pair) -> Result<[String; 2]> {
    let copy = copy_of(&mut pair.root).await?;
    let team = pair.workspace(&pair.top(), "team", "other").await?;
    let app = pair.workspace(&team.client, "app", "other").await?;
    for old in [&team, &app] {
        old.client.post(CONFIG_MAPS, &config_map("data")).await?.ok()?;
    }
    export_widgets(&team.client).await?;
    put_back(&mut pair.root, &copy).await?;
    Ok([team.cluster, app.cluster])
}

#[tokio::test]
async fn a_path_leads_only_to_the_cluster_that_its_workspace_names() -> Result<()> {
    let mut pair = Pair::start().await?;
    let old = lose_two_workspaces(&mut pair).await?;
    let team = pair.workspace(&pair.top(), "team", "other").await?;
    assert_eq!(cluster_name(&team.client).await?, team.cluster);
    let app = pair.workspace(&team.client, "app", "other").await?;
    assert_eq!(cluster_name(&app.client).await?, app.cluster);
    app.client.get(DATA).await?.expect(404)?;
    for cluster in &old {
        pair.client("other", "admin", cluster).get(DATA).await?.expect(403)?;
    }
    pair.client("other", "admin", &format!("{}:app", old[0])).get(LOGICAL_CLUSTER).await?.expect(404)?;

    // Nor does a reference to the path find the first tenant's export.
    let consumer = pair.workspace(&pair.top(), "consumer", "root").await?.client;
    consumer.post(BINDINGS, &binding("root:team", "widgets")).await?.expect(403).map(drop)
}

#[tokio::test]
async fn an_orphan_is_adopted_under_a_new_path_with_all_below_it() -> Result<()> {
    let mut pair = Pair::start().await?;
    let [team, app] = lose_two_workspaces(&mut pair).await?;
    pair.workspace(&pair.top(), "team", "root").await?;
    let listed =
        [format!("{team} other root:team WorkspaceMissing"), format!("{app} other root:team:app ParentOrphaned")];
    until_orphans(&pair, &listed).await?;
    until_logged(&pair.other.process, "closing an orphaned logical cluster", 2).await?;

    // A tenant's Workspace that asks for the orphan gets nothing.
    let asking = json!({
        "apiVersion": "tenancy.kcp.io/v1alpha1", "kind": "Workspace",
        "metadata": {"name": "mine", "annotations": {"warren.io/adopts": team}},
    });
    pair.top().post(WORKSPACES, &asking).await?.ok()?;
    for (arguments, message) in [
        (format!("adopt {team} root:team"), "the workspace root:team exists"),
        (format!("adopt {team} root:nowhere:team"), "there is no workspace root:nowhere"),
        (format!("adopt {app} root:app"), "still has its Workspace"),
        ("purge root".into(), "root is not an orphan"),
        ("--token admin".into(), "answers only system:masters"),
    ] {
        let error = format!("{:#}", orphans(&pair, &arguments).await.unwrap_err());
        assert!(error.contains(message), "{error}");
    }

    assert_eq!(orphans(&pair, &format!("adopt {team} root:found")).await?, [format!("Adopted {team} as root:found.")]);
    assert_eq!(until_ready(&pair.top(), "found").await?["spec"]["cluster"], team);
    for path in ["root:found", "root:found:app"] {
        until_code(&pair.client("other", "admin", path), DATA, 200).await?;
    }
    assert_eq!(orphans(&pair, "").await?, ["No orphans."]);
    let waiting = pair.top().get(&format!("{WORKSPACES}/mine")).await?.ok()?;
    assert_eq!(condition(&waiting, "WorkspaceScheduled")["reason"], "WaitingForAdoption");
    assert!(waiting["spec"]["cluster"].is_null());
    Ok(())
}

#[tokio::test]
async fn a_restored_shard_closes_what_was_deleted_and_says_what_is_lost() -> Result<()> {
    let mut pair = Pair::start().await?;
    let deleted = pair.workspace(&pair.top(), "deleted", "other").await?;
    deleted.client.post(CONFIG_MAPS, &config_map("data")).await?.ok()?;
    let older = copy_of(&mut pair.other).await?;
    pair.top().delete(&format!("{WORKSPACES}/deleted")).await?.ok()?;
    until_gone(&pair.top(), &format!("{WORKSPACES}/deleted")).await?;
    let lost = pair.workspace(&pair.top(), "lost", "other").await?;
    lost.client.post(CONFIG_MAPS, &config_map("data")).await?.ok()?;
    let newer = copy_of(&mut pair.other).await?;
    put_back(&mut pair.other, &older).await?;

    let path = format!("{WORKSPACES}/lost");
    let shown = until(&pair.top(), &path, |found| found["status"]["phase"] == "Unavailable").await?;
    assert_eq!(condition(&shown, "WorkspaceClusterFound")["reason"], "Lost");
    for shard in ["root", "other"] {
        let answer = until_code(&pair.client(shard, "admin", "root:lost"), DATA, 503).await?;
        assert!(answer.contains("workspace root:lost is lost"), "{answer}");
    }
    pair.client("root", "ann", "root:lost").without_token().get(DATA).await?.expect(403)?;
    until_orphans(&pair, &[format!("{} other root:deleted WorkspaceMissing", deleted.cluster)]).await?;
    deleted.client.get(DATA).await?.expect(404)?;
    pair.client("other", "admin", &deleted.cluster).get(DATA).await?.expect(403)?;
    assert_eq!(orphans(&pair, &format!("purge {}", deleted.cluster)).await?, [format!("Purged {}.", deleted.cluster)]);
    assert!(names(&pair.client("other", "master", "*").get("/api/v1/configmaps").await?.ok()?).is_empty());

    // The right copy brings it back. Without one, its Workspace can be deleted.
    put_back(&mut pair.other, &newer).await?;
    assert!(condition(&until_ready(&pair.top(), "lost").await?, "WorkspaceClusterFound").is_null());
    until_code(&lost.client, DATA, 200).await?;
    put_back(&mut pair.other, &older).await?;
    until(&pair.top(), &path, |found| found["status"]["phase"] == "Unavailable").await?;
    pair.top().delete(&path).await?.ok()?;
    until_gone(&pair.top(), &path).await
}

#[tokio::test]
async fn an_old_copy_of_a_workspace_that_has_moved_away_does_not_take_its_place() -> Result<()> {
    let mut pair = Pair::start().await?;
    bind(&pair.top(), "root", "migration.kcp.io").await?;
    let third = pair.files.joining("third", &pair.root, pair.root.port())?.start().await?;
    let team = pair.workspace(&pair.top(), "team", "other").await?;
    let copy = copy_of(&mut pair.other).await?;
    ask(&pair.top(), "move", &team.cluster, "third").await?;
    until_phase(&pair, "move", "Completed").await?;
    let path = format!("{WORKSPACES}/team");
    until(&pair.top(), &path, |found| found.annotation("core.kcp.io/shard") == Some("third")).await?;
    let moved = third.admin().with_token("admin")?.workspace("root:team");
    until(&moved, LOGICAL_CLUSTER, |logical| logical.annotation("warren.io/awaits-workspace").is_none()).await?;
    moved.post(CONFIG_MAPS, &config_map("data")).await?.ok()?;

    put_back(&mut pair.other, &copy).await?;
    until_orphans(&pair, &[format!("{} other root:team WorkspaceMissing", team.cluster)]).await?;
    orphans(&pair, &format!("purge {}", team.cluster)).await?;
    // This comes back from the other shard after all that the purge has published.
    pair.workspace(&pair.top(), "later", "other").await?;
    assert_eq!(until_ready(&pair.top(), "team").await?.annotation("core.kcp.io/shard"), Some("third"));
    moved.get(DATA).await?.ok().map(drop)
}

#[tokio::test]
async fn a_cluster_whose_workspace_is_removed_by_force_is_kept_on_a_single_server() -> Result<()> {
    let server = warren().start().await?;
    let team = workspace(&server.admin(), "team").await?;
    let cluster = cluster_name(&team).await?;
    team.post(CONFIG_MAPS, &config_map("data")).await?.ok()?;
    let (root, path) = (master(&server).await?, format!("{WORKSPACES}/team"));
    let held = json!({"metadata": {"finalizers": ["core.kcp.io/logicalcluster", "example.com/hold"]}});
    root.patch(&path, MERGE_PATCH, &held).await?.ok()?;
    root.delete(&path).await?.ok()?;
    root.patch(&path, MERGE_PATCH, &json!({"metadata": {"finalizers": null}})).await?.ok()?;
    settled(&server).await?;
    server.admin().workspace(&cluster).get(DATA).await?.expect(403)?;

    let script = format!(
        "warren orphans --context shard-base\n\
         warren backup root --output root.archive || true\n\
         warren orphans --context shard-base adopt {cluster} root:team\n\
         kubectl ws team\nkubectl get configmap data"
    );
    let listed = format!("{cluster} root root:team WorkspaceMissing");
    let output = expect_on(&server, &script, &[&listed, "Adopted", "data"]).await?;
    assert!(output.contains(&format!("the backup would lack the orphan {cluster}")), "{output}");
    Ok(())
}

#[tokio::test]
async fn a_mirror_never_goes_back_because_of_the_cache() -> Result<()> {
    let (files, port) = (Credentials::new()?, free_port()?);
    let mut cache = cache_server(&files, port, &[])?;
    let root = files.shard().flags([files.kubeconfig("cache-kubeconfig", port)?]).start().await?;
    let other = files.joining("other", &root, port)?.start().await?;
    let mut pair = Pair { root, other, files };
    let provider = pair.workspace(&pair.top(), "provider", "root").await?.client;
    let tenant = pair.workspace(&pair.top(), "tenant", "other").await?.client;
    export_widgets(&provider).await?;
    grant_all(&tenant, "ann").await?;
    let ann = tenant.with_token("ann")?;
    let try_to_bind = async |client: &Client, export: &str| {
        client.post(&format!("{BINDINGS}?dryRun=All"), &binding("root:provider", export)).await
    };
    let until_bind_gets =
        async |code| eventually("bind", async || try_to_bind(&ann, "widgets").await?.expect(code)).await;
    provider.post(CLUSTER_ROLE_BINDINGS, &role_binding("ann", "cluster-admin", "ann")).await?.ok()?;
    until_bind_gets(201).await?;

    let root_copy = copy_of(&mut pair.root).await?;
    cache.terminate().await?;
    let cache_copy = DirectoryCopy::of(&pair.files.path("cache"))?;
    cache.restart()?;
    let newer = json!({"apiVersion": "apis.kcp.io/v1alpha2", "kind": "APIExport", "metadata": {"name": "newer"}});
    provider.post(EXPORTS, &newer).await?.ok()?;
    provider.delete(&format!("{CLUSTER_ROLE_BINDINGS}/ann")).await?.ok()?;
    until_bind_gets(403).await?;
    eventually("the newer export", async || try_to_bind(&tenant, "newer").await?.ok()).await?;

    pair.root.process.terminate().await?;
    cache.terminate().await?;
    cache_copy.put_back()?;
    cache.restart()?;
    // What the other shard publishes from now on shows how far it is with the old cache.
    let all = Client::from_kubeconfig(&pair.files.path("cache-kubeconfig"), None).await?;
    let all = all.at("/services/cache/shards/other/clusters/*");
    for name in ["connected", "compared"] {
        let mut export = newer.clone();
        export["metadata"]["name"] = name.into();
        tenant.post(EXPORTS, &export).await?.ok()?;
        until(&all, EXPORTS, |list| names(list).contains(&name)).await?;
    }
    try_to_bind(&ann, "widgets").await?.expect(403)?;
    try_to_bind(&tenant, "newer").await?.expect(201)?;

    // Root's own word counts, even if root has gone back too.
    root_copy.put_back()?;
    pair.root.restart().await?;
    until_bind_gets(201).await.map(drop)
}
