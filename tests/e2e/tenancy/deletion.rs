//! Deleting a workspace.

use std::collections::BTreeMap;
use std::process::Command;

use anyhow::Result;
use futures_util::future::try_join_all;
use serde_json::{Value, json};
use warren_harness::{MERGE_PATCH, Server};

use crate::support::{
    CLUSTER_ROLE_BINDINGS, CONFIG_MAPS, LOGICAL_CLUSTER, WIDGETS, WORKSPACES, cluster_name, condition, config_map,
    establish, example_crd, example_widget, role_binding, settled, until, until_gone, warren, workspace,
};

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
        let listed: Value = serde_json::from_slice(&output.stdout)?;
        let mut rows = BTreeMap::from_iter(listed["kvs"].as_array().unwrap().iter().map(pair));
        // The leader renews this every few seconds.
        rows.remove("system:admin/leases.coordination.k8s.io/kube-system/kcp-controllers");
        return Ok(rows);
    }
    server.process.terminate().await?;
    let rows = embedded_rows(server)?;
    server.restart().await.map(|()| rows)
}

/// Every key and value in the embedded store of a server that has stopped.
pub fn embedded_rows(server: &Server) -> Result<BTreeMap<String, Vec<u8>>> {
    let database = rusqlite::Connection::open(server.root_directory().join("warren.db"))?;
    let mut query = database.prepare("SELECT key, value FROM objects")?;
    Ok(query.query_map([], |row| Ok((row.get(0)?, row.get(1)?)))?.collect::<Result<_, _>>()?)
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
    for (key, value) in &after {
        assert_eq!(String::from_utf8_lossy(value), String::from_utf8_lossy(&expected[key]), "{key} changed");
    }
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
