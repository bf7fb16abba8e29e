//! `kubectl ws tree` where not every workspace can answer.

use anyhow::Result;
use serde_json::json;
use warren_harness::eventually;

use crate::shards::pair::{Pair, bind};
use crate::support::*;

#[tokio::test]
async fn workspaces_that_are_elsewhere_moving_or_being_deleted_are_marked() -> Result<()> {
    let mut pair = Pair::start().await?;
    let root = pair.top();
    bind(&root, "root", "migration.kcp.io").await?;
    pair.workspace(&root, "far", "other").await?;
    let (leaving, moving) =
        (pair.workspace(&root, "leaving", "root").await?, pair.workspace(&root, "moving", "root").await?);
    pair.workspace(&pair.workspace(&root, "near", "root").await?.client, "inner", "root").await?;
    let held = json!({"metadata": {"name": "held", "finalizers": ["example.com/hold"]}});
    leaving.client.post(CONFIG_MAPS, &held).await?.ok()?;
    root.delete(&format!("{WORKSPACES}/leaving")).await?.ok()?;
    // A move to a shard that is down does not end.
    pair.other.process.kill();
    let migration = json!({
        "apiVersion": "migration.kcp.io/v1alpha1", "kind": "LogicalClusterMigration", "metadata": {"name": "stuck"},
        "spec": {"logicalCluster": moving.cluster, "destinationShard": "other"},
    });
    root.post("/apis/migration.kcp.io/v1alpha1/logicalclustermigrations", &migration).await?.ok()?;
    eventually("it to close", async || moving.client.get(CONFIG_MAPS).await?.expect(503)).await?;

    let tree = ["└── root", "├── far [", "├── leaving [deleting]", "├── moving [", "└── near", "└── inner"];
    for command in ["kubectl ws tree", "kubectl ws tree --wide"] {
        let said = expect_on(&pair.root, command, &tree).await?;
        let line = |name: &str| said.lines().find(|line| line.contains(name)).unwrap_or_default();
        assert!(line("far").contains("[not listed: the logical cluster is on another shard]"), "{said}");
        assert!(line("moving").contains("[not listed: the logical cluster is being moved"), "{said}");
    }

    // The browser shows the one that is being deleted, and gets past the two that it cannot unfold.
    let script = r"
        python3 tests/interop/python/terminal.py '[deleting]' $'jljjljlj\r' kubectl ws -i
        kubectl ws . --short
    ";
    expect_on(&pair.root, script, &["root:near:inner"]).await.map(drop)
}
