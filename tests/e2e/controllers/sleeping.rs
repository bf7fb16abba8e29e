//! What is due in a sleeping workspace happens, also across a crash, and a start wakes nothing else.

use anyhow::{Result, ensure};
use serde_json::{Value, json};
use warren_harness::{Launch, MERGE_PATCH, Server, eventually};

use crate::operations::metric;
use crate::sharing::{EXPORT, accept, bind, claim, provider, schema};
use crate::support::{
    BINDINGS, CONFIG_MAPS, EXPORTS, SCHEMAS, SECRETS, SLEEPY, WORKSPACES, asleep, condition, config_map, loads, master,
    settled, until, until_gone, warren, workspace,
};

const EVENTS: &str = "/api/v1/namespaces/default/events";
/// More than a fan-out loads at once.
const CONSUMERS: usize = 12;

fn on_both_backends() -> [Launch; 2] {
    [warren(), warren().own_etcd()].map(|launch| launch.flags([SLEEPY]))
}

async fn checkpointed(server: &Server) -> Result<()> {
    eventually("all checkpoints to be stored", async || {
        asleep(server).await?;
        let left = metric(server, "warren_controller_unsettled_clusters").await?;
        ensure!(left == 0.0, "{left} are left");
        Ok(())
    })
    .await
}

/// Waits until the objects of all workspaces are as wanted. A wildcard list wakes none of them.
async fn until_everywhere(server: &Server, path: &str, wanted: impl Fn(&[Value]) -> bool) -> Result<()> {
    let everywhere = master(server).await?.workspace("*");
    until(&everywhere, path, |list| wanted(list["items"].as_array().unwrap())).await.map(drop)
}

#[tokio::test]
async fn an_event_expires_in_a_sleeping_workspace() -> Result<()> {
    let mut server = warren().flags([SLEEPY, "--event-ttl=7s"]).start().await?;
    let tenant = workspace(&server.admin(), "tenant").await?;
    let event = json!({"metadata": {"name": "e"}, "involvedObject": {"namespace": "default"}});
    for is_killed in [false, true] {
        tenant.post(EVENTS, &event).await?.ok()?;
        checkpointed(&server).await?;
        if is_killed {
            server.restart().await?;
        }
        until_everywhere(&server, "/api/v1/events", <[Value]>::is_empty).await?;
    }
    Ok(())
}

#[tokio::test]
async fn a_providers_changes_reach_sleeping_consumers() -> Result<()> {
    for launch in on_both_backends() {
        let mut server = launch.user("operator", &[]).start().await?;
        let root = server.admin();
        let (provider, _) = provider(&root, "provider").await?;
        let claims = json!([{"resource": "secrets", "verbs": ["*"]}]);
        for number in 0..CONSUMERS {
            let tenant = workspace(&root, &format!("tenant-{number}")).await?;
            bind(&tenant, "provider").await?;
            accept(&tenant, claims.clone()).await?;
            tenant.post(SECRETS, &json!({"metadata": {"name": "wanted"}})).await?.ok()?;
        }
        let bindings = format!("{BINDINGS}?fieldSelector=metadata.name%3Dprovider");
        let all = |items: &[Value], is_so: &dyn Fn(&Value) -> bool| items.len() == CONSUMERS && items.iter().all(is_so);

        checkpointed(&server).await?;
        claim(&provider, claims).await?;
        let is_labelled = |secret: &Value| secret["metadata"]["labels"].to_string().contains("claimed.internal");
        let secrets = "/api/v1/secrets?fieldSelector=metadata.name%3Dwanted";
        until_everywhere(&server, secrets, |items| all(items, &is_labelled)).await?;

        provider.post(SCHEMAS, &schema("v2")).await?.ok()?;
        checkpointed(&server).await?;
        let name = "v2.widgets.example.com";
        let resources = json!([{"group": "example.com", "name": "widgets", "schema": name, "storage": {"crd": {}}}]);
        provider.patch(EXPORT, MERGE_PATCH, &json!({"spec": {"resources": resources}})).await?.ok()?;
        server.restart().await?;
        let is_new = |binding: &Value| binding["status"]["boundResources"][0]["schema"]["name"] == name;
        until_everywhere(&server, &bindings, |items| all(items, &is_new)).await?;

        checkpointed(&server).await?;
        server.admin().workspace("root:provider").delete(&format!("{EXPORTS}/widgets")).await?.ok()?;
        server.restart().await?;
        let is_told = |binding: &Value| condition(binding, "APIExportValid")["status"] == "False";
        until_everywhere(&server, &bindings, |items| all(items, &is_told)).await?;
    }
    Ok(())
}

#[tokio::test]
async fn the_deletion_of_a_sleeping_tree_goes_on_after_a_kill() -> Result<()> {
    for launch in on_both_backends() {
        let mut server = launch.start().await?;
        let parent = workspace(&server.admin(), "parent").await?;
        for name in ["a", "b", "c"] {
            let grandchild = workspace(&workspace(&parent, name).await?, "leaf").await?;
            grandchild.post(CONFIG_MAPS, &config_map("doomed")).await?.ok()?;
        }
        workspace(&server.admin(), "bystander").await?.post(CONFIG_MAPS, &config_map("kept")).await?.ok()?;
        checkpointed(&server).await?;

        server.admin().delete(&format!("{WORKSPACES}/parent")).await?.ok()?;
        server.restart().await?;
        until_gone(&server.admin(), &format!("{WORKSPACES}/parent")).await?;
        let maps = "/api/v1/configmaps?fieldSelector=metadata.name!%3Dkube-root-ca.crt";
        until_everywhere(&server, maps, |items| items.len() == 1 && items[0]["metadata"]["name"] == "kept").await?;
    }
    Ok(())
}

#[tokio::test]
async fn a_start_over_settled_data_wakes_nothing() -> Result<()> {
    for launch in on_both_backends() {
        let mut server = launch.start().await?;
        let parent = workspace(&server.admin(), "parent").await?;
        provider(&server.admin(), "provider").await?;
        for number in 0..CONSUMERS {
            bind(&workspace(&parent, &format!("tenant-{number}")).await?, "provider").await?;
        }
        checkpointed(&server).await?;
        server.restart().await?;
        checkpointed(&server).await?;
        assert_eq!(loads(&server).await?, 0.0, "after a kill");

        // A stop has time for the checkpoints of the last writes.
        for path in ["root", "root:parent", "root:parent:tenant-0"] {
            server.admin().workspace(path).post(CONFIG_MAPS, &config_map("late")).await?.ok()?;
        }
        settled(&server).await?;
        server.process.terminate().await?;
        server.restart().await?;
        checkpointed(&server).await?;
        assert_eq!(loads(&server).await?, 0.0, "after a stop");
    }
    Ok(())
}
