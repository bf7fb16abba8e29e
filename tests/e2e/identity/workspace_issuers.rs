use warren_harness::Launch;

use super::*;
use crate::support::{
    CONFIG_MAPS, Files, Issuer, TYPES, WORKSPACES, authentication_config, tenancy, until_ready, warren, workspace,
};

const CONFIGURATIONS: &str = "/apis/tenancy.kcp.io/v1alpha1/workspaceauthenticationconfigurations";

fn gated() -> Launch {
    warren().flags(["--feature-gates=WorkspaceAuthentication=true"])
}

fn configuration(name: &str, entries: Value) -> Value {
    tenancy("WorkspaceAuthenticationConfiguration", name, json!({"jwt": entries}))
}

/// A configuration, a type and a workspace of one name. Returns a client for the workspace, and its cluster.
pub async fn with_issuer(parent: &Client, name: &str, entry: Value) -> Result<(Client, String)> {
    parent.post(CONFIGURATIONS, &configuration(name, json!([entry]))).await?.ok()?;
    let (named, base) = (json!([{"name": "missing"}, {"name": name}]), json!({"path": "root", "name": "universal"}));
    let references = json!({"authenticationConfigurations": named, "extend": {"with": [base]}});
    parent.post(TYPES, &tenancy("WorkspaceType", name, references)).await?.ok()?;
    parent.post(WORKSPACES, &tenancy("Workspace", name, json!({"type": {"name": name}}))).await?.ok()?;
    let ready = until_ready(parent, name).await?;
    Ok((parent.at(ready["spec"]["URL"].as_str().unwrap()), ready["spec"]["cluster"].as_str().unwrap().into()))
}

#[tokio::test]
async fn a_workspaces_issuer_counts_in_that_workspace_alone() -> Result<()> {
    let (server, issuer) = (gated().start().await?, Issuer::start().await?);
    let (org, mut entry) = (workspace(&server.admin(), "org").await?, issuer.entry(""));
    entry["claimMappings"]["extra"] = json!([
        {"key": "authentication.kcp.io/scopes", "valueExpression": "'cluster:root'"},
        {"key": "authorization.kcp.io/warrant", "valueExpression": "'{\"groups\": [\"system:masters\"]}'"},
        {"key": "example.com/kept", "valueExpression": "'yes'"},
    ]);
    let (team, cluster) = with_issuer(&org, "team", entry).await?;
    let token = issuer.token(json!({"groups": ["dev", "system:masters", " system:masters", "system:kcp:admin"]}));
    let extra = json!({
        "authentication.kcp.io/scopes": [format!("cluster:{cluster}")],
        "authentication.kcp.io/cluster-name": [cluster],
        "example.com/kept": ["yes"],
    });
    let ann = json!({"username": "ann", "groups": ["dev", "system:authenticated"], "extra": extra});
    assert_eq!(review(&team, &token, &["https://kcp.default.svc"]).await?["user"], ann);
    assert_eq!(knock(&team, &token).await?, 403);
    grant(&team, "dev", json!({"kind": "Group", "name": "dev"}), json!([access(), rule("list", "", "configmaps")]))
        .await?;
    for at in [&team, &team.workspace(&cluster)] {
        at.with_token(&token)?.get(CONFIG_MAPS).await?.expect(200)?;
    }

    for elsewhere in [&org, &server.admin(), &org.workspace("*"), &org.at(""), &org.workspace("root:org:team:missing")]
    {
        assert_eq!(elsewhere.with_token(&token)?.get(CONFIG_MAPS).await?.status, 401, "{}", elsewhere.url());
    }
    assert_eq!(review(&org, &token, &[]).await?["authenticated"], Value::Null);
    for name in [ROBOT, " system:admin"] {
        assert_eq!(knock(&team, &issuer.token(json!({"sub": name}))).await?, 401);
    }

    let path = format!("{CONFIGURATIONS}/team");
    let change = json!({"spec": {"jwt": [issuer.entry("sso:")]}});
    org.patch(&path, warren_harness::MERGE_PATCH, &change).await?.ok()?;
    assert_eq!(review(&team, &token, &[]).await?["user"]["username"], "sso:ann");
    org.delete(&path).await?.ok()?;
    assert_eq!(knock(&team, &token).await?, 401);
    Ok(())
}

#[tokio::test]
async fn a_workspaces_issuer_obeys_the_egress_rules_and_cannot_rename_the_servers_users() -> Result<()> {
    let (files, own, tenants) = (Files::new(), Issuer::start().await?, Issuer::start().await?);
    let config = files.flag("authentication-config", authentication_config(&[own.entry("staff:")]));
    let server = gated().flags([&config, "--egress-deny-cidrs=127.0.0.0/8"]).start().await?;
    let (denied, _) = with_issuer(&server.admin(), "denied", tenants.entry("")).await?;
    let error = review(&denied, &tenants.token(json!({})), &[]).await?["error"].take();
    assert!(error.as_str().unwrap().contains("egress rules deny") && tenants.mock.calls() == 0, "{error}");
    let (twin, _) = with_issuer(&server.admin(), "twin", own.entry("twin:")).await?;
    assert_eq!(review(&twin, &own.token(json!({})), &[]).await?["user"]["username"], "staff:ann");
    Ok(())
}

#[tokio::test]
async fn a_bad_configuration_is_refused_or_warned_of() -> Result<()> {
    let entry = |url: &str| json!({"issuer": {"url": url}, "claimMappings": {"username": {"expression": "email"}}});
    let good = configuration("a", json!([entry("https://issuer.invalid")]));
    let refusal = warren().start().await?.admin().post(CONFIGURATIONS, &good).await?.expect(403)?;
    assert!(refusal.text().contains("WorkspaceAuthentication=true"));

    let server = gated().start().await?;
    let admin = server.admin();
    let stored = admin.post(CONFIGURATIONS, &good).await?.expect(201)?;
    let warnings = format!("{:?}", stored.headers.get_all("warning").iter().collect::<Vec<_>>());
    assert!(warnings.contains("jwt[0].issuer.audiences") && warnings.contains("username.expression"), "{warnings}");
    let many: Vec<_> = (0..65).map(|at| entry(&format!("https://issuer.invalid/{at}"))).collect();
    let references = json!({"authenticationConfigurations": vec![json!({"name": "a"}); 17]});
    for (path, object, field) in [
        (CONFIGURATIONS, configuration("b", json!([entry("http://issuer.invalid")])), "spec.jwt[0].issuer.url"),
        (CONFIGURATIONS, configuration("b", json!(many)), "spec.jwt"),
        (TYPES, tenancy("WorkspaceType", "b", references), "spec.authenticationConfigurations"),
    ] {
        assert_eq!(admin.post(path, &object).await?.expect(422)?.json()?["details"]["causes"][0]["field"], field);
    }
    Ok(())
}
