//! What api-syncagent leaves behind, written out here as its source describes it.

use aws_lc_rs::digest::{SHA1_FOR_LEGACY_USE_ONLY, digest};

use super::related::{BOTH_WAYS, referring, secret, secrets_in};
use super::*;

fn sha1(text: impl ToString) -> String {
    digest(&SHA1_FOR_LEGACY_USE_ONLY, text.to_string().as_bytes())
        .as_ref()
        .iter()
        .map(|byte| format!("{byte:02x}"))
        .collect()
}

#[tokio::test]
async fn its_copies_are_kept_and_its_state_is_cleared_away() -> Result<()> {
    let mut scene = Scene::new(BOTH_WAYS).await?;
    let (tenant, cluster) = scene.tenant("tenant").await?;
    scene.agent.kill();
    let (mut original, mut config) = (referring("a", "config"), secret("config", "one"));
    original.add_finalizer(FINALIZER);
    config.add_finalizer(FINALIZER);
    tenant.post(WIDGETS, &original).await?.ok()?;
    let config = tenant.post(SECRETS, &config).await?.ok()?;

    // The tenant has removed `old` since, and the provider has set the size.
    let mut last = referring("a", "config");
    last["spec"]["old"] = true.into();
    let mut copy = last.clone();
    copy["spec"]["size"] = 5.into();
    copy["metadata"] = json!({
        "name": "by-an-earlier-rule",
        "labels": {"syncagent.kcp.io/agent-name": "services-syncagent", "syncagent.kcp.io/remote-object-cluster": cluster},
        "annotations": {"syncagent.kcp.io/remote-object-namespace": "default", "syncagent.kcp.io/remote-object-name": "a"},
    });
    scene.service.post("/api/v1/namespaces", &json!({"metadata": {"name": cluster}})).await?.ok()?;
    let copy = scene.service.post(&format!("/apis/example.com/v1/namespaces/{cluster}/widgets"), &copy).await?.ok()?;
    let related = scene.service.post(&secrets_in(&cluster), &secret("config", "one")).await?.ok()?;
    let identity = json!({"apiVersion": "example.com/v1", "kind": "Widget", "name": "a", "namespace": "default"});
    let key = |name| {
        sha1(
            format!(r#"{{"ClusterName":"{cluster}","WorkspacePath":"","Namespace":"default","Name":"{name}"}}"#) + "\n",
        )
    };
    let state = json!({
        "metadata": {"name": format!("obj-state-{cluster}-{:.20}", sha1(format!("{identity}\n"))), "labels": {"syncagent.kcp.io/object-state": "true"}},
        "stringData": {key("a"): last.to_string(), key("config"): config.to_string()},
    });
    scene.service.post(SECRETS, &state).await?.ok()?;

    scene.agent.restart()?;
    until_gone(&scene.service, &format!("{SECRETS}/{}", state.name())).await?;
    scene
        .copy(&cluster, "a", |kept| kept.uid() == copy.uid() && kept["spec"] == json!({"secret": "config", "size": 5}))
        .await?;
    assert!(!merge(&tenant, &format!("{SECRETS}/config"), "data: {word: dHdv}").await?.has_finalizer(FINALIZER));
    let path = format!("{}/config", secrets_in(&cluster));
    until(&scene.service, &path, |kept| kept.uid() == related.uid() && kept["data"]["word"] == "dHdv").await.map(drop)
}
