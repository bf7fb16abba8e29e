//! What a tenant's object can reach in the service cluster.

use warren_harness::Launch;

use super::related::{secret, secrets_in};
use super::*;

const NAMESPACES: &str = "/api/v1/namespaces";
const ENFORCE: &str = "pod-security.kubernetes.io/enforce";
const PODS: &str = "/api/v1/namespaces/default/pods";

fn pod(name: &str, privileged: bool) -> Value {
    let container = json!({"name": "c", "image": "c", "securityContext": {"privileged": privileged}});
    json!({"apiVersion": "v1", "kind": "Pod", "metadata": {"name": name}, "spec": {"containers": [container]}})
}

#[tokio::test]
async fn a_privileged_pod_is_refused_unless_the_provider_allows_it() -> Result<()> {
    let cluster = Launch::kube_apiserver().workload_controllers().flags(["--allow-privileged=true"]).start().await?;
    let (service, token) = (cluster.admin(), cluster.token("reference-admin")?.to_owned());
    let mut scene = Scene::on(cluster, service, &token, "{resource: {apiGroup: '', kind: Pod}}").await?;
    let (tenant, cluster) = scene.tenant("tenant").await?;
    let copies = format!("{NAMESPACES}/{cluster}/pods");
    tenant.post(PODS, &pod("plain", false)).await?.ok()?;
    until(&scene.service, &copies, |all| names(all).len() == 1).await?;
    tenant.post(PODS, &pod("privileged", true)).await?.ok()?;
    until_told(&tenant, &format!("{PODS}/privileged"), r#"violates PodSecurity "baseline"#).await?;
    assert_eq!(names(&scene.service.get(&copies).await?.ok()?).len(), 1);

    scene.agent.command.arg("--pod-security=privileged");
    scene.agent.restart()?;
    let (trusted, cluster) = scene.tenant("trusted").await?;
    trusted.post(PODS, &pod("privileged", true)).await?.ok()?;
    until(&scene.service, &format!("{NAMESPACES}/{cluster}/pods"), |all| names(all).len() == 1).await.map(drop)
}

fn pointing(name: &str, field: &str, target: &str) -> Value {
    let mut original = widget(name, 1);
    original["spec"][field] = target.into();
    original
}

/// The provider has the Secret `key` in each of these namespaces.
async fn keep_keys_in(scene: &Scene, namespaces: &[&str]) -> Result<()> {
    for namespace in namespaces {
        let metadata = json!({"metadata": {"name": namespace, "labels": {"name": namespace}}});
        scene.service.post(NAMESPACES, &metadata).await?.ok()?;
        scene.service.post(&secrets_in(namespace), &secret("key", namespace)).await?.ok()?;
    }
    Ok(())
}

#[tokio::test]
async fn a_tenants_reference_stays_in_its_own_namespaces() -> Result<()> {
    let scene = Scene::new(
        r#"{related: [
          {identifier: field, origin: service, kind: Secret, object: {template: {template: key}, namespace: {template: {
            template: '{{ if eq .Side "kcp" }}default{{ else }}{{ .Object.spec.from }}{{ end }}'}}}},
          {identifier: labels, origin: service, kind: Secret, object: {template: {template: key}, namespace: {selector: {
            matchLabels: {name: '{{ .RemoteObject.spec.labelled | default "none" }}'}, rewrite: {regex: {replacement: default}}}}}},
          {identifier: down, origin: kcp, kind: Secret, object: {template: {template: own}, namespace: {reference: {path: spec.to}}}},
          {identifier: wide, origin: service, version: v1, group: rbac.authorization.k8s.io, resource: clusterroles,
           object: {reference: {path: spec.role}}}]}"#,
    )
    .await?;
    let (tenant, cluster) = scene.tenant("tenant").await?;
    keep_keys_in(&scene, &["vault"]).await?;
    tenant.post(NAMESPACES, &json!({"metadata": {"name": "vault"}})).await?.ok()?;
    tenant.post(&secrets_in("vault"), &secret("own", "planted")).await?.ok()?;
    for field in ["from", "labelled", "to", "role"] {
        tenant.post(WIDGETS, &pointing(field, field, "vault")).await?.ok()?;
        until_told(&tenant, &at(field), "allowedNamespaces").await?;
    }
    assert_eq!(names(&tenant.get(SECRETS).await?.ok()?), [""; 0]);
    assert_eq!(names(&scene.service.get(&secrets_in("vault")).await?.ok()?), ["key"]);

    // A namespace that is named after the workspace is its own, and is confined like the first.
    let extra = format!("{cluster}-extra");
    tenant.post(NAMESPACES, &json!({"metadata": {"name": extra}})).await?.ok()?;
    tenant.post(&secrets_in(&extra), &secret("own", "mine")).await?.ok()?;
    tenant.post(WIDGETS, &pointing("extra", "to", &extra)).await?.ok()?;
    until(&scene.service, &format!("{}/own", secrets_in(&extra)), |_| true).await?;
    for namespace in [&cluster, &extra] {
        assert_eq!(
            scene.service.get(&format!("{NAMESPACES}/{namespace}")).await?.ok()?.label(ENFORCE),
            Some("baseline")
        );
    }
    Ok(())
}

#[tokio::test]
async fn a_publication_can_open_other_namespaces() -> Result<()> {
    let scene = Scene::new(
        r#"{related: [
          {identifier: listed, origin: service, kind: Secret, allowedNamespaces: [offers],
           object: {template: {template: key}, namespace: {reference: {path: spec.from}}}},
          {identifier: fixed, origin: service, kind: Secret, object: {template: {template: key}, namespace: {template: {
            template: '{{ if eq .Side "kcp" }}{{ .Object.metadata.namespace }}{{ else }}common{{ end }}'}}}}]}"#,
    )
    .await?;
    let (tenant, _) = scene.tenant("tenant").await?;
    keep_keys_in(&scene, &["common", "offers", "vault"]).await?;
    tenant.post(WIDGETS, &pointing("a", "from", "offers")).await?.ok()?;
    for namespace in ["default", "offers"] {
        until(&tenant, &format!("{}/key", secrets_in(namespace)), |_| true).await?;
    }
    tenant.post(WIDGETS, &pointing("b", "from", "vault")).await?.ok()?;
    until_told(&tenant, &at("b"), "allowedNamespaces").await.map(drop)
}
