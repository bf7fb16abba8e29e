//! Permission claims.

use anyhow::Result;
use serde_json::{Value, json};
use warren_harness::{APPLY_PATCH, Client, MERGE_PATCH, Server};
use warren_meta::Object;

use super::{EXPORT, accept, bind, claim, provider};
use crate::support::hook::{Hook, configuration};
use crate::support::{
    ALL_WIDGETS, BINDINGS, SECRETS, TYPES, VALIDATING_WEBHOOKS, WIDGETS, WORKSPACES, condition, example_widget, grant,
    names, settled, tenancy, until, until_ready, warren, workspace,
};

const ALL_SECRETS: &str = "/api/v1/secrets";
const BINDING: &str = "/apis/apis.kcp.io/v1alpha2/apibindings/provider";

struct Scene {
    server: Server,
    provider: Client,
    tenant: Client,
    /// The operator in the virtual workspace: across consumers, and in the tenant's.
    all: Client,
    inside: Client,
}

async fn scene(claims: Value) -> Result<Scene> {
    let server = warren().user("operator", &[]).start().await?;
    let (provider, base) = provider(&server.admin(), "provider").await?;
    claim(&provider, claims).await?;
    let tenant = workspace(&server.admin(), "tenant").await?;
    let (cluster, operator) = (bind(&tenant, "provider").await?, server.user("operator")?);
    Ok(Scene {
        all: operator.at(&format!("{base}/*")),
        inside: operator.at(&format!("{base}/{cluster}")),
        server,
        provider,
        tenant,
    })
}

fn secret(name: &str, labels: Value) -> Value {
    json!({"apiVersion": "v1", "kind": "Secret", "metadata": {"name": name, "labels": labels}, "stringData": {"key": "value"}})
}

fn secrets(verbs: &[&str]) -> Value {
    json!([{"resource": "secrets", "verbs": verbs}])
}

fn shared_only() -> Value {
    json!([{"resource": "secrets", "verbs": ["*"], "selector": {"matchLabels": {"shared": "yes"}}}])
}

#[tokio::test]
async fn the_next_request_obeys_a_changed_claim_and_open_watches_hear_of_it() -> Result<()> {
    let Scene { tenant, all, inside, provider, server: _server } = scene(secrets(&["*"])).await?;
    tenant.post(SECRETS, &secret("private", json!({}))).await?.ok()?;
    tenant.post(SECRETS, &secret("shared", json!({"shared": "yes"}))).await?.ok()?;
    let mut watch = all.watch(ALL_SECRETS).await?;
    let mut next =
        async || watch.next().await.map(|event| format!("{} {}", event["type"].text(), event["object"].name()));
    assert!(names(&all.get(ALL_SECRETS).await?.ok()?).is_empty());
    inside.get(SECRETS).await?.expect(403)?;

    accept(&tenant, shared_only()).await?;
    assert_eq!(names(&all.get(ALL_SECRETS).await?.ok()?), ["shared"]);
    assert_eq!(next().await?, "ADDED shared");
    accept(&tenant, secrets(&["*"])).await?;
    inside.get(&format!("{SECRETS}/private")).await?.ok()?;
    assert_eq!(next().await?, "ADDED private");
    let labels = tenant.get(&format!("{SECRETS}/private")).await?.ok()?["metadata"]["labels"].take();
    accept(&tenant, shared_only()).await?;
    inside.get(&format!("{SECRETS}/private")).await?.expect(404)?;
    assert_eq!(next().await?, "DELETED private");

    let forged = tenant.post(SECRETS, &secret("forged", labels)).await?.ok()?;
    assert!(forged["metadata"]["labels"].is_null());
    assert_eq!(names(&inside.get(SECRETS).await?.ok()?), ["shared"]);
    provider.patch(EXPORT, MERGE_PATCH, &json!({"spec": {"permissionClaims": null}})).await?.ok()?;
    all.get(ALL_SECRETS).await?.expect(404)?;
    let binding =
        until(&tenant, BINDING, |binding| condition(binding, "PermissionClaimsValid")["status"] == "False").await?;
    assert!(condition(&binding, "PermissionClaimsValid")["message"].text().contains("secrets"));
    let is_unmarked = |shared: &Value| shared["metadata"]["labels"] == json!({"shared": "yes"});
    until(&tenant, &format!("{SECRETS}/shared"), is_unmarked).await.map(drop)
}

#[tokio::test]
async fn verbs_count_across_consumers_too_and_an_apply_that_creates_needs_create() -> Result<()> {
    let Scene { tenant, all, inside, server, .. } =
        scene(secrets(&["get", "list", "watch", "patch", "create"])).await?;
    let mut watch = all.watch(ALL_SECRETS).await?;
    accept(&tenant, secrets(&["get", "patch", "delete"])).await?;
    tenant.post(SECRETS, &secret("unlisted", json!({}))).await?.ok()?;
    inside.get(&format!("{SECRETS}/unlisted")).await?.ok()?;
    inside.get(SECRETS).await?.expect(403)?;
    inside.delete(&format!("{SECRETS}/unlisted")).await?.expect(403)?;
    assert!(names(&all.get(ALL_SECRETS).await?.ok()?).is_empty());
    let apply = async |name: &str| {
        inside.patch(&format!("{SECRETS}/{name}?fieldManager=x"), APPLY_PATCH, &secret(name, json!({}))).await
    };
    apply("unlisted").await?.expect(200)?;
    apply("new").await?.expect(403)?;
    tenant.delete(&format!("{SECRETS}/unlisted")).await?.ok()?;
    settled(&server).await?;

    accept(&tenant, secrets(&["watch", "patch", "create"])).await?;
    apply("new").await?.expect(201)?;
    assert_eq!(watch.next().await?["object"].name(), "new", "nothing was seen of the first Secret");
    Ok(())
}

#[tokio::test(flavor = "multi_thread")]
async fn a_provider_writes_within_the_selector_and_as_itself() -> Result<()> {
    let claims = json!([{"resource": "secrets", "verbs": ["*"]}, {"resource": "serviceaccounts", "verbs": ["*"]}]);
    let (Scene { tenant, inside, server: _server, .. }, hook) = (scene(claims.clone()).await?, Hook::start().await?);
    accept(&tenant, json!([shared_only()[0], claims[1]])).await?;
    tenant.post(VALIDATING_WEBHOOKS, &configuration("seen", "secrets", hook.client_config("allow"))).await?.ok()?;

    assert_eq!(inside.post(SECRETS, &secret("made", json!({}))).await?.ok()?.label("shared"), Some("yes"));
    let user = hook.take_requests()[0]["userInfo"].take();
    assert!(user["username"] == "operator" && user["extra"]["authorization.kcp.io/warrant"].is_array(), "{user}");
    inside.post(SECRETS, &secret("other", json!({"shared": "no"}))).await?.expect(403)?;
    tenant.post(SECRETS, &secret("private", json!({}))).await?.ok()?;
    let private = format!("{SECRETS}/private");
    inside.patch(&private, MERGE_PATCH, &json!({"metadata": {"labels": {"shared": "yes"}}})).await?.expect(404)?;
    inside.delete(&private).await?.expect(404)?;
    inside.delete(SECRETS).await?.ok()?;
    assert_eq!(names(&tenant.get(SECRETS).await?.ok()?), ["private"]);
    inside.post("/api/v1/namespaces/default/serviceaccounts/default/token", &json!({})).await?.expect(403).map(drop)
}

#[tokio::test]
async fn another_exports_resource_is_claimed_by_identity_and_under_its_ceiling() -> Result<()> {
    let server = warren().user("operator", &[]).start().await?;
    let root = server.admin();
    let (owner, _) = provider(&root, "owner").await?;
    let identity = owner.get(EXPORT).await?.ok()?["status"]["identityHash"].take();
    let (claimer, base) = provider(&root, "provider").await?;
    claimer.patch(EXPORT, MERGE_PATCH, &json!({"spec": {"resources": null}})).await?.ok()?;
    let claims = json!([{"group": "example.com", "resource": "widgets", "identityHash": identity, "verbs": ["*"]}]);
    claim(&claimer, claims.clone()).await?;
    let (tenant, unasked) = (workspace(&root, "tenant").await?, workspace(&root, "unasked").await?);
    for consumer in [&tenant, &unasked] {
        bind(consumer, "owner").await?;
        bind(consumer, "provider").await?;
        consumer.post(WIDGETS, &example_widget()).await?.ok()?;
    }
    accept(&tenant, claims).await?;
    let all = server.user("operator")?.at(&format!("{base}/*"));
    assert_eq!(names(&all.get(ALL_WIDGETS).await?.ok()?), ["first"]);

    owner.patch(EXPORT, MERGE_PATCH, &json!({"spec": {"maximalPermissionPolicy": {"local": {}}}})).await?.ok()?;
    all.get(ALL_WIDGETS).await?.expect(403)?;
    grant(&owner, "apis.kcp.io:binding:operator", json!({"verbs": ["list"], "apiGroups": ["*"], "resources": ["*"]}))
        .await?;
    all.get(ALL_WIDGETS).await?.ok().map(drop)
}

#[tokio::test]
async fn a_types_default_binding_accepts_claims_with_their_default_selector_and_follows_them() -> Result<()> {
    let mut claims = secrets(&["*"]);
    claims[0]["defaultSelector"] = json!({"matchLabels": {"shared": "yes"}});
    let Scene { server, provider, all, .. } = scene(claims.clone()).await?;
    let root = server.admin();
    let spec = json!({"defaultAPIBindings": [{"path": "root:provider", "export": "widgets"}], "defaultAPIBindingLifecycle": "Maintain"});
    root.post(TYPES, &tenancy("WorkspaceType", "served", spec)).await?.ok()?;
    root.post(WORKSPACES, &tenancy("Workspace", "served", json!({"type": {"name": "served"}}))).await?.ok()?;
    until_ready(&root, "served").await?;
    let served = root.workspace("root:served");
    served.post(SECRETS, &secret("private", json!({}))).await?.ok()?;
    served.post(SECRETS, &secret("shared", json!({"shared": "yes"}))).await?.ok()?;
    assert_eq!(names(&all.get(ALL_SECRETS).await?.ok()?), ["shared"]);

    claim(&provider, json!([claims[0], {"resource": "configmaps", "verbs": ["list"]}])).await?;
    until(&served, BINDINGS, |list| list["items"][0]["status"]["appliedPermissionClaims"].items().len() == 2).await?;
    assert_eq!(names(&all.get("/api/v1/configmaps").await?.ok()?), ["kube-root-ca.crt"; 2]);
    Ok(())
}
