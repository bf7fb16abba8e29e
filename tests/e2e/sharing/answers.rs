//! A consumer's answers to permission claims, and what `kubectl get` shows of them.

use anyhow::Result;
use serde_json::{Value, json};
use warren_harness::{Client, MERGE_PATCH, Server};
use warren_meta::Object;

use super::{EXPORT, bind, claim, provider};
use crate::support::{
    BINDINGS, TYPES, WORKSPACES, condition, expect_on, hand_over, settled, tenancy, until, until_ready, warren,
    workspace,
};

fn claims(resources: &[&str], verb: &str) -> Value {
    resources
        .iter()
        .map(|resource| json!({"group": "", "identityHash": "", "resource": resource, "verbs": [verb]}))
        .collect()
}

/// Sets the export's claims, and returns the binding's answers once the controllers have seen that.
async fn answers_to(server: &Server, binding: &str, claims: Value) -> Result<Value> {
    let patch = json!({"spec": {"permissionClaims": claims}});
    server.admin().workspace("root:provider").patch(EXPORT, MERGE_PATCH, &patch).await?.ok()?;
    let tenant = server.admin().workspace("root:tenant");
    until(&tenant, binding, |binding| binding["status"]["exportPermissionClaims"] == claims).await?;
    settled(server).await?;
    Ok(tenant.get(binding).await?.ok()?["spec"]["permissionClaims"].take())
}

fn answer(resource: &str, verb: &str, state: &str, selector: &Value) -> Value {
    json!({"group": "", "identityHash": "", "resource": resource, "verbs": [verb], "state": state, "selector": selector})
}

#[tokio::test]
async fn a_maintained_binding_keeps_its_consumers_answers_and_accepts_only_new_claims() -> Result<()> {
    let mut server = warren().user("ann", &[]).start().await?;
    let root = server.admin();
    let (provider, _) = provider(&root, "provider").await?;
    claim(&provider, claims(&["secrets", "configmaps", "serviceaccounts", "events"], "get")).await?;
    let spec = json!({
        "defaultAPIBindingLifecycle": "Maintain", "defaultAPIBindings": [{"path": "root:provider", "export": "widgets"}],
    });
    root.post(TYPES, &tenancy("WorkspaceType", "served", spec)).await?.ok()?;
    root.post(WORKSPACES, &tenancy("Workspace", "tenant", json!({"type": {"name": "served"}}))).await?.ok()?;
    until_ready(&root, "tenant").await?;
    let ann = hand_over(&server, &root.workspace("root:tenant"), "ann").await?;
    let mut binding = ann.get(BINDINGS).await?.ok()?["items"][0].take();
    let path = format!("{BINDINGS}/{}", binding.name());

    // She rejects one claim, narrows one, removes one, and leaves one as it is. Her manifest has no annotations.
    let (all, some) = (json!({"matchAll": true}), json!({"matchLabels": {"shared": "yes"}}));
    let hers = [answer("secrets", "get", "Rejected", &all), answer("configmaps", "get", "Accepted", &some)];
    let with_hers = |others: &[Value]| Value::from([&hers[..], others].concat());
    binding["spec"]["permissionClaims"] = with_hers(&[answer("events", "get", "Accepted", &all)]);
    binding.unset(&["metadata", "annotations"]);
    ann.put(&path, &binding).await?.ok()?;
    server.restart().await?;

    let wider = claims(&["secrets", "configmaps", "serviceaccounts", "events", "namespaces"], "*");
    let expected = with_hers(&[answer("events", "*", "Accepted", &all), answer("namespaces", "*", "Accepted", &all)]);
    assert_eq!(answers_to(&server, &path, wider.clone()).await?, expected);

    // Neither asking for just what she gave, nor dropping a claim, makes her answer the system's again.
    let mut same = claims(&["configmaps"], "get");
    same[0]["defaultSelector"] = some;
    assert_eq!(answers_to(&server, &path, same).await?, with_hers(&[]));
    assert_eq!(answers_to(&server, &path, wider).await?, expected);
    Ok(())
}

async fn warnings_of_accepting(tenant: &Client, selector: Value) -> Result<Vec<String>> {
    // An answer's selector cannot be changed in place.
    let unanswered = json!({"spec": {"permissionClaims": null}});
    tenant.patch(&format!("{BINDINGS}/provider"), MERGE_PATCH, &unanswered).await?.ok()?;
    let patch = json!({"spec": {"permissionClaims": [answer("secrets", "get", "Accepted", &selector)]}});
    let answer = tenant.patch(&format!("{BINDINGS}/provider"), MERGE_PATCH, &patch).await?.expect(200)?;
    assert_eq!(answer.json()?["spec"]["permissionClaims"][0]["selector"], selector);
    Ok(answer.headers.get_all("warning").iter().map(|text| text.to_str().unwrap().to_owned()).collect())
}

#[tokio::test]
async fn a_binding_keeps_a_wider_selector_than_its_export_asks_for_with_a_warning() -> Result<()> {
    let server = warren().user("ann", &[]).start().await?;
    let (provider, _) = provider(&server.admin(), "provider").await?;
    let asked = json!({"matchLabels": {"app": "widgets"}});
    claim(&provider, json!([{"resource": "secrets", "verbs": ["get"], "defaultSelector": asked}])).await?;
    let tenant = workspace(&server.admin(), "tenant").await?;
    bind(&tenant, "provider").await?;
    let ann = hand_over(&server, &tenant, "ann").await?;
    let warnings = warnings_of_accepting(&ann, json!({"matchAll": true})).await?;
    assert!(warnings.concat().contains("more secrets than the APIExport's defaultSelector"), "{warnings:?}");
    for selector in [asked, json!({"matchLabels": {"app": "widgets", "tier": "gold"}})] {
        assert_eq!(warnings_of_accepting(&ann, selector).await?, [""; 0]);
    }
    Ok(())
}

#[tokio::test]
async fn kubectl_get_shows_unanswered_claims_and_a_lost_export() -> Result<()> {
    let server = warren().start().await?;
    let (provider, _) = provider(&server.admin(), "provider").await?;
    claim(&provider, claims(&["secrets"], "get")).await?;
    let tenant = workspace(&server.admin(), "tenant").await?;
    bind(&tenant, "provider").await?;
    let row = async || {
        let script = "kubectl ws :root:tenant &>/dev/null; kubectl get apibinding provider --no-headers";
        anyhow::Ok(expect_on(&server, script, &[]).await?.split_whitespace().skip(2).collect::<Vec<_>>().join(" "))
    };
    assert_eq!(row().await?, "True Unanswered");

    let path = format!("{BINDINGS}/provider");
    let rejected = json!([answer("secrets", "get", "Rejected", &json!({"matchAll": true}))]);
    tenant.patch(&path, MERGE_PATCH, &json!({"spec": {"permissionClaims": rejected}})).await?.ok()?;
    until(&tenant, &path, |binding| condition(binding, "PermissionClaimsAnswered")["status"] == "True").await?;
    assert_eq!(row().await?, "True");

    provider.delete(EXPORT).await?.ok()?;
    until(&tenant, &path, |binding| condition(binding, "APIExportValid")["status"] == "False").await?;
    assert_eq!(row().await?, "True APIExportNotFound");
    Ok(())
}
