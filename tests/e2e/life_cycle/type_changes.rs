//! A type that gains a terminator, and an initializer that is a service account.

use anyhow::Result;
use serde_json::{Value, json};
use warren_harness::{Client, MERGE_PATCH};
use warren_meta::Object;

use super::{on_types, typed_workspace};
use crate::sharing::{bind, provider};
use crate::support::{
    SECRETS, TYPES, WORKSPACES, cluster_name, grant, tenancy, until_gone, until_ready, warren, workspace,
};

async fn warning_of(root: &Client, name: &str, spec: Value) -> Result<String> {
    let answer = root.patch(&format!("{TYPES}/{name}"), MERGE_PATCH, &json!({"spec": spec})).await?.expect(200)?;
    Ok(answer.headers.get("warning").map_or("", |text| text.to_str().unwrap()).into())
}

#[tokio::test]
async fn a_types_author_is_told_how_many_workspaces_a_new_terminator_leaves_out() -> Result<()> {
    let server = warren().start().await?;
    let root = server.admin();
    let extends = |base: &str| json!({"extend": {"with": [{"path": "root", "name": base}]}});
    for (name, spec) in [("base", json!({})), ("heir", extends("base")), ("other", json!({}))] {
        root.post(TYPES, &tenancy("WorkspaceType", name, spec)).await?.ok()?;
    }
    let create = async |name: &str, of_type: &str| {
        root.post(WORKSPACES, &tenancy("Workspace", name, json!({"type": {"name": of_type}}))).await?.ok()?;
        until_ready(&root, name).await
    };
    for (name, of_type) in [("a", "base"), ("b", "base"), ("c", "heir"), ("d", "other")] {
        create(name, of_type).await?;
    }
    let said = warning_of(&root, "base", json!({"terminator": true})).await?;
    assert!(said.contains("3 existing workspace(s) of this type will be deleted without waiting"), "{said}");
    assert!(warning_of(&root, "other", extends("heir")).await?.contains(" 1 existing workspace(s)"));
    assert_eq!(warning_of(&root, "base", json!({"initializerPermissions": []})).await?, "");

    root.delete(&format!("{WORKSPACES}/a")).await?.ok()?;
    until_gone(&root, &format!("{WORKSPACES}/a")).await?;
    assert_eq!(create("newer", "heir").await?["status"]["terminators"], json!(["root:base"]));
    Ok(())
}

#[tokio::test]
async fn an_initializers_service_account_binds_an_export_that_it_may_bind() -> Result<()> {
    let server = warren().start().await?;
    let (provider, _) = provider(&server.admin(), "provider").await?;
    let binding = json!([{"verbs": ["*"], "apiGroups": ["apis.kcp.io"], "resources": ["apibindings"]}]);
    let spec = json!({"initializer": true, "initializerPermissions": binding});
    provider.post(TYPES, &tenancy("WorkspaceType", "served", spec)).await?.ok()?;
    let accounts = "/api/v1/namespaces/default/serviceaccounts";
    provider.post(accounts, &json!({"metadata": {"name": "robot"}})).await?.ok()?;
    let robot = "system:serviceaccount:default:robot";
    grant(&provider, robot, on_types("initialize", "served")).await?;
    grant(&provider, robot, json!({"verbs": ["bind"], "apiGroups": ["apis.kcp.io"], "resources": ["apiexports"]}))
        .await?;
    let issued = provider.post(&format!("{accounts}/robot/token"), &json!({"spec": {}})).await?.ok()?;

    let cluster = typed_workspace(&workspace(&provider, "parent").await?, "served", "Initializing").await?;
    let url = format!("/services/initializingworkspaces/{}:served/clusters/{cluster}", cluster_name(&provider).await?);
    let initializer = provider.with_token(issued["status"]["token"].text())?.at(&url);
    bind(&initializer, "provider").await?;
    initializer.get(SECRETS).await?.expect(403)?;
    initializer.workspace(&cluster).get(crate::support::BINDINGS).await?.expect(403).map(drop)
}
