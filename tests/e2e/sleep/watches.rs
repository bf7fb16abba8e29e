//! Watches go on across a sleep, and keep nothing awake.

use anyhow::Result;
use serde_json::json;
use warren_harness::{MERGE_PATCH, Watch};
use warren_meta::Object;

use super::on_both_backends;
use crate::sharing::{accept, bind, claim, provider};
use crate::support::{
    CLUSTER_ROLE_BINDINGS, CONFIG_MAPS, WIDGETS, asleep, config_map, establish, example_crd, hand_over, master,
    role_binding, version_of, widget, workspace,
};

async fn next(watch: &mut Watch) -> Result<String> {
    let event = watch.next().await?;
    Ok(format!("{} {}", event["type"].text(), event["object"].name()))
}

#[tokio::test]
async fn a_watch_gets_each_change_once_and_ends_with_its_role() -> Result<()> {
    for launch in on_both_backends() {
        let server = launch.start().await?;
        let tenant = workspace(&server.admin(), "tenant").await?;
        let ann = hand_over(&server, &tenant, "ann").await?;
        establish(&ann, &example_crd()).await?;
        let created = ann.post(WIDGETS, &widget("w", 1)).await?.ok()?;
        asleep(&server).await?;
        let mut watch = ann.watch(WIDGETS).await?;
        assert_eq!(next(&mut watch).await?, "ADDED w");

        asleep(&server).await?;
        tenant.patch(&format!("{WIDGETS}/w"), MERGE_PATCH, &json!({"spec": {"size": 2}})).await?.ok()?;
        asleep(&server).await?;
        tenant.delete(&format!("{WIDGETS}/w")).await?.ok()?;
        asleep(&server).await?;
        let mut resumed = ann.watch(&format!("{WIDGETS}?resourceVersion={}", version_of(&created))).await?;
        asleep(&server).await?;
        tenant.post(WIDGETS, &widget("before", 1)).await?.ok()?;
        tenant.delete(&format!("{CLUSTER_ROLE_BINDINGS}/ann")).await?.ok()?;
        tenant.post(WIDGETS, &widget("after", 1)).await?.ok()?;

        for watch in [&mut watch, &mut resumed] {
            for wanted in ["MODIFIED w", "DELETED w", "ADDED before"] {
                assert_eq!(next(watch).await?, wanted);
            }
            assert_eq!(watch.next_line().await?, None);
        }
    }
    Ok(())
}

#[tokio::test]
async fn a_change_of_the_operators_roles_wakes_no_watched_workspace() -> Result<()> {
    for launch in on_both_backends() {
        let server = launch.start().await?;
        let tenant = workspace(&server.admin(), "tenant").await?;
        let everywhere = master(&server).await?.workspace("system:admin");
        everywhere.post(CLUSTER_ROLE_BINDINGS, &role_binding("operator", "cluster-admin", "operator")).await?.ok()?;
        let path = format!("{CONFIG_MAPS}?fieldSelector=metadata.name%3Dlate");
        let mut of_ann = hand_over(&server, &tenant, "ann").await?.watch(&path).await?;
        let mut of_operator = tenant.with_token(server.token("operator")?)?.watch(&path).await?;

        let before = asleep(&server).await?;
        everywhere.delete(&format!("{CLUSTER_ROLE_BINDINGS}/operator")).await?.ok()?;
        assert_eq!(of_operator.next_line().await?, None);
        assert_eq!(asleep(&server).await?, before);
        tenant.post(CONFIG_MAPS, &config_map("late")).await?.ok()?;
        assert_eq!(next(&mut of_ann).await?, "ADDED late");
    }
    Ok(())
}

#[tokio::test]
async fn a_provider_follows_what_it_claims_while_all_sleep() -> Result<()> {
    let claims = || json!([{"resource": "configmaps", "verbs": ["*"]}]);
    for launch in on_both_backends() {
        let server = launch.start().await?;
        let (provider, base) = provider(&server.admin(), "provider").await?;
        claim(&provider, claims()).await?;
        let consumer = workspace(&server.admin(), "consumer").await?;
        let stranger = workspace(&server.admin(), "stranger").await?;
        bind(&consumer, "provider").await?;
        accept(&consumer, claims()).await?;
        asleep(&server).await?;
        let shared = server.user("operator")?.at(&format!("{base}/*"));
        let mut watch = shared.watch("/api/v1/configmaps?fieldSelector=metadata.name%3Dsettings").await?;

        asleep(&server).await?;
        stranger.post(CONFIG_MAPS, &config_map("settings")).await?.ok()?;
        asleep(&server).await?;
        let created = consumer.post(CONFIG_MAPS, &config_map("settings")).await?.ok()?;
        let event = watch.next().await?;
        assert_eq!((event["type"].text(), event["object"].uid()), ("ADDED", created.uid()));
        asleep(&server).await?;
        accept(&consumer, json!([])).await?;
        assert_eq!(next(&mut watch).await?, "DELETED settings");
    }
    Ok(())
}
