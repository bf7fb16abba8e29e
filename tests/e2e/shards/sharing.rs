//! A provider on one shard, and its consumers on another.

use anyhow::Result;
use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use serde_json::json;
use warren_harness::{Client, MERGE_PATCH, eventually};
use warren_meta::Object;

use super::pair::{Pair, Placed, SLICES, bind, binding, export_widgets, until_listed};
use crate::support::hook::{Hook, configuration};
use crate::support::{
    ADMISSION, ALL_WIDGETS, BINDINGS, CLUSTER_ROLE_BINDINGS, CONFIG_MAPS, EXPORTS, SCHEMAS, SECRETS, WIDGETS,
    condition, config_map, establish, grant, grant_all, names, role_binding, until, widget, yaml,
};

/// A provider on root, and a workspace on the other shard in which ann may do anything.
async fn parties(pair: &Pair) -> Result<(Placed, Placed)> {
    let provider = pair.workspace(&pair.top(), "provider", "root").await?;
    let tenant = pair.workspace(&pair.top(), "tenant", "other").await?;
    export_widgets(&provider.client).await?;
    grant_all(&tenant.client, "ann").await?;
    Ok((provider, tenant))
}

/// Waits until a dry run of creating a widget of this size gets the code.
async fn until_create_gets(client: &Client, size: u32, code: u16) -> Result<String> {
    let path = format!("{WIDGETS}?dryRun=All");
    eventually("the answer", async || Ok(client.post(&path, &widget("try", size)).await?.expect(code)?.text())).await
}

#[tokio::test]
async fn the_providers_rbac_decides_on_another_shard() -> Result<()> {
    let pair = Pair::start().await?;
    let (provider, tenant) = parties(&pair).await?;
    let (ann, wanted) = (tenant.client.with_token("ann")?, binding("root:provider", "widgets"));
    eventually("the export", async || tenant.client.post(&format!("{BINDINGS}?dryRun=All"), &wanted).await?.ok())
        .await?;
    ann.post(BINDINGS, &wanted).await?.expect(403)?;
    grant(&provider.client, "ann", json!({"verbs": ["bind"], "apiGroups": ["*"], "resources": ["apiexports"]})).await?;
    bind(&ann, "root:provider", "widgets").await?;
    ann.post(WIDGETS, &widget("a", 1)).await?.ok()?;

    let url = |shard| format!("{}/services/apiexport/{}/widgets", pair.url(shard), provider.cluster);
    let slice = format!("{SLICES}/widgets");
    until_listed(&provider.client, &slice, vec![url("other")]).await?;
    bind(&provider.client, "root:provider", "widgets").await?;
    until_listed(&provider.client, &slice, vec![url("other"), url("root")]).await?;

    // The provider's controller, with the token of an account that lives on the first shard.
    let request = json!({"apiVersion": "authentication.k8s.io/v1", "kind": "TokenRequest", "spec": {}});
    let issued =
        provider.client.post("/api/v1/namespaces/default/serviceaccounts/default/token", &request).await?.ok()?;
    let controller = ann.with_token(issued["status"]["token"].text())?.at(&format!("{}/clusters/*", url("other")));
    controller.get(ALL_WIDGETS).await?.expect(403)?;
    let content = json!({"verbs": ["list"], "apiGroups": ["apis.kcp.io"], "resources": ["apiexports/content"]});
    grant(&provider.client, "system:serviceaccount:default:default", content).await?;
    until(&controller, ALL_WIDGETS, |list| names(list) == ["a"]).await?;

    // A Secret's token works there too, though the Secret stays at home.
    let secret = yaml(
        "{metadata: {name: kept, annotations: {kubernetes.io/service-account.name: default}},
          type: kubernetes.io/service-account-token}",
    );
    provider.client.post(SECRETS, &secret).await?.ok()?;
    let filled = until(&provider.client, &format!("{SECRETS}/kept"), |kept| kept["data"]["token"].is_string()).await?;
    let controller =
        controller.with_token(str::from_utf8(&BASE64_STANDARD.decode(filled["data"]["token"].text())?)?)?;
    until(&controller, ALL_WIDGETS, |list| names(list) == ["a"]).await?;
    let cache = pair.client("root", "master", "").at("/services/cache/shards/*/clusters/*");
    let copies = cache.get("/api/v1/secrets").await?.ok()?;
    assert_eq!((names(&copies), copies["items"][0].get("data")), (vec!["kept"], None));
    provider.client.delete(&format!("{SECRETS}/kept")).await?.ok()?;
    eventually("the token to be revoked", async || controller.get(ALL_WIDGETS).await?.expect(401)).await?;

    let ceiling = json!({"spec": {"maximalPermissionPolicy": {"local": {}}}});
    provider.client.patch(&format!("{EXPORTS}/widgets"), MERGE_PATCH, &ceiling).await?.ok()?;
    until_create_gets(&ann, 1, 403).await?;
    let allowed = json!({"verbs": ["create"], "apiGroups": ["example.com"], "resources": ["widgets"]});
    grant(&provider.client, "apis.kcp.io:binding:ann", allowed).await?;
    until_create_gets(&ann, 1, 201).await?;

    ann.delete(&format!("{BINDINGS}/widgets")).await?.ok()?;
    until_listed(&provider.client, &slice, vec![url("root")]).await.map(drop)
}

#[tokio::test(flavor = "multi_thread")]
async fn the_providers_admission_holds_on_another_shard_through_an_outage() -> Result<()> {
    let (hook, mut pair) = (Hook::start().await?, Pair::start().await?);
    let (provider, tenant) = parties(&pair).await?;
    bind(&tenant.client, "root:provider", "widgets").await?;
    // The policy's params are objects of a bound resource themselves.
    bind(&provider.client, "root:provider", "widgets").await?;
    provider.client.post(WIDGETS, &widget("most", 5)).await?.ok()?;
    provider.client.post(WIDGETS, &widget("private", 5)).await?.ok()?;
    provider.client.post(CONFIG_MAPS, &config_map("private")).await?.ok()?;
    let policy = yaml(
        "{metadata: {name: size}, spec: {paramKind: {apiVersion: example.com/v1, kind: Widget},
          matchConstraints: {resourceRules: [{operations: [CREATE], apiGroups: [example.com], apiVersions: [v1], resources: [widgets]}]},
          validations: [{expression: 'object.spec.size <= params.spec.size', message: too large}]}}",
    );
    let applied = yaml(
        "{metadata: {name: size}, spec: {policyName: size, validationActions: [Deny],
          paramRef: {name: most, parameterNotFoundAction: Deny}}}",
    );
    for (resource, object) in [("validatingadmissionpolicies", policy), ("validatingadmissionpolicybindings", applied)]
    {
        provider.client.post(&format!("{ADMISSION}/{resource}"), &object).await?.ok()?;
    }
    until_create_gets(&tenant.client, 6, 422).await?;
    provider.client.patch(&format!("{WIDGETS}/most"), MERGE_PATCH, &json!({"spec": {"size": 6}})).await?.ok()?;
    until_create_gets(&tenant.client, 6, 201).await?;
    let watching = configuration("watching", "widgets", hook.client_config("allow"));
    provider.client.post(&format!("{ADMISSION}/validatingwebhookconfigurations"), &watching).await?.ok()?;
    eventually("the webhook", async || {
        until_create_gets(&tenant.client, 1, 201).await?;
        hook.take_requests().pop().ok_or_else(|| anyhow::anyhow!("it is not called"))
    })
    .await?;

    let cache = pair.client("root", "master", "").at("/services/cache/shards/*/clusters/*");
    assert_eq!(names(&cache.get(ALL_WIDGETS).await?.ok()?), ["most"]);
    assert!(names(&cache.get("/api/v1/configmaps").await?.ok()?).is_empty());
    let through = tenant.client.at(&format!("/services/apiexport/{}/widgets/clusters", provider.cluster));
    assert!(names(&through.get(&format!("/*{ALL_WIDGETS}")).await?.ok()?).is_empty());
    through.get(&format!("/{}{WIDGETS}/most", provider.cluster)).await?.expect(403)?;

    // Without root and its cache, even across a restart.
    pair.root.process.kill();
    pair.other.restart().await?;
    assert!(tenant.client.post(WIDGETS, &widget("a", 7)).await?.expect(422)?.text().contains("too large"));
    tenant.client.post(WIDGETS, &widget("a", 6)).await?.ok()?;
    let child = pair.workspace(&tenant.client, "child", "other").await?;
    bind(&child.client, "root:provider", "widgets").await?;

    // A cache that comes back empty takes nothing away.
    let mut bindings = tenant.client.watch(&format!("{BINDINGS}?fieldSelector=metadata.name%3Dwidgets")).await?;
    bindings.next().await?;
    for file in ["cache.db", "cache.db-wal"] {
        let _ = std::fs::remove_file(pair.root.root_directory().join(file));
    }
    pair.root.restart().await?;
    let note = json!({"metadata": {"annotations": {"extra.apis.kcp.io/note": "back"}}});
    provider.client.patch(&format!("{EXPORTS}/widgets"), MERGE_PATCH, &note).await?.ok()?;
    assert_eq!(bindings.next().await?["object"].annotation("extra.apis.kcp.io/note"), Some("back"));

    provider.client.delete(&format!("{EXPORTS}/widgets")).await?.ok()?;
    until(&tenant.client, &format!("{BINDINGS}/widgets"), |left| {
        condition(left, "APIExportValid")["status"] == "False"
    })
    .await?;
    tenant.client.get(&format!("{WIDGETS}/a")).await?.ok().map(drop)
}

#[tokio::test]
async fn a_cached_resource_is_read_on_another_shard() -> Result<()> {
    const CACHE: &str = "/apis/cache.kcp.io/v1alpha1";
    const SIZES: &str = "/apis/example.com/v1/sizes";
    let pair = Pair::start().await?;
    let provider = pair.workspace(&pair.top(), "provider", "root").await?;
    let (tenant, owner) = (pair.workspace(&pair.top(), "tenant", "other").await?.client, &provider.client);
    let mut spec = yaml(
        "{group: example.com, scope: Cluster, names: {plural: sizes, singular: size, kind: Size, listKind: SizeList},
          versions: [{name: v1, served: true, storage: true, schema: {type: object}}]}",
    );
    let schema = json!({"apiVersion": "apis.kcp.io/v1alpha1", "kind": "APIResourceSchema", "metadata": {"name": "v1.sizes.example.com"}, "spec": spec});
    owner.post(SCHEMAS, &schema).await?.ok()?;
    spec["versions"][0]["schema"] = json!({"openAPIV3Schema": {"type": "object"}});
    establish(owner, &json!({"metadata": {"name": "sizes.example.com"}, "spec": spec})).await?;
    for (name, labels) in [("small", json!({"offered": "yes"})), ("secret", json!({}))] {
        let size =
            json!({"apiVersion": "example.com/v1", "kind": "Size", "metadata": {"name": name, "labels": labels}});
        owner.post(SIZES, &size).await?.ok()?;
    }
    let cached = yaml(
        "{apiVersion: cache.kcp.io/v1alpha1, kind: CachedResource, metadata: {name: sizes},
          spec: {group: example.com, version: v1, resource: sizes, labelSelector: {matchLabels: {offered: 'yes'}}}}",
    );
    owner.post(&format!("{CACHE}/cachedresources"), &cached).await?.ok()?;
    let ready =
        until(owner, &format!("{CACHE}/cachedresources/sizes"), |found| found["status"]["phase"] == "Ready").await?;
    let identity = ready["status"]["identityHash"].text();
    let export = yaml(&format!(
        "{{apiVersion: apis.kcp.io/v1alpha2, kind: APIExport, metadata: {{name: sizes}}, spec: {{resources: [
          {{name: sizes, group: example.com, schema: v1.sizes.example.com, storage: {{virtual: {{identityHash: '{identity}',
            reference: {{apiGroup: cache.kcp.io, kind: CachedResourceEndpointSlice, name: sizes}}}}}}}}]}}}}"
    ));
    owner.post(EXPORTS, &export).await?.ok()?;
    let slice = yaml(
        "{apiVersion: cache.kcp.io/v1alpha1, kind: CachedResourceEndpointSlice, metadata: {name: sizes},
          spec: {cachedResource: {name: sizes}, export: {name: sizes}}}",
    );
    owner.post(&format!("{CACHE}/cachedresourceendpointslices"), &slice).await?.ok()?;
    let urls =
        ["root", "other"].map(|shard| format!("{}/services/replication/{}/sizes", pair.url(shard), provider.cluster));
    until_listed(owner, &format!("{CACHE}/cachedresourceendpointslices/sizes"), urls.into()).await?;

    bind(&tenant, "root:provider", "sizes").await?;
    let list = until(&tenant, SIZES, |list| names(list) == ["small"]).await?;
    assert!(list["items"][0]["metadata"]["warren.io/mirror"].is_null());
    let cache = pair.client("root", "master", "").at("/services/cache/shards/*/clusters/*");
    assert_eq!(names(&cache.get(&format!("{SIZES}:{identity}")).await?.ok()?), ["small"]);
    owner.patch(&format!("{SIZES}/small"), MERGE_PATCH, &json!({"metadata": {"labels": null}})).await?.ok()?;
    until(&tenant, SIZES, |list| names(list).is_empty()).await.map(drop)
}

#[tokio::test]
async fn an_object_at_the_size_limit_reaches_another_shard() -> Result<()> {
    let pair = Pair::start().await?;
    let (provider, tenant) = parties(&pair).await?;
    let roles = "/apis/rbac.authorization.k8s.io/v1/clusterroles";
    let role = |padding: usize| {
        let names = ["widgets".into(), "x".repeat(padding)];
        let rule = json!({"verbs": ["bind"], "apiGroups": ["*"], "resources": ["apiexports"], "resourceNames": names});
        json!({"metadata": {"name": "large"}, "rules": [rule]})
    };
    // The refusal tells how much the rest of the object takes.
    let refusal = provider.client.post(roles, &role(2_000_000)).await?.expect(413)?.text();
    let size: usize = refusal.split(' ').find_map(|word| word.parse().ok()).expect("it names the size");
    let padding = 1_540_096 - (size - 2_000_000);
    provider.client.post(roles, &role(padding + 1)).await?.expect(413)?;
    provider.client.post(roles, &role(padding)).await?.ok()?;
    provider.client.post(CLUSTER_ROLE_BINDINGS, &role_binding("large", "large", "ann")).await?.ok()?;
    bind(&tenant.client.with_token("ann")?, "root:provider", "widgets").await
}
