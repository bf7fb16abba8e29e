//! The commands grant what an export claims, and no more.

use anyhow::Result;
use serde_json::{Value, json};
use warren_harness::{Client, MERGE_PATCH, Server};

use crate::support::*;

/// `root:provider:tools`, which claims some Secrets, and every verb on ConfigMaps.
async fn export(server: &Server) -> Result<Client> {
    let provider = workspace(&server.admin(), "provider").await?;
    let export = yaml(
        "{apiVersion: apis.kcp.io/v1alpha2, kind: APIExport, metadata: {name: tools}, spec: {permissionClaims: [
          {resource: secrets, verbs: [get, list], defaultSelector: {matchLabels: {for: tools}}},
          {resource: configmaps, verbs: ['*']}]}}",
    );
    provider.post(EXPORTS, &export).await?.ok().map(|_| provider)
}

async fn answers(tenant: &Client, binding: &str) -> Result<Value> {
    Ok(tenant.get(&format!("{BINDINGS}/{binding}")).await?.ok()?["spec"]["permissionClaims"].take())
}

async fn assert_grants_the_claim(tenant: &Client) -> Result<()> {
    let answer = answers(tenant, "tools").await?[0].take();
    assert_eq!(
        [&answer["resource"], &answer["state"], &answer["verbs"], &answer["selector"]],
        [&json!("secrets"), &json!("Accepted"), &json!(["get", "list"]), &json!({"matchLabels": {"for": "tools"}})]
    );
    Ok(())
}

#[tokio::test]
async fn bind_copies_the_verbs_and_the_selector_of_a_claim() -> Result<()> {
    let server = warren().start().await?;
    let provider = cluster_name(&export(&server).await?).await?;
    let (one, all) = (workspace(&server.admin(), "one").await?, workspace(&server.admin(), "all").await?);
    let mut labelled = json!({"metadata": {"name": "shared", "labels": {"for": "tools"}}});
    one.post(SECRETS, &labelled).await?.ok()?;
    labelled["metadata"] = json!({"name": "private"});
    one.post(SECRETS, &labelled).await?.ok()?;
    let script = "
        bind() { kubectl kcp bind apiexport root:provider:tools \"$@\"; }
        bind -w one --accept-permission-claim secrets.core
        bind -w all --accept-all-permission-claims
    ";
    expect_on(&server, script, &["tools created and bound", "tools created and bound"]).await?;
    let view = server.admin().at(&format!("/services/apiexport/{provider}/tools/clusters/*"));
    assert_eq!(names(&view.get("/api/v1/secrets").await?.ok()?), ["shared"]);
    assert_grants_the_claim(&one).await?;
    assert_grants_the_claim(&all).await?;

    let script = "kubectl kcp bind apiexport root:provider:tools --accept-permission-claim leases.example.com || true";
    expect_on(&server, script, &["error: the export does not claim leases.example.com"]).await?;
    server.admin().get(&format!("{BINDINGS}/tools")).await?.expect(404).map(drop)
}

#[tokio::test]
async fn an_export_that_cannot_be_read_never_gets_every_verb_unasked() -> Result<()> {
    let server = warren().user("ann", &[]).start().await?;
    let rule = json!({"verbs": ["bind"], "apiGroups": ["apis.kcp.io"], "resources": ["apiexports"]});
    grant(&export(&server).await?, "ann", rule).await?;
    let some = hand_over(&server, &workspace(&server.admin(), "some").await?, "ann").await?;
    let every = hand_over(&server, &workspace(&server.admin(), "every").await?, "ann").await?;
    let as_ann = |command: &str| format!("kubectl kcp {command} --token {}", server.token("ann").unwrap());
    let bind = as_ann("bind apiexport root:provider:tools");
    expect_on(&server, &format!("{bind} -w some --accept-permission-claim secrets.core"), &[]).await?;
    assert_grants_the_claim(&some).await?;

    let script = format!("{bind} -w every --accept-permission-claim configmaps.core || echo refused");
    let said = expect_on(&server, &script, &["error: tools is bound, and its claims are left", "refused"]).await?;
    assert!(said.contains("claims every verb on configmaps"), "{said}");
    assert_eq!(answers(&every, "tools").await?, Value::Null);
    expect_on(&server, &as_ann("claims accept tools -w every --resource configmaps"), &[]).await?;
    assert_eq!(answers(&every, "tools").await?[0]["verbs"], json!(["*"]));
    Ok(())
}

#[tokio::test]
async fn a_rejection_of_everything_does_not_become_a_grant_of_everything() -> Result<()> {
    let server = warren().start().await?;
    export(&server).await?;
    expect_on(&server, "kubectl kcp bind apiexport root:provider:tools", &[]).await?;
    let patch = yaml(
        "spec: {permissionClaims: [{resource: secrets, verbs: ['*'], selector: {matchAll: true}, state: Rejected}]}",
    );
    server.admin().patch(&format!("{BINDINGS}/tools"), MERGE_PATCH, &patch).await?.ok()?;
    expect_on(&server, "kubectl kcp claims accept tools --resource secrets", &[]).await?;
    assert_grants_the_claim(&server.admin()).await
}

#[tokio::test]
async fn commands_print_each_of_the_servers_warnings_once() -> Result<()> {
    let server = warren().start().await?;
    export(&server).await?;
    let policy = yaml(
        r#"{metadata: {name: note}, spec: {validations: [{expression: 'false', message: 'mind the "claims"'}],
          matchConstraints: {resourceRules: [{apiGroups: [apis.kcp.io], apiVersions: ['*'], operations: ['*'], resources: [apibindings]}]}}}"#,
    );
    let binding = yaml("{metadata: {name: note}, spec: {policyName: note, validationActions: [Warn]}}");
    server.admin().post(&format!("{ADMISSION}/validatingadmissionpolicies"), &policy).await?.ok()?;
    server.admin().post(&format!("{ADMISSION}/validatingadmissionpolicybindings"), &binding).await?.ok()?;
    for command in ["bind apiexport root:provider:tools", "claims accept tools --resource secrets"] {
        let said = expect_on(&server, &format!("kubectl kcp {command}"), &["Warning: "]).await?;
        assert_eq!(said.matches(r#"mind the "claims""#).count(), 1, "{said}");
    }
    Ok(())
}

#[tokio::test]
async fn bind_copies_the_names_that_an_older_claim_selects() -> Result<()> {
    let server = warren().start().await?;
    let (root, provider) = (server.admin(), workspace(&server.admin(), "provider").await?);
    let export = yaml(
        "{apiVersion: apis.kcp.io/v1alpha1, kind: APIExport, metadata: {name: tools},
          spec: {permissionClaims: [{resource: configmaps, resourceSelector: [{name: shared}]}]}}",
    );
    provider.post("/apis/apis.kcp.io/v1alpha1/apiexports", &export).await?.ok()?;
    for name in ["private", "shared"] {
        root.post(CONFIG_MAPS, &config_map(name)).await?.ok()?;
    }
    expect_on(&server, "kubectl kcp bind apiexport root:provider:tools --accept-all-permission-claims", &[]).await?;
    let view = root.at(&format!("/services/apiexport/{}/tools/clusters/*", cluster_name(&provider).await?));
    assert_eq!(names(&view.get("/api/v1/configmaps").await?.ok()?), ["shared"]);
    Ok(())
}
