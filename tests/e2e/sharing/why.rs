//! `warren why`, for access through an export.

use anyhow::Result;
use serde_json::json;

use super::flat::flat_url;
use super::{accept, bind, claim, provider};
use crate::support::{SECRETS, expect_on, warren, workspace};

#[tokio::test]
async fn why_names_the_export_and_the_claim_and_works_on_a_virtual_workspace() -> Result<()> {
    let server = warren().user("operator", &[]).start().await?;
    let (provider, base) = provider(&server.admin(), "provider").await?;
    claim(&provider, json!([{"resource": "secrets", "verbs": ["get"]}])).await?;
    let tenant = workspace(&server.admin(), "tenant").await?;
    let cluster = bind(&tenant, "provider").await?;
    accept(&tenant, json!([{"resource": "secrets", "verbs": ["get"], "selector": {"matchLabels": {"a": "b"}}}]))
        .await?;
    tenant.post(SECRETS, &json!({"metadata": {"name": "login", "labels": {"a": "b"}}})).await?.ok()?;
    tenant.post(SECRETS, &json!({"metadata": {"name": "private"}})).await?.ok()?;

    let (inside, flat) = (tenant.at(&format!("{base}/{cluster}")).url(), tenant.at(&flat_url(&base)).url());
    let script = format!(
        "kubectl ws :root:tenant
         warren why get secrets/login --as operator
         warren why get secrets/private --as operator || echo refused
         warren why get secrets/login --as stranger || echo refused
         warren why get secrets/login --as operator --server {inside}
         warren why delete secrets/login --as operator --server {inside} || echo refused
         warren why get secrets/login --as stranger --server {inside} || echo refused
         warren why get secrets/login -n {cluster}-default --as operator --server {flat}"
    );
    let claimed = r#"pass virtual workspace APIExport root:provider:widgets has a permission claim on secrets, which APIBinding "provider" accepts"#;
    let expected = [
        claimed,
        "Allowed: operator may get secrets login in namespace default in root:tenant, but only through an export's",
        "FAIL virtual workspace APIExport root:provider:widgets: the accepted permission claim selects no such object",
        "refused",
        "Denied: stranger",
        "refused",
        "pass roles ClusterRoleBinding",
        claimed,
        "Allowed: operator may get secrets login in namespace default at https://",
        "FAIL virtual workspace APIExport root:provider:widgets: the export's permission claim does not list this verb",
        "refused",
        "FAIL workspace access",
        "refused",
        claimed,
        "Allowed: operator",
    ];
    expect_on(&server, &script, &expected).await?;
    // The explanation names the provider's bindings, which are not for everybody who may use the export.
    let review = json!({"kind": "SelfSubjectAccessReview", "spec": {"resourceAttributes": {"verb": "get"}}});
    server.user("operator")?.at(&inside).post("/explain", &review).await?.expect(403).map(drop)
}
