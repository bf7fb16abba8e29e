//! Workspaces that stand for a URL.

use anyhow::Result;
use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::{Value, json};
use warren_harness::{Client, MERGE_PATCH, Method};
use warren_meta::Object;

use crate::support::hook::Hook;
use crate::support::{
    CONFIG_MAPS, WIDGETS, WORKSPACES, condition, config_map, establish, example_crd, example_widget, file, tenancy,
    until, warren, workspace,
};

const TARGET: &str = "/apis/example.com/v1/namespaces/default/widgets/first";

fn mount() -> Value {
    let reference = json!({"apiVersion": "example.com/v1", "kind": "Widget", "namespace": "default", "name": "first"});
    tenancy("Workspace", "mount", json!({"mount": {"ref": reference}}))
}

async fn point(root: &Client, url: &str, phase: &str) -> Result<()> {
    root.patch(&format!("{TARGET}/status"), MERGE_PATCH, &json!({"status": {"URL": url, "phase": phase}}))
        .await?
        .ok()?;
    let is_there =
        |found: &Value| found["spec"]["URL"] == url && (found["status"]["phase"] == "Ready") == (phase == "Ready");
    until(root, &format!("{WORKSPACES}/mount"), is_there).await.map(drop)
}

#[tokio::test(flavor = "multi_thread")]
async fn a_mount_leads_only_where_the_operator_allows_and_never_with_the_callers_token() -> Result<()> {
    let refusal = warren().start().await?.admin().post(WORKSPACES, &mount()).await?.expect(403)?.text();
    assert!(refusal.contains("WorkspaceMounts"), "{refusal}");

    let (hook, untrusted) = (Hook::start().await?, Hook::start().await?);
    let authority = file(BASE64_STANDARD.decode(&hook.ca_bundle)?)?;
    let flags = [
        "--feature-gates=WorkspaceMounts=true".into(),
        format!("--mount-allowed-urls={}/headers,{}", hook.url, untrusted.url),
        format!("--mount-proxy-ca-file={}", authority.path().display()),
    ];
    let server = warren().user("ann", &["dev"]).flags(flags).start().await?;
    let (root, ann) = (server.admin(), server.user("ann")?.workspace("root:mount"));
    let mounted = root.workspace("root:mount");
    root.post(WORKSPACES, &mount()).await?.ok()?;
    until(&root, &format!("{WORKSPACES}/mount"), |found| {
        condition(found, "WorkspaceMountReady")["reason"] == "MountObjectNotFound"
    })
    .await?;
    mounted.get(CONFIG_MAPS).await?.expect(503)?;
    let mut crd = example_crd();
    crd["spec"]["versions"][0]["schema"]["openAPIV3Schema"]["properties"]["status"]["properties"]["URL"] =
        json!({"type": "string"});
    establish(&root, &crd).await?;
    root.post(WIDGETS, &example_widget()).await?.ok()?;

    let destination = workspace(&root, "destination").await?;
    point(&root, &destination.url(), "Ready").await?;
    mounted.post(CONFIG_MAPS, &config_map("through")).await?.ok()?;
    destination.get(&format!("{CONFIG_MAPS}/through")).await?.ok()?;
    ann.get(CONFIG_MAPS).await?.expect(403)?;
    point(&root, &destination.url(), "Connecting").await?;
    mounted.get(CONFIG_MAPS).await?.expect(503)?;

    point(&root, &format!("{}/headers/base", hook.url), "Ready").await?;
    let seen = ann.request(Method::GET, "/api?x=1").header("x-remote-group", "system:masters").send().await?.ok()?;
    assert_eq!(seen["url"], "/headers/base/api?x=1");
    let identity =
        seen["headers"].texts().filter(|header| header.starts_with("x-remote") || header.starts_with("authorization"));
    assert_eq!(
        Vec::from_iter(identity),
        ["x-remote-user: ann", "x-remote-group: dev", "x-remote-group: system:authenticated"]
    );
    ann.get("/%2e%2e/%2e%2e/allow").await?.expect(400)?;
    ann.without_token().get("/api").await?.expect(401)?;

    hook.take_requests();
    let own = |path: &str| root.workspace(path).url();
    for url in [
        format!("{}/headers-not", hook.url),
        format!("{}/headers/../allow", hook.url),
        untrusted.url.clone(),
        own("root:mount"),
        own("system:admin"),
    ] {
        point(&root, &url, "Ready").await?;
        mounted.get("/api").await?.expect(503)?;
    }
    assert!(hook.take_requests().is_empty() && untrusted.take_requests().is_empty());

    std::fs::write(authority.path(), BASE64_STANDARD.decode(&untrusted.ca_bundle)?)?;
    point(&root, &format!("{}/headers", untrusted.url), "Ready").await?;
    warren_harness::eventually("the new authority", async || mounted.get("/api").await?.ok()).await.map(drop)
}
