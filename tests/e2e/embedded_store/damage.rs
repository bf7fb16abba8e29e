//! Damage to what a sleeping workspace has stored, on both backends, and `warren check-store`.

use std::process::Command;

use anyhow::Result;
use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::json;
use warren_harness::{Launch, Server};

use crate::operations::metric;
use crate::support::*;

/// Returns whether the command succeeds, and what it prints.
fn check_store(server: &Server, flags: &[&str]) -> Result<(bool, String)> {
    let mut command = Command::new(WARREN);
    match &server.etcd {
        Some(etcd) => command.args(["check-store", "--etcd-servers", &etcd.url()]),
        None => command.args(["check-store", "--root-directory"]).arg(server.root_directory()),
    };
    let output = command.args(flags).output()?;
    Ok((output.status.success(), String::from_utf8([output.stdout, output.stderr].concat())?))
}

/// Spoils the value of one key, and removes another key, behind a stopped server's back.
async fn damage(server: &Server, spoilt: &str, removed: &str) -> Result<()> {
    let Some(etcd) = &server.etcd else {
        let file = rusqlite::Connection::open(server.root_directory().join("warren.db"))?;
        assert_eq!(file.execute("UPDATE objects SET value = x'020000' WHERE key = ?", [spoilt])?, 1);
        assert_eq!(file.execute("DELETE FROM objects WHERE key = ?", [removed])?, 1);
        return Ok(());
    };
    let [spoilt, removed] = [spoilt, removed].map(|key| BASE64_STANDARD.encode(format!("/warren/objects/{key}")));
    etcd.call("/v3/kv/put", &json!({"key": spoilt, "value": "AgAA"})).await?;
    assert!(etcd.call("/v3/kv/deleterange", &json!({"key": removed})).await?.contains(r#""deleted":"1""#));
    Ok(())
}

async fn damage_fails_its_workspace_alone(launch: Launch) -> Result<()> {
    let mut server = launch.start().await?;
    let mut clusters = Vec::new();
    for name in ["spoilt", "parent", "whole"] {
        let tenant = workspace(&server.admin(), name).await?;
        tenant.post(CONFIG_MAPS, &config_map("kept")).await?.ok()?;
        clusters.push(cluster_name(&tenant).await?);
    }
    workspace(&server.admin().workspace("root:parent"), "child").await?;
    settled(&server).await?;
    if server.etcd.is_none() {
        assert!(check_store(&server, &[])?.1.contains("another server is using it"));
    }
    server.process.terminate().await?;
    assert!(check_store(&server, &[])?.0);

    // Without its LogicalCluster, a cluster that seemed whole would pass for deleted.
    let spoilt = format!("{}/configmaps/default/kube-root-ca.crt", clusters[0]);
    damage(&server, &spoilt, &format!("{}/logicalclusters.core.kcp.io//cluster", clusters[1])).await?;
    server.restart().await?;
    for name in ["root:spoilt", "root:parent"] {
        let refusal = server.admin().workspace(name).get(CONFIG_MAPS).await?.expect(500)?.text();
        assert!(refusal.contains(&format!("the workspace {name} ")), "{refusal}");
    }
    assert_eq!(metric(&server, "warren_damaged_clusters").await?, 2.0);
    for name in ["root:whole", "root:parent:child"] {
        server.admin().workspace(name).post(CONFIG_MAPS, &config_map("later")).await?.ok()?;
    }
    for name in ["spoilt", "parent"] {
        assert_eq!(server.admin().get(&format!("{WORKSPACES}/{name}")).await?.ok()?["status"]["phase"], "Ready");
    }
    server.process.terminate().await?;

    let (is_whole, report) = check_store(&server, &[])?;
    assert!(!is_whole && report.contains(&format!("{spoilt:?} is damaged")), "{report}");
    assert!(report.contains(&format!("{}: ", clusters[1])) && !report.contains(&clusters[2]), "{report}");
    assert!(check_store(&server, &["--discard-damaged"])?.0 && check_store(&server, &[])?.0);
    server.restart().await?;
    server.admin().workspace("root:spoilt").get(&format!("{CONFIG_MAPS}/kept")).await?.ok().map(drop)
}

#[tokio::test]
async fn on_the_embedded_store() -> Result<()> {
    damage_fails_its_workspace_alone(warren()).await
}

#[tokio::test]
async fn on_etcd() -> Result<()> {
    damage_fails_its_workspace_alone(warren().own_etcd()).await
}
