//! What a provider that has deleted its export, is gone or is inactive still does to its consumers.

use anyhow::Result;
use serde_json::{Value, json};
use warren_harness::{Client, MERGE_PATCH, Server};

use super::flat::flat_url;
use super::{EXPORT, bind, claim, provider};
use crate::admission::policies::deny_large_widgets;
use crate::support::hook::{Hook, configuration};
use crate::support::{
    ALL_WIDGETS, BINDINGS, LOGICAL_CLUSTER, VALIDATING_WEBHOOKS, WIDGETS, WORKSPACES, condition, grant, hand_over,
    settled, until, until_gone, warren, widget, workspace,
};

const BINDING: &str = "/apis/apis.kcp.io/v1alpha2/apibindings/provider";
const HELD: &str = "/apis/example.com/v1/namespaces/default/widgets/held";

/// A provider's workspace, and Ann's client for hers, in which the Widget `held` has a finalizer.
async fn shared() -> Result<(Server, Client, Client)> {
    let server = warren().user("ann", &[]).start().await?;
    let (provider, _) = provider(&server.admin(), "provider").await?;
    let tenant = workspace(&server.admin(), "tenant").await?;
    bind(&tenant, "provider").await?;
    let ann = hand_over(&server, &tenant, "ann").await?;
    let mut held = widget("held", 1);
    held["metadata"]["finalizers"] = json!(["example.com/provider"]);
    ann.post(WIDGETS, &held).await?.ok()?;
    Ok((server, provider, ann))
}

async fn until_withdrawn(ann: &Client) -> Result<Value> {
    until(ann, BINDING, |binding| condition(binding, "APIExportValid")["reason"] == "APIExportNotFound").await
}

async fn check_only_letting_go_works(ann: &Client, lost: &str) -> Result<()> {
    let refusal = ann.post(WIDGETS, &widget("large", 100)).await?.expect(403)?.text();
    assert!(refusal.contains(&format!("its {lost} cannot be applied")), "{refusal}");
    let smuggled = json!({"metadata": {"finalizers": null}, "spec": {"size": 100}});
    ann.patch(HELD, MERGE_PATCH, &smuggled).await?.expect(403)?;
    ann.patch(&format!("{HELD}/status"), MERGE_PATCH, &json!({"status": {"phase": "Ready"}})).await?.expect(403)?;
    ann.get(HELD).await?.ok()?;
    ann.delete(HELD).await?.ok()?;
    ann.patch(HELD, MERGE_PATCH, &json!({"metadata": {"finalizers": null}})).await?.ok()?;
    until_gone(ann, HELD).await
}

#[tokio::test(flavor = "multi_thread")]
async fn a_deleted_exports_policies_and_webhooks_go_on_applying_but_cannot_stop_an_unbinding() -> Result<()> {
    let ((_server, provider, ann), hook) = (shared().await?, Hook::start().await?);
    deny_large_widgets(&provider).await?;
    provider.delete(EXPORT).await?.ok()?;
    until_withdrawn(&ann).await?;
    ann.post(WIDGETS, &widget("large", 100)).await?.expect(422)?;
    ann.post(WIDGETS, &widget("small", 1)).await?.expect(201)?;

    provider.post(VALIDATING_WEBHOOKS, &configuration("no", "widgets", hook.client_config("deny/no"))).await?.ok()?;
    ann.delete(HELD).await?.expect(400)?;
    ann.delete(BINDING).await?.ok()?;
    ann.patch(HELD, MERGE_PATCH, &json!({"metadata": {"finalizers": null}})).await?.ok()?;
    until_gone(&ann, BINDING).await
}

#[tokio::test]
async fn once_the_providers_policies_are_gone_with_its_workspace_objects_can_only_be_let_go() -> Result<()> {
    let (mut server, provider, _) = shared().await?;
    deny_large_widgets(&provider).await?;
    settled(&server).await?;
    server.admin().delete(&format!("{WORKSPACES}/provider")).await?.ok()?;
    until_gone(&server.admin(), &format!("{WORKSPACES}/provider")).await?;
    server.restart().await?;
    check_only_letting_go_works(&server.user("ann")?.workspace("root:tenant"), "webhooks and admission policies").await
}

#[tokio::test]
async fn a_deleted_exports_maximal_permission_policy_is_not_lifted() -> Result<()> {
    let (server, provider, ann) = shared().await?;
    let capped = json!({"spec": {"maximalPermissionPolicy": {"local": {}}}});
    provider.patch(EXPORT, MERGE_PATCH, &capped).await?.ok()?;
    let reading = json!({"verbs": ["get"], "apiGroups": ["example.com"], "resources": ["widgets"]});
    grant(&provider, "apis.kcp.io:binding:ann", reading).await?;
    ann.post(WIDGETS, &widget("other", 1)).await?.expect(403)?;
    settled(&server).await?;
    provider.delete(EXPORT).await?.ok()?;
    until_withdrawn(&ann).await?;
    check_only_letting_go_works(&ann, "maximal permission policy").await
}

#[tokio::test]
async fn a_provider_that_never_restricted_anything_leaves_its_objects_writable() -> Result<()> {
    let (server, _, ann) = shared().await?;
    server.admin().delete(&format!("{WORKSPACES}/provider")).await?.ok()?;
    until_gone(&server.admin(), &format!("{WORKSPACES}/provider")).await?;
    ann.post(WIDGETS, &widget("large", 100)).await?.expect(201).map(drop)
}

#[tokio::test]
async fn an_inactive_provider_reaches_no_consumer_and_its_watches_end() -> Result<()> {
    let server = warren().user("operator", &[]).start().await?;
    let (provider, base) = provider(&server.admin(), "provider").await?;
    claim(&provider, json!([])).await?;
    let tenant = workspace(&server.admin(), "tenant").await?;
    let cluster = bind(&tenant, "provider").await?;
    let operator = server.user("operator")?;
    let ways = [format!("{base}/*"), format!("{base}/{cluster}"), flat_url(&base)].map(|url| operator.at(&url));
    let mut watches = vec![ways[2].watch("/api/v1/namespaces").await?];
    for way in &ways {
        watches.push(way.watch(ALL_WIDGETS).await?);
    }

    let mark = |inactive: Value| json!({"metadata": {"annotations": {"core.kcp.io/inactive": inactive}}});
    provider.patch(LOGICAL_CLUSTER, MERGE_PATCH, &mark("true".into())).await?.ok()?;
    tenant.post(WIDGETS, &widget("later", 1)).await?.ok()?;
    for way in &ways {
        assert!(way.get(ALL_WIDGETS).await?.expect(403)?.text().contains("inactive"));
        way.get(BINDINGS).await?.expect(403)?;
    }
    for watch in &mut watches {
        assert_eq!(watch.next_line().await?, None);
    }
    provider.patch(LOGICAL_CLUSTER, MERGE_PATCH, &mark(Value::Null)).await?.ok()?;
    ways[0].get(ALL_WIDGETS).await?.ok().map(drop)
}

#[tokio::test]
async fn a_watch_on_the_flat_views_namespaces_ends_when_the_export_changes_or_goes() -> Result<()> {
    let server = warren().user("operator", &[]).start().await?;
    let (provider, base) = provider(&server.admin(), "provider").await?;
    claim(&provider, json!([])).await?;
    let tenant = workspace(&server.admin(), "tenant").await?;
    bind(&tenant, "provider").await?;
    let flat = server.user("operator")?.at(&flat_url(&base));

    let mut before_growing = flat.watch("/api/v1/namespaces").await?;
    let mut export = provider.get(EXPORT).await?.ok()?;
    let gadgets =
        json!({"group": "example.com", "name": "gadgets", "schema": "v1.gadgets.example.com", "storage": {"crd": {}}});
    export["spec"]["resources"].as_array_mut().unwrap().push(gadgets);
    provider.patch(EXPORT, MERGE_PATCH, &json!({"spec": export["spec"]})).await?.ok()?;
    tenant.post(WIDGETS, &widget("first", 1)).await?.ok()?;
    assert_eq!(before_growing.next().await?["object"]["code"], 410);

    let mut before_going = flat.watch("/api/v1/namespaces").await?;
    assert_eq!(before_going.next().await?["type"], "ADDED");
    provider.delete(EXPORT).await?.ok()?;
    tenant.post("/api/v1/namespaces", &json!({"metadata": {"name": "private"}})).await?.ok()?;
    tenant.post(&WIDGETS.replace("default", "private"), &widget("later", 1)).await?.ok()?;
    assert_eq!(before_going.next_line().await?, None);
    Ok(())
}
