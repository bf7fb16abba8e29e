//! Stored bytes: in memory, on the disk and in etcd.

#[cfg(target_os = "linux")]
mod disk;
mod etcd;

use anyhow::{Context, Result, ensure};
use serde_json::{Value, json};
use warren_harness::{Client, Launch, MERGE_PATCH, Response, Server, eventually};
use warren_meta::Object;

use crate::sharing::{EXPORT, bind, provider, schema};
use crate::support::*;

const ROLES: &str = "/apis/rbac.authorization.k8s.io/v1/clusterroles";

/// Returns the admins of the workspaces `loud` and `quiet`. The user `ops` is an operator.
async fn tenants(launch: Launch) -> Result<(Server, Client, Client)> {
    let server = launch.user("loud", &[]).user("quiet", &[]).user("ops", &["system:kcp:admin"]).start().await?;
    let tenant = async |name| hand_over(&server, &workspace(&server.admin(), name).await?, name).await;
    let (loud, quiet) = (tenant("loud").await?, tenant("quiet").await?);
    Ok((server, loud, quiet))
}

/// Repeats a write while the tenant is told to slow down.
async fn unless_slowed(write: impl AsyncFn() -> Result<Response>) -> Result<Response> {
    eventually("a turn", async || {
        let answer = write().await?;
        ensure!(answer.status != 429, answer.unexpected());
        Ok(answer)
    })
    .await
}

/// Creates ConfigMaps of this size, and then smaller ones, until not even an empty one fits. Returns the last refusal.
async fn fill(client: &Client, mut bytes: usize) -> Result<String> {
    for _ in 0..2000 {
        let mut filler = sized("", bytes);
        filler["metadata"] = json!({"generateName": "filler-"});
        let answer = unless_slowed(async || client.post(CONFIG_MAPS, &filler).await).await?;
        match answer.status {
            201 => {}
            507 if bytes > 0 => bytes /= 4,
            _ => return Ok(answer.expect(507)?.text()),
        }
    }
    anyhow::bail!("nothing is refused")
}

async fn annotate(server: &Server, workspace: &str, key: &str, value: &str) -> Result<()> {
    let patch = json!({"metadata": {"annotations": {key: value}}});
    server.user("ops")?.workspace(workspace).patch(LOGICAL_CLUSTER, MERGE_PATCH, &patch).await?.ok().map(drop)
}

async fn limit(server: &Server, workspace: &str, bytes: usize) -> Result<()> {
    annotate(server, workspace, "warren.io/max-bytes", &bytes.to_string()).await
}

async fn gauge(server: &Server, name: &str) -> Result<f64> {
    let metrics = server.admin().at("").get("/metrics").await?.text();
    Ok(metrics.lines().find_map(|line| line.strip_prefix(name)?.strip_prefix(' ')).context(name.to_owned())?.parse()?)
}

async fn bytes_in(server: &Server, workspace: &str) -> Result<u64> {
    server.admin().workspace(workspace).get("/usage").await?.ok()?["items"][0]["bytes"].as_u64().context("no usage")
}

/// Changes one field of the ConfigMap `large`.
async fn touch(client: &Client, round: usize) -> Result<Response> {
    client.patch(&format!("{CONFIG_MAPS}/large"), MERGE_PATCH, &json!({"data": {"round": format!("{round:04}")}})).await
}

#[tokio::test]
async fn one_workspace_must_fit_memory_and_all_together_need_not() -> Result<()> {
    let (mut server, loud, quiet) = tenants(warren().flags(["--memory-limit=128Mi"])).await?;
    let mut full = vec![loud.clone()];
    for name in ["a", "b", "c"] {
        full.push(workspace(&loud, name).await?);
    }
    for workspace in &full {
        let refusal = fill(workspace, 1_000_000).await?;
        assert!(refusal.contains("as much memory as one may") && refusal.contains("--memory-limit"), "{refusal}");
    }
    quiet.post(CONFIG_MAPS, &sized("large", 1_000_000)).await?.ok()?;
    workspace(&quiet, "new").await?;
    // That is twice what the limit leaves for objects. The gauge follows the writes with a delay.
    let has_all = async || {
        let stored = gauge(&server, "warren_stored_size_bytes").await?;
        ensure!(stored > 54e6, "it has {stored}");
        Ok(())
    };
    eventually("the gauge to count all four", has_all).await?;

    server.restart().await?;
    for workspace in &full {
        unless_slowed(async || workspace.post(CONFIG_MAPS, &sized("more", 100_000)).await).await?.expect(507)?;
    }
    quiet.post(CONFIG_MAPS, &sized("more", 100_000)).await?.ok()?;
    unless_slowed(async || loud.delete(CONFIG_MAPS).await).await?.expect(200)?;
    eventually("room", async || loud.post(CONFIG_MAPS, &sized("more", 100_000)).await?.ok().map(drop)).await
}

#[tokio::test]
async fn a_tenant_whose_replaced_objects_take_too_much_memory_is_slowed() -> Result<()> {
    // A workspace that has fallen asleep gets no 429, since its load waits until the same share has room.
    let (_server, loud, quiet) = tenants(warren().flags(["--memory-limit=128Mi", "--workspace-idle-time=30s"])).await?;
    loud.post(CONFIG_MAPS, &sized("large", 1_000_000)).await?.ok()?;
    quiet.post(CONFIG_MAPS, &sized("large", 100_000)).await?.ok()?;
    let mut round = 0;
    let refusal = loop {
        round += 1;
        // A slow machine cannot rewrite an object faster than the history moves on, but it can delete many at once.
        for number in 0..10 {
            let mut filler = sized(&format!("filler-{number}"), 1_000_000);
            filler.set_label("filler", "yes");
            unless_slowed(async || loud.post(CONFIG_MAPS, &filler).await).await?.expect(201)?;
        }
        loud.delete(&format!("{CONFIG_MAPS}?labelSelector=filler")).await?.expect(200)?;
        let answer = touch(&loud, round).await?;
        if answer.status != 200 || round == 20 {
            break answer.expect(429)?;
        }
    };
    assert!(refusal.text().contains("--memory-limit") && refusal.headers.contains_key("retry-after"));
    touch(&quiet, 0).await?.ok()?;
    eventually("the history to move on", async || touch(&loud, 0).await?.ok().map(drop)).await
}

#[tokio::test]
async fn aggregated_roles_count_against_the_limit() -> Result<()> {
    let (server, loud, _) = tenants(warren()).await?;
    limit(&server, "root:loud", 1_000_000).await?;
    let selectors = json!({"clusterRoleSelectors": [{"matchLabels": {"part": "yes"}}]});
    for number in 0..30 {
        // An object that waits for a finalizer gets no more room than any other.
        let metadata = json!({"name": format!("sum{number}"), "finalizers": ["example.com/hold"]});
        loud.post(ROLES, &json!({"metadata": metadata, "aggregationRule": selectors})).await?.ok()?;
        if number % 2 == 0 {
            loud.delete(&format!("{ROLES}/sum{number}")).await?.ok()?;
        }
    }
    let rule =
        json!({"verbs": ["get"], "apiGroups": [""], "resources": ["pods"], "resourceNames": ["x".repeat(130_000)]});
    loud.post(ROLES, &json!({"metadata": {"name": "part", "labels": {"part": "yes"}}, "rules": [rule]})).await?.ok()?;
    until(&loud, "/api/v1/events", |events| events.to_string().contains("past its limit of 1000000")).await?;
    let stored = bytes_in(&server, "root:loud").await?;
    assert!((900_000..1_140_000).contains(&stored), "{stored}");
    Ok(())
}

fn large_schema(prefix: &str) -> Value {
    let mut large = schema(prefix);
    large["spec"]["versions"][0]["schema"]["description"] = "x".repeat(300_000).into();
    large
}

async fn roll_out(provider: &Client, prefix: &str) -> Result<()> {
    provider.post(SCHEMAS, &large_schema(prefix)).await?.ok()?;
    let resource = json!({"name": "widgets", "group": "example.com", "schema": format!("{prefix}.widgets.example.com"), "storage": {"crd": {}}});
    provider.patch(EXPORT, MERGE_PATCH, &json!({"spec": {"resources": [resource]}})).await?.ok().map(drop)
}

#[tokio::test]
async fn copies_of_schemas_count_for_their_provider_then_for_a_user_and_go_soon() -> Result<()> {
    let (server, ..) = tenants(warren()).await?;
    let root = server.admin();
    let ((provider, _), user) = (provider(&root, "provider").await?, root.workspace("root:quiet"));
    limit(&server, "root:provider", 1_000_000).await?;
    bind(&user, "provider").await?;
    let binding = format!("{BINDINGS}/provider");
    for prefix in ["v2", "v3"] {
        roll_out(&provider, prefix).await?;
        let name = format!("{prefix}.widgets.example.com");
        until(&user, &binding, |binding| binding["status"]["boundResources"][0]["schema"]["name"] == name).await?;
        provider.delete(&format!("{SCHEMAS}/{name}")).await?.ok()?;
    }
    assert!(bytes_in(&server, "root:provider").await? > 600_000);
    roll_out(&provider, "v4").await?;
    until(&user, "/api/v1/events", |events| events.to_string().contains("past its limit of 1000000")).await?;

    root.delete(&format!("{WORKSPACES}/provider")).await?.ok()?;
    eventually("the user to pay for the copy", async || {
        ensure!(bytes_in(&server, "root:quiet").await? > 300_000);
        Ok(())
    })
    .await?;
    user.delete(&binding).await?.ok()?;
    let copies = master(&server).await?.workspace("system:bound-crds");
    until(&copies, CRDS, |list| list["items"].items().iter().all(|copy| copy["spec"]["group"] != "example.com"))
        .await?;
    assert!(bytes_in(&server, "root:quiet").await? < 100_000);
    Ok(())
}

#[tokio::test]
async fn a_workspace_above_its_limit_can_revoke_access_and_delete() -> Result<()> {
    let (server, loud, _) = tenants(warren()).await?;
    let mut binding = role_binding("team", "cluster-admin", "loud");
    let remaining = json!({"subjects": binding["subjects"]});
    binding["subjects"] = json!([{"kind": "User", "name": "loud"}, {"kind": "User", "name": "quiet"}]);
    loud.post(CLUSTER_ROLE_BINDINGS, &binding).await?.ok()?;
    loud.post("/api/v1/namespaces", &json!({"metadata": {"name": "old"}})).await?.ok()?;
    loud.post("/api/v1/namespaces/old/configmaps", &config_map("a")).await?.ok()?;
    loud.post(CONFIG_MAPS, &sized("large", 500_000)).await?.ok()?;
    limit(&server, "root:loud", 1000).await?;

    let path = format!("{CLUSTER_ROLE_BINDINGS}/team?fieldManager=another");
    loud.patch(&path, MERGE_PATCH, &json!({"metadata": {"labels": {"a": "b"}}})).await?.expect(403)?;
    loud.patch(&path, MERGE_PATCH, &remaining).await?.ok()?;
    server.user("quiet")?.workspace("root:loud").get(CONFIG_MAPS).await?.expect(403)?;
    loud.delete("/api/v1/namespaces/old").await?.ok()?;
    until_gone(&loud, "/api/v1/namespaces/old").await
}

#[tokio::test]
async fn objects_that_wait_for_a_finalizer_leave_the_operator_room() -> Result<()> {
    let (server, loud, quiet) = tenants(warren().flags(["--max-stored-bytes=3000000"])).await?;
    let held = format!("{CONFIG_MAPS}/held");
    loud.post(CONFIG_MAPS, &json!({"metadata": {"name": "held", "finalizers": ["example.com/hold"]}})).await?.ok()?;
    fill(&loud, 500_000).await?;
    loud.delete(&held).await?.ok()?;
    loud.patch(&held, MERGE_PATCH, &json!({"data": {"progress": "half"}})).await?.ok()?;
    loud.patch(&held, MERGE_PATCH, &json!({"data": {"text": "x".repeat(100_000)}})).await?.expect(507)?;
    quiet.post(CONFIG_MAPS, &sized("large", 100_000)).await?.ok()?;

    // The operator has no share, and can fill the shard.
    let root = server.admin();
    assert!(fill(&root, 500_000).await?.contains("as much data as it may"));
    for value in ["true", "false"] {
        annotate(&server, "root:loud", "core.kcp.io/inactive", value).await?;
    }
    loud.patch(&held, MERGE_PATCH, &json!({"metadata": {"finalizers": null}})).await?.ok()?;
    fill(&root, 500_000).await?;
    root.delete(&format!("{WORKSPACES}/loud")).await?.ok()?;
    until_gone(&root, &format!("{WORKSPACES}/loud")).await
}
