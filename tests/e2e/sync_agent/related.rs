//! Objects that travel with an original.

use super::*;

pub(super) const BOTH_WAYS: &str = "{related: [
  {identifier: config, origin: kcp, version: v1, resource: secrets, object: {reference: {path: spec.secret}}},
  {identifier: login, origin: service, version: v1, resource: secrets, cleanup: true,
   object: {template: {template: '{{ .Object.metadata.name }}-login'}}}]}";

pub(super) fn secret(name: &str, word: &str) -> Value {
    json!({"metadata": {"name": name}, "stringData": {"word": word}})
}

pub(super) fn referring(name: &str, secret: &str) -> Value {
    let mut widget = widget(name, 1);
    widget["spec"]["secret"] = secret.into();
    widget
}

pub(super) fn secrets_in(namespace: &str) -> String {
    format!("/api/v1/namespaces/{namespace}/secrets")
}

#[tokio::test]
async fn a_secret_comes_back_bare_and_overwrites_nothing() -> Result<()> {
    let scene = Scene::new(BOTH_WAYS).await?;
    let (tenant, cluster) = scene.tenant("tenant").await?;
    let own = tenant.post(SECRETS, &secret("a-login", "mine")).await?.ok()?;
    tenant.post(WIDGETS, &widget("a", 1)).await?.ok()?;
    let (_, copy) = scene.copy(&cluster, "a", |_| true).await?;
    // As an operator does that passes its object's metadata on.
    let mut login = secret(&format!("{}-login", copy.name()), "one");
    for field in ["labels", "annotations"] {
        login["metadata"][field] = copy["metadata"][field].clone();
    }
    scene.service.post(&secrets_in(&cluster), &login).await?.ok()?;
    let (source, delivered) = (format!("{}/{}", secrets_in(&cluster), login.name()), format!("{SECRETS}/a-login"));
    until_told(&tenant, &at("a"), "in use by another Secret").await?;
    assert_eq!(tenant.get(&delivered).await?.ok()?, own);

    tenant.delete(&delivered).await?.ok()?;
    let arrived = until(&tenant, &delivered, |secret| secret["data"]["word"] == "b25l").await?;
    let metadata = arrived["metadata"].to_string();
    assert!(!metadata.contains("syncagent") && !metadata.contains(copy.name()), "{metadata}");
    let note = r#"{"apiVersion":"v1","kind":"Secret","name":"a-login","namespace":"default"}"#;
    until(&tenant, &at("a"), |original| {
        original.annotation("related-resources.syncagent.kcp.io/login.0") == Some(note)
    })
    .await?;
    merge(&scene.service, &source, "data: {word: null, other: dHdv}").await?;
    until(&tenant, &delivered, |secret| secret["data"] == json!({"other": "dHdv"})).await?;
    tenant.delete(&at("a")).await?.ok()?;
    until_gone(&tenant, &at("a")).await?;
    tenant.get(&delivered).await?.expect(404)?;
    scene.service.get(&source).await?.expect(200)?;
    assert_eq!(names(&scene.service.get(SECRETS).await?.ok()?), [""; 0], "no record is left");
    Ok(())
}

#[tokio::test]
async fn two_owners_and_two_providers_share_a_secret() -> Result<()> {
    let mut scene = Scene::new(BOTH_WAYS).await?;
    let (tenant, cluster) = scene.tenant("tenant").await?;
    let mut rival = publication("rival", BOTH_WAYS);
    rival.set_label("agent", "rival");
    rival["spec"]["projection"] = json!({"group": "rival.example.com"});
    rival["spec"]["naming"] = json!({"namespace": "rival"});
    scene.agent.command.arg("--published-resource-selector=!agent");
    scene.agent.restart()?;
    scene.service.post(PUBLISHED_RESOURCES, &rival).await?.ok()?;
    let kubeconfig = std::fs::read_to_string(scene.publishing.path("service"))?;
    let second = Publishing::new(&scene.server, workspace(&scene.server.admin(), "rival").await?, &kubeconfig).await?;
    let _agent =
        second.start(Path::new(WARREN), &["--agent-name=rival", "--published-resource-selector=agent=rival"])?;
    second.bind(&tenant, 1).await?;

    // It is named like one of its owners.
    let shared = tenant.post(SECRETS, &secret("a", "one")).await?.ok()?;
    tenant.post(SECRETS, &secret("next", "two")).await?.ok()?;
    let mut theirs = referring("a", "a");
    theirs["apiVersion"] = "rival.example.com/v1".into();
    tenant.post("/apis/rival.example.com/v1/namespaces/default/widgets", &theirs).await?.ok()?;
    for name in ["a", "b"] {
        tenant.post(WIDGETS, &referring(name, "a")).await?.ok()?;
        scene.copy(&cluster, name, |_| true).await?;
    }
    let until_copies = async |namespace: &str, wanted: &[&str]| {
        until(&scene.service, &secrets_in(namespace), |all| names(all) == wanted).await
    };
    until_copies("rival", &["a"]).await?;
    until_copies(&cluster, &["a"]).await?;

    merge(&tenant, &at("a"), "spec: {secret: next}").await?;
    until_copies(&cluster, &["a", "next"]).await?;
    tenant.delete(&at("b")).await?.ok()?;
    until_copies(&cluster, &["next"]).await?;
    until_copies("rival", &["a"]).await?;
    assert_eq!(tenant.get(&format!("{SECRETS}/a")).await?.ok()?, shared, "it never had a finalizer");
    tenant.delete(&format!("{SECRETS}/a")).await?.ok()?;
    until_copies("rival", &[]).await.map(drop)
}

#[tokio::test]
async fn in_one_namespace_no_tenant_reads_or_writes_anothers() -> Result<()> {
    let scene = Scene::new(
        "{naming: {namespace: shared, name: '{{ .ClusterName }}'}, related: [
          {identifier: down, origin: kcp, kind: Secret, object: {reference: {path: spec.secret}}},
          {identifier: up, origin: service, kind: Secret, object: {selector: {
            matchLabels: {for: '{{ .RemoteObject.spec.wants | default \"none\" }}'}, rewrite: {regex: {pattern: $, replacement: -copy}}}}}]}",
    )
    .await?;
    let ((ann, _), (bob, _)) = (scene.tenant("ann").await?, scene.tenant("bob").await?);
    let (mut anns, copy) = (secret("s", "ann"), format!("{}/s", secrets_in("shared")));
    anns.set_label("for", "ann");
    ann.post(SECRETS, &anns).await?.ok()?;
    ann.post(WIDGETS, &referring("a", "s")).await?.ok()?;
    let before = until(&scene.service, &copy, |_| true).await?;
    bob.post(SECRETS, &secret("s", "bob")).await?.ok()?;
    bob.post(WIDGETS, &referring("a", "s")).await?.ok()?;
    until_told(&bob, &at("a"), "in use by another Secret").await?;
    merge(&bob, &at("a"), "spec: {secret: null, wants: ann}").await?;
    until_told(&bob, &at("a"), "belongs to another workspace").await?;
    assert_eq!(scene.service.get(&copy).await?.ok()?, before);

    let mut offered = secret("offer", "all");
    offered.set_label("for", "bob");
    merge(&bob, &at("a"), "spec: {wants: bob}").await?;
    scene.service.post(&secrets_in("shared"), &offered).await?.ok()?;
    until(&bob, SECRETS, |all| names(all) == ["offer-copy", "s"]).await.map(drop)
}

#[tokio::test]
async fn a_path_through_two_lists_finds_every_secret() -> Result<()> {
    let scene = Scene::new(
        "{related: [{identifier: env, origin: kcp, kind: Secret,
          object: {reference: {path: 'spec.containers.#.env.#.valueFrom.secretKeyRef.name'}}}]}",
    )
    .await?;
    let (tenant, cluster) = scene.tenant("tenant").await?;
    for name in ["one", "two", "unused"] {
        tenant.post(SECRETS, &secret(name, "word")).await?.ok()?;
    }
    let from = |name: &str| json!({"valueFrom": {"secretKeyRef": {"name": name}}});
    let mut original = widget("a", 1);
    original["spec"]["containers"] =
        json!([{"env": [{"value": "plain"}, from("one"), from("one")]}, {}, {"env": [from("two")]}]);
    tenant.post(WIDGETS, &original).await?.ok()?;
    until(&scene.service, &secrets_in(&cluster), |all| names(all) == ["one", "two"]).await.map(drop)
}
