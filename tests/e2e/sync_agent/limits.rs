//! How many related objects one entry may have for one original, and how deep an object may be.

use warren_harness::Launch;

use super::related::{secret, secrets_in};
use super::*;

/// With one entry that finds Secrets in this way, and an agent whose memory is capped.
async fn relating(object: &str) -> Result<Scene> {
    let entry =
        format!("{{identifier: config, origin: kcp, kind: Secret, allowedNamespaces: ['*'], object: {object}}}");
    let mut scene = Scene::new(&format!("{{related: [{entry}]}}")).await?;
    // The allocator would reserve the whole cap at once.
    scene.agent.command.env("MIMALLOC_ARENA_RESERVE", "64MiB");
    scene.agent.restart()?;
    #[cfg(target_os = "linux")]
    scene.agent.cap_memory(1 << 30)?;
    Ok(scene)
}

/// A Widget with `count` names, of which only the last is of something that exists.
fn naming(name: &str, count: usize, last: &str) -> Value {
    let mut original = widget(name, 1);
    let absent = (1..count).map(|index| format!("absent-{index}"));
    original["spec"]["names"] = Value::from_iter(absent.chain([last.to_owned()]));
    original
}

#[tokio::test]
async fn a_reference_names_100_objects_at_most() -> Result<()> {
    let scene = relating("{reference: {path: spec.names}}").await?;
    let (tenant, cluster) = scene.tenant("tenant").await?;
    tenant.post(SECRETS, &secret("s", "one")).await?.ok()?;
    tenant.post(WIDGETS, &naming("under", 100, "s")).await?.ok()?;
    until(&scene.service, &format!("{}/s", secrets_in(&cluster)), |_| true).await?;
    tenant.post(WIDGETS, &naming("over", 2000, "s")).await?.ok()?;
    until_told(&tenant, &at("over"), "it names more than 100, which is the limit").await.map(drop)
}

#[tokio::test]
async fn a_reference_names_100_namespaces_at_most() -> Result<()> {
    let scene = relating("{template: {template: s}, namespace: {reference: {path: spec.names}}}").await?;
    let (tenant, _) = scene.tenant("tenant").await?;
    tenant.post(SECRETS, &secret("s", "one")).await?.ok()?;
    tenant.post(WIDGETS, &naming("under", 100, "default")).await?.ok()?;
    until(&scene.service, &format!("{SECRETS}/s"), |_| true).await?;
    tenant.post(WIDGETS, &naming("over", 2000, "default")).await?.ok()?;
    until_told(&tenant, &at("over"), "more than 100 namespaces, which is the limit").await.map(drop)
}

#[tokio::test]
async fn a_selector_that_finds_over_100_objects_copies_none() -> Result<()> {
    let scene =
        relating("{selector: {matchLabels: {for: all}, rewrite: {regex: {pattern: $, replacement: -copy}}}}").await?;
    let (tenant, cluster) = scene.tenant("tenant").await?;
    for index in 0..250 {
        let mut one = secret(&format!("s-{index}"), "one");
        one.set_label("for", "all");
        tenant.post(SECRETS, &one).await?.ok()?;
    }
    tenant.post(WIDGETS, &widget("over", 1)).await?.ok()?;
    until_told(&tenant, &at("over"), "there are more than 100, which is the limit").await?;
    assert_eq!(names(&scene.service.get(&secrets_in(&cluster)).await?.ok()?), [""; 0]);
    Ok(())
}

/// Warren stores no such object, but kube-apiserver and kcp do.
#[tokio::test]
async fn an_object_of_over_125_levels_stops_only_itself_and_can_be_deleted() -> Result<()> {
    let cluster = Launch::kube_apiserver().start().await?;
    let (service, token) = (cluster.admin(), cluster.token("reference-admin")?.to_owned());
    let mut scene = Scene::on(cluster, service, &token, "{}").await?;
    let (tenant, cluster) = scene.tenant("tenant").await?;
    let mut paths = Vec::new();
    for name in ["deep", "flat"] {
        tenant.post(WIDGETS, &widget(name, 1)).await?.ok()?;
        paths.push(format!("{}/status", scene.copy(&cluster, name, |_| true).await?.0));
    }
    let deep = (0..200).fold(json!(1), |inner, _| json!({"a": inner}));
    scene.service.patch(&paths[0], MERGE_PATCH, &json!({"status": deep})).await?.expect(200)?;
    let told = until_told(&tenant, &at("deep"), "more than 125 levels, which is the limit").await?;
    assert_eq!(told["status"], Value::Null);

    // Now it is in a list, as it was in an event before.
    scene.agent.restart()?;
    merge(&scene.service, &paths[1], "status: {phase: Up}").await?;
    until(&tenant, &at("flat"), |original| original["status"]["phase"] == "Up").await?;
    tenant.delete(&at("deep")).await?.ok()?;
    until_gone(&tenant, &at("deep")).await?;
    scene.service.get(&paths[0]).await?.expect(404).map(drop)
}
