//! Initializers, terminators, maintained bindings, home workspaces, inactive clusters and batteries.

mod inactive;
mod type_changes;

use anyhow::Result;
use futures_util::future::try_join_all;
use serde_json::{Value, json};
use warren_harness::{Client, MERGE_PATCH};

use crate::support::{
    BINDINGS, CONFIG_MAPS, LOGICAL_CLUSTER, LOGICAL_CLUSTERS, SECRETS, TYPES, WORKSPACES, config_map, grant, grant_all,
    master, names, tenancy, until, until_gone, until_logged, until_ready, warren, workspace,
};

/// Creates the workspace `typed` of a type, and returns its cluster's name.
async fn typed_workspace(root: &Client, workspace_type: &str, phase: &str) -> Result<String> {
    root.post(WORKSPACES, &tenancy("Workspace", "typed", json!({"type": {"name": workspace_type}}))).await?.ok()?;
    let found = until(root, &format!("{WORKSPACES}/typed"), |found| found["status"]["phase"] == phase).await?;
    Ok(found["spec"]["cluster"].as_str().unwrap().into())
}

fn on_types(verb: &str, name: &str) -> Value {
    json!({"verbs": [verb], "apiGroups": ["tenancy.kcp.io"], "resources": ["workspacetypes"], "resourceNames": [name]})
}

#[tokio::test]
async fn a_workspace_is_ready_once_each_initializer_has_taken_its_own_entry_off() -> Result<()> {
    let server = warren().user("operator", &[]).user("ann", &[]).start().await?;
    let (root, operator) = (server.admin(), server.user("operator")?);
    let permissions = json!([{"verbs": ["create"], "apiGroups": [""], "resources": ["configmaps"]}]);
    root.post(
        TYPES,
        &tenancy("WorkspaceType", "narrow", json!({"initializer": true, "initializerPermissions": permissions})),
    )
    .await?
    .ok()?;
    let wide = json!({"initializer": true, "extend": {"with": [{"path": "root", "name": "narrow"}]}});
    root.post(TYPES, &tenancy("WorkspaceType", "wide", wide)).await?.ok()?;
    let published =
        until(&root, &format!("{TYPES}/narrow"), |found| found["status"]["virtualWorkspaces"].is_array()).await?;
    let url = published["status"]["virtualWorkspaces"][0]["url"].as_str().unwrap();
    let all = operator.at(&format!("{url}/clusters/*"));
    all.get(LOGICAL_CLUSTERS).await?.expect(403)?;
    grant(&root, "operator", on_types("initialize", "narrow")).await?;
    let mut watch = all.watch(LOGICAL_CLUSTERS).await?;

    let cluster = typed_workspace(&root, "wide", "Initializing").await?;
    let added = watch.next().await?;
    assert_eq!(
        (&added["type"], &added["object"]["status"]["initializers"]),
        (&json!("ADDED"), &json!(["root:narrow", "root:wide"]))
    );
    let narrow = operator.at(&format!("{url}/clusters/{cluster}"));
    narrow.post(CONFIG_MAPS, &config_map("seeded")).await?.ok()?;
    narrow.get(SECRETS).await?.expect(403)?;
    operator.at(&format!("{url}/clusters/root")).post(CONFIG_MAPS, &config_map("x")).await?.expect(403)?;

    let (status, leave) =
        (format!("{LOGICAL_CLUSTER}/status"), |rest: &[&str]| json!({"status": {"initializers": rest}}));
    for wrong in
        [leave(&[]), leave(&["root:narrow"]), json!({"status": {"initializers": ["root:wide"], "phase": "Ready"}})]
    {
        narrow.patch(&status, MERGE_PATCH, &wrong).await?.expect(422)?;
    }
    narrow.patch(LOGICAL_CLUSTER, MERGE_PATCH, &json!({})).await?.expect(405)?;
    let inside = root.workspace(&cluster);
    grant_all(&inside, "ann").await?;
    server.user("ann")?.workspace(&cluster).patch(&status, MERGE_PATCH, &leave(&[])).await?.expect(403)?;

    narrow.patch(&status, MERGE_PATCH, &leave(&["root:wide"])).await?.ok()?;
    watch.until(|event| event["type"] == "DELETED").await?;
    narrow.post(CONFIG_MAPS, &config_map("late")).await?.expect(403)?;
    narrow.get(LOGICAL_CLUSTER).await?.expect(404)?;

    // A type that lists no permissions acts as the workspace's creator.
    grant(&root, "operator", on_types("initialize", "wide")).await?;
    let wide = operator.at(&format!("/services/initializingworkspaces/root:wide/clusters/{cluster}"));
    let review = wide.post("/apis/authentication.k8s.io/v1/selfsubjectreviews", &json!({})).await?.ok()?;
    assert_eq!(review["status"]["userInfo"]["username"], "kcp-admin");
    wide.patch(&status, MERGE_PATCH, &leave(&[])).await?.ok()?;
    until_ready(&root, "typed").await.map(drop)
}

#[tokio::test]
async fn the_content_is_kept_until_the_terminator_is_done() -> Result<()> {
    let server = warren().start().await?;
    let (root, path) = (server.admin(), format!("{WORKSPACES}/typed"));
    root.post(TYPES, &tenancy("WorkspaceType", "billed", json!({"terminator": true}))).await?.ok()?;
    let cluster = typed_workspace(&root, "billed", "Ready").await?;
    root.workspace(&cluster).post(CONFIG_MAPS, &config_map("invoice")).await?.ok()?;
    let terminator = root.at(&format!("/services/terminatingworkspaces/root:billed/clusters/{cluster}"));
    terminator.get(CONFIG_MAPS).await?.expect(403)?;

    assert_eq!(root.delete(&path).await?.ok()?["status"]["phase"], "Terminating");
    until(&terminator, LOGICAL_CLUSTER, |found| found["status"]["conditions"].to_string().contains("TerminatorExists"))
        .await?;
    terminator.get(&format!("{CONFIG_MAPS}/invoice")).await?.ok()?;
    terminator
        .patch(&format!("{LOGICAL_CLUSTER}/status"), MERGE_PATCH, &json!({"status": {"terminators": null}}))
        .await?
        .ok()?;
    until_gone(&root, &path).await
}

#[tokio::test]
async fn maintained_bindings_reach_existing_workspaces_and_come_back() -> Result<()> {
    let server = warren().start().await?;
    let root = server.admin();
    root.post(TYPES, &tenancy("WorkspaceType", "base", json!({"defaultAPIBindingLifecycle": "Maintain"})))
        .await?
        .ok()?;
    root.post(
        TYPES,
        &tenancy("WorkspaceType", "heir", json!({"extend": {"with": [{"path": "root", "name": "base"}]}})),
    )
    .await?
    .ok()?;
    let inside = root.workspace(&typed_workspace(&root, "heir", "Ready").await?);
    let topology = json!({"spec": {"defaultAPIBindings": [{"path": "root", "export": "topology.kcp.io"}]}});
    root.patch(&format!("{TYPES}/base"), MERGE_PATCH, &topology).await?.ok()?;
    let first = until(&inside, BINDINGS, |list| list["items"][0]["status"]["phase"] == "Bound").await?;
    let path = format!("{BINDINGS}/{}", names(&first)[0]);
    inside.delete(&path).await?.ok()?;
    until(&inside, &path, |again| again["metadata"]["uid"] != first["items"][0]["metadata"]["uid"]).await.map(drop)
}

#[tokio::test]
async fn a_user_gets_a_home_of_its_own() -> Result<()> {
    let launch = warren().user("ann", &["staff"]).user("Bob@example.com", &["staff"]).user("guest", &[]);
    let server = launch.flags(["--home-workspaces-home-creator-groups=staff"]).start().await?;
    let home = format!("{WORKSPACES}/~");
    for (name, other) in [("ann", "Bob@example.com"), ("Bob@example.com", "ann")] {
        let user = server.user(name)?;
        let found = until(&user, &home, |found| found["status"]["phase"] == "Ready").await?;
        workspace(&user.at(found["spec"]["URL"].as_str().unwrap()), "project").await?;
        user.workspace(&format!("user:{name}:project")).post(CONFIG_MAPS, &config_map("mine")).await?.ok()?;
        server.user(other)?.workspace(&format!("user:{name}")).get(CONFIG_MAPS).await?.expect(403)?;
    }
    server.user("guest")?.get(&home).await?.expect(403).map(drop)
}

#[tokio::test]
async fn only_the_operator_closes_a_workspace_or_changes_its_limit() -> Result<()> {
    let server = warren().user("ann", &[]).flags(["--logical-cluster-total-object-limit=100"]).start().await?;
    let admin = workspace(&server.admin(), "team").await?;
    grant_all(&admin, "ann").await?;
    let ann = server.user("ann")?.workspace("root:team");
    let annotate = |key: &str, value: Value| json!({"metadata": {"annotations": {key: value}}});
    let (close, raise) =
        (annotate("core.kcp.io/inactive", json!("true")), annotate("core.kcp.io/max-total-objects", json!("0")));
    for patch in [&close, &raise] {
        ann.patch(LOGICAL_CLUSTER, MERGE_PATCH, patch).await?.expect(403)?;
    }

    let objects: Vec<Value> = (0..100).map(|n| config_map(&format!("c{n}"))).collect();
    let answers = try_join_all(objects.iter().map(|object| ann.post(CONFIG_MAPS, object))).await?;
    // It starts with ten objects, and the grants above are four.
    assert_eq!(answers.iter().filter(|answer| answer.status == 201).count(), 86);
    assert!(ann.post(CONFIG_MAPS, &config_map("more")).await?.expect(403)?.text().contains("its limit is 100"));
    ann.post(
        "/api/v1/namespaces/default/events",
        &json!({"metadata": {"name": "e"}, "involvedObject": {"namespace": "default"}}),
    )
    .await?
    .ok()?;
    admin.patch(LOGICAL_CLUSTER, MERGE_PATCH, &raise).await?.ok()?;
    ann.post(CONFIG_MAPS, &config_map("more")).await?.ok()?;

    let master = master(&server).await?;
    let watches = [ann.watch(SECRETS).await?, master.workspace("*").watch("/api/v1/resourcequotas").await?];
    admin.patch(LOGICAL_CLUSTER, MERGE_PATCH, &close).await?.ok()?;
    for mut watch in watches {
        assert!(watch.next_line().await?.is_none());
    }
    assert!(
        master
            .workspace("root:team")
            .get(CONFIG_MAPS)
            .await?
            .expect(403)?
            .text()
            .contains("logical cluster is marked inactive")
    );
    until(&admin, LOGICAL_CLUSTER, |found| found["status"]["phase"] == "Inactive").await?;
    admin.patch(LOGICAL_CLUSTER, MERGE_PATCH, &annotate("core.kcp.io/inactive", Value::Null)).await?.ok()?;
    ann.get(SECRETS).await?.ok().map(drop)
}

#[tokio::test]
async fn batteries_and_identities_shape_root() -> Result<()> {
    let file = tempfile::NamedTempFile::new()?;
    std::fs::write(&file, "\u{feff}identities:\r\n- export: tenancy.kcp.io\r\n  identity: chosen\r\n")?;
    let launch = warren()
        .flags(["--batteries-included=-workspace-types,+user,+metrics-viewer", "--embedded-etcd-peer-port=2380"]);
    let server = launch.flags(["--root-identities-file".as_ref(), file.path()]).start().await?;
    let root = server.admin();
    assert_eq!(names(&root.get(TYPES).await?.ok()?), ["home", "root", "universal"]);
    workspace(&root, "plain").await?;
    let export = root.get("/apis/apis.kcp.io/v1alpha2/apiexports/tenancy.kcp.io").await?.ok()?;
    assert_eq!(export["status"]["identityHash"], warren_meta::digest::sha256_hex("chosen"));
    until_logged(&server.process, "--embedded-etcd-peer-port has no effect", 1).await?;

    let user = Client::from_kubeconfig(&server.kubeconfig(), Some("user")).await?;
    assert_eq!([user.get(WORKSPACES).await?.status, user.get(SECRETS).await?.status], [200, 403]);
    let secret = until(&root, &format!("{SECRETS}/metrics"), |secret| secret["data"]["token"].is_string()).await?;
    let token = base64::Engine::decode(&base64::prelude::BASE64_STANDARD, secret["data"]["token"].as_str().unwrap())?;
    root.at("").with_token(str::from_utf8(&token)?)?.get("/metrics").await?.expect(200).map(drop)
}
