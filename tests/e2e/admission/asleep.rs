//! Admission gives the same verdicts when the workspaces that it reads sleep.

use anyhow::Result;
use serde_json::json;
use warren_harness::MERGE_PATCH;

use crate::shards::pair::{bind, binding, export_widgets};
use crate::support::hook::{Hook, configuration};
use crate::support::*;

#[tokio::test(flavor = "multi_thread")]
async fn a_webhook_is_called_once_for_a_write_that_has_to_wake_another_workspace() -> Result<()> {
    let (hook, server) = (Hook::start().await?, warren().flags([SLEEPY]).start().await?);
    export_widgets(&workspace(&server.admin(), "provider").await?).await?;
    let tenant = workspace(&server.admin(), "tenant").await?;
    let watching = configuration("watching", "apibindings", hook.client_config("allow"));
    tenant.post(&format!("{ADMISSION}/mutatingwebhookconfigurations"), &watching).await?.ok()?;
    asleep(&server).await?;
    tenant.post(BINDINGS, &binding("root:provider", "widgets")).await?.ok()?;
    assert_eq!(hook.take_requests().len(), 1);
    Ok(())
}

#[tokio::test]
async fn a_policy_that_ignores_failures_gets_the_answer_of_a_sleeping_provider() -> Result<()> {
    let server = warren().flags([SLEEPY]).start().await?;
    let provider = workspace(&server.admin(), "provider").await?;
    export_widgets(&provider).await?;
    let tenant = workspace(&server.admin(), "tenant").await?;
    bind(&tenant, "root:provider", "widgets").await?;
    let policy = yaml(
        r#"{metadata: {name: either}, spec: {failurePolicy: Ignore,
          matchConstraints: {resourceRules: [{operations: [CREATE], apiGroups: [""], apiVersions: [v1], resources: [configmaps]}]},
          validations: [{message: may list widgets,
            expression: "!authorizer.group('example.com').resource('widgets').check('list').allowed()"}]}}"#,
    );
    tenant.post(&format!("{ADMISSION}/validatingadmissionpolicies"), &policy).await?.ok()?;
    let applied =
        json!({"metadata": {"name": "either"}, "spec": {"policyName": "either", "validationActions": ["Deny"]}});
    tenant.post(&format!("{ADMISSION}/validatingadmissionpolicybindings"), &applied).await?.ok()?;
    asleep(&server).await?;
    assert!(tenant.post(CONFIG_MAPS, &config_map("a")).await?.expect(422)?.text().contains("may list widgets"));
    Ok(())
}

#[tokio::test]
async fn sleeping_descendants_count_for_an_ancestors_limit_and_sleep_on() -> Result<()> {
    let server = warren().flags([SLEEPY]).start().await?;
    let top = workspace(&server.admin(), "top").await?;
    let limit = json!({"metadata": {"annotations": {"warren.io/max-workspaces": "5"}}});
    top.patch(LOGICAL_CLUSTER, MERGE_PATCH, &limit).await?.ok()?;
    // Its path starts like the other's, and it is not below it.
    workspace(&workspace(&server.admin(), "topper").await?, "apart").await?;
    let mut last = top.clone();
    for name in ["a", "b", "c", "d"] {
        last = workspace(&last, name).await?;
    }
    workspace(&top, "fifth").await?;

    let before = asleep(&server).await?;
    let refusal = last.post(WORKSPACES, &tenancy("Workspace", "sixth", json!({}))).await?.expect(403)?.text();
    assert!(refusal.contains("root:top has 5 workspaces below it"), "{refusal}");
    assert_eq!(loads(&server).await? - before, 2.0, "only the parent and the limit's workspace are loaded");
    Ok(())
}

#[tokio::test]
async fn a_forged_token_wakes_nothing() -> Result<()> {
    let server = warren().flags([SLEEPY, "--feature-gates=WorkspaceAuthentication=true"]).start().await?;
    let team = workspace(&server.admin(), "team").await?;
    let token = crate::identity::robot(&team).await?;
    let (signed, signature) = token.rsplit_once('.').expect("a token has three parts");
    let forged = format!("{signed}.{}", "A".repeat(signature.len()));
    let before = asleep(&server).await?;
    team.with_token(&forged)?.get("/api").await?.expect(401)?;
    assert_eq!(loads(&server).await?, before);
    team.with_token(&token)?.get("/api").await?.expect(200).map(drop)
}
