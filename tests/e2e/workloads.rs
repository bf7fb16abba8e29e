//! Kubernetes' workload kinds, in workspaces that bind root's export of them.

mod differential;
mod quota;
mod running;
mod subresources;

use anyhow::Result;
use serde_json::{Value, json};
use warren_harness::{Client, MERGE_PATCH, Server};
use warren_meta::Object;

use crate::shards::pair::Pair;
use crate::support::*;

const MANUAL: &str = include_str!("../../docs/workloads.md");
const DEPLOYMENTS: &str = "/apis/apps/v1/namespaces/default/deployments";
const PODS: &str = "/api/v1/namespaces/default/pods";
const MARK: &str = "apis.warren.io/built-in";

pub async fn bind(workspace: &Client) -> Result<()> {
    bind_export(workspace, "root", "workloads.warren.io").await
}

async fn bind_export(workspace: &Client, path: &str, name: &str) -> Result<()> {
    let binding = json!({
        "apiVersion": "apis.kcp.io/v1alpha2", "kind": "APIBinding", "metadata": {"name": name},
        "spec": {"reference": {"export": {"path": path, "name": name}}},
    });
    workspace.post(BINDINGS, &binding).await?.ok()?;
    until(workspace, &format!("{BINDINGS}/{name}"), |binding| binding["status"]["phase"] == "Bound").await.map(drop)
}

/// Returns `ann`, who is the admin of the workspace `team` and nothing else.
async fn tenant() -> Result<(Server, Client)> {
    let server = warren().user("ann", &[]).user("bob", &[]).start().await?;
    let ann = hand_over(&server, &workspace(&server.admin(), "team").await?, "ann").await?;
    Ok((server, ann))
}

fn deployment(name: &str) -> Value {
    let template =
        json!({"metadata": {"labels": {"app": name}}, "spec": {"containers": [{"name": "web", "image": "nginx"}]}});
    json!({
        "apiVersion": "apps/v1", "kind": "Deployment", "metadata": {"name": name},
        "spec": {"selector": {"matchLabels": {"app": name}}, "template": template},
    })
}

fn deployments_spec(version: Value) -> Value {
    json!({"group": "apps", "scope": "Namespaced", "names": {"plural": "deployments", "kind": "Deployment"}, "versions": [version]})
}

fn any_object() -> Value {
    json!({"type": "object", "x-kubernetes-preserve-unknown-fields": true})
}

fn deployments_schema(annotations: Value) -> Value {
    let mut spec = deployments_spec(json!({"name": "v1", "served": true, "storage": true, "schema": any_object()}));
    spec.set(&["names", "singular"], "deployment");
    spec.set(&["names", "listKind"], "DeploymentList");
    json!({
        "apiVersion": "apis.kcp.io/v1alpha1", "kind": "APIResourceSchema",
        "metadata": {"name": "v1.deployments.apps", "annotations": annotations}, "spec": spec,
    })
}

/// Makes the workspace export Deployments of its own, and bind them.
async fn export_deployments(workspace: &Client, path: &str, annotations: Value) -> Result<()> {
    workspace.post(SCHEMAS, &deployments_schema(annotations)).await?.ok()?;
    let resource =
        json!({"group": "apps", "name": "deployments", "schema": "v1.deployments.apps", "storage": {"crd": {}}});
    let export = json!({"apiVersion": "apis.kcp.io/v1alpha2", "kind": "APIExport", "metadata": {"name": "own"}, "spec": {"resources": [resource]}});
    workspace.post(EXPORTS, &export).await?.ok()?;
    bind_export(workspace, path, "own").await
}

fn example(language: &str) -> &'static str {
    MANUAL.split_once(&format!("```{language}\n")).unwrap().1.split_once("```").unwrap().0
}

#[tokio::test]
async fn the_manuals_commands_print_what_it_says() -> Result<()> {
    let server = warren().start().await?;
    let expected =
        Vec::from_iter(example("text").lines().map(|line| Vec::from_iter(line.split_whitespace()).join(" ")));
    expect_on(&server, example("sh"), &Vec::from_iter(expected.iter().map(String::as_str))).await?;
    server.admin().post(SCHEMAS, &yaml(example("yaml"))).await?.expect(201).map(drop)
}

#[tokio::test]
async fn the_chart_that_helm_creates_is_installed_upgraded_and_uninstalled() -> Result<()> {
    let server = warren().start().await?;
    bind(&workspace(&server.admin(), "shop").await?).await?;
    let script = "kubectl ws shop
        helm create demo
        helm install web ./demo
        helm upgrade web ./demo --set ingress.enabled=true,autoscaling.enabled=true
        kubectl get deployments,horizontalpodautoscalers,ingresses -o name
        helm uninstall web
        kubectl get all";
    let made = [
        "deployment.apps/web-demo",
        "horizontalpodautoscaler.autoscaling/web-demo",
        "ingress.networking.k8s.io/web-demo",
    ];
    expect_on(&server, script, &[&made[..], &["No resources found"]].concat()).await.map(drop)
}

#[tokio::test]
async fn a_pod_cannot_multiply_its_parts_before_it_is_refused() -> Result<()> {
    let server = capped(warren()).await?;
    let team = workspace(&server.admin(), "team").await?;
    bind(&team).await?;
    let long = "a".repeat(200_000);
    let term = |keys: usize| json!([{"labelSelector": {}, "topologyKey": "zone", "matchLabelKeys": vec!["a"; keys]}]);
    let profile = json!({"container.apparmor.security.beta.kubernetes.io/web": format!("localhost/{long}")});
    for (metadata, spec) in [
        (json!({"labels": {"a": long}}), json!({"topologySpreadConstraints": term(1024)})),
        (json!({"labels": {"a": "b"}}), json!({"topologySpreadConstraints": term(50_000)})),
        (json!({"annotations": profile}), json!({"containers": vec![json!({"name": "web"}); 3000]})),
        (
            json!({"name": long}),
            json!({"volumes": Vec::from_iter((0..3000).map(|n| json!({"name": format!("v{n}"), "ephemeral": {}})))}),
        ),
    ] {
        let mut pod = json!({"metadata": {"name": "web"}, "spec": spec});
        json_patch::merge(&mut pod["metadata"], &metadata);
        team.post(PODS, &pod).await?.expect(422)?;
    }
    team.get(PODS).await?.expect(200).map(drop)
}

#[tokio::test]
async fn any_tenant_binds_the_kinds_and_keeps_its_objects_across_a_restart() -> Result<()> {
    let (mut server, ann) = tenant().await?;
    ann.get(DEPLOYMENTS).await?.expect(404)?;
    bind(&ann).await?;
    let created = ann.post(DEPLOYMENTS, &deployment("web")).await?.ok()?;
    assert_eq!(created["spec"]["strategy"]["type"], "RollingUpdate");

    server.restart().await?;
    assert_eq!(ann.get(&format!("{DEPLOYMENTS}/web")).await?.ok()?, created);
    let wrong = json!({"spec": {"selector": {"matchLabels": {"app": "other"}}}});
    ann.patch(&format!("{DEPLOYMENTS}/web"), MERGE_PATCH, &wrong).await?.expect(422)?;
    server.admin().get(DEPLOYMENTS).await?.expect(404).map(drop)
}

#[tokio::test]
async fn an_immutable_spec_with_a_null_is_unchanged_after_a_restart() -> Result<()> {
    const CLAIMS: &str = "/api/v1/namespaces/default/persistentvolumeclaims";
    let (mut server, ann) = tenant().await?;
    bind(&ann).await?;
    let source = json!({"kind": "PersistentVolumeClaim", "name": "original"});
    let spec =
        json!({"accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": "1Gi"}}, "dataSource": source});
    let created = ann.post(CLAIMS, &json!({"metadata": {"name": "copy"}, "spec": spec})).await?.ok()?;
    assert_eq!(created["spec"]["dataSource"].get("apiGroup"), Some(&Value::Null));

    server.restart().await?;
    let label = json!({"metadata": {"labels": {"kept": "yes"}}});
    assert_eq!(ann.patch(&format!("{CLAIMS}/copy"), MERGE_PATCH, &label).await?.ok()?["spec"], created["spec"]);
    Ok(())
}

#[tokio::test]
async fn a_workspace_type_binds_the_kinds_before_its_workspaces_are_ready() -> Result<()> {
    let (_server, ann) = tenant().await?;
    let spec = json!({"extend": {"with": [{"path": "root", "name": "universal"}]}, "defaultAPIBindings": [{"path": "root", "export": "workloads.warren.io"}]});
    ann.post("/apis/tenancy.kcp.io/v1alpha1/workspacetypes", &tenancy("WorkspaceType", "apps", spec)).await?.ok()?;
    ann.post(WORKSPACES, &tenancy("Workspace", "shop", json!({"type": {"path": "root:team", "name": "apps"}})))
        .await?
        .ok()?;
    until_ready(&ann, "shop").await?;
    ann.workspace("root:team:shop").post(DEPLOYMENTS, &deployment("web")).await?.expect(201).map(drop)
}

#[tokio::test]
async fn a_tenant_on_another_shard_binds_the_kinds() -> Result<()> {
    let pair = Pair::start().await?;
    let tenant = pair.workspace(&pair.top(), "tenant", "other").await?.client;
    grant_all(&tenant, "ann").await?;
    let ann = tenant.with_token("ann")?;
    crate::shards::pair::bind(&ann, "root", "workloads.warren.io").await?;
    assert_eq!(ann.post(DEPLOYMENTS, &deployment("web")).await?.ok()?["spec"]["replicas"], 1);
    Ok(())
}

#[tokio::test]
async fn only_a_schema_with_the_mark_stands_for_a_built_in_kind() -> Result<()> {
    let (_server, ann) = tenant().await?;
    let (marked, unmarked, with_crd) =
        (workspace(&ann, "marked").await?, workspace(&ann, "unmarked").await?, workspace(&ann, "crd").await?);
    export_deployments(&marked, "root:team:marked", json!({MARK: "true"})).await?;
    export_deployments(&unmarked, "root:team:unmarked", json!({})).await?;
    let version = json!({"name": "v1", "served": true, "storage": true, "schema": {"openAPIV3Schema": any_object()}});
    let metadata = json!({"name": "deployments.apps", "annotations": {MARK: "true"}});
    establish(&with_crd, &json!({"metadata": metadata, "spec": deployments_spec(version)})).await?;

    let empty = json!({"apiVersion": "apps/v1", "kind": "Deployment", "metadata": {"name": "web"}, "spec": {"own": 1}});
    marked.post(DEPLOYMENTS, &empty).await?.expect(422)?;
    assert_eq!(marked.post(DEPLOYMENTS, &deployment("web")).await?.ok()?["spec"]["replicas"], 1);
    for plain in [&unmarked, &with_crd] {
        assert_eq!(plain.post(DEPLOYMENTS, &empty).await?.ok()?["spec"], json!({"own": 1}));
    }

    let add_mark = json!({"metadata": {"annotations": {MARK: "true"}}});
    let refusal =
        unmarked.patch(&format!("{SCHEMAS}/v1.deployments.apps"), MERGE_PATCH, &add_mark).await?.expect(422)?;
    assert!(refusal.text().contains("immutable"));
    let mut unknown = deployments_schema(json!({MARK: "true"}));
    unknown["spec"]["scope"] = "Cluster".into();
    assert!(ann.post(SCHEMAS, &unknown).await?.expect(422)?.text().contains("of a workload kind"));
    Ok(())
}

#[tokio::test]
async fn the_usual_roles_cover_the_kinds_only_where_they_are_bound() -> Result<()> {
    let (server, ann) = tenant().await?;
    let (bound, own) = (workspace(&ann, "bound").await?, workspace(&ann, "own").await?);
    bind(&bound).await?;
    export_deployments(&own, "root:team:own", json!({})).await?;
    let bob_in = |path| server.user("bob").map(|bob| bob.workspace(path));
    for (role, may_read, may_write) in [("view", 200, 403), ("edit", 200, 201), ("admin", 200, 201)] {
        for workspace in [&bound, &own] {
            if role == "view" {
                let_in(workspace, "bob").await?;
            }
            workspace.delete(&format!("{CLUSTER_ROLE_BINDINGS}/role")).await?;
            workspace.post(CLUSTER_ROLE_BINDINGS, &role_binding("role", role, "bob")).await?.ok()?;
        }
        let bob = bob_in("root:team:bound")?;
        bob.get(CONFIG_MAPS).await?.expect(200)?;
        bob.get(DEPLOYMENTS).await?.expect(may_read)?;
        bob.post(DEPLOYMENTS, &deployment(role)).await?.expect(may_write)?;
        bob.get("/api/v1/persistentvolumes").await?.expect(403)?;
        bob_in("root:team:own")?.get(DEPLOYMENTS).await?.expect(403)?;
    }
    Ok(())
}

#[tokio::test]
async fn a_restore_tells_roots_deployments_from_those_of_another_export() -> Result<()> {
    let (server, ann) = tenant().await?;
    let (bound, own) = (workspace(&ann, "bound").await?, workspace(&ann, "own").await?);
    bind(&bound).await?;
    export_deployments(&own, "root:team:own", json!({MARK: "true"})).await?;
    for workspace in [&bound, &own] {
        workspace.post(DEPLOYMENTS, &deployment("web")).await?.ok()?;
    }
    let other = warren().start().await?;
    let archive = server.root_directory().join("team.warren");
    expect_on(&server, &format!("warren backup root:team -o {}", archive.display()), &[]).await?;
    expect_on(&other, &format!("warren restore {} root:team", archive.display()), &[]).await?;

    for (name, binding) in [("bound", "workloads.warren.io"), ("own", "own")] {
        let restored = other.admin().workspace(&format!("root:team:{name}"));
        until(&restored, &format!("{DEPLOYMENTS}/web"), |found| found["spec"]["replicas"] == 1).await?;
        settled(&other).await?;
        let binding = restored.get(&format!("{BINDINGS}/{binding}")).await?.ok()?;
        assert_eq!(condition(&binding, "BindingUpToDate")["status"], "True", "{binding}");
    }
    Ok(())
}
