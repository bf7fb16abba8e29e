//! Moving a workspace between shards.

use anyhow::Result;
use serde_json::{Value, json};
use warren_harness::{Client, Method, eventually};
use warren_meta::Object;

use super::pair::{Pair, bind, export_widgets};
use crate::support::{
    BINDINGS, CONFIG_MAPS, EXPORTS, LOGICAL_CLUSTER, SCHEMAS, WIDGETS, WORKSPACES, condition, config_map, names, until,
    until_gone, widget,
};

const MIGRATIONS: &str = "/apis/migration.kcp.io/v1alpha1/logicalclustermigrations";

async fn start() -> Result<Pair> {
    let pair = Pair::start().await?;
    bind(&pair.top(), "root", "migration.kcp.io").await.map(|()| pair)
}

pub async fn ask(root: &Client, name: &str, cluster: &str, shard: &str) -> Result<()> {
    let migration = json!({
        "apiVersion": "migration.kcp.io/v1alpha1", "kind": "LogicalClusterMigration", "metadata": {"name": name},
        "spec": {"logicalCluster": cluster, "destinationShard": shard},
    });
    root.post(MIGRATIONS, &migration).await?.ok().map(drop)
}

pub async fn until_phase(pair: &Pair, name: &str, phase: &str) -> Result<Value> {
    until(&pair.top(), &format!("{MIGRATIONS}/{name}"), |migration| migration["status"]["phase"] == phase).await
}

/// The items without their versions, which are each shard's own.
async fn content(client: &Client, path: &str) -> Result<Vec<Value>> {
    let mut items = client.get(path).await?.ok()?["items"].items().to_vec();
    items.retain(|item| item.name() != "kube-root-ca.crt");
    items.iter_mut().for_each(|item| drop(item.unset(&["metadata", "resourceVersion"])));
    Ok(items)
}

#[tokio::test]
async fn a_workspace_moves_with_its_objects_exports_and_children() -> Result<()> {
    let pair = start().await?;
    let team = pair.workspace(&pair.top(), "team", "root").await?;
    let near = pair.workspace(&team.client, "near", "root").await?;
    let far = pair.workspace(&team.client, "far", "other").await?;
    export_widgets(&team.client).await?;
    bind(&near.client, "root:team", "widgets").await?;
    bind(&team.client, "root:team", "widgets").await?;
    team.client.post(WIDGETS, &widget("a", 1)).await?.ok()?;
    let widgets = content(&team.client, WIDGETS).await?;
    let version = team.client.get(WIDGETS).await?.ok()?["metadata"]["resourceVersion"].take();
    let mut watch = team.client.watch(&format!("{WIDGETS}?resourceVersion={}", version.text())).await?;
    let mut consumer = near.client.watch(&format!("{BINDINGS}?fieldSelector=metadata.name%3Dwidgets")).await?;
    consumer.next().await?;

    ask(&pair.top(), "out", &team.cluster, "other").await?;
    assert_eq!(until_phase(&pair, "out", "Completed").await?["status"]["originShard"], "root");
    assert_eq!(watch.next_line().await?, None);
    let moved = pair.client("other", "admin", "root:team");
    assert_eq!(content(&moved, WIDGETS).await?, widgets);
    moved.get(&format!("{WIDGETS}?watch=true&resourceVersion=1")).await?.expect(410)?;
    moved.get(&format!("{}?resourceVersion=1", WIDGETS.replace("/v1/", "/v1/watch/"))).await?.expect(410)?;
    moved.get(&format!("{WIDGETS}?watch=true&resourceVersion={}", u32::MAX)).await?.expect(410)?;
    team.client.get(WIDGETS).await?.expect(429)?;
    until(&pair.top(), &format!("{WORKSPACES}/team"), |team| team["spec"]["URL"] == moved.url()).await?;
    until(&moved, LOGICAL_CLUSTER, |logical| logical["status"]["URL"].text().starts_with(&pair.url("other"))).await?;

    // The consumer that stayed behind never lost the export, and follows it.
    let note = json!({"metadata": {"annotations": {"extra.apis.kcp.io/note": "moved"}}});
    moved.patch(&format!("{EXPORTS}/widgets"), warren_harness::MERGE_PATCH, &note).await?.ok()?;
    assert_eq!(consumer.next().await?["object"].annotation("extra.apis.kcp.io/note"), Some("moved"));
    for child in [&near, &far] {
        assert!(!child.client.get(LOGICAL_CLUSTER).await?.ok()?.is_deleting());
    }
    moved.delete(&format!("{WORKSPACES}/near")).await?.ok()?;
    until_gone(&moved, &format!("{WORKSPACES}/near")).await?;

    ask(&pair.top(), "home", &team.cluster, "root").await?;
    until_phase(&pair, "home", "Completed").await?;
    assert_eq!(content(&team.client, WIDGETS).await?, widgets);
    pair.top().delete(&format!("{WORKSPACES}/team")).await?.ok()?;
    until_gone(&pair.top(), &format!("{WORKSPACES}/team")).await?;
    let left = pair.client("other", "master", "*").get("/api/v1/namespaces").await?.ok()?;
    assert!(names(&left).is_empty(), "{left}");
    Ok(())
}

#[tokio::test(flavor = "multi_thread")]
async fn a_migration_loses_no_write_and_resumes_after_crashes() -> Result<()> {
    let mut pair = start().await?;
    let (provider, team) =
        (pair.workspace(&pair.top(), "provider", "root").await?, pair.workspace(&pair.top(), "team", "root").await?);
    export_widgets(&provider.client).await?;
    bind(&team.client, "root:provider", "widgets").await?;
    team.client.post(WIDGETS, &widget("a", 1)).await?.ok()?;
    provider.client.delete(&format!("{SCHEMAS}/v1.widgets.example.com")).await?.ok()?;
    // Several pages of the dump.
    for index in 0..24 {
        let mut large = config_map(&format!("large-{index}"));
        large["data"]["fill"] = "x".repeat(500_000).into();
        team.client.post(CONFIG_MAPS, &large).await?.ok()?;
    }
    let before = content(&team.client, CONFIG_MAPS).await?;
    let writing = async {
        for size in 2.. {
            let patch = json!({"spec": {"size": size}});
            let answer = team.client.patch(&format!("{WIDGETS}/a"), warren_harness::MERGE_PATCH, &patch).await?;
            if answer.status != 200 {
                assert_eq!(answer.expect(503)?.headers["retry-after"], "1");
                return Ok(size - 1);
            }
        }
        anyhow::bail!("it never closed")
    };
    let top = pair.top();
    let (acknowledged, asked) = tokio::join!(writing, ask(&top, "move", &team.cluster, "other"));
    asked?;

    let moved = pair.client("other", "admin", &team.cluster);
    let arrived = moved.with_token("master")?.workspace("*");
    until(&arrived, "/api/v1/configmaps?fieldSelector=metadata.name%3Dlarge-0", |list| !names(list).is_empty()).await?;
    pair.other.restart().await?;
    pair.root.restart().await?;
    until_phase(&pair, "move", "Completed").await?;
    assert_eq!(content(&moved, CONFIG_MAPS).await?, before);
    assert_eq!(moved.get(&format!("{WIDGETS}/a")).await?.ok()?["spec"]["size"], acknowledged?);
    let left = pair.client("root", "master", "*").get("/api/v1/configmaps").await?.ok()?;
    assert!(!names(&left).contains(&"large-0"));
    Ok(())
}

#[tokio::test]
async fn a_migration_can_be_cancelled_and_a_wrong_one_says_why() -> Result<()> {
    let mut pair = start().await?;
    let team = pair.workspace(&pair.top(), "team", "root").await?;
    let wrong = [
        ("root", "other", "root cannot be moved"),
        (&team.cluster, "root", "on that shard already"),
        ("root:team", "other", "a cluster's name"),
    ];
    for (index, (cluster, shard, why)) in wrong.into_iter().enumerate() {
        ask(&pair.top(), &format!("wrong-{index}"), cluster, shard).await?;
        let failed = until_phase(&pair, &format!("wrong-{index}"), "Failed").await?;
        assert!(condition(&failed, "Completed")["message"].text().contains(why), "{failed}");
    }
    ask(&pair.top(), "nowhere", &team.cluster, "nowhere").await?;
    until(&pair.top(), &format!("{MIGRATIONS}/nowhere"), |one| {
        condition(one, "Completed")["reason"] == "DestinationNotFound"
    })
    .await?;
    let dump = format!(
        "/services/migratingworkspaces/clusters/{}/apis/migration.kcp.io/v1alpha1/logicalclusterdumps",
        team.cluster
    );
    let read = async |user: &str| {
        anyhow::Ok(team.client.at("").with_token(user)?.request(Method::POST, &dump).send().await?.status)
    };
    assert_eq!(read("master").await?, 409);

    pair.other.process.kill();
    ask(&pair.top(), "stuck", &team.cluster, "other").await?;
    let mut stuck = until_phase(&pair, "stuck", "Migrating").await?;
    team.client.get(CONFIG_MAPS).await?.expect(503)?;
    assert_eq!([read("master").await?, read("admin").await?], [200, 403]);
    // Its status moves no data.
    stuck["status"]["phase"] = "OriginCleanup".into();
    pair.top().put(&format!("{MIGRATIONS}/stuck/status"), &stuck).await?.ok()?;
    until_phase(&pair, "stuck", "Migrating").await?;
    pair.top().delete(&format!("{MIGRATIONS}/stuck")).await?.ok()?;
    eventually("it to open", async || team.client.post(CONFIG_MAPS, &config_map("later")).await?.ok()).await?;

    pair.other.restart().await?;
    ask(&pair.top(), "again", &team.cluster, "other").await?;
    until_phase(&pair, "again", "Completed").await?;
    pair.client("other", "admin", "root:team").get(&format!("{CONFIG_MAPS}/later")).await?.ok().map(drop)
}
