//! A watch sends nothing that was written after it lost its permission, and ends.

use anyhow::{Result, ensure};
use serde_json::{Value, json};
use warren_harness::{Client, MERGE_PATCH, Method, Watch, eventually};
use warren_meta::Object;

use crate::sharing::{EXPORT, bind, provider};
use crate::support::{
    ALL_WIDGETS, CLUSTER_ROLE_BINDINGS, CONFIG_MAPS, Files, Issuer, SECRETS, WIDGETS, authentication_config,
    config_map, let_in, master, role_binding, warren, widget, workspace,
};

const ROLES: &str = "/apis/rbac.authorization.k8s.io/v1/clusterroles";
const ROLE_BINDINGS: &str = "/apis/rbac.authorization.k8s.io/v1/namespaces/default/rolebindings";
const ACCOUNTS: &str = "/api/v1/namespaces/default/serviceaccounts";

/// The names of the objects that a watch sends until it ends, less those that every namespace has.
async fn until_end(mut watch: Watch) -> Result<Vec<String>> {
    let mut names = Vec::new();
    while let Some(line) = watch.next_line().await? {
        let name = serde_json::from_slice::<Value>(&line)?["object"].name().to_owned();
        ensure!(name != "after", "the watch sent what was written after the revocation");
        names.extend((name != "kube-root-ca.crt").then_some(name));
    }
    Ok(names)
}

/// Writes one ConfigMap before the revocation and one after it. The watch must send the first, and end.
async fn check_ends(workspace: &Client, mut watch: Watch, revoke: impl AsyncFnOnce() -> Result<Value>) -> Result<()> {
    workspace.post(CONFIG_MAPS, &config_map("first")).await?.ok()?;
    watch.until(|event| event["object"].name() == "first").await?;
    workspace.post(CONFIG_MAPS, &config_map("before")).await?.ok()?;
    revoke().await?;
    workspace.post(CONFIG_MAPS, &config_map("after")).await?.ok()?;
    let mut sent = until_end(watch).await?;
    sent.retain(|name| name != "first");
    assert_eq!(sent, ["before"]);
    for name in ["first", "before", "after"] {
        workspace.delete(&format!("{CONFIG_MAPS}/{name}")).await?.ok()?;
    }
    Ok(())
}

async fn role(workspace: &Client, name: &str, verb: &str, group: &str, resource: &str) -> Result<Value> {
    let rule = json!({"verbs": [verb], "apiGroups": [group], "resources": [resource]});
    workspace.put(&format!("{ROLES}/{name}"), &json!({"metadata": {"name": name}, "rules": [rule]})).await?.ok()
}

#[tokio::test]
async fn a_watch_ends_with_the_role_or_binding_that_allowed_it() -> Result<()> {
    let server = warren().user("ann", &[]).start().await?;
    let tenant = workspace(&server.admin(), "tenant").await?;
    let everywhere = master(&server).await?.workspace("system:admin");
    let_in(&tenant, "ann").await?;
    let ann = server.user("ann")?.workspace("root:tenant");
    for (holder, bindings) in
        [(&tenant, ROLE_BINDINGS), (&tenant, CLUSTER_ROLE_BINDINGS), (&everywhere, CLUSTER_ROLE_BINDINGS)]
    {
        role(holder, "watcher", "watch", "", "configmaps").await?;
        holder.post(bindings, &role_binding("ann", "watcher", "ann")).await?.ok()?;
        let unbind = async || holder.delete(&format!("{bindings}/ann")).await?.ok();
        check_ends(&tenant, ann.watch(CONFIG_MAPS).await?, unbind).await?;
    }

    tenant.post(ROLE_BINDINGS, &role_binding("ann", "watcher", "ann")).await?.ok()?;
    let watch = ann.watch(CONFIG_MAPS).await?;
    // A change of the roles that leaves her the right does not end it.
    role(&tenant, "watcher", "*", "", "configmaps").await?;
    check_ends(&tenant, watch, async || role(&tenant, "watcher", "get", "", "configmaps").await).await
}

#[tokio::test]
async fn a_watch_ends_with_the_right_to_impersonate() -> Result<()> {
    let server = warren().user("ann", &[]).start().await?;
    let tenant = workspace(&server.admin(), "tenant").await?;
    let_in(&tenant, "ann").await?;
    role(&tenant, "actor", "impersonate", "", "users").await?;
    tenant.post(CLUSTER_ROLE_BINDINGS, &role_binding("ann", "actor", "ann")).await?.ok()?;
    tenant.post(CLUSTER_ROLE_BINDINGS, &role_binding("bob", "cluster-admin", "bob")).await?.ok()?;
    let ann = server.user("ann")?.workspace("root:tenant");
    let request = ann.request(Method::GET, &format!("{CONFIG_MAPS}?watch=true")).header("impersonate-user", "bob");
    check_ends(&tenant, request.stream().await?, async || tenant.delete(&format!("{ROLES}/actor")).await?.ok()).await
}

#[tokio::test]
async fn a_watch_ends_with_its_service_account_or_the_secret_of_its_token() -> Result<()> {
    let server = warren().start().await?;
    let tenant = workspace(&server.admin(), "tenant").await?;
    let binding = role_binding("robot", "cluster-admin", "system:serviceaccount:default:robot");
    tenant.post(CLUSTER_ROLE_BINDINGS, &binding).await?.ok()?;
    tenant.post(ACCOUNTS, &json!({"metadata": {"name": "robot"}})).await?.ok()?;
    tenant.post(SECRETS, &json!({"metadata": {"name": "anchor"}})).await?.ok()?;
    let bound = json!({"boundObjectRef": {"apiVersion": "v1", "kind": "Secret", "name": "anchor"}});
    for (spec, revoked) in [(bound, format!("{SECRETS}/anchor")), (json!({}), format!("{ACCOUNTS}/robot"))] {
        let issued = tenant.post(&format!("{ACCOUNTS}/robot/token"), &json!({"spec": spec})).await?.ok()?;
        let watch = tenant.with_token(issued["status"]["token"].text())?.watch(CONFIG_MAPS).await?;
        check_ends(&tenant, watch, async || tenant.delete(&revoked).await?.ok()).await?;
    }
    Ok(())
}

#[tokio::test(flavor = "multi_thread")]
async fn a_watch_ends_when_its_token_expires() -> Result<()> {
    let (issuer, files) = (Issuer::start().await?, Files::new());
    let config = files.flag("authentication-config", authentication_config(&[issuer.entry("sso:")]));
    let server = warren().flags([config]).start().await?;
    let root = server.admin();
    root.post(CLUSTER_ROLE_BINDINGS, &role_binding("ann", "cluster-admin", "sso:ann")).await?.ok()?;
    let (ann, watch) = eventually("a watch with a short token", async || {
        let ann = root.with_token(&issuer.token(json!({"exp": jsonwebtoken::get_current_timestamp() + 3})))?;
        let watch = ann.watch(CONFIG_MAPS).await?;
        Ok((ann, watch))
    })
    .await?;
    eventually("the token to expire", async || ann.get(CONFIG_MAPS).await?.expect(401)).await?;
    root.post(CONFIG_MAPS, &config_map("after")).await?.ok()?;
    until_end(watch).await.map(drop)
}

#[tokio::test]
async fn a_watch_on_an_exported_resource_ends_with_its_right_in_the_providers_workspace() -> Result<()> {
    let server = warren().user("operator", &[]).user("ann", &[]).start().await?;
    let (provider, base) = provider(&server.admin(), "provider").await?;
    let tenant = workspace(&server.admin(), "tenant").await?;
    bind(&tenant, "provider").await?;
    tenant.post(CLUSTER_ROLE_BINDINGS, &role_binding("ann", "cluster-admin", "ann")).await?.ok()?;
    let_in(&provider, "operator").await?;
    role(&provider, "serving", "*", "apis.kcp.io", "apiexports/content").await?;
    role(&provider, "using", "*", "example.com", "widgets").await?;
    for (role, user) in [("serving", "operator"), ("using", "apis.kcp.io:binding:ann")] {
        provider.post(CLUSTER_ROLE_BINDINGS, &role_binding(role, role, user)).await?.ok()?;
    }
    provider.patch(EXPORT, MERGE_PATCH, &json!({"spec": {"maximalPermissionPolicy": {"local": {}}}})).await?.ok()?;
    crate::support::settled(&server).await?;

    let of_provider = server.user("operator")?.at(&format!("{base}/*")).watch(ALL_WIDGETS).await?;
    let of_consumer = server.user("ann")?.workspace("root:tenant").watch(WIDGETS).await?;
    let writer = master(&server).await?.workspace("root:tenant");
    writer.post(WIDGETS, &widget("before", 1)).await?.ok()?;
    for role in ["serving", "using"] {
        provider.delete(&format!("{CLUSTER_ROLE_BINDINGS}/{role}")).await?.ok()?;
    }
    writer.post(WIDGETS, &widget("after", 1)).await?.ok()?;
    assert_eq!([until_end(of_provider).await?, until_end(of_consumer).await?], [["before"]; 2]);
    Ok(())
}
