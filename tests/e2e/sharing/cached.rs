//! CachedResources: a provider's objects, read-only in each consumer's workspace.

use anyhow::Result;
use serde_json::{Value, json};
use warren_harness::{Client, MERGE_PATCH};
use warren_meta::Object;

use super::{bind, schema};
use crate::support::{
    ALL_WIDGETS, BINDINGS, EXPORTS, SCHEMAS, cluster_of, establish, example_crd, grant_all, names, until, warren,
    workspace,
};

const CACHED: &str = "/apis/cache.kcp.io/v1alpha1/cachedresources";
const SLICES: &str = "/apis/cache.kcp.io/v1alpha1/cachedresourceendpointslices";

fn object(api_version: &str, kind: &str, name: &str, spec: Value) -> Value {
    json!({"apiVersion": api_version, "kind": kind, "metadata": {"name": name}, "spec": spec})
}

fn slice(provider: &str) -> Value {
    let references = json!({"cachedResource": {"path": format!("root:{provider}"), "name": "catalog"}, "export": {"name": "widgets"}});
    object("cache.kcp.io/v1alpha1", "CachedResourceEndpointSlice", "catalog", references)
}

/// A provider that exports its own public Widgets, and the URL of their replication view, up to the cluster.
pub async fn catalog(root: &Client, name: &str) -> Result<(Client, String)> {
    let provider = workspace(root, name).await?;
    let (mut crd, mut schema) = (example_crd(), schema("v1"));
    (crd["spec"]["scope"], schema["spec"]["scope"]) = ("Cluster".into(), "Cluster".into());
    establish(&provider, &crd).await?;
    provider.post(SCHEMAS, &schema).await?.ok()?;
    let cached = |spec| object("cache.kcp.io/v1alpha1", "CachedResource", "catalog", spec);

    provider.post(CACHED, &cached(json!({"version": "v1", "resource": "secrets"}))).await?.expect(403)?;
    let spec = json!({"group": "example.com", "version": "v1", "resource": "widgets", "labelSelector": {"matchLabels": {"public": "yes"}}});
    provider.post(CACHED, &cached(spec)).await?.ok()?;
    let ready = until(&provider, &format!("{CACHED}/catalog"), |found| found["status"]["phase"] == "Ready").await?;
    provider.post(SLICES, &slice(name)).await?.ok()?;
    let reference = json!({"apiGroup": "cache.kcp.io", "kind": "CachedResourceEndpointSlice", "name": "catalog"});
    let storage = json!({"virtual": {"reference": reference, "identityHash": ready["status"]["identityHash"]}});
    let resources = json!({"resources": [{"group": "example.com", "name": "widgets", "schema": schema.name(), "storage": storage}]});
    provider.post(EXPORTS, &object("apis.kcp.io/v1alpha2", "APIExport", "widgets", resources)).await?.ok()?;
    let listed =
        until(&provider, &format!("{SLICES}/catalog"), |found| found["status"]["endpoints"].is_array()).await?;
    Ok((provider, format!("{}/clusters", listed["status"]["endpoints"][0]["url"].text())))
}

#[tokio::test]
async fn consumers_read_the_providers_selected_objects() -> Result<()> {
    let server = warren().user("rival", &[]).flags(["--feature-gates=CacheAPIs=true"]).start().await?;
    let ((provider, replicas), tenant) =
        (catalog(&server.admin(), "provider").await?, workspace(&server.admin(), "tenant").await?);
    let cluster = bind(&tenant, "provider").await?;

    let (mut watch, widget) =
        (tenant.watch(ALL_WIDGETS).await?, |name| object("example.com/v1", "Widget", name, json!({})));
    for name in ["hidden", "shown"] {
        provider.post(ALL_WIDGETS, &widget(name)).await?.ok()?;
    }
    provider
        .patch(&format!("{ALL_WIDGETS}/shown"), MERGE_PATCH, &json!({"metadata": {"labels": {"public": "yes"}}}))
        .await?
        .ok()?;
    let seen = watch.next().await?;
    assert_eq!([seen["type"].text(), seen["object"].name(), cluster_of(&seen["object"])], ["ADDED", "shown", &cluster]);
    assert_eq!(tenant.get(&format!("{ALL_WIDGETS}/shown")).await?.ok()?, seen["object"]);
    tenant.get(&format!("{ALL_WIDGETS}/hidden")).await?.expect(404)?;
    tenant.post(ALL_WIDGETS, &widget("own")).await?.expect(405)?;
    tenant.delete(&format!("{ALL_WIDGETS}/shown")).await?.expect(405)?;
    until(&provider, &format!("{CACHED}/catalog"), |found| found["status"]["resourceCounts"]["cache"] == 1).await?;

    let replica = format!("{replicas}/{cluster}");
    assert_eq!(names(&provider.at(&replica).get(ALL_WIDGETS).await?.ok()?), ["shown"]);
    server.user("rival")?.at(&replica).get(ALL_WIDGETS).await?.expect(403)?;
    grant_all(&tenant, "rival").await?;
    server.user("rival")?.workspace("root:tenant").post(SLICES, &slice("provider")).await?.expect(403)?;

    tenant.delete(&format!("{BINDINGS}/provider")).await?.ok()?;
    crate::support::until_gone(&tenant, &format!("{BINDINGS}/provider")).await?;
    assert_eq!(names(&provider.get(ALL_WIDGETS).await?.ok()?), ["hidden", "shown"]);
    Ok(())
}
