//! Deletions that a restart interrupts.

use anyhow::Result;
use futures_util::{StreamExt, TryStreamExt, stream};
use serde_json::{Value, json};
use warren_harness::{Client, MERGE_PATCH, Server};
use warren_meta::Object;

use super::garbage::{owned, reference_to};
use crate::sharing::{bind, provider};
use crate::support::{
    BINDINGS, CRDS, SECRETS, WIDGETS, establish, example_crd, names, settled, until_gone, warren, widget, workspace,
};

const NAMESPACES: &str = "/api/v1/namespaces";
const OLD: &str = "/api/v1/namespaces/old";
const OLD_SECRETS: &str = "/api/v1/namespaces/old/secrets";

/// Creates objects named `<prefix><number>` that have these owners.
pub async fn create_many(client: &Client, path: &str, prefix: &str, count: usize, owners: &[Value]) -> Result<()> {
    let create = async |number| client.post(path, &owned(&format!("{prefix}{number}"), owners)).await?.ok().map(drop);
    stream::iter(0..count).map(create).buffer_unordered(32).try_collect().await
}

/// Takes the finalizer off the namespace `old`, which is being deleted, unless it has gone already.
pub async fn force_namespace(client: &Client) -> Result<()> {
    let bare = json!({"metadata": {"name": "old"}, "spec": {}, "status": {"phase": "Terminating"}});
    let answer = client.put(&format!("{OLD}/finalize"), &bare).await?;
    anyhow::ensure!([200, 404].contains(&answer.status), answer.unexpected());
    Ok(())
}

async fn force_a_full_namespace(server: &Server, secrets: usize) -> Result<Client> {
    let team = workspace(&server.admin(), "team").await?;
    team.post(NAMESPACES, &json!({"metadata": {"name": "old"}})).await?.ok()?;
    create_many(&team, OLD_SECRETS, "s", secrets, &[]).await?;
    team.delete(OLD).await?.ok()?;
    force_namespace(&team).await.map(|()| team)
}

async fn assert_name_starts_empty(team: &Client) -> Result<()> {
    team.post(NAMESPACES, &json!({"metadata": {"name": "old"}})).await?.expect(201)?;
    assert_eq!(names(&team.get(OLD_SECRETS).await?.ok()?).len(), 0);
    Ok(())
}

#[tokio::test]
async fn a_forced_namespaces_content_does_not_return_after_a_kill() -> Result<()> {
    let mut server = warren().start().await?;
    force_a_full_namespace(&server, 6000).await?;
    server.restart().await?;
    assert_name_starts_empty(&server.admin().workspace("root:team")).await
}

#[tokio::test]
async fn a_forced_namespaces_content_does_not_return_when_the_name_is_taken_at_once() -> Result<()> {
    let server = warren().start().await?;
    assert_name_starts_empty(&force_a_full_namespace(&server, 2000).await?).await
}

#[tokio::test]
async fn a_forced_namespaces_name_is_refused_while_finalizers_hold_its_content() -> Result<()> {
    let server = warren().start().await?;
    let team = workspace(&server.admin(), "team").await?;
    let namespace = json!({"metadata": {"name": "old"}});
    team.post(NAMESPACES, &namespace).await?.ok()?;
    team.post(OLD_SECRETS, &json!({"metadata": {"name": "held", "finalizers": ["example.com/hold"]}})).await?.ok()?;
    team.delete(OLD).await?.ok()?;
    force_namespace(&team).await?;
    until_gone(&team, OLD).await?;

    let refusal = team.post(NAMESPACES, &namespace).await?.expect(409)?.json()?;
    assert!(refusal["message"].text().contains(r#"secrets "held"; remove its finalizers"#), "{refusal}");
    team.patch(&format!("{OLD_SECRETS}/held"), MERGE_PATCH, &json!({"metadata": {"finalizers": null}})).await?.ok()?;
    assert_name_starts_empty(&team).await
}

/// `source` is the path of what serves Widgets in `root:team`.
async fn restart_while_widgets_go(mut server: Server, source: &str) -> Result<()> {
    let team = server.admin().workspace("root:team");
    let owner = reference_to(&team.post(WIDGETS, &widget("owner", 1)).await?.ok()?);
    create_many(&team, SECRETS, "s", 2000, &[owner]).await?;
    team.delete(source).await?.ok()?;
    until_gone(&team, &format!("{WIDGETS}/owner")).await?;
    server.restart().await?;

    let team = server.admin().workspace("root:team");
    until_gone(&team, source).await?;
    settled(&server).await?;
    assert_eq!(names(&team.get(SECRETS).await?.ok()?).len(), 0);
    Ok(())
}

#[tokio::test]
async fn the_dependents_of_a_deleted_crds_objects_go_after_a_restart() -> Result<()> {
    let server = warren().start().await?;
    establish(&workspace(&server.admin(), "team").await?, &example_crd()).await?;
    restart_while_widgets_go(server, &format!("{CRDS}/widgets.example.com")).await
}

#[tokio::test]
async fn the_dependents_of_a_deleted_bindings_objects_go_after_a_restart() -> Result<()> {
    let server = warren().start().await?;
    provider(&server.admin(), "provider").await?;
    bind(&workspace(&server.admin(), "team").await?, "provider").await?;
    restart_while_widgets_go(server, &format!("{BINDINGS}/provider")).await
}
