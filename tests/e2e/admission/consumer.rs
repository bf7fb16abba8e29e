//! What a consumer's own configurations do to the resources that it binds.

use anyhow::Result;
use serde_json::json;
use warren_harness::Response;

use super::policies::deny_large_widgets;
use crate::sharing::{bind, provider};
use crate::support::hook::{Hook, configuration};
use crate::support::{ADMISSION, BINDINGS, VALIDATING_WEBHOOKS, WIDGETS, hand_over, warren, widget, workspace, yaml};

#[tokio::test(flavor = "multi_thread")]
async fn a_consumers_validating_policy_applies_beside_its_providers_webhook() -> Result<()> {
    let (hook, server) = (Hook::start().await?, warren().user("ann", &[]).start().await?);
    let (provider, _) = provider(&server.admin(), "provider").await?;
    provider.post(VALIDATING_WEBHOOKS, &configuration("seen", "widgets", hook.client_config("allow"))).await?.ok()?;
    let (strict, other) = (workspace(&server.admin(), "strict").await?, workspace(&server.admin(), "other").await?);
    bind(&strict, "provider").await?;
    bind(&other, "provider").await?;
    let ann = hand_over(&server, &strict, "ann").await?;
    deny_large_widgets(&ann).await?;

    let refusal = ann.post(WIDGETS, &widget("large", 100)).await?.expect(422)?.text();
    assert!(refusal.contains("ValidatingAdmissionPolicy 'small'"), "{refusal}");
    assert!(hook.take_requests().is_empty(), "what the workspace refuses does not reach the provider");
    ann.post(WIDGETS, &widget("small", 1)).await?.expect(201)?;
    other.post(WIDGETS, &widget("large", 100)).await?.expect(201)?;
    assert_eq!(hook.take_requests().len(), 2);
    Ok(())
}

fn warnings(answer: Response) -> Result<String> {
    Ok(answer.expect(201)?.headers.get_all("warning").iter().map(|text| text.to_str().unwrap()).collect())
}

#[tokio::test]
async fn a_webhook_or_mutating_policy_that_can_never_apply_gets_a_warning() -> Result<()> {
    let server = warren().start().await?;
    provider(&server.admin(), "provider").await?;
    let tenant = workspace(&server.admin(), "tenant").await?;
    let dead = json!({"url": Hook::dead_url()?});
    let early = configuration("early", "widgets", dead.clone());
    assert_eq!(warnings(tenant.post(VALIDATING_WEBHOOKS, &early).await?)?, "");
    let binding = yaml(
        "{apiVersion: apis.kcp.io/v1alpha2, kind: APIBinding, metadata: {name: widgets},
          spec: {reference: {export: {path: 'root:provider', name: widgets}}}}",
    );
    let on_binding = warnings(tenant.post(&format!("{BINDINGS}?dryRun=All"), &binding).await?)?;
    assert!(on_binding.contains(r#"\"early\" never applies to widgets.example.com"#), "{on_binding}");
    bind(&tenant, "provider").await?;

    let policy = yaml(
        "{metadata: {name: late}, spec: {reinvocationPolicy: Never, mutations: [{patchType: JSONPatch, jsonPatch: {expression: '[]'}}],
          matchConstraints: {resourceRules: [{operations: [CREATE], apiGroups: [example.com], apiVersions: [v1], resources: ['*']}]}}}",
    );
    let late = configuration("late", "widgets/status", dead.clone());
    for (resource, object) in [
        ("validatingwebhookconfigurations", &late),
        ("mutatingwebhookconfigurations", &late),
        ("mutatingadmissionpolicies", &policy),
    ] {
        let said = warnings(tenant.post(&format!("{ADMISSION}/{resource}"), object).await?)?;
        assert!(said.contains("never applies to widgets.example.com"), "{resource}: {said}");
    }
    assert_eq!(warnings(tenant.post(VALIDATING_WEBHOOKS, &configuration("own", "secrets", dead)).await?)?, "");
    Ok(())
}
