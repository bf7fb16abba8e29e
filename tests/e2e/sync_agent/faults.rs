//! Outages, crashes and credentials that change.

use anyhow::Context;
use rand::rngs::StdRng;
use rand::{Rng, SeedableRng};

use super::related::{BOTH_WAYS, referring, secret};
use super::*;

#[tokio::test]
async fn an_unreachable_side_deletes_nothing_and_an_object_can_be_detached() -> Result<()> {
    let mut scene = Scene::new("{}").await?;
    let (tenant, cluster) = scene.tenant("tenant").await?;
    for name in ["kept", "waits", "detached", "forced"] {
        tenant.post(WIDGETS, &widget(name, 1)).await?.ok()?;
        scene.copy(&cluster, name, |_| true).await?;
    }
    let (_, kept) = scene.copy(&cluster, "kept", |_| true).await?;

    // The agent even starts anew while it sees copies and no original.
    scene.server.process.kill();
    scene.until_unready_for("cannot reach the server").await?;
    scene.agent.restart()?;
    scene.until_ready(false).await?;
    scene.server.restart().await?;
    scene.until_ready(true).await?;
    let tenant = scene.server.admin().workspace("root:tenant");
    assert_eq!(names(&scene.service.get(COPIES).await?.ok()?).len(), 4);

    scene.cluster.process.kill();
    scene.until_ready(false).await?;
    for name in ["waits", "detached", "forced"] {
        tenant.delete(&at(name)).await?.ok()?;
    }
    merge(&tenant, &at("forced"), "metadata: {finalizers: null}").await?;
    merge(&tenant, &at("detached"), "metadata: {annotations: {syncagent.warren.io/detach: 'true'}}").await?;
    until(&tenant, WIDGETS, |all| names(all) == ["kept", "waits"]).await?;
    let told = tenant.get("/api/v1/events?fieldSelector=reason=ObjectDetached").await?.ok()?;
    assert!(told["items"][0]["message"].text().contains("Left with the provider: 1 copy"), "{told}");
    scene.cluster.restart().await?;
    until(&tenant, WIDGETS, |all| names(all) == ["kept"]).await?;
    until(&scene.service, COPIES, |all| all["items"] == json!([kept])).await.map(drop)
}

#[tokio::test]
async fn watches_survive_a_rotation_and_readiness_tells_when_they_do_not() -> Result<()> {
    let mut scene = Scene::new("{}").await?;
    let (tenant, cluster) = scene.tenant("tenant").await?;
    scene.until_ready(true).await?;
    let (old, tokens) =
        (scene.cluster.token("agent")?.to_owned(), scene.cluster.root_directory().with_file_name("tokens.csv"));
    let rotate = |file: &Path| std::fs::write(file, std::fs::read_to_string(file)?.replace(&old, "the-next-token"));
    rotate(&tokens)?;
    scene.cluster.restart().await?;
    scene.until_unready_for("Unauthorized").await?;
    rotate(&scene.publishing.path("service"))?;
    scene.until_ready(true).await?;
    tenant.post(WIDGETS, &widget("a", 1)).await?.ok()?;
    let (path, _) = scene.copy(&cluster, "a", |_| true).await?;
    merge(&scene.service, &format!("{path}/status"), "status: {phase: Up}").await?;
    until(&tenant, &at("a"), |original| original["status"]["phase"] == "Up").await.map(drop)
}

/// Each round changes the originals, and kills the agent at one of its next writes.
#[tokio::test]
async fn killed_at_any_step_it_leaves_no_duplicate_and_no_orphan() -> Result<()> {
    let mut scene = Scene::new(BOTH_WAYS).await?;
    let ((tenant, cluster), mut random) = (scene.tenant("tenant").await?, StdRng::seed_from_u64(9));
    scene.agent.command.arg("--log-debug");
    let writes = |agent: &Process| {
        agent
            .logs()
            .lines()
            .filter(|line| ["POST /", "PUT /", "PATCH /", "DELETE /"].iter().any(|verb| line.contains(verb)))
            .count()
    };
    for round in 0..40 {
        scene.agent.kill();
        let name = format!("s{round}");
        tenant.post(SECRETS, &secret(&name, "word")).await?.ok()?;
        tenant.post(WIDGETS, &referring(&format!("w{round}"), &name)).await?.ok()?;
        let earlier = at(&format!("w{}", random.random_range(0..=round)));
        match round % 3 {
            0 if round > 0 => tenant.delete(&at(&format!("w{}", round - 1))).await?,
            _ => tenant.patch(&earlier, MERGE_PATCH, &json!({"spec": {"secret": name}})).await?,
        };
        let last = writes(&scene.agent) + 1 + round % 7;
        scene.agent.restart()?;
        eventually("its writes", async || (writes(&scene.agent) >= last).then_some(()).context("too few")).await?;
    }
    scene.agent.restart()?;
    eventually("both sides to agree", async || {
        let wanted = |list: Value| {
            let mut all =
                Vec::from_iter(list["items"].items().iter().map(|one| one["spec"]["secret"].text().to_owned()));
            all.sort();
            all
        };
        let mut secrets = wanted(tenant.get(WIDGETS).await?.ok()?);
        ensure!(secrets == wanted(scene.service.get(COPIES).await?.ok()?));
        secrets.dedup();
        ensure!(secrets == names(&scene.service.get(&related::secrets_in(&cluster)).await?.ok()?));
        ensure!(secrets.len() == names(&scene.service.get(SECRETS).await?.ok()?).len());
        Ok(())
    })
    .await?;
    tenant.delete(WIDGETS).await?.ok()?;
    until(&tenant, WIDGETS, |all| names(all).is_empty()).await?;
    for path in [COPIES, "/api/v1/secrets"] {
        let left = scene.service.get(path).await?.ok()?;
        assert!(left["items"].items().iter().all(|one| one.namespace() == "kcp-system"), "{left}");
    }
    Ok(())
}

#[tokio::test]
async fn one_process_leads_and_the_next_takes_over() -> Result<()> {
    let mut scene = Scene::new("{}").await?;
    let lease = "/apis/coordination.k8s.io/v1/namespaces/default/leases/syncagent.services-syncagent";
    scene.agent.command.arg("--enable-leader-election");
    scene.agent.restart()?;
    let first = until(&scene.service, lease, |_| true).await?["spec"]["holderIdentity"].take();
    let (second, probes) = scene.publishing.start(Path::new(WARREN), &["--enable-leader-election"])?;
    scene.probes = probes;
    scene.until_ready(true).await?;
    assert!(!second.logs().contains("leads"));
    assert!(scene.agent.terminate().await?.success());
    let (tenant, cluster) = scene.tenant("tenant").await?;
    tenant.post(WIDGETS, &widget("a", 1)).await?.ok()?;
    scene.copy(&cluster, "a", |_| true).await?;
    assert_ne!(scene.service.get(lease).await?.ok()?["spec"]["holderIdentity"], first);
    Ok(())
}
