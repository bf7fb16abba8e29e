//! Workspaces: where they may be, what they start with, and who gets in.

pub mod deletion;

use anyhow::Result;
use serde_json::{Value, json};
use warren_harness::{MERGE_PATCH, Method};
use warren_meta::Object;

use crate::support::{
    BINDINGS, CLUSTER_ROLE_BINDINGS, CONFIG_MAPS, LOGICAL_CLUSTER, WORKSPACES, api_resources, cluster_name, condition,
    config_map, example_crd, master, names, role_binding, settled, tenancy, until, warren, workspace,
};

#[tokio::test]
async fn a_ready_workspace_has_its_first_content() -> Result<()> {
    let server = warren().start().await?;
    let team = workspace(&workspace(&server.admin(), "org").await?, "team").await?;
    assert!(team.url().ends_with("/clusters/root:org:team"));
    assert_eq!(names(&team.get("/api/v1/namespaces").await?.ok()?), ["default", "kube-system"]);
    assert_eq!(names(&team.get("/api/v1/serviceaccounts").await?.ok()?), ["default"; 2]);
    assert_eq!(names(&team.get("/api/v1/configmaps").await?.ok()?), ["kube-root-ca.crt"; 2]);
    assert_eq!(
        team.get(&format!("{CLUSTER_ROLE_BINDINGS}/workspace-admin")).await?.ok()?["subjects"][0]["name"],
        "kcp-admin"
    );
    let bindings = team.get(BINDINGS).await?.ok()?;
    assert_eq!(
        names(&bindings).iter().map(|name| &name[..name.len() - 6]).collect::<Vec<_>>(),
        ["tenancy.kcp.io", "topology.kcp.io"]
    );

    let by_path = team.get(LOGICAL_CLUSTER).await?.ok()?;
    assert_eq!(by_path["metadata"]["annotations"]["internal.tenancy.kcp.io/type"], "root:universal");
    let org = cluster_name(&team.workspace("root:org")).await?;
    for alias in [cluster_name(&team).await?, format!("{org}:team")] {
        assert_eq!(team.workspace(&alias).get(LOGICAL_CLUSTER).await?.ok()?, by_path);
    }
    Ok(())
}

/// The system writes its objects without validation, so this shows that they are what a client's write would store.
#[tokio::test]
async fn what_the_system_writes_is_valid_and_in_stored_form() -> Result<()> {
    let server = warren().start().await?;
    workspace(&server.admin(), "team").await?;
    settled(&server).await?;
    let master = master(&server).await?;
    for path in ["root", "root:team", "system:admin"] {
        let client = master.workspace(path);
        for (prefix, resource) in api_resources(&client).await? {
            let plural = resource["name"].as_str().unwrap();
            if !resource["verbs"].as_array().unwrap().contains(&json!("list")) {
                continue;
            }
            for item in client.get(&format!("{prefix}/{plural}")).await?.ok()?["items"].as_array().unwrap() {
                let namespace = item["metadata"]["namespace"]
                    .as_str()
                    .map(|name| format!("/namespaces/{name}"))
                    .unwrap_or_default();
                let url = format!("{prefix}{namespace}/{plural}/{}", item["metadata"]["name"].as_str().unwrap());
                let written = client.patch(&format!("{url}?dryRun=All"), MERGE_PATCH, &json!({})).await?.json()?;
                assert_eq!(client.get(&url).await?.ok()?, written, "{path} {url}");
            }
        }
    }
    Ok(())
}

#[tokio::test]
async fn rights_hold_in_one_workspace_and_end_with_the_next_request() -> Result<()> {
    let server = warren().user("ann", &[]).start().await?;
    let (ours, theirs) = (workspace(&server.admin(), "ours").await?, workspace(&server.admin(), "theirs").await?);
    let ann = server.user("ann")?.workspace("root:ours");
    ours.post(CLUSTER_ROLE_BINDINGS, &role_binding("view", "view", "ann")).await?.ok()?;
    let refusal = ann.get(CONFIG_MAPS).await?.expect(403)?.text();
    assert!(refusal.contains("workspace access not permitted"), "{refusal}");
    ours.post(CLUSTER_ROLE_BINDINGS, &role_binding("access", "system:kcp:workspace:access", "ann")).await?.ok()?;
    ann.get(CONFIG_MAPS).await?.expect(200)?;
    ann.get("/api/v1/secrets").await?.expect(403)?;
    ann.post(CONFIG_MAPS, &config_map("x")).await?.expect(403)?;
    ours.delete(&format!("{CLUSTER_ROLE_BINDINGS}/view")).await?.ok()?;
    ann.get(CONFIG_MAPS).await?.expect(403)?;

    // A stranger cannot tell a workspace that is closed from one that does not exist.
    workspace(&theirs, "secret").await?;
    for path in ["root:theirs", "root:theirs:secret", "root:theirs:nothing", "nothing", &cluster_name(&theirs).await?] {
        assert_eq!(ann.workspace(path).get(CONFIG_MAPS).await?.text(), refusal, "{path}");
    }
    ours.workspace("root:theirs:nothing").get(CONFIG_MAPS).await?.expect(404)?;
    for closed in ["*", "system:admin"] {
        ours.workspace(closed).get("/api/v1/secrets").await?.expect(403)?;
    }
    Ok(())
}

#[tokio::test]
async fn a_workspaces_admin_cannot_reach_beyond_it() -> Result<()> {
    let server = warren().user("ann", &[]).start().await?;
    workspace(&server.admin(), "org")
        .await?
        .post(CLUSTER_ROLE_BINDINGS, &role_binding("ann", "cluster-admin", "ann"))
        .await?
        .ok()?;
    let ann = server.user("ann")?.workspace("root:org");
    let child = workspace(&ann, "child").await?;
    child.post(CONFIG_MAPS, &config_map("its-creator-is-its-admin")).await?.ok()?;

    let annotate = |key: &str| json!({"metadata": {"annotations": {key: "root:other"}}});
    let child_path = format!("{WORKSPACES}/child");
    let edits = [
        (LOGICAL_CLUSTER, annotate("kcp.io/path")),
        (LOGICAL_CLUSTER, annotate("internal.tenancy.kcp.io/type")),
        (LOGICAL_CLUSTER, json!({"spec": {"directlyDeletable": true}})),
        (&child_path, annotate("experimental.tenancy.kcp.io/owner")),
        (&child_path, json!({"spec": {"cluster": "root"}})),
        (&format!("{child_path}/status"), json!({"status": {"phase": "Scheduling"}})),
    ];
    for (path, patch) in edits {
        let answer = ann.patch(path, MERGE_PATCH, &patch).await?;
        assert!([403, 422].contains(&answer.status), "{path} {patch}: {}", answer.text());
    }
    ann.delete(LOGICAL_CLUSTER).await?.expect(403)?;
    let adopter = tenancy("Workspace", "x", json!({"cluster": "root"}));
    ann.post(WORKSPACES, &adopter).await?.expect(403)?;
    for group in ["system:masters", "system:kcp:admin"] {
        let request =
            ann.request(Method::GET, CONFIG_MAPS).header("Impersonate-User", "x").header("Impersonate-Group", group);
        request.send().await?.expect(403)?;
    }
    for (group, plural) in [("tenancy.kcp.io", "workspaces"), ("rbac.authorization.k8s.io", "roles")] {
        let mut crd = example_crd();
        crd["metadata"] =
            json!({"name": format!("{plural}.{group}"), "annotations": {"api-approved.kubernetes.io": "unapproved"}});
        (crd["spec"]["group"], crd["spec"]["names"]["plural"]) = (group.into(), plural.into());
        ann.post(crate::support::CRDS, &crd).await?.expect(403)?;
    }
    Ok(())
}

#[tokio::test]
async fn types_limit_where_a_workspace_may_be_and_unsupported_fields_are_named() -> Result<()> {
    let server = warren().start().await?;
    let create = async |spec: Value| {
        let object = tenancy("Workspace", "x", spec);
        server.admin().post(WORKSPACES, &object).await
    };
    assert!(
        create(json!({"type": {"name": "team"}}))
            .await?
            .expect(403)?
            .text()
            .contains("only allows [root:organization root:team] parent")
    );
    assert!(
        create(json!({"type": {"name": "nothing"}}))
            .await?
            .expect(403)?
            .text()
            .contains("unable to use workspace type nothing")
    );
    let mount = json!({"mount": {"ref": {"apiVersion": "x/v1", "kind": "X", "name": "x"}}});
    assert!(create(mount).await?.expect(403)?.text().contains("spec.mount"));

    create(json!({"location": {"selector": {"matchLabels": {"zone": "b"}}}})).await?.ok()?;
    let path = format!("{WORKSPACES}/x");
    until(&server.admin(), &path, |waiting| condition(waiting, "WorkspaceScheduled")["reason"] == "Unschedulable")
        .await?;
    let label = json!({"metadata": {"labels": {"zone": "b"}}});
    server.admin().patch("/apis/core.kcp.io/v1alpha1/shards/root", MERGE_PATCH, &label).await?.ok()?;
    until(&server.admin(), &path, |placed| placed["status"]["phase"] == "Ready").await.map(drop)
}

#[tokio::test]
async fn masters_list_and_watch_across_workspaces() -> Result<()> {
    let server = warren().start().await?;
    let (a, b) = (workspace(&server.admin(), "a").await?, workspace(&server.admin(), "b").await?);
    let all = master(&server).await?.workspace("*");
    let selected = "/api/v1/configmaps?fieldSelector=metadata.name%3Dsame";
    a.post(CONFIG_MAPS, &config_map("same")).await?.ok()?;
    let mut watch = all.watch(selected).await?;
    b.post(CONFIG_MAPS, &config_map("same")).await?.ok()?;
    for tenant in [&a, &b] {
        assert_eq!(
            watch.next().await?["object"]["metadata"]["annotations"]["kcp.io/cluster"],
            cluster_name(tenant).await?
        );
    }
    assert_eq!(names(&all.get(selected).await?.ok()?), ["same"; 2]);
    all.get(&format!("{CONFIG_MAPS}/same")).await?.expect(405)?;
    all.post(CONFIG_MAPS, &config_map("x")).await?.expect(405)?;

    let identity = server.admin().get("/apis/apis.kcp.io/v1alpha2/apiexports/tenancy.kcp.io").await?.ok()?["status"]["identityHash"].take();
    assert_eq!(names(&all.get(&format!("{WORKSPACES}:{}", identity.as_str().unwrap())).await?.ok()?), ["a", "b"]);
    Ok(())
}

#[tokio::test]
async fn a_failed_condition_makes_a_workspace_unavailable_until_it_mends() -> Result<()> {
    let server = warren().start().await?;
    let (root, path) = (server.admin(), format!("{WORKSPACES}/team"));
    let team = workspace(&root, "team").await?;
    for (status, phase, code) in [("False", "Unavailable", 503), ("True", "Ready", 200)] {
        let conditions =
            json!([{"type": "WorkspacePaid", "status": status, "lastTransitionTime": "2026-01-01T00:00:00Z"}]);
        root.patch(&format!("{path}/status"), MERGE_PATCH, &json!({"status": {"conditions": conditions}}))
            .await?
            .ok()?;
        until(&root, &path, |found| found["status"]["phase"] == phase).await?;
        team.get(CONFIG_MAPS).await?.expect(code)?;
    }
    Ok(())
}

#[tokio::test]
async fn masters_can_found_a_cluster_without_a_workspace() -> Result<()> {
    let server = warren().start().await?;
    let logical = |path: &str| {
        let annotations = json!({"kcp.io/path": path, "internal.tenancy.kcp.io/type": "root:universal"});
        json!({"apiVersion": "core.kcp.io/v1alpha1", "kind": "LogicalCluster", "metadata": {"name": "cluster", "annotations": annotations}, "spec": {}})
    };
    let (all, new) = (LOGICAL_CLUSTER.trim_end_matches("/cluster"), master(&server).await?.workspace("acme"));
    server.admin().workspace("acme").post(all, &logical("acme")).await?.expect(403)?;
    new.post(all, &logical("root")).await?.expect(403)?;
    new.post(all, &logical("acme")).await?.expect(201)?;
    until(&new, LOGICAL_CLUSTER, |found| found["status"]["phase"] == "Ready").await?;
    let child = workspace(&server.admin().workspace("acme"), "child").await?;
    assert_eq!(child.get(LOGICAL_CLUSTER).await?.ok()?.annotation("kcp.io/path"), Some("acme:child"));
    Ok(())
}
