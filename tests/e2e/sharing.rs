//! Exports, bindings and the virtual workspace.

mod answers;
pub mod cached;
mod claims;
pub mod flat;
mod schemas;
mod versions;
mod why;
mod withdrawn;

use anyhow::Result;
use serde_json::{Value, json};
use warren_harness::{Client, MERGE_PATCH};

use crate::support::hook::{Hook, configuration};
use crate::support::{
    ALL_WIDGETS, BINDINGS, CRDS, EXPORTS, SCHEMAS, VALIDATING_WEBHOOKS, WIDGETS, WORKSPACES, condition, establish,
    example_crd, example_widget, grant, grant_all, let_in, names, until, until_gone, warren, workspace, yaml,
};

pub const EXPORT: &str = "/apis/apis.kcp.io/v1alpha2/apiexports/widgets";
const SLICE: &str = "/apis/apis.kcp.io/v1alpha1/apiexportendpointslices/widgets";

pub fn schema(prefix: &str) -> Value {
    let mut spec = example_crd()["spec"].take();
    spec["versions"][0]["schema"] = spec["versions"][0]["schema"]["openAPIV3Schema"].take();
    let metadata = json!({"name": format!("{prefix}.widgets.example.com")});
    json!({"apiVersion": "apis.kcp.io/v1alpha1", "kind": "APIResourceSchema", "metadata": metadata, "spec": spec})
}

/// A workspace that exports Widgets, and the base of its virtual workspace.
pub async fn provider(root: &Client, name: &str) -> Result<(Client, String)> {
    let provider = workspace(root, name).await?;
    provider.post(SCHEMAS, &schema("v1")).await?.ok()?;
    provider.post(EXPORTS, &yaml(include_str!("../../config/examples/widgets-export.yaml"))).await?.ok()?;
    let export = until(&provider, EXPORT, |export| condition(export, "IdentityValid")["status"] == "True").await?;
    let cluster = export["metadata"]["annotations"]["kcp.io/cluster"].as_str().unwrap();
    Ok((provider, format!("/services/apiexport/{cluster}/widgets/clusters")))
}

fn binding(provider: &str) -> Value {
    let reference = json!({"export": {"path": format!("root:{provider}"), "name": "widgets"}});
    json!({"apiVersion": "apis.kcp.io/v1alpha2", "kind": "APIBinding", "metadata": {"name": provider}, "spec": {"reference": reference}})
}

/// Returns the tenant's cluster name.
pub async fn bind(tenant: &Client, provider: &str) -> Result<String> {
    tenant.post(BINDINGS, &binding(provider)).await?.ok()?;
    let bound =
        until(tenant, &format!("{BINDINGS}/{provider}"), |binding| binding["status"]["phase"] == "Bound").await?;
    Ok(bound["metadata"]["annotations"]["kcp.io/cluster"].as_str().unwrap().into())
}

/// The provider asks for these claims, and may use its virtual workspace as the user `operator`.
pub async fn claim(provider: &Client, claims: Value) -> Result<()> {
    let_in(provider, "operator").await?;
    provider.patch(EXPORT, MERGE_PATCH, &json!({"spec": {"permissionClaims": claims}})).await?.ok()?;
    grant(
        provider,
        "operator",
        json!({"verbs": ["*"], "apiGroups": ["apis.kcp.io"], "resources": ["apiexports/content"]}),
    )
    .await
}

/// Accepts these claims of the export in `root:provider`, each for all objects unless it has a selector.
pub async fn accept(tenant: &Client, mut claims: Value) -> Result<()> {
    for claim in claims.as_array_mut().unwrap() {
        claim["state"] = "Accepted".into();
        claim.as_object_mut().unwrap().entry("selector").or_insert(json!({"matchAll": true}));
    }
    let patch = json!({"spec": {"permissionClaims": claims}});
    tenant.patch(&format!("{BINDINGS}/provider"), MERGE_PATCH, &patch).await?.ok().map(drop)
}

/// Waits until the binding's status has answered the first [`accept`].
async fn until_applied(tenant: &Client) -> Result<()> {
    let has_answered = |binding: &Value| binding["status"]["appliedPermissionClaims"].is_array();
    until(tenant, &format!("{BINDINGS}/provider"), has_answered).await.map(drop)
}

#[tokio::test]
async fn binding_needs_the_right_to_bind() -> Result<()> {
    let server = warren().user("ann", &[]).start().await?;
    let (provider, _) = provider(&server.admin(), "provider").await?;
    let tenant = workspace(&server.admin(), "tenant").await?;
    grant_all(&tenant, "ann").await?;
    let ann = server.user("ann")?.workspace("root:tenant");
    for path in ["provider", "nowhere"] {
        let refusal = ann.post(BINDINGS, &binding(path)).await?.expect(403)?.text();
        assert!(refusal.contains(&format!("no permission to bind to export root:{path}:widgets")), "{refusal}");
    }
    grant(&provider, "ann", json!({"verbs": ["bind"], "apiGroups": ["apis.kcp.io"], "resources": ["apiexports"]}))
        .await?;
    bind(&ann, "provider").await?;
    ann.post(WIDGETS, &example_widget()).await?.ok()?;
    ann.workspace("root:provider").get(EXPORT).await?.expect(403)?;
    let forged = json!({"status": {"apiExportClusterName": "root"}});
    ann.patch(&format!("{BINDINGS}/provider/status"), MERGE_PATCH, &forged).await?.expect(403).map(drop)
}

#[tokio::test]
async fn the_virtual_workspace_shows_its_own_consumers_and_nothing_else() -> Result<()> {
    let server = warren().user("operator", &[]).start().await?;
    let root = server.admin();
    let ((ours, base), _) = (provider(&root, "ours").await?, provider(&root, "rival").await?);
    let operator = server.user("operator")?;
    let all = operator.at(&format!("{base}/*"));
    all.get(ALL_WIDGETS).await?.expect(403)?;
    grant(
        &ours,
        "operator",
        json!({"verbs": ["*"], "apiGroups": ["apis.kcp.io"], "resources": ["apiexports/content"]}),
    )
    .await?;
    all.get(ALL_WIDGETS).await?.expect(403)?;
    let_in(&ours, "operator").await?;
    let mut watch = all.watch(ALL_WIDGETS).await?;
    assert!(until(&ours, SLICE, |slice| slice["status"].is_object()).await?["status"]["endpoints"].is_null());

    let (theirs, tenant) = (workspace(&root, "theirs").await?, workspace(&root, "tenant").await?);
    let (their_name, tenant_name) = (bind(&theirs, "rival").await?, bind(&tenant, "ours").await?);
    theirs.post(WIDGETS, &example_widget()).await?.ok()?;
    let created = tenant.post(WIDGETS, &example_widget()).await?.ok()?;
    assert_eq!(watch.next().await?["object"], created, "the rival's Widget of the same name is not seen");
    assert_eq!(all.get(ALL_WIDGETS).await?.ok()?["items"], json!([created]));
    assert_eq!(names(&all.get(BINDINGS).await?.ok()?), ["ours"]);
    until(&ours, SLICE, |slice| {
        slice["status"]["endpoints"][0]["url"]
            .as_str()
            .is_some_and(|url| base.starts_with(&url[url.find("/services").unwrap()..]))
    })
    .await?;

    let inside = operator.at(&format!("{base}/{tenant_name}"));
    inside
        .patch(&format!("{WIDGETS}/first/status"), MERGE_PATCH, &json!({"status": {"phase": "Ready"}}))
        .await?
        .ok()?;
    assert_eq!(tenant.get(&format!("{WIDGETS}/first")).await?.ok()?["status"]["phase"], "Ready");
    inside.get("/api/v1/secrets").await?.expect(404)?;
    inside.delete(&format!("{BINDINGS}/ours")).await?.expect(405)?;
    operator.workspace("root:tenant").get(WIDGETS).await?.expect(403)?;
    // Its binding to us has lost the name to the rival's.
    theirs.post(BINDINGS, &binding("ours")).await?.ok()?;
    until(&theirs, &format!("{BINDINGS}/ours"), |lost| condition(lost, "Ready")["reason"] == "NamingConflicts").await?;
    for stranger in [their_name.as_str(), "root"] {
        let outside = operator.at(&format!("{base}/{stranger}"));
        outside.get(WIDGETS).await?.expect(403)?;
        outside.post(WIDGETS, &example_widget()).await?.expect(403)?;
        outside.delete(&format!("{WIDGETS}/first")).await?.expect(403)?;
    }

    theirs.delete(&format!("{BINDINGS}/ours")).await?.ok()?;
    tenant.delete(&format!("{BINDINGS}/ours")).await?.ok()?;
    watch.until(|event| event["type"] == "DELETED").await?;
    until_gone(&tenant, &format!("{BINDINGS}/ours")).await?;
    tenant.get(WIDGETS).await?.expect(404)?;
    until(&ours, SLICE, |slice| slice["status"]["endpoints"].is_null()).await.map(drop)
}

#[tokio::test]
async fn one_claimant_wins_a_name_and_another_takes_it_when_it_is_free() -> Result<()> {
    let server = warren().start().await?;
    let root = server.admin();
    let (_, _) = (provider(&root, "one").await?, provider(&root, "two").await?);
    let paths = [format!("{BINDINGS}/one"), format!("{BINDINGS}/two"), format!("{CRDS}/widgets.example.com")];
    let wins = |object: &Value| {
        condition(object, "Ready")["status"] == "True" || condition(object, "Established")["status"] == "True"
    };
    let loses = |object: &Value| {
        condition(object, "Ready")["reason"] == "NamingConflicts"
            || condition(object, "NamesAccepted")["status"] == "False"
    };
    // The first few go on until every claimant has had the name.
    for round in 0..200 {
        let tenant = workspace(&root, &format!("t{round}")).await?;
        let (one, two, crd) = (binding("one"), binding("two"), example_crd());
        tokio::try_join!(tenant.post(BINDINGS, &one), tenant.post(BINDINGS, &two), tenant.post(CRDS, &crd))?;
        let mut left = paths.to_vec();
        while !left.is_empty() {
            let winner = warren_harness::eventually("a winner", async || {
                let mut winners = Vec::new();
                for path in &left {
                    winners.extend(
                        wins(&until(&tenant, path, |object| wins(object) || loses(object)).await?)
                            .then(|| path.clone()),
                    );
                }
                assert!(winners.len() < 2, "{winners:?}");
                winners.pop().ok_or_else(|| anyhow::anyhow!("none yet"))
            })
            .await?;
            tenant.post(WIDGETS, &example_widget()).await?.expect(201)?;
            if round >= 5 {
                break;
            }
            tenant.delete(&winner).await?.ok()?;
            until_gone(&tenant, &winner).await?;
            left.retain(|path| *path != winner);
        }
    }
    Ok(())
}

#[tokio::test]
async fn consumers_follow_a_new_schema_and_outlive_the_provider() -> Result<()> {
    let server = warren().start().await?;
    let (provider, _) = provider(&server.admin(), "provider").await?;
    let tenant = workspace(&server.admin(), "tenant").await?;
    bind(&tenant, "provider").await?;
    tenant.post(WIDGETS, &example_widget()).await?.ok()?;
    let (first, binding) = (format!("{WIDGETS}/first"), format!("{BINDINGS}/provider"));

    let resources = json!([{"group": "example.com", "name": "widgets", "schema": "v2.widgets.example.com", "storage": {"crd": {}}}]);
    provider.patch(EXPORT, MERGE_PATCH, &json!({"spec": {"resources": resources}})).await?.ok()?;
    until(&tenant, &binding, |binding| {
        condition(binding, "APIExportValid")["message"].to_string().contains("v2.widgets")
    })
    .await?;
    let mut second = schema("v2");
    second["spec"]["versions"][0]["schema"]["properties"]["spec"]["properties"]["colour"] =
        json!({"type": "string", "default": "red"});
    provider.post(SCHEMAS, &second).await?.ok()?;
    until(&tenant, &first, |widget| widget["spec"] == json!({"size": 3, "colour": "red"})).await?;

    server.admin().delete(&format!("{WORKSPACES}/provider")).await?.ok()?;
    until(&tenant, &binding, |binding| condition(binding, "APIExportValid")["reason"] == "APIExportNotFound").await?;
    assert_eq!(tenant.get(&first).await?.ok()?["spec"]["size"], 3);
    tenant.delete(&binding).await?.ok()?;
    until_gone(&tenant, &binding).await?;
    establish(&tenant, &example_crd()).await?;
    tenant.get(&first).await?.expect(404).map(drop)
}

#[tokio::test]
async fn a_deleted_export_leaves_its_consumers_free_to_read_delete_and_unbind() -> Result<()> {
    let server = warren().start().await?;
    let (provider, _) = provider(&server.admin(), "provider").await?;
    let tenant = workspace(&server.admin(), "tenant").await?;
    bind(&tenant, "provider").await?;
    let (first, binding) = (format!("{WIDGETS}/first"), format!("{BINDINGS}/provider"));
    tenant.post(WIDGETS, &example_widget()).await?.ok()?;
    tenant.patch(&first, MERGE_PATCH, &json!({"metadata": {"finalizers": ["example.com/provider"]}})).await?.ok()?;
    let dead = configuration("dead", "widgets", json!({"url": Hook::dead_url()?}));
    provider.post(VALIDATING_WEBHOOKS, &dead).await?.ok()?;
    tenant.delete(&first).await?.expect(500)?;

    provider.delete(EXPORT).await?.ok()?;
    until(&tenant, &binding, |binding| condition(binding, "APIExportValid")["reason"] == "APIExportNotFound").await?;
    assert_eq!(tenant.get(&first).await?.ok()?["spec"]["size"], 3);
    tenant.delete(&binding).await?.ok()?;
    until(&tenant, &binding, |binding| {
        condition(binding, "BindingResourceDeleteSuccess")["message"].to_string().contains("example.com/provider")
    })
    .await?;
    tenant.patch(&first, MERGE_PATCH, &json!({"metadata": {"finalizers": null}})).await?.ok()?;
    until_gone(&tenant, &binding).await
}

#[tokio::test]
async fn an_endpoint_serves_the_same_after_a_restart() -> Result<()> {
    let mut server = warren().start().await?;
    let (provider, base) = provider(&server.admin(), "provider").await?;
    let (tenant, claims) =
        (workspace(&server.admin(), "tenant").await?, json!([{"resource": "configmaps", "verbs": ["*"]}]));
    claim(&provider, claims.clone()).await?;
    bind(&tenant, "provider").await?;
    accept(&tenant, claims).await?;
    until_applied(&tenant).await?;
    tenant.post(WIDGETS, &example_widget()).await?.ok()?;
    let everything = async |server: &warren_harness::Server| {
        crate::support::settled(server).await?;
        let (all, mut seen) = (server.admin().at(&format!("{base}/*")), Vec::new());
        for path in ["/api/v1", "/apis", "/openapi/v3/apis/example.com/v1", ALL_WIDGETS, "/api/v1/configmaps"] {
            seen.push(all.get(path).await?.ok()?);
        }
        let streamed = "sendInitialEvents=true&allowWatchBookmarks=true&resourceVersionMatch=NotOlderThan";
        seen.push(
            all.watch(&format!("{ALL_WIDGETS}?{streamed}")).await?.until(|event| event["type"] == "BOOKMARK").await?,
        );
        anyhow::Ok(seen)
    };
    let before = everything(&server).await?;
    server.restart().await?;
    assert_eq!(everything(&server).await?, before);
    Ok(())
}

#[tokio::test]
async fn masters_see_the_metadata_of_every_resource_of_one_name() -> Result<()> {
    let server = warren().start().await?;
    let (root, all) = (server.admin(), crate::support::master(&server).await?.workspace("*"));
    let metadata = async |query: &str, shape: &str| {
        let accept = format!("application/json;as={shape};g=meta.k8s.io;v=v1");
        all.request(warren_harness::Method::GET, &format!("{ALL_WIDGETS}?{query}"))
            .header("accept", &accept)
            .stream()
            .await
    };
    establish(&root, &example_crd()).await?;
    let mut watch = metadata("watch=true", "PartialObjectMetadata").await?;
    root.post(WIDGETS, &example_widget()).await?.ok()?;
    watch.next().await?;
    for name in ["one", "two"] {
        let (provider, _) = provider(&root, name).await?;
        bind(&provider, name).await?;
        let created = provider.post(WIDGETS, &example_widget()).await?.ok()?;
        assert_eq!(watch.next().await?["object"]["metadata"], created["metadata"]);
    }
    let (mut token, mut pages) = (String::new(), 0);
    while pages == 0 || !token.is_empty() {
        let page = metadata(&format!("limit=1&continue={token}"), "PartialObjectMetadataList").await?.next().await?;
        (token, pages) = (page["metadata"]["continue"].as_str().unwrap_or_default().into(), pages + names(&page).len());
    }
    assert_eq!(pages, 3);
    all.get(ALL_WIDGETS).await?.expect(404).map(drop)
}

#[tokio::test]
async fn a_crd_for_a_kubernetes_kind_takes_strategic_merge_patches() -> Result<()> {
    let server = warren().start().await?;
    let mut crd = example_crd();
    (crd["metadata"]["name"], crd["spec"]["group"]) = ("widgets.apps".into(), "apps".into());
    let item = json!({"type": "object", "required": ["name"], "properties": {"name": {"type": "string"}}});
    crd["spec"]["versions"][0]["schema"]["openAPIV3Schema"]["properties"]["spec"]["properties"]["parts"] = json!({"type": "array", "items": item, "x-kubernetes-list-type": "map", "x-kubernetes-list-map-keys": ["name"]});
    establish(&server.admin(), &crd).await?;
    let (path, parts) = (WIDGETS.replace("example.com", "apps"), |name: &str| json!({"parts": [{"name": name}]}));
    let object = json!({"apiVersion": "apps/v1", "kind": "Widget", "metadata": {"name": "first"}, "spec": parts("a")});
    server.admin().post(&path, &object).await?.ok()?;
    let patched = server
        .admin()
        .patch(&format!("{path}/first"), warren_harness::STRATEGIC_PATCH, &json!({"spec": parts("b")}))
        .await?
        .ok()?;
    assert_eq!(patched["spec"]["parts"], json!([{"name": "b"}, {"name": "a"}]));
    Ok(())
}
