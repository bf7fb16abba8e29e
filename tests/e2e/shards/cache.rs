//! The cache server inside a single shard.

use anyhow::Result;
use serde_json::json;
use warren_harness::{APPLY_PATCH, JSON_PATCH, MERGE_PATCH};
use warren_meta::Object;

use super::pair::{Credentials, bind, export_widgets};
use crate::support::{
    CONFIG_MAPS, EXPORTS, LOGICAL_CLUSTER, WIDGETS, cluster_name, names, settled, until, until_gone, warren, widget,
    workspace,
};

#[tokio::test]
async fn the_cache_is_for_masters_and_costs_nothing_until_it_is_asked() -> Result<()> {
    let files = Credentials::new()?;
    let server = files.shard().start().await?;
    export_widgets(&workspace(&server.admin(), "provider").await?).await?;
    let cache = server.admin().at("/services/cache/shards/*/clusters/*");
    cache.get(EXPORTS).await?.expect(403)?;
    cache.without_token().get(EXPORTS).await?.expect(403)?;
    cache.with_token("wrong")?.get(EXPORTS).await?.expect(401)?;
    cache.with_token("ann")?.at("/services/cache").get("/feed").await?.expect(403)?;
    settled(&server).await?;
    assert!(!server.root_directory().join("cache.db").exists());

    let cache = cache.with_token("master")?;
    let before = cache.get(EXPORTS).await?.ok()?;
    assert_eq!(before["kind"], "APIExportList");
    assert!(names(&before).contains(&"widgets") && names(&before).contains(&"tenancy.kcp.io"));
    let mut feed = cache.at("/services/cache").request(warren_harness::Method::GET, "/feed").stream().await?;
    while feed.next_line().await?.unwrap() != "synced\n" {}

    // The next entry is this export, so the plain workspace before it wrote none.
    workspace(&server.admin(), "plain").await?;
    let export = json!({"apiVersion": "apis.kcp.io/v1alpha2", "kind": "APIExport", "metadata": {"name": "next"}});
    server.admin().post(EXPORTS, &export).await?.ok()?;
    loop {
        let line = String::from_utf8(feed.next_line().await?.unwrap().to_vec())?;
        assert!(line == "\n" || line.contains("/_positions/") || line.contains("\"key\":\"root/"), "{line}");
        if line.contains("root/apiexports.apis.kcp.io//next") {
            return Ok(());
        }
    }
}

#[tokio::test]
async fn a_copy_follows_its_original_and_is_repaired() -> Result<()> {
    let files = Credentials::new()?;
    let mut server = files.shard().start().await?;
    let provider = workspace(&server.admin(), "provider").await?.with_token("admin")?;
    let cluster = cluster_name(&provider).await?;
    let cache = provider.with_token("master")?.at(&format!("/services/cache/shards/root/clusters/{cluster}"));
    let mut watch = cache.watch(EXPORTS).await?;
    export_widgets(&provider).await?;
    assert_eq!(watch.next().await?["type"], "ADDED");

    let path = format!("{EXPORTS}/widgets");
    until(&provider, &path, |export| export["status"]["identityHash"].is_string()).await?;
    let is_true_copy = async || {
        let original = provider.get(&path).await?.ok()?;
        let mut wanted = original.clone();
        wanted.set_annotation("kcp.io/shard", "root");
        wanted.set_annotation("cache.kcp.io/original-resource-UID", original.uid());
        wanted.set_annotation("cache.kcp.io/original-resource-version", original["metadata"]["resourceVersion"].text());
        wanted["metadata"]["resourceVersion"].take();
        until(&cache, &path, |copy| {
            let mut copy = copy.clone();
            copy["metadata"]["resourceVersion"].take();
            copy == wanted
        })
        .await
    };
    let mut copy = is_true_copy().await?;
    copy["spec"] = json!({"anything": 1});
    assert_eq!(cache.put(&path, &copy).await?.ok()?["spec"], copy["spec"]);
    cache.put(&path, &copy).await?.expect(409)?;
    is_true_copy().await?;
    cache.delete(&path).await?.ok()?;
    watch.until(|event| event["type"] == "DELETED").await?;
    is_true_copy().await?;

    cache.post(EXPORTS, &json!({"metadata": {"name": "stray"}})).await?.expect(201)?;
    until_gone(&cache, &format!("{EXPORTS}/stray")).await?;
    for (bad, code) in [(json!([]), 400), (json!({"metadata": {"name": "a", "labels": 1}}), 400), (copy, 409)] {
        cache.post(EXPORTS, &bad).await?.expect(code)?;
    }
    cache.at("/services/cache/shards/*/clusters/*").get(&path).await?.expect(405)?;

    server.restart().await?;
    provider.patch(&path, MERGE_PATCH, &json!({"metadata": {"labels": {"a": "b"}}})).await?.ok()?;
    is_true_copy().await?;
    let roles = "/apis/rbac.authorization.k8s.io/v1/clusterrolebindings";
    assert_eq!(names(&cache.get(roles).await?.ok()?), ["workspace-admin"]);
    provider.delete(&path).await?.ok()?;
    until_gone(&cache, &path).await?;
    until(&cache, roles, |list| names(list).is_empty()).await.map(drop)
}

#[tokio::test]
async fn no_client_can_mark_an_object_as_a_mirror_or_as_moving() -> Result<()> {
    let server = warren().start().await?;
    let tenant = workspace(&server.admin(), "tenant").await?;
    export_widgets(&tenant).await?;
    bind(&tenant, "root:tenant", "widgets").await?;
    tenant.post(WIDGETS, &widget("a", 1)).await?.ok()?;
    for path in [&format!("{WIDGETS}/a"), &format!("{CONFIG_MAPS}/kube-root-ca.crt"), LOGICAL_CLUSTER] {
        for field in ["warren.io/mirror", "warren.io/moving"] {
            let mut marked = tenant.get(path).await?.ok()?;
            marked["metadata"][field] = true.into();
            marked.unset(&["metadata", "resourceVersion"]);
            marked.unset(&["metadata", "managedFields"]);
            tenant.patch(path, MERGE_PATCH, &marked).await?.ok()?;
            let add = json!([{"op": "add", "path": format!("/metadata/{}", field.replace('/', "~1")), "value": true}]);
            tenant.patch(path, JSON_PATCH, &add).await?.ok()?;
            tenant.patch(&format!("{path}?fieldManager=m&force=true"), APPLY_PATCH, &marked).await?;
            assert!(tenant.get(path).await?.ok()?["metadata"][field].is_null());
        }
    }
    Ok(())
}
