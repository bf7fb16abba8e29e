//! Workspaces: what they start with, who gets in, and how they go.

use std::collections::BTreeMap;
use std::process::Command;

use anyhow::Result;
use futures_util::future::{join_all, try_join_all};
use serde_json::{Value, json};
use warren_harness::{MERGE_PATCH, Method, Server};

use crate::support::{
    BINDINGS, CLUSTER_ROLE_BINDINGS, CONFIG_MAPS, LOGICAL_CLUSTER, WIDGETS, WORKSPACES, api_resources, cluster_name,
    condition, config_map, establish, example_crd, example_widget, master, names, role_binding, settled, tenancy,
    until, until_gone, warren, workspace,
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

/// Every key and value, read from the backend itself.
async fn stored(server: &mut Server) -> Result<BTreeMap<String, Vec<u8>>> {
    use base64::prelude::{BASE64_STANDARD, Engine};
    settled(server).await?;
    if let Some(etcd) = &server.etcd {
        let output = Command::new("etcdctl")
            .args(["--endpoints", &etcd.url(), "get", "--prefix", "/warren/objects/", "-w", "json"])
            .output()?;
        let decode = |text: &Value| BASE64_STANDARD.decode(text.as_str().unwrap()).unwrap();
        let pair = |pair: &Value| {
            (String::from_utf8(decode(&pair["key"])).unwrap().replace("/warren/objects/", ""), decode(&pair["value"]))
        };
        return Ok(serde_json::from_slice::<Value>(&output.stdout)?["kvs"]
            .as_array()
            .unwrap()
            .iter()
            .map(pair)
            .collect());
    }
    server.process.terminate().await?;
    let database = rusqlite::Connection::open(server.root_directory().join("warren.db"))?;
    let rows = database
        .prepare("SELECT key, value FROM objects")?
        .query_map([], |row| Ok((row.get(0)?, row.get(1)?)))?
        .collect::<Result<_, _>>()?;
    drop(database);
    server.restart().await.map(|()| rows)
}

async fn delete_beside_similar_names(mut server: Server) -> Result<()> {
    let mut clusters = BTreeMap::new();
    for name in ["a", "a1", "a-b"] {
        let parent = workspace(&server.admin(), name).await?;
        for tenant in [workspace(&parent, "child").await?, parent] {
            establish(&tenant, &example_crd()).await?;
            tenant.post(WIDGETS, &example_widget()).await?.ok()?;
            // More than one transaction can delete.
            let objects: Vec<Value> = (0..150).map(|n| config_map(&format!("c{n}"))).collect();
            try_join_all(objects.iter().map(async |object| tenant.post(CONFIG_MAPS, object).await?.ok())).await?;
            clusters.insert(cluster_name(&tenant).await?, name);
        }
    }
    let mut expected = stored(&mut server).await?;
    let before = expected.len();
    server.admin().delete(&format!("{WORKSPACES}/a")).await?.ok()?;
    until_gone(&server.admin(), &format!("{WORKSPACES}/a")).await?;

    let is_of_a = |key: &str| {
        clusters.get(key.split('/').next().unwrap()) == Some(&"a")
            || (key.starts_with("root/workspaces.") && key.ends_with("//a"))
    };
    expected.retain(|key, _| !is_of_a(key));
    assert!(before - expected.len() > 300);
    let after = stored(&mut server).await?;
    assert_eq!(after.keys().collect::<Vec<_>>(), expected.keys().collect::<Vec<_>>());
    assert!(after == expected, "a value outside the deleted workspace changed");
    Ok(())
}

#[tokio::test]
async fn deleting_a_workspace_leaves_its_neighbours_alone_on_the_embedded_store() -> Result<()> {
    delete_beside_similar_names(warren().start().await?).await
}

#[tokio::test]
async fn deleting_a_workspace_leaves_its_neighbours_alone_on_etcd() -> Result<()> {
    delete_beside_similar_names(warren().own_etcd().start().await?).await
}

#[tokio::test]
async fn its_owner_can_still_clear_what_holds_a_deleted_workspace() -> Result<()> {
    let server = warren().user("ann", &[]).start().await?;
    let (root, path) = (server.admin(), format!("{WORKSPACES}/team"));
    workspace(&root, "team")
        .await?
        .post(CLUSTER_ROLE_BINDINGS, &role_binding("ann", "cluster-admin", "ann"))
        .await?
        .ok()?;
    let ann = server.user("ann")?.workspace("root:team");
    ann.post(CONFIG_MAPS, &json!({"metadata": {"name": "held", "finalizers": ["example.com/hold"]}})).await?.ok()?;

    let hold = |all: &[&str]| json!({"metadata": {"finalizers": all}});
    ann.patch(LOGICAL_CLUSTER, MERGE_PATCH, &hold(&["core.kcp.io/logicalcluster-deletion", "example.com/last"]))
        .await?
        .ok()?;

    assert_eq!(root.delete(&path).await?.ok()?["status"]["phase"], "Deleting");
    until(&root, &path, |held| {
        condition(held, "WorkspaceContentDeleted")["message"].to_string().contains("example.com/hold")
    })
    .await?;
    ann.post(CONFIG_MAPS, &config_map("late")).await?.expect(403)?;
    ann.patch(&format!("{CONFIG_MAPS}/held"), MERGE_PATCH, &json!({"metadata": {"finalizers": null}})).await?.ok()?;
    until(&ann, LOGICAL_CLUSTER, |last| last["metadata"]["finalizers"] == json!(["example.com/last"])).await?;
    ann.patch(LOGICAL_CLUSTER, MERGE_PATCH, &hold(&[])).await?.ok()?;
    until_gone(&root, &path).await?;
    root.workspace("root:team").get(LOGICAL_CLUSTER).await?.expect(404).map(drop)
}

#[tokio::test]
async fn nothing_slips_into_a_namespace_that_is_being_deleted() -> Result<()> {
    let server = warren().start().await?;
    let client = workspace(&server.admin(), "team").await?;
    for round in 0..10 {
        let namespace = format!("/api/v1/namespaces/n{round}");
        client.post("/api/v1/namespaces", &json!({"metadata": {"name": format!("n{round}")}})).await?.ok()?;
        let maps = format!("{namespace}/configmaps");
        let requests = (0..40).map(async |n| match n {
            20 => client.delete(&namespace).await,
            _ => client.post(&maps, &config_map(&format!("c{n}"))).await,
        });
        for answer in join_all(requests).await {
            let answer = answer?;
            assert!([200, 201, 403, 404].contains(&answer.status), "{}", answer.text());
        }
        until_gone(&client, &namespace).await?;
        assert_eq!(names(&client.get(&maps).await?.ok()?), [""; 0]);
    }
    Ok(())
}

#[tokio::test]
async fn a_hundred_concurrent_creates_against_a_quota_of_ten_yield_ten() -> Result<()> {
    for launch in [warren(), warren().own_etcd()] {
        let server = launch.start().await?;
        let client = workspace(&server.admin(), "team").await?;
        // The workspace-wide quota also counts what is in the other namespace.
        for (resource, annotations, namespaces) in [
            ("secrets", json!({}), ["default"; 2]),
            (
                "count/leases.coordination.k8s.io",
                json!({"experimental.quota.kcp.io/cluster-scoped": "true"}),
                ["default", "kube-system"],
            ),
        ] {
            let quota = json!({"metadata": {"generateName": "q", "annotations": annotations}, "spec": {"hard": {resource: "10"}}});
            let quotas = "/api/v1/namespaces/default/resourcequotas";
            let quota = client.post(quotas, &quota).await?.ok()?;
            let (group, plural) =
                if resource == "secrets" { ("api", "secrets") } else { ("apis/coordination.k8s.io", "leases") };
            let creates = (0..100).map(async |n| {
                client
                    .post(
                        &format!("/{group}/v1/namespaces/{}/{plural}", namespaces[n % 2]),
                        &json!({"metadata": {"name": format!("o{n}")}}),
                    )
                    .await
            });
            let codes: Vec<u16> = try_join_all(creates).await?.iter().map(|answer| answer.status).collect();
            assert_eq!([201, 403].map(|wanted| codes.iter().filter(|code| **code == wanted).count()), [10, 90]);
            let path = format!("{quotas}/{}", quota["metadata"]["name"].as_str().unwrap());
            until(&client, &path, |quota| quota["status"]["used"][resource] == "10").await?;
        }
    }
    Ok(())
}

#[tokio::test]
async fn events_expire() -> Result<()> {
    let server = warren().flags(["--event-ttl=1s"]).start().await?;
    let event = json!({"metadata": {"name": "e"}, "involvedObject": {"namespace": "default"}});
    server.admin().post("/api/v1/namespaces/default/events", &event).await?.ok()?;
    until_gone(&server.admin(), "/apis/events.k8s.io/v1/namespaces/default/events/e").await
}

#[tokio::test]
async fn an_owner_in_another_namespace_counts_as_gone_and_an_event_says_so() -> Result<()> {
    let server = warren().start().await?;
    let root = server.admin();
    let owner = root.post("/api/v1/namespaces/kcp-system/configmaps", &config_map("owner")).await?.ok()?;
    for (name, kind, owners_name) in [("child", "ConfigMap", "owner"), ("confused", "Secret", "other")] {
        let mut child = config_map(name);
        child["metadata"]["ownerReferences"] =
            json!([{"apiVersion": "v1", "kind": kind, "name": owners_name, "uid": owner["metadata"]["uid"]}]);
        root.post(CONFIG_MAPS, &child).await?.ok()?;
        until_gone(&root, &format!("{CONFIG_MAPS}/{name}")).await?;
        let about = format!("/api/v1/events?fieldSelector=involvedObject.name%3D{name}");
        assert_eq!(root.get(&about).await?.ok()?["items"][0]["reason"], "OwnerRefInvalidNamespace");
    }
    Ok(())
}
