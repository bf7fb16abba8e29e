//! What the controllers do for a tenant is that tenant's: its bytes, and its time.

use anyhow::{Result, ensure};
use futures_util::future::try_join_all;
use serde_json::{Value, json};
use warren_harness::{Client, MERGE_PATCH, eventually};
use warren_meta::Object;

use crate::support::*;

const ROLES: &str = "/apis/rbac.authorization.k8s.io/v1/clusterroles";
const EVENTS: &str = "/api/v1/namespaces/default/events";

/// Returns a role that [`aggregated`] selects, with one rule of about this size.
fn part(name: &str, bytes: usize) -> Value {
    let rule =
        json!({"verbs": ["get"], "apiGroups": [""], "resources": ["secrets"], "resourceNames": ["x".repeat(bytes)]});
    json!({"metadata": {"name": name, "labels": {"part": "true"}}, "rules": [rule]})
}

fn aggregated(name: &str) -> Value {
    json!({"metadata": {"name": name}, "aggregationRule": {"clusterRoleSelectors": [{"matchLabels": {"part": "true"}}]}})
}

async fn create_all(client: &Client, path: &str, objects: impl Iterator<Item = Value>) -> Result<()> {
    try_join_all(objects.map(async |object| client.post(path, &object).await?.ok())).await.map(drop)
}

async fn count_filled(tenant: &Client) -> Result<usize> {
    let roles = tenant.get(&format!("{ROLES}?labelSelector=!part")).await?.ok()?;
    Ok(roles["items"].items().iter().filter(|role| !role["rules"].items().is_empty()).count())
}

#[tokio::test]
async fn aggregated_roles_count_towards_the_limit_and_a_refusal_is_one_event() -> Result<()> {
    let server = warren().user("ann", &[]).flags(["--max-bytes-per-workspace=1000000"]).start().await?;
    let tenant = hand_over(&server, &workspace(&server.admin(), "tenant").await?, "ann").await?;
    create_all(&tenant, ROLES, (0..30).map(|number| aggregated(&format!("all-{number}")))).await?;
    tenant.post(ROLES, &part("large", 200_000)).await?.ok()?;

    let each_is_filled_or_refused = async || {
        let (filled, events) = (count_filled(&tenant).await?, tenant.get(EVENTS).await?.ok()?);
        ensure!(filled + events["items"].items().len() == 30, "{filled} are filled, and the events are {events}");
        Ok((filled, events))
    };
    let (filled, events) = eventually("each role's turn", each_is_filled_or_refused).await?;
    // The system may go a little beyond the limit.
    assert!((3..=5).contains(&filled), "{filled} roles are filled");
    for event in events["items"].items() {
        assert_eq!((event["type"].text(), event["reason"].text()), ("Warning", "WriteRefused"));
        assert!(event["message"].text().contains("its limit of"), "{event}");
        assert!(event["involvedObject"]["name"].text().starts_with("all-"), "{event}");
    }

    tenant.patch(&format!("{ROLES}/large"), MERGE_PATCH, &part("large", 10)).await?.ok()?;
    let all_filled = async || {
        ensure!(count_filled(&tenant).await? == 30);
        Ok(())
    };
    eventually("all roles to be filled", all_filled).await
}

#[tokio::test]
async fn an_aggregated_role_leaves_out_what_is_beyond_its_limit() -> Result<()> {
    let server = warren().user("ann", &[]).start().await?;
    let tenant = hand_over(&server, &workspace(&server.admin(), "tenant").await?, "ann").await?;
    for (name, bytes) in [("a", 1_100_000), ("b", 1_100_000), ("c", 1_100_001)] {
        tenant.post(ROLES, &part(name, bytes)).await?.ok()?;
    }
    tenant.post(ROLES, &aggregated("all")).await?.ok()?;
    let events = until(&tenant, EVENTS, |events| !events["items"].items().is_empty()).await?;
    assert!(events["items"][0]["message"].text().contains("3145728 bytes, which is the limit. c and"), "{events}");
    assert_eq!(tenant.get(&format!("{ROLES}/all")).await?.ok()?["rules"].items().len(), 1);
    Ok(())
}

#[tokio::test]
async fn an_aggregated_role_that_would_be_too_large_still_loses_a_withdrawn_rule() -> Result<()> {
    let server = warren().user("ann", &[]).start().await?;
    let tenant = hand_over(&server, &workspace(&server.admin(), "tenant").await?, "ann").await?;
    let all = format!("{ROLES}/all");
    create_all(&tenant, ROLES, [part("small", 10), part("a", 800_000), aggregated("all")].into_iter()).await?;
    until(&tenant, &all, |role| role["rules"].items().len() == 2).await?;
    tenant.post(ROLES, &part("b", 800_001)).await?.ok()?;
    until(&tenant, EVENTS, |events| events["items"][0]["reason"] == "WriteRefused").await?;
    tenant.delete(&format!("{ROLES}/small")).await?.ok()?;
    until(&tenant, &all, |role| role["rules"].items().len() == 1).await.map(drop)
}

#[tokio::test]
async fn a_namespace_that_takes_many_turns_counts_each_object_once_and_goes_with_the_last() -> Result<()> {
    let server = warren().user("ann", &[]).start().await?;
    let tenant = hand_over(&server, &workspace(&server.admin(), "tenant").await?, "ann").await?;
    let held = |number| json!({"metadata": {"name": format!("c{number}"), "finalizers": ["example.com/hold"]}});
    let (namespace, maps) = ("/api/v1/namespaces/app", "/api/v1/namespaces/app/configmaps");
    tenant.post("/api/v1/namespaces", &json!({"metadata": {"name": "app"}})).await?.ok()?;
    create_all(&tenant, maps, (0..300).map(held)).await?;
    tenant.delete(namespace).await?.ok()?;
    let waiting =
        until(&tenant, namespace, |own| condition(own, "NamespaceFinalizersRemaining")["status"] == "True").await?;
    let message = condition(&waiting, "NamespaceFinalizersRemaining")["message"].text();
    assert!(message.ends_with("example.com/hold in 300 resource instances"), "{message}");

    let free = json!({"metadata": {"finalizers": null}});
    let release = async |number| tenant.patch(&format!("{maps}/c{number}"), MERGE_PATCH, &free).await?.ok();
    try_join_all((0..300).map(release)).await?;
    until_gone(&tenant, namespace).await
}

#[tokio::test]
async fn an_aggregated_role_that_the_limit_keeps_from_growing_still_loses_a_withdrawn_rule() -> Result<()> {
    let server = warren().user("ann", &[]).flags(["--max-bytes-per-workspace=1000000"]).start().await?;
    let tenant = hand_over(&server, &workspace(&server.admin(), "tenant").await?, "ann").await?;
    let all = format!("{ROLES}/all");
    create_all(&tenant, ROLES, [part("small", 10), aggregated("all")].into_iter()).await?;
    until(&tenant, &all, |role| role["rules"].items().len() == 1).await?;
    tenant.post(ROLES, &part("large", 700_000)).await?.ok()?;
    until(&tenant, EVENTS, |events| events["items"][0]["reason"] == "WriteRefused").await?;
    tenant.delete(&format!("{ROLES}/small")).await?.ok()?;
    until(&tenant, &all, |role| role["rules"].items().is_empty()).await.map(drop)
}
