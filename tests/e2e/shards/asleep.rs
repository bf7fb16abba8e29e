//! What shards share and move while its workspaces sleep.

use anyhow::Result;
use serde_json::json;
use warren_harness::{Server, eventually};

use super::migration::{ask, until_phase};
use super::pair::{Credentials, Pair, bind, export_widgets};
use crate::support::*;

async fn start() -> Result<Pair> {
    let files = Credentials::new()?;
    let peers = files.kubeconfig("logical-cluster-admin-kubeconfig", 1)?;
    let root = files.shard().flags([SLEEPY, &peers]).start().await?;
    let other = files.joining("other", &root, root.port())?.flags([SLEEPY]).start().await?;
    Ok(Pair { root, other, files })
}

fn remove_cache(stopped: &Server) -> Result<()> {
    let files = ["cache.db", "cache.db-wal", "cache.db-shm"].map(|name| stopped.root_directory().join(name));
    Ok(files.iter().filter(|file| file.exists()).try_for_each(std::fs::remove_file)?)
}

#[tokio::test]
async fn a_damaged_provider_withdraws_nothing_and_holds_up_nobody() -> Result<()> {
    let mut pair = start().await?;
    let provider = pair.workspace(&pair.top(), "provider", "root").await?;
    let tenant = pair.workspace(&pair.top(), "tenant", "other").await?;
    export_widgets(&provider.client).await?;
    bind(&tenant.client, "root:provider", "widgets").await?;
    asleep(&pair.root).await?;
    toggle_damage(&mut pair.root, &provider.cluster).await?;

    for (name, loses_cache) in [("first", false), ("second", true)] {
        if loses_cache {
            pair.root.process.terminate().await?;
            remove_cache(&pair.root)?;
        }
        pair.root.restart().await?;
        provider.client.get(CONFIG_MAPS).await?.expect(500)?;
        // A start compares the mirrors with the cache in full.
        let later = pair.workspace(&pair.top(), name, "other").await?;
        pair.other.restart().await?;
        pair.workspace(&pair.top(), &format!("after-{name}"), "other").await?;
        bind(&later.client, "root:provider", "widgets").await?;
    }
    Ok(())
}

#[tokio::test]
async fn a_sleeping_provider_is_published_again_without_waking() -> Result<()> {
    let pair = start().await?;
    let provider = pair.workspace(&pair.top(), "provider", "root").await?;
    let parent = pair.workspace(&pair.top(), "parent", "root").await?;
    let tenant = pair.workspace(&parent.client, "tenant", "other").await?;
    export_widgets(&provider.client).await?;
    bind(&tenant.client, "root:provider", "widgets").await?;
    let cache = pair.client("root", "master", "").at("/services/cache");
    let published = async || {
        let mut all = Vec::new();
        for resource in [EXPORTS, SCHEMAS, WORKSPACES] {
            let list = cache.get(&format!("/shards/root/clusters/*{resource}")).await?.ok()?;
            all.extend(names(&list).into_iter().map(String::from));
        }
        anyhow::Ok(all)
    };
    let before = published().await?;
    assert!(before.contains(&"widgets".into()) && before.contains(&"tenant".into()), "{before:?}");

    let loaded = asleep(&pair.root).await?;
    cache.delete("/shards/root").await?.ok()?;
    eventually("the entries", async || {
        anyhow::ensure!(published().await? == before);
        Ok(())
    })
    .await?;
    assert_eq!(loads(&pair.root).await?, loaded);
    tenant.client.post(WIDGETS, &widget("a", 1)).await?.ok().map(drop)
}

#[tokio::test]
async fn a_start_with_an_empty_cache_publishes_what_sleeps_and_no_mirror_goes() -> Result<()> {
    let mut pair = start().await?;
    let provider = pair.workspace(&pair.top(), "provider", "root").await?;
    let parent = pair.workspace(&pair.top(), "parent", "root").await?;
    let tenant = pair.workspace(&parent.client, "tenant", "other").await?;
    export_widgets(&provider.client).await?;
    bind(&tenant.client, "root:provider", "widgets").await?;
    let binding = tenant.client.get(&format!("{BINDINGS}/widgets")).await?.ok()?;
    asleep(&pair.root).await?;
    asleep(&pair.other).await?;

    pair.root.process.terminate().await?;
    remove_cache(&pair.root)?;
    pair.root.restart().await?;
    // Each shard has heard from the other once this is ready.
    pair.workspace(&pair.top(), "later", "other").await?;
    let cache = pair.client("root", "master", "").at("/services/cache/shards/*/clusters/*");
    assert!(names(&cache.get(EXPORTS).await?.ok()?).contains(&"widgets"));
    assert!(names(&cache.get(WORKSPACES).await?.ok()?).contains(&"tenant"));
    cache.at(&format!("/services/cache/shards/other/clusters/{}", tenant.cluster)).get(LOGICAL_CLUSTER).await?.ok()?;
    assert_eq!(tenant.client.get(&format!("{BINDINGS}/widgets")).await?.ok()?["status"], binding["status"]);
    Ok(())
}

#[tokio::test]
async fn an_object_of_6_mib_of_escapes_is_shared_and_moved() -> Result<()> {
    let pair = start().await?;
    bind(&pair.top(), "root", "migration.kcp.io").await?;
    let provider = pair.workspace(&pair.top(), "provider", "root").await?;
    let tenant = pair.workspace(&pair.top(), "tenant", "other").await?;
    export_widgets(&provider.client).await?;
    bind(&tenant.client, "root:provider", "widgets").await?;
    let data = create_escaped(&provider.client).await?;
    let policy = yaml(
        "{metadata: {name: seen}, spec: {paramKind: {apiVersion: v1, kind: ConfigMap},
          matchConstraints: {resourceRules: [{operations: [CREATE], apiGroups: [example.com], apiVersions: [v1], resources: [widgets]}]},
          validations: [{expression: 'size(params.data) != 3', message: the params are here}]}}",
    );
    let reference = json!({"name": "escaped", "parameterNotFoundAction": "Allow"});
    let spec = json!({"policyName": "seen", "validationActions": ["Deny"], "paramRef": reference});
    provider.client.post(&format!("{ADMISSION}/validatingadmissionpolicies"), &policy).await?.ok()?;
    let applied = json!({"metadata": {"name": "seen"}, "spec": spec});
    provider.client.post(&format!("{ADMISSION}/validatingadmissionpolicybindings"), &applied).await?.ok()?;
    let attempt = async || tenant.client.post(&format!("{WIDGETS}?dryRun=All"), &widget("a", 1)).await?.expect(422);
    let refusal = eventually("the params", attempt).await?.text();
    assert!(refusal.contains("the params are here"), "{refusal}");

    ask(&pair.top(), "out", &provider.cluster, "other").await?;
    until_phase(&pair, "out", "Completed").await?;
    let moved = pair.client("other", "admin", "root:provider").get(&format!("{CONFIG_MAPS}/escaped")).await?.ok()?;
    assert!(moved["data"] == data);
    Ok(())
}
