//! Where the operator's settings on a workspace go, and how an inactive workspace is deleted.

use anyhow::Result;
use serde_json::{Value, json};
use warren_harness::{MERGE_PATCH, eventually};

use super::{on_types, typed_workspace};
use crate::sharing::{bind, claim, provider};
use crate::support::{
    CONFIG_MAPS, LOGICAL_CLUSTER, TYPES, WIDGETS, WORKSPACES, config_map, grant, hand_over, master, tenancy, until,
    until_gone, warren, widget, workspace,
};

fn metadata(field: &str, key: &str, value: &str) -> Value {
    json!({"metadata": {field: {key: value}}})
}

#[tokio::test]
async fn the_deletion_of_an_inactive_workspace_ends_and_its_users_stay_out() -> Result<()> {
    let server = warren().user("operator", &[]).user("ann", &[]).start().await?;
    let (root, operator) = (server.admin(), server.user("operator")?);
    let (provider, base) = provider(&root, "provider").await?;
    claim(&provider, json!([])).await?;
    let reading = json!([{"verbs": ["list"], "apiGroups": [""], "resources": ["configmaps"]}]);
    // One terminator acts with permissions of its own, and the other as the workspace's creator.
    for (name, permissions) in [("narrow", reading), ("wide", Value::Null)] {
        let universal = json!({"with": [{"path": "root", "name": "universal"}]});
        let spec = json!({"terminator": true, "terminatorPermissions": permissions, "extend": universal});
        root.post(TYPES, &tenancy("WorkspaceType", name, spec)).await?.ok()?;
        grant(&root, "operator", on_types("terminate", name)).await?;
        let parent = hand_over(&server, &workspace(&root, name).await?, "ann").await?;
        grant(&root, "ann", on_types("use", name)).await?;
        let cluster = typed_workspace(&parent, name, "Ready").await?;
        let (inside, ann) = (root.workspace(&cluster), parent.workspace(&cluster));
        bind(&inside, "provider").await?;
        for (path, mut object) in [(WIDGETS, widget("held", 1)), (CONFIG_MAPS, config_map("held"))] {
            object["metadata"]["finalizers"] = json!(["example.com/hold"]);
            ann.post(path, &object).await?.ok()?;
        }
        let inactive = metadata("annotations", "core.kcp.io/inactive", "true");
        inside.patch(LOGICAL_CLUSTER, MERGE_PATCH, &inactive).await?.ok()?;
        let serving = operator.at(&format!("{base}/{cluster}"));
        serving.get(WIDGETS).await?.expect(403)?;

        parent.delete(&format!("{WORKSPACES}/typed")).await?.ok()?;
        let terminator = operator.at(&format!("/services/terminatingworkspaces/root:{name}/clusters/{cluster}"));
        eventually("the terminator's turn", async || terminator.get(LOGICAL_CLUSTER).await?.ok()).await?;
        terminator.get(CONFIG_MAPS).await?.ok()?;
        ann.get(CONFIG_MAPS).await?.expect(403)?;
        let done = json!({"status": {"terminators": null}});
        terminator.patch(&format!("{LOGICAL_CLUSTER}/status"), MERGE_PATCH, &done).await?.ok()?;

        let (held, release) = (format!("{WIDGETS}/held"), json!({"metadata": {"finalizers": null}}));
        until(&serving, &held, |widget| widget["metadata"]["deletionTimestamp"].is_string()).await?;
        ann.patch(&held, MERGE_PATCH, &release).await?.expect(403)?;
        serving.patch(&held, MERGE_PATCH, &release).await?.ok()?;
        // Nobody else can take off a finalizer of the workspace's own.
        inside.patch(&format!("{CONFIG_MAPS}/held"), MERGE_PATCH, &release).await?.ok()?;
        until_gone(&parent, &format!("{WORKSPACES}/typed")).await?;
    }
    Ok(())
}

#[tokio::test]
async fn a_setting_in_a_place_where_it_has_no_effect_is_refused_with_the_right_place() -> Result<()> {
    let server = warren().start().await?;
    let root = master(&server).await?;
    let tenant = workspace(&root, "tenant").await?;
    let path = format!("{WORKSPACES}/tenant");
    for (client, path, field, key, value) in [
        (&root, path.as_str(), "annotations", "core.kcp.io/inactive", "true"),
        (&root, &path, "annotations", "core.kcp.io/max-total-objects", "5"),
        (&root, &path, "annotations", "warren.io/max-bytes", "5"),
        (&root, &path, "annotations", "authorization.kcp.io/required-groups", "staff"),
        (&root, &path, "labels", "warren.io/max-watches", "5"),
        (&root, &format!("{TYPES}/universal"), "annotations", "warren.io/max-workspaces", "5"),
        (&tenant, LOGICAL_CLUSTER, "labels", "core.kcp.io/inactive", "true"),
    ] {
        let refusal = client.patch(path, MERGE_PATCH, &metadata(field, key, value)).await?.expect(403)?.text();
        assert!(refusal.contains(&format!("kubectl annotate logicalcluster cluster {key}=")), "{refusal}");
    }
    let mut limited = tenancy("Workspace", "limited", json!({}));
    limited["metadata"]["annotations"] = json!({"warren.io/max-bytes": "5"});
    root.post(WORKSPACES, &limited).await?.expect(403)?;
    let misspelt = metadata("annotations", "core.kcp.io/inactive", "True");
    assert!(tenant.patch(LOGICAL_CLUSTER, MERGE_PATCH, &misspelt).await?.expect(403)?.text().contains("true or false"));
    Ok(())
}
