use anyhow::{Context, Result, ensure};
use serde_json::json;
use warren_harness::{Client, MERGE_PATCH, Process, eventually};

use super::{Tenant, WIDGETS_CRD};
use crate::support::{CONFIG_MAPS, until, until_gone, until_logged};

fn operator(tenant: &Tenant, name: &str, priority: u32) -> Result<Process> {
    let options = format!("--namespace=team-* --peering=default --priority={priority}");
    let mut command = tenant.command(&format!("python -B -m kopf run python/widget_operator.py {options}"));
    command.env("INSTANCE", name);
    Process::start(command, tenant.home.path().join(name))
}

async fn namespace(admin: &Client, name: &str) -> Result<()> {
    admin.post("/api/v1/namespaces", &json!({"metadata": {"name": name}})).await?.ok()?;
    let peering = json!({"apiVersion": "kopf.dev/v1", "kind": "KopfPeering", "metadata": {"name": "default"}});
    admin.post(&format!("/apis/kopf.dev/v1/namespaces/{name}/kopfpeerings"), &peering).await?.ok().map(drop)
}

/// Returns its path.
async fn widget(admin: &Client, namespace: &str, name: &str, size: u32) -> Result<String> {
    let widgets = format!("/apis/example.com/v1/namespaces/{namespace}/widgets");
    let object =
        json!({"apiVersion": "example.com/v1", "kind": "Widget", "metadata": {"name": name}, "spec": {"size": size}});
    admin.post(&widgets, &object).await?.ok()?;
    Ok(format!("{widgets}/{name}"))
}

/// Waits until the create handler's work is recorded, after which a change counts as an update.
async fn handled(admin: &Client, path: &str, instance: &str) -> Result<()> {
    let last = "kopf.zalando.org/last-handled-configuration";
    until(admin, path, |found| {
        found["status"]["created"] == instance && found["metadata"]["annotations"][last].is_string()
    })
    .await
    .map(drop)
}

#[tokio::test]
async fn an_operator_serves_the_namespaces_of_its_glob() -> Result<()> {
    let tenant = Tenant::start(&[WIDGETS_CRD, "python/peering.yaml"]).await?;
    let admin = &tenant.admin;
    namespace(admin, "team-a").await?;
    let (outside, early) = (widget(admin, "default", "outside", 1).await?, widget(admin, "team-a", "early", 2).await?);
    let only = operator(&tenant, "only", 0)?;
    handled(admin, &early, "only").await.with_context(|| only.log_tail())?;

    let late = widget(admin, "team-a", "late", 3).await?;
    handled(admin, &late, "only").await?;
    admin.patch(&late, MERGE_PATCH, &json!({"spec": {"size": 5}})).await?.ok()?;
    until(admin, &late, |found| found["status"]["resized"] == "only: 3 to 5").await?;
    // The timer reads the index.
    until(admin, &early, |found| found["status"]["total"] == 7).await?;
    eventually("an event", async || {
        let events = admin.get("/api/v1/namespaces/team-a/events?fieldSelector=involvedObject.name%3Dlate").await?;
        ensure!(events.text().contains("it has its ConfigMap"), "{}", events.text());
        Ok(())
    })
    .await?;

    let child = "/api/v1/namespaces/team-a/configmaps/late";
    admin.get(child).await?.ok()?;
    admin.delete(&late).await?.ok()?;
    until_gone(admin, child).await?;
    admin.get(&format!("{CONFIG_MAPS}/farewell-late")).await?.ok()?;
    until(admin, &early, |found| found["status"]["total"] == 2).await?;

    // A namespace is taken up when it appears, and served until its finalizers have run.
    namespace(admin, "team-b").await?;
    handled(admin, &widget(admin, "team-b", "brief", 1).await?, "only").await.with_context(|| only.log_tail())?;
    admin.delete("/api/v1/namespaces/team-b").await?.ok()?;
    until_gone(admin, "/api/v1/namespaces/team-b").await.with_context(|| only.log_tail())?;
    admin.get(&format!("{CONFIG_MAPS}/farewell-brief")).await?.ok()?;

    assert!(admin.get(&outside).await?.ok()?["status"].is_null());
    Ok(())
}

#[tokio::test]
async fn an_operator_yields_to_a_peer_of_higher_priority() -> Result<()> {
    let tenant = Tenant::start(&[WIDGETS_CRD, "python/peering.yaml"]).await?;
    let admin = &tenant.admin;
    namespace(admin, "team-a").await?;
    let low = operator(&tenant, "low", 1)?;
    handled(admin, &widget(admin, "team-a", "first", 1).await?, "low").await.with_context(|| low.log_tail())?;

    let mut high = operator(&tenant, "high", 2)?;
    until_logged(&low, "Pausing operations in favour of", 1).await?;
    handled(admin, &widget(admin, "team-a", "second", 1).await?, "high").await.with_context(|| high.log_tail())?;
    assert!(!low.logs().contains("team-a/second"), "{}", low.logs());

    assert!(high.terminate().await?.success(), "{}", high.logs());
    handled(admin, &widget(admin, "team-a", "third", 1).await?, "low").await.with_context(|| low.log_tail())
}
